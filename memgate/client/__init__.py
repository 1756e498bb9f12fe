"""What runs on an agent's machine. Nothing here imports Django."""

from memgate.client.http import Client

__all__ = ["Client"]
