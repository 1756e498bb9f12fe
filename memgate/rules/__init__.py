"""Lessons as deterministic checks."""
