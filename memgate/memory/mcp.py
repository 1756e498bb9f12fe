import json
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from memgate import limits
from memgate.core.access import Actor
from memgate.core.tools import Session, Toolbox
from memgate.memory import actions, feedback, rewording
from memgate.memory import recall as recalling
from memgate.memory.replies import present_memory, present_observed
from memgate.memory.schemas import Cues, EvidenceIn, Labels, LessonText, Marks, MemoryKind, ObservationIn
from memgate.text.handover import hand_over, marked

toolbox = Toolbox()

MemoryId = Annotated[str, Field(max_length=64, description="The memory's id, as `recall` gave it.")]
# `memgate mcp` fills these in, so the agent is not shown them.
FromRelay = SkipJsonSchema[Annotated[str | None, Field(max_length=200)]]
CANDIDATES_AT_ONCE = 10


@toolbox.tool(read_only=True)
def recall(
    actor: Actor,
    task: Annotated[
        str, Field(max_length=limits.TASK_CHARACTERS, description="What you are doing, or the error you see.")
    ],
    paths: Annotated[Labels | None, Field(description="Files involved, from the repository's root.")] = None,
    tags: Labels | None = None,
    limit: Annotated[int, Field(ge=1, le=limits.PAGE_ITEMS)] = 5,
    budget: Annotated[int | None, Field(ge=0, description="At most this many tokens.")] = None,
    kinds: Annotated[
        Annotated[list[MemoryKind], Field(fail_fast=True)] | None, Field(description="Only these kinds.")
    ] = None,
    background: Annotated[bool, Field(description="Also search background knowledge.")] = False,
    session: Session = None,
    client: FromRelay = None,
    checkout: FromRelay = None,
    loaded: SkipJsonSchema[Marks | None] = None,
) -> str:
    """Get the team's approved lessons for a task: conventions, pitfalls, decisions and what errors mean.

    Call it before you start, and again when you meet an error or enter unfamiliar code.
    """
    found = recalling.recall(
        actor,
        task,
        limit=limit,
        budget=budget,
        paths=paths or [],
        tags=tags or [],
        kinds=kinds or [],
        background=background,
        session=session,
        client=client,
        checkout=checkout,
        loaded=loaded or (),
    )
    memories = [item.as_served() for item in found.memories]
    return hand_over(memories, found.omitted) or "No approved memory is relevant."


@toolbox.tool()
def observe(
    actor: Actor,
    text: Annotated[LessonText, Field(description="One lesson that stands alone: what holds, and why.")],
    evidence: Annotated[
        Annotated[list[EvidenceIn], Field(max_length=limits.EVIDENCE_ITEMS)] | None,
        Field(description="What shows it: a test, a command, code, a person's words."),
    ] = None,
    kind: MemoryKind = "lesson",
    paths: Annotated[Labels | None, Field(description="Globs, if it holds only for some files.")] = None,
    tags: Labels | None = None,
    cues: Annotated[Cues | None, Field(description="Commands, paths and errors at which it matters.")] = None,
    private: Annotated[bool, Field(description="For your own user only, such as a preference.")] = False,
    session: Session = None,
) -> dict[str, Any]:
    """Report a lesson that a later task will need. A person reviews it before any agent is given it.

    Good: a person's correction, the proven cause of a failure, a constraint that the code does not show.
    Not: progress notes, guesses, what a search finds at once, secrets, or a memory that you were given.
    The reply says what became of it, and why.
    """
    observation = ObservationIn(
        text=text,
        evidence=evidence or [],
        kind=kind,
        paths=paths or [],
        tags=tags or [],
        cues=cues or {},
        visibility="private" if private else "shared",
        session=session,
    )
    observed = present_observed(actor, actions.observe(actor, observation))
    return observed.model_dump(mode="json", exclude={"verdict": {"scores"}})


@toolbox.tool(read_only=True)
def open_evidence(actor: Actor, memory: MemoryId) -> str:
    """See what a memory rests on: the quotations, commands and code that its reviewer saw.

    Use it when a memory surprises you, or before you stake much on it.
    """
    shown = present_memory(actor, actions.find_memory(actor, memory))
    return marked(json.dumps(shown, ensure_ascii=False, indent=1, default=str))


@toolbox.tool()
def give_feedback(
    actor: Actor,
    memory: MemoryId,
    rating: Literal["helpful", "irrelevant", "wrong"],
    note: Annotated[str, Field(description="For `wrong`: what you found instead.")] = "",
    session: Session = None,
) -> dict[str, Any]:
    """Say whether a memory that you were given helped. `wrong` sends it back to a reviewer."""
    feedback.report(actor, memory, rating, note, session)
    return {"memory": memory, "rating": rating}


@toolbox.tool()
def word_candidate(
    actor: Actor,
    proposal: Annotated[str, Field(max_length=64, description="From the `word_candidates` prompt.")],
    text: LessonText,
) -> dict[str, Any]:
    """Give an imported candidate a sentence that stands alone. Only those that `word_candidates` lists."""
    worded = rewording.reword(actor, proposal, text).proposal
    return {"proposal": worded.pk, "status": worded.status, "why": worded.why}


@toolbox.prompt
def reflect(actor: Actor) -> str:
    """Look back over this session, and report what is worth keeping."""
    return (
        f"Look back over this session for what the next agent in {actor.project.name} should know:\n"
        "- where I corrected you, or stated a standing preference or decision;\n"
        "- a failure whose cause you proved, and what fixed it;\n"
        "- a constraint that the code does not show.\n\n"
        "Call memgate's `observe` once for each, with a sentence that makes sense without this session. "
        "Quote the evidence exactly, and give paths if it holds only for some files. Leave out progress "
        "notes, guesses, what a search finds at once, and memories that memgate gave you. "
        "Many sessions teach nothing, and then the right answer is to say so.\n\n"
        "If a memory that you were given helped, was beside the point or was wrong, call `give_feedback`. "
        "If you worked out a procedure of several steps that will be needed again, call `propose_skill`."
    )


@toolbox.prompt
def word_candidates(actor: Actor) -> str:
    """Word your imported candidates that do not yet stand alone."""
    waiting = rewording.unworded(actor)
    items = [
        {
            "proposal": candidate.pk,
            "text": candidate.proposal.content["text"],
            "evidence": rewording.quotations(actor, candidate),
        }
        for candidate in waiting[:CANDIDATES_AT_ONCE]
    ]
    if not items:
        return "Tell me that none of my imported candidates needs wording."
    return (
        f"Here are {len(items)} of the {waiting.count()} candidates from my transcripts that make no sense "
        "without their context. For each, write one sentence that says what to do or what holds, and why. "
        "Use only what its evidence shows, and keep commands and names exact. Send it with memgate's "
        "`word_candidate`. Skip one that teaches nothing lasting. A person reviews each sentence.\n\n"
        + marked(json.dumps(items, ensure_ascii=False, indent=1))
    )
