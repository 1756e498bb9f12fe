"""Which memories stand in which documents. One whose line has left its file goes back to review."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from django.db.models import Q, QuerySet

from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.models import Proposal
from memgate.core.proposals import states
from memgate.core.proposals.states import Move
from memgate.core.transactions import changing
from memgate.intake import memoryfiles
from memgate.intake.memoryfiles import FileLesson, MemoryFile
from memgate.intake.models import FileLine, InstructionFile, Upload
from memgate.memory import actions, citations, flags
from memgate.memory.models import Evidence, Memory
from memgate.memory.recall import tokens
from memgate.text.filenames import convention, is_personal

LEFT_FILE = "left_file"
FEW_LINES = 3  # a shorter file can be rewritten whole, so sharing no line says nothing


def record(
    actor: Actor, upload: Upload, name: str, document: MemoryFile, present: Mapping[str, FileLesson]
) -> tuple[InstructionFile, int]:
    """Notes the memories that the file holds now, by id. Also gives the number of those that it has lost."""
    with changing(actor.project):
        named = actor.project.instruction_files.filter(_same_file(actor, name)).prefetch_related("lines")
        earlier = [each for each in named.order_by("pk") if _is_earlier_version(each, set(present))]
        gone = {line.memory_id for each in earlier for line in each.lines.all()} - present.keys()
        file = earlier[0] if earlier else InstructionFile(project=actor.project, key=audit.digest_of(name))
        named.filter(pk__in=[each.pk for each in earlier[1:]]).delete()
        file.name, file.owner, file.upload = name, actor.user, upload
        file.tokens, file.loaded_by = tokens(document.source), list(document.loaded_by)
        file.gone = upload.job.arguments.get("gone")
        file.save()
        FileLine.objects.filter(file=file).delete()
        FileLine.objects.bulk_create(
            FileLine(file=file, memory_id=pk, number=lesson.line, tokens=tokens(lesson.quote))
            for pk, lesson in present.items()
        )
        _welcome_back(actor, set(present))
        own = Memory.objects.visible_to(actor).filter(project=actor.project)
        memories = own.filter(pk__in=gone)
        _no_longer_loaded(memories, name)
        if document.loaded_by:
            _also_loaded(actor, own.filter(pk__in=present), name, present)
        else:
            _no_longer_loaded(own.filter(pk__in=present, also_loaded_from__contains=[name]), name)
        flag = flags.Flag(code=LEFT_FILE, message=f"Its line is no longer in {name}.")
        return file, sum(_send_back(actor, each, flag) for each in memories.filter(file_lines=None))


def _no_longer_loaded(memories: QuerySet[Memory], name: str) -> None:
    for memory in memories.filter(Q(loaded_from=name) | Q(also_loaded_from__contains=[name])):
        memory.also_loaded_from = [other for other in memory.also_loaded_from if other != name]
        if memory.loaded_from == name:
            memory.loaded_from = next(iter(memory.also_loaded_from), "")
        memory.save(update_fields=["loaded_from", "also_loaded_from"])


def _also_loaded(
    actor: Actor, memories: QuerySet[Memory], name: str, lines: Mapping[str, FileLesson]
) -> None:
    """This keeps a memory from the file's clients, which an agent's word cannot do to an approved one."""
    copies = memories.exclude(loaded_from__in=["", name]).exclude(also_loaded_from__contains=[name])
    if not actor.can_review:
        copies = copies.filter(status=Memory.Status.CANDIDATE)
    changed = [memory for memory in copies if set(memory.paths) == set(lines[memory.pk].globs)]
    for memory in changed:
        memory.also_loaded_from.append(name)
    Memory.objects.bulk_update(changed, ["also_loaded_from"], 500)


def own_words(actor: Actor, memories: Collection[Memory]) -> dict[str, str]:
    """What each memory's line says, without the headings that were put in front of it."""
    words = {memory.pk: memory.text for memory in memories}
    quoted = Evidence.objects.filter(
        actor.audience("observation__"), observation__memory__in=words, kind="doc"
    )
    texts = dict(words)
    for pk, quote in quoted.exclude(quote="").order_by("-pk").values_list("observation__memory", "quote"):
        if texts[pk].endswith(quote):
            words[pk] = quote
    return words


def _same_file(actor: Actor, name: str) -> Q:
    """A repository has one AGENTS.md, but each person has a MEMORY.md."""
    known = convention(name)
    common = known and (known.loaded_by or known.format == "memory-bank") and not is_personal(name)
    return Q(key=audit.digest_of(name)) & (Q() if common else Q(owner=actor.user))


def _is_earlier_version(file: InstructionFile, present: set[str]) -> bool:
    """An upload with no line in common was another file of the same name."""
    held = {line.memory_id for line in file.lines.all()}
    return min(len(held), len(present)) < FEW_LINES or bool(held & present)


def _send_back(actor: Actor, memory: Memory, flag: flags.Flag) -> bool:
    if memory.current_status == Memory.Status.ENFORCED:
        actions.review_again(actor, memory, flag)
    elif memory.current_status == Memory.Status.ACTIVE:
        if citations.was_kept_when_stale(memory):
            return False
        citations.send_back(actor, memory, flag)
    elif (proposal := memory.latest_candidate().proposal).is_open:
        proposal.flags = flags.combined(proposal.flags, [flag])
        proposal.save(update_fields=["flags"])
    else:
        return False
    return True


def _welcome_back(actor: Actor, present: set[str]) -> None:
    """The line has come back, or has only moved to a file that was imported later."""
    asked = Proposal.objects.visible_to(actor).filter(
        candidate__memory__in=present, status__in=Proposal.OPEN, flags__contains=[{"code": LEFT_FILE}]
    )
    for proposal in asked.select_related("candidate__memory"):
        memory = proposal.candidate.memory
        [message] = [flag["message"] for flag in proposal.flags if flag["code"] == LEFT_FILE]
        withheld = memory.status == Memory.Status.STALE and memory.status_reason == message
        if withheld and not actor.can_review:
            continue
        proposal.flags = [flag for flag in proposal.flags if flag["code"] != LEFT_FILE]
        if proposal.why.startswith(message) and not proposal.flags:
            states.move(proposal, Move.OUTDATE)
            if withheld:
                memory.status, memory.status_reason = Memory.Status.ACTIVE, ""
                memory.save(update_fields=["status", "status_reason"])
            audit.record(actor, "memory.line_returned", memory.pk)
        proposal.save(update_fields=["flags"])


def worded_earlier(actor: Actor, memory_file: MemoryFile) -> dict[FileLesson, Memory]:
    """Release 0.1.0 kept fewer headings, so its lines are known by their own words.

    One that it turned round, by dropping a heading such as "Failed approaches", is a new lesson.
    """
    lessons = () if memory_file.is_list else memory_file.lessons
    lines = FileLine.objects.filter(file__project=actor.project, file__upload=None)
    cited = Evidence.objects.filter(observation__memory__in=lines.values("memory"), kind="doc")
    by_quote = defaultdict(list)
    for item in cited.filter(quote__in={each.quote for each in lessons}).select_related(
        "observation__memory"
    ):
        by_quote[item.quote].append(item.observation)
    return {
        lesson: said.memory
        for lesson in lessons
        for said in by_quote[lesson.quote]
        if said.memory.paths == list(lesson.globs)
        and memoryfiles.disowns(said.text) == memoryfiles.disowns(lesson.text)
    }
