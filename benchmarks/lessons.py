"""How many of a folder's labelled lessons reach the queue as pending, and how many candidates it takes.

    python -m benchmarks.lessons FOLDER [--show]

FOLDER holds transcripts and `lessons.jsonl`: `file`, `step` (a line), `related_steps` and `strength`.
A label counts as found when a pending candidate cites its line. The loose count also accepts its
related lines. Neither says that the candidate is well worded: read them with `--show`.
"""

import argparse
import json
from pathlib import Path

from memgate.gate.judge import judge
from memgate.gate.types import Submission, Support
from memgate.intake.lessons import Lesson, extract
from memgate.text.embed import get_embedder
from memgate.trajectories.formats import UnknownFormat, load_runs

BUDGETED_FORMATS = ("claude-code", "codex")


def is_pending(lesson: Lesson) -> bool:
    evidence = tuple(Support("trajectory", step.quote, True, step.origin) for step in lesson.steps)
    submission = Submission(lesson.text, evidence, paths=lesson.paths, needs_wording=lesson.needs_wording)
    embedder = get_embedder()
    vector = embedder.embed([lesson.text])[0] if embedder else None
    return judge(submission, vector=vector).should_remember


def show(lesson: Lesson, pending: bool) -> None:
    state = "filtered" if not pending else "needs wording" if lesson.needs_wording else lesson.source
    print(f"    [{state}] {lesson.text}  {[step.line for step in lesson.steps]} {lesson.after}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true", help="print every candidate")
    arguments = parser.parse_args()

    queued: dict[str, list[Lesson]] = {}
    for path in sorted(path for path in arguments.folder.glob("*/**/*") if path.is_file()):
        try:
            runs = load_runs(path)
        except UnknownFormat:
            continue
        name = path.relative_to(arguments.folder).as_posix()
        extractions = [extract(run.steps, run.info) for run in runs]
        judged = [(lesson, is_pending(lesson)) for found in extractions for lesson in found.lessons]
        if runs and runs[0].info.format in BUDGETED_FORMATS:
            queued[name] = [lesson for lesson, pending in judged if pending]
        if arguments.show:
            print(name, "/".join(sorted({found.outcome for found in extractions})))
            for lesson, pending in judged:
                show(lesson, pending)

    labels = [json.loads(row) for row in (arguments.folder / "lessons.jsonl").read_text("utf-8").splitlines()]
    for strength in ("clear", "weak"):
        wanted = [label for label in labels if label["strength"] == strength]
        exact = loose = 0
        for label in wanted:
            cited = {step.line for lesson in queued.get(label["file"], []) for step in lesson.steps}
            exact += label["step"] in cited
            loose += bool(cited & {label["step"], *label["related_steps"]})
            if strength == "clear" and label["step"] not in cited:
                print(f"missed {label['file']}:{label['step']}  {label['lesson']}")
        print(f"{strength} lessons pending: {exact} of {len(wanted)} ({loose} loosely)")
    candidates = [lesson for lessons in queued.values() for lesson in lessons]
    print(
        f"pending candidates: {len(candidates)} from {len(queued)} transcripts, "
        f"{len(candidates) / max(len(queued), 1):.1f} each, "
        f"{sum(lesson.needs_wording for lesson in candidates)} need wording"
    )


if __name__ == "__main__":
    main()
