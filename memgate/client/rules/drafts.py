"""Runs the server's draft rules on this checkout. Only places and counts are sent, and no source."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memgate.checks.portable.baseline import fingerprint
from memgate.checks.portable.files import DEFAULT_FOLDER, CannotCheck, read_text
from memgate.checks.portable.globs import path_matches
from memgate.checks.portable.matcher import SOURCE_KINDS, flatten
from memgate.checks.portable.repository import Finding, Outcome, check_changes, check_sources, source_files
from memgate.client.connection import find_connection
from memgate.client.credentials import same_server
from memgate.client.detached import start_detached
from memgate.client.http import Client
from memgate.errors import NotFound
from memgate.limits import BATCH_ITEMS
from memgate.text.redact import redact

_MANIFESTS = ["go.mod", "package.json", "pyproject.toml", "requirements*.txt", "Cargo.toml", "Gemfile"]
_MANIFESTS += ["pom.xml", "build.gradle*"]
_QUOTED_CHARACTERS = 2_400
_LINE_CHARACTERS = 160


@dataclass(frozen=True)
class Ran:
    name: str
    findings: list[Finding]


def listed(client: Client) -> list[dict[str, Any]]:
    try:
        return list(client.get("/rules/drafts/checks")["items"])
    except NotFound:  # the server is older than this command
        return []


def run(client: Client, root: Path, *, every: bool = False, changed: Sequence[str] = ()) -> list[Ran]:
    """By default, those that no checkout has run lately. Path and companion checks judge `changed`."""
    drafts = [draft for draft in listed(client) if every or draft["due"]]
    paths, ran = _files(root) if drafts else [], []
    for draft in drafts if paths else ():
        with suppress(NotFound, CannotCheck):  # it was decided meanwhile, or a file cannot be read
            outcome = _hits(draft, draft["check"], root, paths)
            outcome.findings += check_changes([_as_rule(draft, draft["check"])], list(changed))
            report = {"id": draft["id"], **_report(draft, outcome, root, paths)}
            client.request("POST", "/rules/drafts/findings", json=report)
            ran.append(Ran(draft["name"], outcome.findings))
    return ran


def connected_root(client: Client) -> Path | None:
    """The checkout that this command runs in, if it is known to be the project's."""
    connection = find_connection(Path.cwd())
    return connection.root if connection and same_server(connection.url, client.url) else None


def run_if_connected(client: Client) -> None:
    if root := connected_root(client):
        run(client, root)


def run_in_background(client: Client, root: Path) -> None:
    if any(draft["due"] for draft in listed(client)):
        start_detached(["memgate", "rules", "drafts", "--due"], str(root))


def quoted_hits(client: Client, prompt: str) -> str:
    """For the agent that works in this checkout: lines that the checks in its assignment hit here."""
    if not (root := connected_root(client)):
        return ""
    drafts = [draft for draft in listed(client) if draft["id"] in prompt]
    paths = _files(root) if drafts else []
    each_draft = [list(_lines(draft, _hits(draft, draft["check"], root, paths))) for draft in drafts]
    in_turn = sorted((at, line) for lines in each_draft for at, line in enumerate(lines))
    kept, room = [], _QUOTED_CHARACTERS
    for _, line in in_turn:
        if (room := room - len(line.encode(errors="replace")) - 1) > 0:
            kept.append(line)
    return "\n".join(sorted(kept))


def _lines(draft: dict[str, Any], outcome: Outcome) -> Iterator[str]:
    """One from each file first."""
    firsts = {each.path: each for each in reversed(outcome.findings)}
    ordered = sorted(outcome.findings, key=lambda each: each is not firsts[each.path])
    for each in ordered[:8]:
        text = " ".join(redact(each.text).text.split())[:_LINE_CHARACTERS]
        yield f"{draft['name']} {Path(each.path).name}:{each.line}: {text}"


def _files(root: Path) -> list[str]:
    return [path for path in source_files(root) if not path.startswith(f"{DEFAULT_FOLDER}/")]


def _as_rule(draft: dict[str, Any], check: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": draft["name"],
        "check": check,
        "revision": 0,
        "stage": "remind",
        "notice": "",
        "tokens_suffice": False,
    }


def _hits(draft: dict[str, Any], check: dict[str, Any], root: Path, paths: list[str]) -> Outcome:
    return check_sources([_as_rule(draft, check)], root, paths)


def _report(draft: dict[str, Any], outcome: Outcome, root: Path, paths: list[str]) -> dict[str, Any]:
    def anywhere(*leaves: dict[str, Any]) -> int:
        unscoped: list[dict[str, Any]] = [leaf | {"files": [], "except": []} for leaf in leaves]
        return len(_hits(draft, {"kind": "any_of", "checks": unscoped}, root, paths).findings)

    leaves = list(flatten(draft["check"]))
    sources = [leaf for leaf in leaves if leaf["kind"] in SOURCE_KINDS]
    scoped = any(leaf.get("files") or leaf.get("except") for leaf in sources)
    globs = {
        glob for leaf in leaves for key in ("files", "globs", "when", "require") for glob in leaf.get(key, ())
    }
    unknown = sorted(glob for glob in globs if not any(path_matches([glob], path) for path in paths))
    if imports := [leaf for leaf in sources if leaf["kind"] == "import" and not anywhere(leaf)]:
        declared = " ".join(read_text(str(root / p)) or "" for p in paths if path_matches(_MANIFESTS, p))
        unknown += [leaf["module"] for leaf in imports if leaf["module"].strip("*") not in declared]
    return {
        "count": len(outcome.findings),
        "examples": [
            {
                "path": each.path.encode(errors="replace").decode(),
                "line": each.line,
                "fingerprint": fingerprint(each) if each.line else "",
            }
            for each in outcome.findings[:BATCH_ITEMS]
        ],
        "files": outcome.files if len(sources) == len(leaves) else outcome.files or None,
        "spared": max(anywhere(*sources) - len(outcome.findings), 0) if scoped else 0,
        "unknown": unknown[:BATCH_ITEMS],
    }
