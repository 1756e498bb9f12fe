"""People: signing in, invitations, and the pages that manage teams, projects and members."""
