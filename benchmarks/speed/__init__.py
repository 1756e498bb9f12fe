"""The speed targets, measured side by side in one run: `python -m benchmarks.speed`."""
