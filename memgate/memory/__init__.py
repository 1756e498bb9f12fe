"""Observations, memories and recall."""
