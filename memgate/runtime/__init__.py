"""What runs an installation: the embedded PostgreSQL, start-up, and the process supervisor."""
