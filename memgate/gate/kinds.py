"""The kinds of text that the gate tells apart, and the examples that it ships of each."""

from importlib.resources import files

LESSONS = {
    "convention": "a convention",
    "constraint": "a constraint",
    "gotcha": "a pitfall",
    "meaning": "what something means to the business",
    "incident": "a lesson from an incident",
}
JUNK = {
    "task_state": "the state of one task",
    "rederivable": "something that one look at the repository gives back",
    "speculation": "a guess",
    "transient": "a passing condition",
    "coincidence": "a coincidence stated as a rule",
    "platitude": "advice that fits any project",
    "chatter": "chatter",
}
DESCRIPTIONS = LESSONS | JUNK
KINDS = tuple(DESCRIPTIONS)


def shipped_examples() -> list[tuple[str, str]]:
    """(text, kind) for every model-labelled example in the package."""
    folder = files("memgate.gate") / "examples"
    return [
        (line, kind)
        for kind in KINDS
        for line in (folder / f"{kind}.txt").read_text(encoding="utf-8").splitlines()
        if line and not line.startswith("# ")
    ]
