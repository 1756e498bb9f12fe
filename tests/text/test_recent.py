from memgate.text import recent


def test_a_text_is_worked_on_once_until_others_fill_its_room(monkeypatch):
    monkeypatch.setattr(recent, "CHARACTERS", 1000)
    worked = []
    lengths = recent.Recent(lambda text: worked.append(text) or len(text))
    assert [lengths[text] for text in ("one", "one", "x" * 1000, "one")] == [3, 3, 1000, 3]
    assert worked == ["one", "x" * 1000]
    assert [lengths["y" * size] for size in range(400, 500)] == list(range(400, 500))
    assert sum(map(len, lengths)) <= 1000
