"""skill-creator's trigger evals: a JSON array of {"query", "should_trigger"}."""

import json
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, FailFast, TypeAdapter, ValidationError

from memgate import limits
from memgate.errors import Invalid
from memgate.text.jsonsize import holds_over
from skills.format.draft import Triggers


class Eval(BaseModel):
    query: str
    should_trigger: bool


def write_evals(triggers: Triggers) -> str:
    evals = [{"query": task, "should_trigger": True} for task in triggers.should]
    evals += [{"query": task, "should_trigger": False} for task in triggers.should_not]
    return json.dumps(evals, ensure_ascii=False, indent=2) + "\n"


def with_evals(triggers: Triggers, text: str) -> Triggers:
    """Add the file's examples. Where it disagrees with an example already there, the file wins."""
    if holds_over(limits.JSON_VALUES, text):
        raise Invalid(f"Trigger evals may hold at most {limits.JSON_VALUES:,} JSON values.")
    try:
        evals: list[Eval] = TypeAdapter(Annotated[list[Eval], FailFast()]).validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        item, *key = fault["loc"] or (None,)
        where = f"item {item + 1} {''.join(map(str, key))}: " if isinstance(item, int) else ""
        raise Invalid(
            f'Trigger evals are a JSON array of {{"query", "should_trigger"}} ({where}{fault["msg"]}).'
        ) from error
    wanted = dict.fromkeys(triggers.should, True) | dict.fromkeys(triggers.should_not, False)
    wanted |= {each.query.strip(): each.should_trigger for each in evals if each.query.strip()}
    return replace(
        triggers,
        should=tuple(task for task, fires in wanted.items() if fires),
        should_not=tuple(task for task, fires in wanted.items() if not fires),
    )
