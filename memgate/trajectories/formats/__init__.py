"""Transcript readers: a file per format, each yielding the same steps. No Django here."""

from memgate.trajectories.formats.transcript import FORMATS, Transcript, UnknownFormat, load_runs

__all__ = ["FORMATS", "Transcript", "UnknownFormat", "load_runs"]
