"""What agents say about the memories that they were served."""

from typing import Any

from django.utils import timezone

from memgate import limits
from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.transactions import changing
from memgate.errors import Conflict, Invalid
from memgate.memory import actions, flags, lifecycle
from memgate.memory.models import Feedback, Memory, session_key
from memgate.text.redact import redact


def report(actor: Actor, memory_id: str, rating: str, note: str = "", session: str | None = None) -> Feedback:
    """A session has one rating of a revision, its last. `wrong` opens one review and withdraws nothing."""
    actor.require_contributor()
    if rating not in Feedback.Rating.values:
        raise Invalid(f"rating: Use one of {', '.join(Feedback.Rating.values)}.")
    if len(note) > limits.OBSERVATION_CHARACTERS:
        raise Invalid(f"note: A note is at most {limits.OBSERVATION_CHARACTERS} characters.")
    note = redact(note.strip()).text
    home = actions.find_memory(actor, memory_id).project
    with changing(home):
        memory = actions.find_memory(actor, memory_id)
        if not memory.revision or memory.current_status not in (Memory.Status.ACTIVE, Memory.Status.ENFORCED):
            raise Conflict(f"This memory is not being served: its status is {memory.current_status}.")
        # A memory of a wider scope is reviewed in the project that maintains it.
        there = actor if home == actor.project else Actor.system(home)
        own: dict[str, Any] = {
            "revision": memory.revision.number,
            "token": actor.token,
            "session": session_key(actor, session),
        }
        complained = memory.feedback.filter(**own, rating=Feedback.Rating.WRONG).exists()
        feedback, _ = memory.feedback.update_or_create(
            **own,
            defaults={"project": actor.project, "rating": rating, "note": note, "created_at": timezone.now()},
        )
        if rating == Feedback.Rating.HELPFUL and memory.servings.filter(token=actor.token).exists():
            lifecycle.renew(memory)
        elif (
            rating == Feedback.Rating.WRONG
            and not complained
            and (there is actor or memory.visibility == "shared")
        ):
            why = f"Reported wrong: {note}" if note else "Reported wrong."
            actions.review_again(there, memory, flags.Flag(code="reported_wrong", message=why))
        audit.record(there, "memory.rated", memory.pk, rating=rating)
    return feedback
