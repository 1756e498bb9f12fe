"""Which memories a recall considers at all. Each filter can say why it held one back."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from memgate.checks.portable.globs import path_matches
from memgate.core.access import Actor
from memgate.core.prepared import Slot, prepared
from memgate.memory.models import Checkout, Memory
from memgate.memory.tags import fitting
from memgate.text.filenames import convention, is_personal

NOT_CORE, NOT_BACKGROUND = ~Q(tier="core"), ~Q(tier="background")


@dataclass(frozen=True)
class Filters:
    paths: Sequence[str] = ()
    tags: Sequence[str] = ()
    kinds: Sequence[str] = ()
    scopes: Sequence[str] = ()
    core: bool = True
    background: bool = False
    client: str | None = None
    checkout: str | None = None
    loaded: Collection[str] = ()  # files' names and lessons' marks, which the client has read

    def conditions(self, actor: Actor) -> tuple[Q, ...]:
        return tuple(condition for condition, _ in self._explained(actor))

    def objection(self, actor: Actor, memory: Memory) -> str | None:
        alone = Memory.objects.filter(pk=memory.pk)
        return next((why for keep, why in self._explained(actor) if not alone.filter(keep)), None)

    def _explained(self, actor: Actor) -> Iterator[tuple[Q, str]]:
        if not self.core:
            yield NOT_CORE, "It is a core memory, and those were left out."
        if not self.background:
            yield NOT_BACKGROUND, "It is a background memory, and those were not asked for."
        if self.kinds:
            yield Q(kind__in=self.kinds), "Its kind was not asked for."
        if self.scopes:
            yield Q(scope__in=self.scopes), "Its scope was not asked for."
        if self.tags:
            yield fitting(self.tags), "It has none of the task's tags."
        if self.paths:
            scoped = _globs_in_use(actor).rows(now=timezone.now())
            matching = [globs for (globs,) in scoped if _covers(globs, self.paths)]
            yield ~Q(scope="path") | Q(paths__in=matching), "Its paths cover none of the task's."
        if self.client:
            own = Q(project=actor.project)
            files = _files_imported(actor).rows(now=timezone.now())
            names = sorted({name for first, others in files for name in (first, *others)})
            loaded = [name for name in names if name in self.loaded or _loads(self.client, name)]
            # A reviewer's edit is not in the file, so the client does not have it yet.
            as_imported = Q(revision__number=1) & ~Q(revision__decision__edits__has_key="text")
            if loaded:
                why = f"{self.client} already loads a file that holds it."
                in_them = Q(loaded_from__in=loaded) | Q(also_loaded_from__overlap=loaded)
                yield ~(own & in_them & as_imported), why
        if stale := self._stale_revisions(actor):
            yield ~Q(revision__in=stale), "The code that it cites is gone from this agent's checkout."

    def _stale_revisions(self, actor: Actor) -> list[int]:
        """A call that names no checkout is taken to come from the one that its token checked last."""
        if not actor.token:
            return []
        last = _last_checkout(bool(self.checkout)).rows(token=actor.token.pk, key=self.checkout)
        return last[0][0] if last else []


@prepared
def _globs_in_use(actor: Actor) -> QuerySet[Memory, Any]:
    scoped = Memory.objects.recallable(actor, Slot("now")).filter(scope="path")
    return scoped.order_by("paths").values_list("paths").distinct()


@prepared
def _files_imported(actor: Actor) -> QuerySet[Memory, Any]:
    own = Memory.objects.recallable(actor, Slot("now")).filter(project=actor.project)
    return own.exclude(loaded_from="").order_by().values_list("loaded_from", "also_loaded_from").distinct()


@prepared
def _last_checkout(named: bool) -> QuerySet[Checkout, Any]:
    checkouts = Checkout.objects.filter(Q(key=Slot("key")) if named else Q(), token=Slot("token"))
    return checkouts.order_by("-reported_at").values_list("stale_revisions")[:1]


def _covers(globs: Sequence[str], paths: Sequence[str]) -> bool:
    return any(path_matches(globs, path) for path in paths)


def _loads(client: str, name: str) -> bool:
    found = convention(name)
    return found is not None and client in found.loaded_by and not is_personal(name)
