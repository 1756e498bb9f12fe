import pytest

from memgate.errors import Conflict, Invalid, NotFound
from memgate.intake.leads.answers import Answer as Lessons
from memgate.memory.pairs import Answer as Pairs
from memgate.writing.prompts import closing
from review.sample import checkout, writer
from skills.nominations.writer.answers import Answer as Runbook


@pytest.mark.parametrize("schema", [Lessons, Pairs, Runbook])
def test_the_prepared_writer_leaves_a_real_history_unanswered(schema):
    """Even an empty answer would mark its leads as read."""
    with pytest.raises(NotFound, match="needs a model"):
        writer.answer(f"[7] said: Use pnpm here.\n{closing(schema)}")


def test_the_sample_is_not_written_over_anything(tmp_path):
    (tmp_path / "README.md").write_text("Mine")

    with pytest.raises(Conflict, match="not empty"):
        checkout.write(tmp_path)
    with pytest.raises(Invalid, match="Cannot write"):
        checkout.write(tmp_path / "README.md" / "sample")

    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("README.md", "Mine")]
