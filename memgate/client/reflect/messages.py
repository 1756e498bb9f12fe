"""What `memgate reflect` says. An agent acts on these words, so each message ends in the next step."""

import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from memgate.checks.portable.plurals import counted
from memgate.client.reflect.failures import Cause, Stopped
from memgate.client.reflect.program import Program
from memgate.client.reflect.working import Result

Plan = Mapping[str, int]
_count = partial(counted, thousands=",")

FULL_ASSIGNMENT_TOKENS = 8_000
RESUME = "What was answered is kept, and the same command carries on."
WAYS = """\
To have them answered, do one of these:
  Ask your connected agent to "work through memgate's assignments". It needs no key.
  Run `memgate reflect --with claude`, `--with codex` or `--with COMMAND`.
  Give the server an endpoint in MEMGATE_LLM_URL and MEMGATE_LLM_MODEL.
An agent with a shell starts with `memgate reflect next`."""


def overview(plan: Plan, leased: int) -> str:
    if plan["assignments"]:
        return _lines(cost(plan), _held(leased), WAYS)
    more = "`memgate import` and connected agents' sessions bring more."
    return _lines("No assignment waits for you.", _held(leased), _beyond_budget(plan) or more)


def cost(plan: Plan, limit: int | None = None, everything: bool = False) -> str:
    extra = plan["beyond_budget"] if everything else 0
    count, tokens = plan["assignments"] + extra, plan["tokens"] + extra * FULL_ASSIGNMENT_TOKENS
    lines = [f"Waiting: {_count(count, 'assignment')}, about {_rounded(tokens)} tokens of prompt."]
    if limit and limit < count:
        lines.append(f"This run takes the first {limit}, about {_rounded(tokens * limit / count)} tokens.")
    else:
        lines.append("A few more may follow, to compare the new lessons and to draft their rules.")
    return _lines(*lines, "" if everything else _beyond_budget(plan))


def assignment(claimed: Mapping[str, Any], hits: str = "", kind: str | None = None) -> str:
    """`hits` are lines of this checkout, which the server never sees."""
    quoted = hits.replace("memgate-data", "memgate data")
    here = (
        f"Lines that the earlier checks hit in this checkout:\n<memgate-data>\n{quoted}\n</memgate-data>\n\n"
    )
    return (
        f"Assignment {claimed['id']} ({claimed['kind']}) is yours for 15 minutes.\n\n"
        f"{claimed['prompt'].rstrip()}\n\n"
        f"{here if hits else ''}"
        f"End of the assignment. Send your answer like this:\n\n{_answering(claimed['id'], kind)}"
    )


def answer_again(assignment_id: str, kind: str | None) -> str:
    command = _answering(assignment_id, kind)
    return f"Nothing was stored. Mend the answer, and send all of it again:\n\n{command}"


def take_next(kind: str | None) -> str:
    return f"Run `memgate reflect next{_only(kind)}`."


def kind_finished(kind: str, others: int) -> str:
    also = f" Of other kinds, {others} waiting." * bool(others)
    return f"No assignment of kind {kind} waits.{also} Stop here."


def outcome(answered: Mapping[str, Any]) -> str:
    reasons = [f"  Dropped: {dropped['reason']}" for dropped in answered["dropped"]]
    return _lines(f"{answered['kept']} kept, {len(reasons)} dropped.", *reasons)


def finished(plan: Plan, leased: int, url: str) -> str:
    return _lines(
        "No assignment is left for you.",
        _held(leased),
        _beyond_budget(plan),
        f"Stop here, and tell the user that what was kept waits for review at {url}",
    )


def stop(program: Program, stopped: Stopped) -> str:
    advice = {
        Cause.RATE_LIMIT: f"Stopped: {program.name} is at a rate limit. Wait until it lifts.",
        Cause.SIGNED_OUT: f"Stopped: {program.name} is signed out. {program.sign_in}.",
        Cause.INTERRUPTED: "Interrupted.",
    }.get(stopped.cause)
    if not advice:
        return f"Stopped: {stopped} {RESUME}"
    return _lines(f"{advice} {RESUME}", f"  It said: {stopped}" if str(stopped) else "")


def summary(results: Sequence[Result], plan: Plan, url: str) -> str:
    answered = [result for result in results if not result.error]
    kept = sum(result.kept for result in answered)
    dropped = sum(len(result.dropped) for result in answered)
    skipped = f" {len(results) - len(answered)} skipped." if len(answered) < len(results) else ""
    return _lines(
        f"{_count(len(answered), 'assignment')} answered: {kept} kept, {dropped} dropped.{skipped}",
        f"Still waiting: {plan['assignments']}." if plan["assignments"] else _beyond_budget(plan),
        f"Review what was kept at {url}" if kept else "",
    )


def _answering(assignment_id: str, kind: str | None) -> str:
    return f"memgate reflect answer {assignment_id}{_only(kind)} <<'JSON'\n{{ ... }}\nJSON"


def _only(kind: str | None) -> str:
    return f" --kind {shlex.quote(kind)}" if kind else ""


def _held(leased: int) -> str:
    return f"Leased: {leased}. One that gets no answer waits again within 15 minutes." if leased else ""


def _beyond_budget(plan: Plan) -> str:
    if not plan["beyond_budget"]:
        return ""
    more = _count(plan["beyond_budget"], "more assignment")
    return f"The leads beyond the history's budget would need {more}. `memgate reflect --all` adds them."


def _rounded(tokens: float) -> str:
    return f"{max(100, round(tokens, -2)):,.0f}"


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))
