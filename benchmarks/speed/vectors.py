"""Vectors of the generated lessons, kept between runs because embedding them takes longest."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from memgate.text.embedders import Embedder, Vectors

CHUNK = 1000


def embedded(texts: Sequence[str], embedder: Embedder, cache: Path) -> Vectors:
    folder = cache / "vectors"
    folder.mkdir(parents=True, exist_ok=True)
    chunks = []
    for start in range(0, len(texts), CHUNK):
        chunk = texts[start : start + CHUNK]
        key = hashlib.sha256("\n".join([embedder.name, *chunk]).encode()).hexdigest()
        kept = folder / f"{key}.npy"
        if not kept.exists():
            np.save(folder / "unfinished.npy", embedder.embed(chunk))
            (folder / "unfinished.npy").replace(kept)
        chunks.append(np.load(kept))
    return np.concatenate(chunks)
