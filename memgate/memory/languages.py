"""Whether the embedding model suits a project's memories."""

from dataclasses import dataclass

from django.utils import timezone

from memgate.core.access import Actor
from memgate.memory import index
from memgate.memory.models import Memory
from memgate.text.embed import get_embedder

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NEWEST = 200
READABLE = 0.6
SUGGEST_FROM = 0.1


@dataclass(frozen=True)
class ModelStatus:
    suggestion: str | None = None
    unread_percent: int = 0
    behind: int = 0  # wordings that wait for a vector from the current model


def model_status(actor: Actor) -> ModelStatus:
    embedder = get_embedder()
    if not embedder:
        return ModelStatus()
    newest = Memory.objects.recallable(actor, timezone.now()).order_by("-pk")[:NEWEST]
    unread = [embedder.coverage(text) < READABLE for text in newest.values_list("text", flat=True)]
    share = sum(unread) / max(len(unread), 1)
    suggestion = MULTILINGUAL_MODEL if share >= SUGGEST_FROM else None
    return ModelStatus(suggestion, round(100 * share), index.behind(actor.project, embedder).count())
