"""Run a check on samples, with the matcher that the hook carries."""

from collections.abc import Callable, Sequence
from typing import Any

from memgate.checks.portable.action import Action
from memgate.checks.portable.matcher import SOURCE_KINDS, subject_hit
from memgate.checks.portable.patterns import by_library
from memgate.checks.portable.prerequisites import unmet
from memgate.checks.schema import EVERYTHING, Check, Sample, leaves
from memgate.errors import Invalid

Engine = Callable[[dict[str, Any], str, str], list[int]]

# Unrelated texts: a check that hits all of them has no subject.
ORDINARY = ("total = count + 1", "greet(name)", "ls -la", "README.md", "<p>{{ title }}</p>")


def hits(check: Check, sample: Sample, engine: Engine = by_library) -> bool:
    return any(
        any(unmet(leaf, _session(sample)))
        if leaf["kind"] == "prerequisite"
        else subject_hit(leaf, _action(leaf["kind"], sample), engine) is not None
        for leaf in leaves(check)
    )


def _session(sample: Sample) -> list[tuple[Action | None, bool | None]]:
    """One turn, a step a line: `edit PATH`, or a command, which passes unless it ends in `# fails`."""
    steps: list[tuple[Action | None, bool | None]] = []
    for line in [f"edit {sample.path or ''}", *sample.text.removeprefix("\ufeff").splitlines()]:
        verb, _, path = line.strip().partition(" ")
        action = Action("" if verb == "edit" else line)
        action.changed += [path.strip()] if verb == "edit" and path else []
        steps.append((action, not line.rstrip().endswith("# fails")))
    return [*steps, (None, None)]


def _action(kind: str, sample: Sample) -> Action:
    """A sample is a command line, source text or a list of changed paths, as the check's kind needs."""
    text = sample.text.removeprefix("\ufeff")
    action = Action(text, sample.path) if kind in ("command", "reminder") else Action()
    if kind in SOURCE_KINDS:
        action.edits = [(sample.path, "", text)]
    elif kind != "command":
        action.changed = [line.strip() for line in [*text.splitlines(), sample.path or ""] if line.strip()]
    return action


def prove(check: Check, violations: Sequence[Sample], allowed: Sequence[Sample]) -> None:
    """Refuse a check unless it hits every violation and spares every near miss."""
    if all(hits(check, Sample(text)) for text in ORDINARY) and not any(
        leaf.get("files") or leaf.get("except") or leaf["kind"] == "companion" for leaf in leaves(check)
    ):
        raise Invalid(f"Invalid check: {EVERYTHING}.")
    if check.kind != "reminder":
        if not violations:
            raise Invalid("A rule needs at least one sample in `violations`, to show that it fires.")
        if not allowed:
            raise Invalid("A rule needs at least one near miss in `allowed`, to show what it spares.")
    faults = [
        f"misses violation {_quote(n, each)}" for n, each in enumerate(violations, 1) if not hits(check, each)
    ]
    faults += [
        f"hits its own allowed sample {_quote(n, each)}"
        for n, each in enumerate(allowed, 1)
        if hits(check, each)
    ]
    if faults:
        raise Invalid(f"The check {'; it '.join(faults)}.")


def _quote(number: int, sample: Sample) -> str:
    text = " ".join(sample.text.split())
    place = f" in {sample.path}" if sample.path else ""
    return f"{number} (`{text[:80]}{'…' * (len(text) > 80)}`{place})"
