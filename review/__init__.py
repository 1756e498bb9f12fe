"""The queue and its decisions: the only place that makes content live."""
