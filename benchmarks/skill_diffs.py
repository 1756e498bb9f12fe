"""How long the diff of a large skill takes to compute and render.

python -m benchmarks.skill_diffs
"""

import os
import tempfile
import time

import django

from skills.comparing import changes
from skills.format.draft import SkillDraft, SkillFile


def skill(files: int, lines: int, changed_every: int = 0) -> SkillDraft:
    def line(file: int, number: int) -> str:
        verb = "skip" if changed_every and number % changed_every == 0 else "run"
        return f"In part {file}, {verb} step {number} and check that its result is sound.\n"

    texts = ("".join(line(file, number) for number in range(lines)) for file in range(files))
    return SkillDraft("a", "A.", "A", tuple(SkillFile(f"{n}.md", t.encode()) for n, t in enumerate(texts)))


def main() -> None:
    django.setup()
    from django.template.loader import render_to_string

    for files, lines, every in [(1, 500, 50), (1, 40_000, 1_000), (1, 40_000, 1), (500, 400, 100)]:
        old, new = skill(files, lines), skill(files, lines, every)
        started = time.process_time()
        page = render_to_string("skills/changes.html", {"changes": changes(old, new)})
        seconds, size = time.process_time() - started, sum(len(file.data) for file in new.files)
        what = f"{files} files, {size / 1e6:.2f} MB, 1 line in {every} changed"
        print(f"{what:52}{seconds:6.2f} s of CPU, {len(page) / 1e6:.2f} MB of HTML")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"MEMGATE_HOME": home, "DJANGO_SETTINGS_MODULE": "memgate.settings"}
        main()
