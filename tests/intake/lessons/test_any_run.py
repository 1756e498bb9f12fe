from hypothesis import given, settings
from hypothesis import strategies as st

from memgate import limits
from memgate.intake.lessons import extract
from memgate.trajectories.formats import load_runs
from memgate.trajectories.steps import Effect, Kind, RunInfo, Status, Step
from tests.support.tools import samples

PIECES = [
    "npm install",
    "pnpm",
    "pytest",
    "cd",
    "A=1",
    "&&",
    "|",
    "'",
    "`",
    "\n",
    "<<EOF",
    ">",
    "--x",
    "never use",
]
PIECES += ["You're right.", "not found", "1 failed", "no matches found: ", "不要", "sudo", "?", "again", "."]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=8).map(" ".join)
KEY = st.sampled_from("abc")
STEP = st.builds(
    Step,
    key=KEY,
    kind=st.sampled_from(Kind),
    text=TEXT,
    command=TEXT,
    effect=st.sampled_from([Effect.SHELL, Effect.SHELL, Effect.EDIT, None]),
    answers=KEY,
    status=st.sampled_from([*Status, None]),
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(STEP, max_size=25))
def test_any_steps_give_lessons_that_fit_the_limits(steps):
    for lesson in extract(steps, RunInfo("run", "codex")).lessons:
        assert 0 < len(lesson.text) <= limits.OBSERVATION_CHARACTERS
        assert 0 < len(lesson.steps) <= limits.EVIDENCE_ITEMS


def test_the_pnpm_sample():
    (run,) = load_runs(samples("trajectories") / "claude-code" / "use-pnpm.jsonl")
    (lesson,) = (lesson for lesson in extract(run.steps, run.info).lessons if "pnpm" in lesson.text)
    assert lesson.text.startswith("Use `pnpm install`, not `npm install`")
    lines = {step.key: step.line for step in run.steps}
    assert [lines[step.key] for step in lesson.steps] == [77, 74, 79]


def test_every_sample_lesson_quotes_steps_that_exist():
    paths = [
        path
        for folder in ("claude-code", "codex")
        for path in (samples("trajectories") / folder).glob("*.jsonl")
    ]
    cited = 0
    for run in (run for path in paths for run in load_runs(path)):
        steps = {step.key: step for step in run.steps}
        for citation in (step for lesson in extract(run.steps, run.info).lessons for step in lesson.steps):
            step = steps[citation.key]
            assert citation.quote in f"{step.text} {step.command} {', '.join(step.paths)} {step.tool}"
            assert (citation.origin == "person") == (step.kind is Kind.HUMAN)
            cited += 1
    assert cited
