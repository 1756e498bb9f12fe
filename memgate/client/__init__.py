"""What runs on an agent's machine. Nothing here imports Django."""
