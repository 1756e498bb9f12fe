"""The Markdown copy on an agent's machine."""
