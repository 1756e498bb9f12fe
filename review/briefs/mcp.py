from typing import Annotated

from memgate.core.tools import Session, Toolbox
from pydantic import Field

from memgate.core.access import Actor
from review.briefs.composing import as_text, compose, evidence_text

toolbox = Toolbox()


@toolbox.tool(read_only=True)
def brief(
    actor: Actor,
    topic: Annotated[str, Field(description="A topic's name, or a memory's id for its evidence.")] = "",
    page: Annotated[int, Field(ge=1)] = 1,
    session: Session = None,
) -> str:
    """Browse approved memories. With no topic: the project's overview, your user's preferences and topics."""
    if topic.startswith("mem_"):
        return evidence_text(actor, topic, session)
    return as_text(compose(actor, topic, page=page, session=session))
