from typing import Annotated

from pydantic import Field

from memgate.core.access import Actor
from memgate.core.tools import Session, Toolbox
from memgate.text.handover import marked
from review.briefs.composing import as_text, compose

toolbox = Toolbox()


@toolbox.tool(read_only=True)
def brief(
    actor: Actor,
    topic: Annotated[str, Field(description="A name from the Topics of another brief.")] = "",
    page: Annotated[int, Field(ge=1)] = 1,
    session: Session = None,
) -> str:
    """Browse approved memories. With no topic: the project's overview, your user's preferences and topics."""
    return marked(as_text(compose(actor, topic, page=page, session=session)))
