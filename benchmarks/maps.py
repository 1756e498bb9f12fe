"""The size of the maps of a folder's ten largest transcripts, against their text.

    python -m benchmarks.maps FOLDER

Text is the steps' messages, commands and results, without other tool arguments or the file's own JSON.
"""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from memgate.taskmemory.maps.mermaid import flowchart
from memgate.taskmemory.maps.runs import map_run
from memgate.trajectories.formats import UnknownFormat, load_runs
from memgate.trajectories.steps import Run


def largest(folder: Path) -> Iterator[tuple[Path, list[Run]]]:
    def transcripts() -> Iterator[tuple[Path, list[Run]]]:
        for path in sorted(filter(Path.is_file, folder.rglob("*")), key=lambda path: -path.stat().st_size):
            with suppress(UnknownFormat):
                yield path, load_runs(path)

    return islice(transcripts(), 10)


def characters(run: Run) -> int:
    return sum(len(step.text) + len(step.command) for step in run.steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for path, runs in largest(folder):
        maps = [map_run(run.steps) for run in runs]
        size, text = sum(len(flowchart(nodes)) for nodes in maps), sum(map(characters, runs))
        nodes = sum(map(len, maps))
        print(f"{size / text:6.1%}  {size:>6} of {text:>8} characters, {nodes:>3} nodes  {path.name}")


if __name__ == "__main__":
    main()
