"""When a source is withdrawn, the skills built on it go back to review."""

from django.db.models import QuerySet

from memgate.core.access import Actor
from memgate.core.models import Proposal
from memgate.core.proposals import Band
from memgate.core.transactions import changing
from memgate.text.screen import Flag
from skills.actions import SOURCE_WITHDRAWN, TRIGGER_TEST_FAILED, as_stored, enqueue_draft
from skills.format.risks import risks
from skills.models import Revision
from skills.withdrawal import record_revocations


def served_from(source_id: str) -> QuerySet[Revision]:
    return Revision.objects.served().filter(draft__sources__contains=[source_id]).select_related("skill")


def withhold(actor: Actor, source_id: str, reason: str) -> None:
    """`source_id` is a trajectory's, a memory's or a nomination's. Call inside `changing`."""
    flag = Flag(SOURCE_WITHDRAWN, f"Its source {source_id} has been withdrawn: {reason}")
    drafts = Proposal.objects.filter(skill_draft__sources__contains=[source_id])
    for proposal in drafts.exclude(status=Proposal.Status.APPROVED):
        if as_stored(flag) not in proposal.flags:
            proposal.flags.append(as_stored(flag))
            proposal.save(update_fields=["flags"])
    for revision in served_from(source_id).order_by("pk"):
        project = revision.skill.project
        with changing(project):
            revoker = actor if actor.project == project else Actor.system(project)
            record_revocations(revoker, [revision], "A source was withdrawn, so it is back in review.")
            if revision.skill.latest_id == revision.pk:
                why = f"Revision {revision.number} is withheld until it is approved again."
                reopen(revision, Flag("withheld", flag.message), why=why, without=source_id)


def reopen(revision: Revision, flag: Flag, *, why: str, without: str = "") -> None:
    """Proposes a revision's content again, `without` one of its sources."""
    earlier, draft = revision.draft, revision.read()
    failed = [each["message"] for each in earlier.proposal.flags if each["code"] == TRIGGER_TEST_FAILED]
    reopened = enqueue_draft(
        Actor.system(revision.skill.project),
        revision.skill,
        draft,
        revision.content,
        why=why,
        flags=[
            flag,
            *risks(draft),
            *(Flag(TRIGGER_TEST_FAILED, m) for m in failed),
        ],
        sources=set(earlier.sources) - {without},
        evidence=[item for item in earlier.evidence if item.get("trajectory") != without],
        tests=earlier.trigger_tests,
        band=Band.FIRST,
    )
    # A private skill's proposal is visible to its owner alone.
    Proposal.objects.filter(pk=reopened.pk).update(owner=revision.owner)
