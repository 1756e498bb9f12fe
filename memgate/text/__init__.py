"""Pure text handling: tokenising, redaction, screening, embedding, diffs and rendering."""
