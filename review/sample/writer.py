"""Stands in for a model: it answers the assignments about the sample history, and refuses any other.

The answers are prepared, but the numbers that they cite come from the prompt, and the server checks them all.
"""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from memgate.errors import NotFound
from review.sample import read

NAME = "prepared-answers"
Json = dict[str, Any]


def answer(prompt: str) -> Json:
    schema = json.loads(prompt[prompt.rindex('\n{"') :].splitlines()[1])
    answering = next((_BY_FIELD[name] for name in schema["properties"] if name in _BY_FIELD), None)
    given = answering(prompt, read("answers.yaml")) if answering else {}
    if not any(given.values()):
        raise NotFound("No answer is prepared for this assignment. It needs a model: try `--with claude`.")
    return given


def _lessons(prompt: str, prepared: Json) -> Json:
    written = []
    for lesson in prepared["lessons"]:
        evidence = [
            {"step": step, "quote": quote} for quote in lesson["quotes"] for step in _lines(prompt, [quote])
        ]
        known = re.search(rf"^(\w+).*{re.escape(lesson['text'])}", prompt, re.MULTILINE)
        cues = {"commands": [], "paths": [], "errors": []} | lesson["cues"]
        fields = {"text": lesson["text"], "kind": lesson["kind"], "same_as": known[1] if known else ""}
        written += [fields | {"evidence": evidence, "paths": [], "cues": cues}] if evidence else []
    return {"lessons": written}


def _rules(prompt: str, prepared: Json) -> Json:
    blank = {"name": "", "check": "", "violations": [], "allowed": []}
    written = []
    for number, lesson, block in _about(prompt, prepared, r"^## Lesson (\d+)"):
        steps = {"broke": _lines(block, [lesson["broken"]]), "followed": _lines(block, [lesson["followed"]])}
        written.append(blank | lesson["rule"] | steps | {"lesson": int(number)})
    return {"rules": written}


def _judgements(prompt: str, prepared: Json) -> Json:
    judged = []
    for _, lesson, block in _about(prompt, prepared, r"^# (Lesson): "):
        for number, case in _blocks(block, r"^## Case (\d+)"):
            seen = [(name, step) for name in ("broken", "followed") for step in _lines(case, [lesson[name]])]
            result, step = seen[0] if seen else ("did_not_come_up", 0)
            judged.append({"case": int(number), "result": result, "step": step})
    return {"cases": judged}


def _runbook(prompt: str, prepared: Json) -> Json:
    runbook: Json = prepared["runbook"]
    if not _lines(prompt, [runbook.pop("about")]):
        return {}
    for item in (*runbook["steps"], *runbook["checks"], *runbook["pitfalls"]):
        item["cites"] = _lines(prompt, item.pop("quotes"))
    return runbook | {"verdict": "runbook", "why": "", "should_not": [], "memories": []}


_BY_FIELD: dict[str, Callable[[str, Json], Json]] = {
    "lessons": _lessons,
    "rules": _rules,
    "cases": _judgements,
    "steps": _runbook,
}


def _lines(text: str, quotes: Iterable[str]) -> list[int]:
    """The numbers of the lines that hold one of the quotations."""
    numbered = re.findall(r"\[(\d+)\] (.*)", text)
    return sorted({int(number) for quote in quotes for number, line in numbered if quote in line})


def _blocks(text: str, heading: str) -> Iterator[tuple[str, str]]:
    parts = re.split(heading, text, flags=re.MULTILINE)
    return zip(parts[1::2], parts[2::2], strict=True)


def _about(prompt: str, prepared: Json, heading: str) -> Iterator[tuple[str, Json, str]]:
    """The blocks that are about a prepared lesson."""
    for label, block in _blocks(prompt, heading):
        yield from ((label, lesson, block) for lesson in prepared["lessons"] if lesson["text"] in block)


if __name__ == "__main__":
    try:
        print(json.dumps(answer(sys.stdin.buffer.read().decode())))
    except NotFound as error:
        sys.exit(error.message)
