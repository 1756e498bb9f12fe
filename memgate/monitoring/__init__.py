"""What an operator sees of a running installation: logs and metrics. Neither holds content or secrets."""
