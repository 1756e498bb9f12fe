"""GitLab's discussions of merge requests. They name neither members nor links, so the file may also hold
the project's members and the merge requests themselves."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from memgate.trajectories.formats.reviews import pulls
from memgate.trajectories.formats.reviews.pulls import Comment, Pull, Resolution, Standing
from memgate.trajectories.formats.source import HEAD_RECORDS, Source
from memgate.trajectories.formats.values import Json, dig, identifier, mapping, mappings, moment, string
from memgate.trajectories.steps import RunInfo, Step

NAME = "gitlab-reviews"
NO_MEMBERS = (
    "It does not say who is a member, so its threads teach nothing yet. Add the output of "
    "`glab api --paginate projects/:id/members/all` to the file, or use `memgate import --reviews`."
)

_REPORTER = 20  # below it are guests and planners, who need not even see the code
_BOT = re.compile(r"(project|group)_\d+_bot.*|service_account_.*|gitlab-?duo|.*[-_.]bot", re.IGNORECASE)
_REQUEST = re.compile(r"https?://([^/]+)/(.+?)(?:/-)?/merge_requests/(\d+)")


def matches(source: Source) -> bool:
    if not pulls.mentions(source, "noteable_type", "access_level", "source_branch"):
        return False
    first = [record for _, record in islice(pulls.objects(source), HEAD_RECORDS)]
    is_gitlabs = any(_is_member(record) or _is_request(record) or _notes(record) for record in first)
    return is_gitlabs and any(_notes(record) for _, record in pulls.objects(source))


def read(source: Source) -> Iterator[RunInfo | Step]:
    members, requests = {}, {}
    for _, record in pulls.objects(source):
        if _is_member(record):
            members[identifier(record.get("id"))] = record
        elif _is_request(record):
            requests[identifier(record.get("id"))] = record
    source.notices = [] if members else [NO_MEMBERS]
    found: dict[str, Pull] = {}
    for line, record in pulls.objects(source):
        if not (notes := _notes(record)):
            if not (_is_member(record) or _is_request(record)):
                source.skip("record that is no discussion")
            continue
        notes = [note for note in notes if note.get("system") is not True]
        if not notes or notes[0]["noteable_type"] != "MergeRequest":
            source.skip("discussion outside a merge request" if notes else "system note")
            continue
        if any(note.get("internal") or note.get("confidential") for note in notes):
            source.skip("internal note")  # not everyone who reads the project here may read it there
            continue
        key = identifier(notes[0].get("noteable_id"))
        request = requests.get(key, {})
        pull = found.setdefault(key, _pull(key, request, notes[0]))
        thread, link = identifier(notes[0]["id"]), string(request.get("web_url"))
        pull.comments += [_comment(note, thread, link, members, line) for note in notes]
        if notes[0].get("resolvable"):
            applied = any(each.get("applied") for each in mappings(notes[0].get("suggestions")))
            pull.resolutions[thread] = Resolution(notes[0].get("resolved") is True, applied=applied)
    return pulls.as_runs(NAME, found.values())


def _is_member(record: Json) -> bool:
    return "username" in record and type(record.get("access_level")) is int


def _is_request(record: Json) -> bool:
    return "iid" in record and "source_branch" in record


def _notes(record: Json) -> list[Json]:
    """A note by itself, as `/notes` lists them, is a thread of one."""
    notes = mappings(record.get("notes")) or [record]
    return [note for note in notes if "noteable_type" in note and identifier(note.get("id"))]


def _pull(key: str, request: Json, note: Json) -> Pull:
    address = _REQUEST.fullmatch(string(request.get("web_url")))
    name = f"{address[2]}!{address[3]}" if address else f"!{identifier(note.get('noteable_iid')) or key}"
    remote = f"{address[1]}/{address[2]}" if address else ""
    author = string(dig(request, "author", "username"))
    return Pull(f"merge request {key}", f"Review of {name}", remote, author)


def _comment(note: Json, thread: str, link: str, members: Mapping[str, Json], line: int) -> Comment:
    own, position = identifier(note["id"]), mapping(note.get("position"))
    hunk, commented = string(note.get("diff_hunk")), _commented(position)
    if suggestions := mappings(note.get("suggestions")):
        replaced = string(suggestions[0].get("from_content")).splitlines()
        hunk, commented = "\n".join(f" {each}" for each in replaced), len(replaced)
    return Comment(
        id=own,
        thread=thread,
        body=string(note.get("body")),
        author=string(dig(note, "author", "username")),
        standing=_standing(mapping(note.get("author")), members),
        line=line,
        created=moment(note.get("created_at")),
        updated=moment(note.get("updated_at")),
        path=string(position.get("new_path") or position.get("old_path")),
        url=link and f"{link}#note_{own}",
        hunk=hunk,
        commented=commented,
    )


def _commented(position: Json) -> int:
    first, last = dig(position, "line_range", "start", "new_line"), position.get("new_line")
    if type(last) is not int:
        return 0
    return last - first + 1 if type(first) is int and first <= last else 1


def _standing(author: Json, members: Mapping[str, Json]) -> Standing:
    name, member = string(author.get("username")), members.get(identifier(author.get("id")), {})
    if author.get("bot") or member.get("bot") or _BOT.fullmatch(name):
        return Standing.BOT
    if name in ("", "ghost"):  # a deleted account
        return Standing.OUTSIDER
    if not members:
        return Standing.UNKNOWN
    return Standing.MEMBER if member.get("access_level", 0) >= _REPORTER else Standing.OUTSIDER
