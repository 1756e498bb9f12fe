"""Saved replies into threads, and threads into leads. No database."""

import json

import pytest

from memgate.intake.lessons import extract
from memgate.intake.lessons.threads import threads
from memgate.trajectories.formats import Transcript, UnknownFormat, load_runs
from tests.support.reviews import ASKS, MEMBERS, REQUEST, SUGGESTS, discussion, resolutions, thread


@pytest.fixture
def read(tmp_path):
    def read(*documents, text=None, encoding="utf-8"):
        (tmp_path / "saved").write_text(text or "\n".join(map(json.dumps, documents)), encoding)
        return load_runs(tmp_path / "saved")

    return read


def drawn(runs):
    [run] = runs
    extraction = extract(run.steps, run.info)
    texts = {step.key: step.text for step in run.steps}
    return [texts[each.key] for each in extraction.sightings], [each.text for each in extraction.lessons]


def test_every_way_that_gh_prints_pages_reads_alike(read):
    first, second = thread(f"ann: {ASKS}", "bo: Done."), thread("ann: Größer, 好?", pull=8)
    pages = [first[:1], [], first[1:] + second]
    printed = {
        "".join(map(json.dumps, pages)): "utf-8",
        "\n".join(map(json.dumps, pages)): "utf-8-sig",
        json.dumps(pages): "utf-8",
        json.dumps(first + second, indent=2, ensure_ascii=False): "utf-16",
        "\r\n".join(json.dumps(page, indent=2) for page in pages): "utf-8",
        "\n".join(map(json.dumps, first + second)): "utf-8",
    }
    for text, encoding in printed.items():
        runs = read(text=text, encoding=encoding)
        assert [(run.info.format, run.info.session, run.info.remote) for run in runs] == [
            ("github-reviews", f"acme/shop#{number}", "forge.example/acme/shop") for number in (7, 8)
        ]
        said = [[each.step.text for each in threads(run.steps)[0].remarks] for run in runs]
        assert said == [[ASKS, "Done."], ["Größer, 好?"]]


def test_graphql_gives_the_same_steps_as_rest(read):
    comments = thread(f"ann: {SUGGESTS}", "bot: Done.")
    queried = resolutions(comments)
    by_rest = read(comments, {"data": {"repository": {"pullRequest": queried}}})
    queried["reviewThreads"]["nodes"][0]["path"] = "shop/orders.py"
    queried["reviewThreads"]["nodes"][0]["comments"]["nodes"] = [
        {"url": each["html_url"], "body": each["body"], "diffHunk": each["diff_hunk"]}
        | {
            "author": {
                "login": each["user"]["login"].removesuffix("[bot]"),
                "__typename": each["user"]["type"],
            }
        }
        | {"authorAssociation": "MEMBER", "createdAt": each["created_at"]}
        for each in comments
    ]
    assert read({"data": {"repository": {"pullRequests": {"nodes": [queried]}}}}) == by_rest


@pytest.mark.parametrize(
    ("said", "lead"),
    [
        ([f"ann: {ASKS}"], ASKS),
        ([f"cy: {ASKS}", "stranger: No, that is wrong."], ASKS),
        ([f"ann: {ASKS}", "bo: No problem, done."], ASKS),
        ([f"ann: {ASKS}", "bo: I don't think it matters.", "ann: It does, see CI.", "bo: Ok, fixed."], ASKS),
        ([f"bot: {ASKS}", "ann: Good catch, thanks."], ASKS),
        ([f"stranger: {ASKS}", "bo: +1"], ASKS),
        ([f"bot: {ASKS}"], None),
        ([f"stranger: {ASKS}"], None),
        ([f"deleted: {ASKS}"], None),
        ([f"ann: {ASKS}\n\n🤖 Generated with [Claude Code](https://x.example)"], None),
        ([f"bot: {ASKS}", "stranger: Good catch, fixed."], None),
        ([f"bot: {ASKS}", "ann: Hmm, what?"], None),
        ([f"bot: {ASKS}", "ann: That is not a good idea."], None),
        ([f"bot: {ASKS}", "ann: False positive.", "bo: +1"], None),
        ([f"stranger: {ASKS}", f"ann: > {ASKS}\n\nWhy?"], None),
        ([f"ann: {ASKS}", "bo: Good point, but I'd rather keep it as is."], None),
        ([f"ann: {ASKS}", "bo: No, this needs the real time for the signature.", "cy: Agreed."], None),
        (
            [
                f"ann: {SUGGESTS}",
                "stranger: The signature is checked against real time.",
                "ann: Fair enough.",
            ],
            None,
        ),
        ([f"ann: {ASKS}", "ann: Never mind, I misread."], None),
        (
            [f"bot: {ASKS}", "ann: No. We never freeze time in workers."],
            "No. We never freeze time in workers.",
        ),
        (["ann: Nice, love this one"], None),
        (["ann: typo"], None),
    ],
)
def test_whose_words_make_a_lead(read, said, lead):
    assert drawn(read(thread(*said)))[0] == [lead] * bool(lead)


