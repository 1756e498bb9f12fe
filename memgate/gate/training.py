"""Rebuild the shipped fit from the shipped examples: `python -m memgate.gate.training`."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from memgate.gate import model
from memgate.gate.features import Vector, extract
from memgate.gate.kinds import KINDS, LESSONS, shipped_examples
from memgate.text import embed


def version_of(examples: Sequence[tuple[str, str]]) -> str:
    """Changes whenever the examples or their features do."""
    digest = hashlib.sha256()
    for text, kind in examples:
        terms = {term: round(value, 3) for term, value in extract(text, None).terms.items()}
        digest.update(json.dumps([text, kind, terms], sort_keys=True).encode())
    return digest.hexdigest()[:8]


def main() -> None:
    embed.download()
    embedder = embed.get_embedder()
    if embedder is None or embedder.name != embed.DEFAULT_MODEL:
        problem = embed.embedder_problem() or "Unset MEMGATE_EMBEDDER."
        raise SystemExit(f"The shipped fit needs {embed.DEFAULT_MODEL}. {problem}")
    examples = shipped_examples()
    texts = [text for text, _ in examples]
    labels = np.array([KINDS.index(kind) for _, kind in examples])
    features = [extract(text, vector) for text, vector in zip(texts, embedder.embed(texts), strict=True)]

    counts = Counter(term for item in features for term in item.terms)
    vectoriser = DictVectorizer()
    words = vectoriser.fit_transform(
        {t: v for t, v in item.terms.items() if counts[t] > 1} for item in features
    )
    both = sparse.hstack([words, np.array([item.vector for item in features])]).tocsr()
    print(f"{len(examples)} examples, {words.shape[1]} terms")
    words_only = _fit_head("words only", words, labels)
    with_vector = _fit_head("with the vector", both, labels)
    # The two err on different texts, so their mean loses fewer good lessons than the second alone.
    with_vector[: len(words_only) - 1] += words_only[:-1]
    with_vector[-1] += words_only[-1]
    np.savez_compressed(
        model.PATH,
        version=version_of(examples),
        terms=np.array(vectoriser.feature_names_),
        with_vector=(with_vector / 2).astype(np.float16),
        words_only=words_only.astype(np.float16),
    )
    print(f"Wrote {model.PATH}")


def _fit_head(name: str, matrix: Any, labels: Any) -> Vector:
    regression = LogisticRegression(C=10, max_iter=500)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    held_out = cross_val_predict(regression, matrix, labels, cv=folds, method="predict_proba")
    auc = roc_auc_score(labels < len(LESSONS), held_out[:, : len(LESSONS)].sum(axis=1))
    print(f"{name}: cross-validated AUC {auc:.3f}")
    regression.fit(matrix, labels)
    return np.vstack([regression.coef_.T, regression.intercept_])


if __name__ == "__main__":
    main()
