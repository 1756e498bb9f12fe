"""Setting up a repository for a coding agent, and what then runs in its sessions."""
