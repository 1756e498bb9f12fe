import pytest

from memgate.text.render import markdown


@pytest.mark.parametrize(
    "hostile",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "![a](https://example.test/a.png)",
        "[a](javascript:alert(1))",
    ],
)
def test_hostile_markdown_stays_text(hostile):
    html = markdown(hostile)

    assert not any(marker in html for marker in ("<script", "<img", 'href="javascript'))


def test_structure_survives_below_the_pages_own_headings():
    assert markdown("# Title\n\n2. Run `a <b>`").split() == [
        "<h3>Title</h3>", "<ol", 'start="2">', "<li>Run", "<code>a", "&lt;b&gt;</code></li>", "</ol>",
    ]  # fmt: skip
