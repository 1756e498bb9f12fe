"""What a checkout tells the server: its installed rules, the hook's hits, and today's findings."""

import hashlib
import json
import socket
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memgate.checks.portable.files import LOCAL_FOLDER, SPOOL_FILE
from memgate.checks.portable.repository import Outcome
from memgate.client.http import Client
from memgate.limits import BATCH_ITEMS
from memgate.text.redact import redact

EXAMPLES = 20
SENT_FIELDS = ("rule", "revision", "action", "client", "session", "at")


@dataclass
class Sent:
    installed: int = 0
    hits: int = 0
    unreadable: int = 0


def _checkout_id(folder: Path) -> str:
    return hashlib.sha256(f"{socket.gethostname()}:{folder}".encode(errors="replace")).hexdigest()[:32]


def _claim_spools(local: Path) -> list[Path]:
    """Move the spool aside, so that the hook starts a new one. Spools that failed to send are still there."""
    with suppress(FileNotFoundError):
        (local / SPOOL_FILE).rename(local / f"sending-{uuid.uuid4().hex}.jsonl")
    return sorted(local.glob("sending-*.jsonl"))


def _hit(line: bytes) -> dict[str, Any]:
    spooled = json.loads(line)
    subject = redact(spooled["subject"].encode(errors="replace").decode()).text
    hit = {key: spooled[key] for key in SENT_FIELDS} | {"subject": subject}
    # A client that runs two configurations of the hook spools one call twice.
    identity = [hit["rule"], hit["session"], spooled.get("call") or [hit["at"], hit["subject"]]]
    return {"id": hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32], **hit}


def _read_spools(spools: list[Path]) -> tuple[list[dict[str, Any]], list[bytes]]:
    hits, unreadable = {}, []
    for line in (line for spool in spools for line in spool.read_bytes().splitlines() if line.strip()):
        try:
            hit = _hit(line)
            hits[hit["id"]] = hit
        except (ValueError, LookupError, TypeError, AttributeError):
            unreadable.append(line)
    return list(hits.values()), unreadable


def _batches(hits: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    """Small enough for one request even when every subject is a long command."""
    size = BATCH_ITEMS // 5
    for start in range(0, max(len(hits), 1), size):
        yield hits[start : start + size]


def findings_by_rule(rules: Sequence[dict[str, Any]], outcome: Outcome) -> list[dict[str, Any]]:
    """Places only: no source text leaves the machine."""
    rows = []
    for rule in rules:
        found = [
            each
            for each in outcome.findings
            if (each.rule, each.revision) == (rule["name"], rule["revision"])
        ]
        examples = [{"path": each.path, "line": each.line} for each in found[:EXAMPLES]]
        rows.append(
            {"rule": rule["name"], "revision": rule["revision"], "count": len(found), "examples": examples}
        )
    return rows


def send_report(
    client: Client,
    folder: Path,
    rules: Sequence[dict[str, Any]],
    false_hits: Sequence[dict[str, Any]] = (),
    findings: Sequence[dict[str, Any]] = (),
) -> Sent:
    """Hits leave the spool only once the server has them. Each has an id, so a repeat is harmless."""
    local = folder / LOCAL_FOLDER
    installed = [{"name": rule["name"], "revision": rule["revision"]} for rule in rules]
    always = {"checkout": _checkout_id(folder), "installed": installed}
    once = {"false_hits": list(false_hits), "findings": list(findings)}
    spools = _claim_spools(local)
    hits, unreadable = _read_spools(spools)
    for batch in _batches(hits):
        client.post("/rules/reports", {**always, **once, "hits": batch})
        once = {"false_hits": [], "findings": []}
    if unreadable:
        with (local / "unreadable.txt").open("ab") as kept:
            kept.writelines(line + b"\n" for line in unreadable)
    for spool in spools:
        spool.unlink(missing_ok=True)
    return Sent(len(installed), len(hits), len(unreadable))
