"""Uploads: transcripts and memory files in, candidates out."""
