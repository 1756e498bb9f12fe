"""Pure: an observation and its history in, a verdict out."""
