import random

import pytest

from benchmarks.maps import characters, largest
from memgate.taskmemory.maps.mermaid import Node, flowchart, shorten
from memgate.taskmemory.maps.runs import map_run, stretch
from memgate.trajectories.steps import Kind, Status, Step
from tests.support.tools import samples, tool

AWKWARD = [
    *['"', '"] --> x["', "`a`", "end", "%% note", "%%{init: {'theme': 'x'}}%%", "<b>x</b>", "a\nb", "\\n"],
    *["direction TB", "style a fill:#f00;", "classDef a b:#c;", "#quot;", "&amp;", "$$x$$", "fa:fa-car"],
    *["**a** _b_ __init__", "[a](b)", "{a}|b|", "a;b", "@{ shape: x }", "支付网关 🎉", "a\u202e\x1b", "---"],
]


@pytest.fixture
def mermaid(page):
    page.add_script_tag(path=tool("node_modules/mermaid/dist/mermaid.min.js"))
    return page


def parses(mermaid, source):
    return mermaid.evaluate("source => mermaid.parse(source).then(() => true, () => false)", source)


def chain(labels):
    return [Node(f"n{n}", "note", shorten(text), f"n{n - 1}" * bool(n)) for n, text in enumerate(labels)]


def covered(nodes):
    return [number for node in nodes for number in stretch(node.id)]


def test_real_mermaid_shows_awkward_labels_as_they_were_written(mermaid):
    nodes = chain(AWKWARD)
    shown = mermaid.evaluate(
        """async source => {
            document.body.innerHTML = (await mermaid.render("map", source)).svg;
            return [...document.querySelectorAll(".node")].map(node => node.textContent);
        }""",
        flowchart(nodes),
    )
    # Mermaid wraps a long label, which drops the space at the break.
    assert [text.replace(" ", "") for text in shown] == [node.label.replace(" ", "") for node in nodes]


def test_real_mermaid_parses_any_label(mermaid):
    chance, pieces = random.Random(1), [*AWKWARD, *map(chr, range(128))]
    nodes = chain(["", " ", *("".join(chance.choices(pieces, k=6)) for _ in range(300))])
    assert parses(mermaid, flowchart(nodes))
    assert not parses(mermaid, 'flowchart TD\na["say "x" ]"]')


def test_the_largest_samples_have_small_whole_maps(mermaid):
    for _, runs in largest(samples("trajectories")):
        for run in runs:
            nodes = map_run(run.steps)
            assert len(flowchart(nodes)) <= 0.05 * characters(run)
            assert covered(nodes) == list(range(1, len(run.steps) + 1))
            assert parses(mermaid, flowchart(nodes))


def test_a_long_run_keeps_what_people_said_and_what_failed():
    steps = [Step("start", Kind.HUMAN, "Upgrade the gateway")]
    for n in range(500):
        steps.append(Step(f"c{n}", Kind.CALL, tool="Bash", command=f"make step{n}"))
        status = Status.ERROR if n == 333 else Status.OK
        steps.append(Step(f"r{n}", Kind.RESULT, "x" * 200, answers=f"c{n}", status=status))
    steps.insert(701, Step("no", Kind.HUMAN, "No, use pnpm"))
    nodes = map_run(steps)
    assert {"person: No, use pnpm", "failed: make step333"} <= {node.label for node in nodes}
    assert len(nodes) <= 60 and covered(nodes) == list(range(1, len(steps) + 1))
    assert map_run([]) == []
