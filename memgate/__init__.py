"""Code review for what AI agents learn."""

__version__ = "0.1.0"
