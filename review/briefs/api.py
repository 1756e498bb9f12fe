from typing import Any

from ninja import Field, Query, Router, Schema

from memgate.core.rest import ApiRequest, Text
from review.briefs.composing import as_text, compose, evidence_text

router = Router(tags=["briefs"])


class BriefIn(Schema):
    topic: str = Field("", description="A name from `topics`. Default: the project brief.")
    page: int = Field(1, ge=1)
    session: str | None = Field(None, max_length=255, pattern=r"^[^\x00]*$")


class BriefMemory(Schema):
    id: str
    revision: int = Field(validation_alias="revision.number")
    text: str
    verified: bool


class BriefTopic(Schema):
    name: str
    count: int
    lead: BriefMemory


class BriefOut(Schema):
    title: str
    count: int
    overview: list[BriefMemory]
    profile: list[BriefMemory]
    topics: list[BriefTopic]
    memories: list[BriefMemory]
    next_page: int | None
    text: str = Field(description="The same brief as Markdown.")


@router.get("/briefs", response=BriefOut, summary="Read the project brief, or a topic's")
def read_brief(request: ApiRequest, query: Query[BriefIn]) -> dict[str, Any]:
    brief = compose(request.auth, query.topic, page=query.page, session=query.session)
    return vars(brief) | {"text": as_text(brief)}


@router.get("/briefs/evidence/{id}", response=Text, summary="Read a memory's evidence as Markdown")
def read_evidence(request: ApiRequest, id: str) -> dict[str, str]:
    return {"text": evidence_text(request.auth, id)}
