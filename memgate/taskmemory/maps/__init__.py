"""Compact Mermaid maps of tasks and of runs. No Django here."""
