"""Finding the revision that a caller asked for, and keeping track of who holds it."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from memgate.core.access import Actor
from memgate.core.prepared import Slot, prepared
from memgate.errors import Forbidden, NotFound
from skills.models import Feed, Holding, Revision, Skill, Use

HOLDING_PRECISION = timedelta(minutes=1)


def revision_of(actor: Actor, name: str, number: int | None, place: str = "") -> Revision:
    """Revoked or not. With no number, the one that `latest` points to."""
    lately = timezone.now() - HOLDING_PRECISION
    if revision := _named(actor, number is not None).first(
        name=name, number=number, place=place, lately=lately
    ):
        return revision
    if number is not None and Revision.objects.visible_to(actor).filter(skill__name=name).exists():
        raise NotFound(f"{name} has no revision {number}.", code="REVISION_NOT_FOUND")
    raise NotFound(f"There is no published skill named {name[:80]}.")


@prepared
def _named(actor: Actor, pinned: bool) -> QuerySet[Revision]:
    named = Revision.objects.visible_to(actor).filter(skill__name=Slot("name")).light()
    found = named.filter(number=Slot("number")) if pinned else named.latest_of_each()
    held = Holding.objects.filter(
        skill=OuterRef("skill"), token=actor.token, place=Slot("place"), told_at=None
    )
    held_lately = Exists(held.filter(revision=OuterRef("pk"), seen_at__gt=Slot("lately")))
    return found.annotate(held_lately=held_lately).order_by("pk")[:1]


def pull(actor: Actor, name: str, number: int | None, *, place: str, session: str) -> Revision:
    """A revision that may be served. Asking again for what it holds costs a caller one read and no write."""
    revision = revision_of(actor, name, number, place)
    if revision.is_revoked:
        note_told(actor, place, [revision])
    check_served(revision, pinned=number is not None)
    if not vars(revision)["held_lately"]:
        note_held(actor, [revision], place)
    if session:
        note_use(actor, revision, session)
    return revision


def served_revision(actor: Actor, name: str, number: int | None) -> Revision:
    revision = revision_of(actor, name, number)
    check_served(revision, pinned=number is not None)
    return revision


def check_served(revision: Revision, *, pinned: bool) -> None:
    if revision.is_revoked:
        raise revoked(revision)
    if revision.skill.deprecation and not pinned:
        raise NotFound(
            f"{revision.name} is deprecated, and is served only to pins: {revision.skill.deprecation}",
            code="SKILL_DEPRECATED",
        )


def revoked(revision: Revision) -> Forbidden:
    reason = f": {revision.revocation.reason}" if revision.revocation.reason else "."
    return Forbidden(
        f"Revision {revision.number} of {revision.name} was revoked{reason}", code="REVISION_REVOKED"
    )


def own_skill(actor: Actor, name: str) -> Skill:
    """A published skill that the actor's project may change."""
    skill = revision_of(actor, name, None).skill
    if skill.project_id != actor.project.pk:
        raise Forbidden(f"{name} belongs to project {skill.project.slug}. Change it there.")
    return skill


def note_held(holder: Actor | Feed, revisions: Iterable[Revision], place: str = "") -> None:
    token, feed = (holder.token, None) if isinstance(holder, Actor) else (None, holder)
    if token or feed:
        Holding.objects.bulk_create(
            [
                Holding(skill_id=r.skill_id, token=token, feed=feed, place=place, revision=r)
                for r in revisions
            ],
            update_conflicts=True,
            unique_fields=["skill", "token", "feed", "place"],
            update_fields=["revision", "seen_at", "told_at"],
        )


def release_all_but(actor: Actor, place: str, names: Iterable[str]) -> int:
    if not actor.token:
        return 0
    held = Holding.objects.filter(token=actor.token, place=place)
    return held.exclude(skill__name__in=names).delete()[0]


def note_told(actor: Actor, place: str, revisions: Iterable[Revision] | None = None) -> None:
    """The holder has been refused these revisions, or has taken a whole set that leaves revoked ones out."""
    if not actor.token:
        return
    untold = Holding.objects.filter(token=actor.token, place=place, told_at=None)
    untold = untold.filter(revision__revocation__isnull=False)
    if revisions is not None:
        untold = untold.filter(revision__in=list(revisions))
    untold.update(told_at=timezone.now())


def note_use(actor: Actor, revision: Revision, session: str, outcome: str | None = None) -> None:
    """A session counts once. A later outcome replaces its earlier one."""
    if actor.token:
        Use.objects.bulk_create(
            [
                Use(
                    revision=revision,
                    token=actor.token,
                    session=session,
                    outcome=outcome or Use.Outcome.UNKNOWN,
                )
            ],
            update_conflicts=True,
            unique_fields=["revision", "token", "session"],
            update_fields=["outcome" if outcome else "created_at"],
        )