@pytest.mark.parametrize(
    ("said", "lesson"),
    [
        (
            ["ann: nit: don't import models in migrations. They change."],
            "Do not import models in migrations.",
        ),
        (
            ["ann: Use `clock.now()` instead of `time.time()`.", "bo: Done"],
            "Use `clock.now()` instead of `time.time()`.",
        ),
        (["ann: Never call the helper twice."], None),
        (["ann: Don't do this in a loop."], None),
        (["ann: Maybe avoid floats for money?"], None),
        (["ann: Never use floats for money.", "bo: Rates have been floats since 2019."], None),
        (["bot: Never use floats for money.", "ann: Agreed"], None),
        (["ann: > Never use floats for money.\n\nWho wrote that rule down?"], None),
        (["ann: Looks fine to me overall. <!-- Never use floats for money. -->"], None),
    ],
)
def test_code_words_only_a_members_plain_and_uncontested_rule(read, said, lesson):
    assert drawn(read(thread(*said)))[1] == [lesson] * bool(lesson)


def test_a_suggestion_is_accepted_by_words_or_by_a_change_that_resolves_it(read):
    def accepted(*documents):
        [found] = threads(read(*documents)[0].steps)
        assert found.commented == "at = time.time()"
        return found.accepted

    alone, refused = thread(f"ann: {SUGGESTS}"), thread(f"ann: {SUGGESTS}", "bo: Won't fix.")
    assert accepted(thread(f"ann: {SUGGESTS}", "stranger: Applied.")) == "at = clock.now()"
    assert accepted(alone, resolutions(alone)) == "at = clock.now()"
    assert accepted(alone, resolutions(alone, outdated=False)) == ""
    assert accepted(refused, resolutions(refused)) == ""


def test_gitlabs_discussions_with_members_and_without(read, tmp_path):
    applied = [
        {"from_content": "    at = time.time()\n", "to_content": "    at = clock.now()\n", "applied": True}
    ]
    words = SUGGESTS.replace("suggestion", "suggestion:-0+0")
    discussions = [
        discussion(f"ann: {words}", suggestions=applied, resolved=True),
        *(
            discussion(f"{who}: Never use floats for money.")
            for who in ("guest", "project_9_bot_1f", "stranger")
        ),
        discussion("ann: changed this line in version 2", system=True),
        discussion("ann: Never tell the vendor about it.", internal=True),
        discussion("ann: Never reopen old issues by hand.", noteable_type="Issue"),
    ]
    [run] = read(MEMBERS, REQUEST, discussions)
    first = threads(run.steps)[0]
    assert (run.info.format, run.info.title) == ("gitlab-reviews", "Review of acme/shop!7")
    assert (first.commented, first.accepted, first.path) == (
        "at = time.time()",
        "at = clock.now()",
        "shop/orders.py",
    )
    assert first.url == f"{REQUEST['web_url']}#note_{first.key}"
    assert drawn([run]) == ([words], [])

    [bare] = read(discussions)
    assert bare.info.key == run.info.key and "human" not in {step.kind for step in bare.steps}
    assert drawn([bare]) == ([], [])
    transcript = Transcript(tmp_path / "saved")
    list(transcript.runs())
    assert "members/all" in transcript.source.notices[0] and transcript.skipped.total() == 3


def test_fields_of_the_wrong_type_break_nothing(read):
    comments, notes = thread(f"ann: {SUGGESTS}", "bo: Done"), discussion(f"ann: {SUGGESTS}")
    for wrong in (None, 7, "x", [1], {"a": []}):
        files = [[comments[0] | {name: wrong}, comments[1]] for name in comments[0]]
        files += [[comments, resolutions(comments) | {name: wrong}] for name in resolutions(comments)]
        odd = ({"notes": [notes["notes"][0] | {name: wrong}]} for name in [*notes["notes"][0], "suggestions"])
        for documents in [*files, *([notes, each, MEMBERS] for each in odd)]:
            assert [extract(run.steps, run.info) for run in read(documents)]
    with pytest.raises(UnknownFormat):
        read(MEMBERS)
