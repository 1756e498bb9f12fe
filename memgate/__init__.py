"""Code review for what AI agents learn."""

__version__ = "0.2.0"
