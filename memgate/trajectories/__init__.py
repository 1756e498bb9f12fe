"""Agent runs, normalised into steps."""
