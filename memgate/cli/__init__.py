"""The `memgate` command."""
