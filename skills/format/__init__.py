"""The Agent Skills format: drafts, SKILL.md and archives. No Django."""
