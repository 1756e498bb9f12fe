"""People: their roles, invitations, passwords and single sign-on."""
