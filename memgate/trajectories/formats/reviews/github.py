"""GitHub's review comments as REST gives them, and `reviewThreads` from GraphQL, alone or in one file."""

import re
from collections.abc import Iterator
from itertools import islice

from memgate.trajectories.formats.reviews import pulls
from memgate.trajectories.formats.reviews.pulls import Comment, Pull, Resolution, Standing
from memgate.trajectories.formats.source import HEAD_RECORDS, Source
from memgate.trajectories.formats.values import Json, dig, identifier, mapping, mappings, moment, string
from memgate.trajectories.steps import RunInfo, Step

NAME = "github-reviews"
NO_ASSOCIATION = (
    "Some comments do not say whether a member wrote them, so they teach nothing yet. Save them with "
    "`author_association` (`authorAssociation` in GraphQL), or use `memgate import --reviews`."
)

_MEMBERS = ("OWNER", "MEMBER", "COLLABORATOR")
_PULL = re.compile(
    r"https?://(?:api\.)?([^/]+)/(?:api/v3/)?(?:repos/)?([\w.-]+/[\w.-]+)/pulls?/(\d+)(?:[#/].*)?"
)
_QUERY_DEPTH = 8


def matches(source: Source) -> bool:
    if not pulls.mentions(source, "pull_request_url", "diff_hunk", "reviewThreads"):
        return False
    first = islice(pulls.objects(source), HEAD_RECORDS)
    return any(_is_comment(record) or any(_queried_pulls(record)) for _, record in first)


def read(source: Source) -> Iterator[RunInfo | Step]:
    found: dict[str, Pull] = {}

    def pull_at(*urls: object) -> Pull:
        address = next(filter(None, (_PULL.fullmatch(string(url)) for url in urls)), None)
        if not address:
            source.skip("thread that names no pull request (ask for `url`)")
            return Pull("", "")
        host, repository, number = address.groups()
        name = f"{repository}#{number}"
        return found.setdefault(name.lower(), Pull(name.lower(), f"Review of {name}", f"{host}/{repository}"))

    for line, record in pulls.objects(source):
        queried = list(_queried_pulls(record))
        if _is_comment(record):
            pull = pull_at(record.get("html_url"), record.get("pull_request_url"))
            pull.comments.append(_comment(record, line))
        elif not queried:
            source.skip("record that is no review comment")
        for node in queried:
            for thread in _nodes(node["reviewThreads"]):
                if comments := _nodes(thread.get("comments")):
                    _add_thread(pull_at(node.get("url"), comments[0].get("url")), node, thread, line)
    if any(each.standing is Standing.UNKNOWN for pull in found.values() for each in pull.comments):
        source.notices = [NO_ASSOCIATION]
    return pulls.as_runs(NAME, found.values())


def _is_comment(record: Json) -> bool:
    placed = "pull_request_url" in record or "diff_hunk" in record
    return placed and "body" in record and "path" in record and bool(identifier(record.get("id")))


def _comment(record: Json, line: int) -> Comment:
    own = identifier(record["id"])
    return Comment(
        id=own,
        thread=identifier(record.get("in_reply_to_id")) or own,
        body=string(record["body"]),
        author=string(dig(record, "user", "login")).removesuffix("[bot]"),
        standing=_standing(mapping(record.get("user")), record.get("author_association")),
        line=line,
        created=moment(record.get("created_at")),
        updated=moment(record.get("updated_at")),
        path=string(record["path"]),
        url=string(record.get("html_url")),
        hunk=string(record.get("diff_hunk")),
        commented=_commented(record),
    )


def _standing(user: Json, association: object) -> Standing:
    login = string(user.get("login"))
    if "Bot" in (user.get("type"), user.get("__typename")) or login.endswith("[bot]"):
        return Standing.BOT
    if login in ("", "ghost"):  # a deleted account
        return Standing.OUTSIDER
    if association is None:
        return Standing.UNKNOWN
    return Standing.MEMBER if association in _MEMBERS else Standing.OUTSIDER


def _commented(record: Json) -> int:
    if record.get("side") == "LEFT" or record.get("subject_type") == "file":
        return 0
    first, last = record.get("original_start_line"), record.get("original_line")
    return last - first + 1 if type(first) is int and type(last) is int and first <= last else 1


def _queried_pulls(value: object, depth: int = _QUERY_DEPTH) -> Iterator[Json]:
    """Wherever the query put them."""
    if isinstance(value, dict) and isinstance(value.get("reviewThreads"), dict):
        yield value
    elif isinstance(value, dict | list) and depth:
        for part in value.values() if isinstance(value, dict) else value:
            yield from _queried_pulls(part, depth - 1)


def _nodes(connection: object) -> list[Json]:
    edges = mappings(dig(connection, "edges"))
    return mappings(dig(connection, "nodes") or [edge.get("node") for edge in edges])


def _add_thread(pull: Pull, node: Json, thread: Json, line: int) -> None:
    comments = _nodes(thread["comments"])
    if not (first := _id(comments[0])):
        return
    pull.author = string(dig(node, "author", "login")) or pull.author
    if "isResolved" in thread:
        pull.resolutions[first] = Resolution(thread["isResolved"] is True, thread.get("isOutdated") is True)
    for comment in comments:
        if "body" in comment and _id(comment) and comment.get("state") != "PENDING":
            as_rest = {snake: comment.get(camel, thread.get(camel)) for camel, snake in _AS_REST.items()}
            pull.comments.append(_comment(as_rest | {"id": _id(comment), "in_reply_to_id": first}, line))


_AS_REST = {
    "body": "body",
    "path": "path",
    "url": "html_url",
    "author": "user",
    "authorAssociation": "author_association",
    "createdAt": "created_at",
    "updatedAt": "updated_at",
    "diffHunk": "diff_hunk",
    "diffSide": "side",
    "originalLine": "original_line",
    "originalStartLine": "original_start_line",
}


def _id(comment: Json) -> str:
    """The one that REST gives it."""
    linked = re.search(r"#(?:discussion_)?r(\d+)$", string(comment.get("url")))
    return linked[1] if linked else identifier(comment.get("fullDatabaseId") or comment.get("databaseId"))
