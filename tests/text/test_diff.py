from hypothesis import given
from hypothesis import strategies as st

from memgate.text import diff

texts = st.text("ab 退款\n`", max_size=40)


def side(lines, without):
    return ["".join(piece.text for piece in line.pieces) for line in lines if line.change != without]


@given(texts, texts)
def test_both_texts_can_be_read_back(old, new):
    lines = [line for block in diff.folded(diff.lines(old, new)) for line in block.lines]

    assert (side(lines, "added"), side(lines, "removed")) == (old.splitlines(), new.splitlines())


def test_whole_words_are_marked():
    changed = [
        piece
        for piece in diff.words("wait 30 seconds here", "wait 60 seconds here")
        if piece.change != "same"
    ]

    assert changed == [diff.Piece("removed", "30"), diff.Piece("added", "60")]


def test_unchanged_runs_fold_around_a_change():
    old = "".join(f"line {number}\n" for number in range(40))

    blocks = diff.folded(diff.lines(old, old.replace("line 20", "row 20")))

    assert [len(block.lines) for block in blocks if block.folded] == [17, 16]
