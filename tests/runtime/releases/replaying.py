"""Sends the requests that an earlier release's client was seen to send, and compares the answers."""

import json
import re

import httpx

from tests.runtime.releases.opening import FOLDER
from tests.support.server import PLAIN_HTTP, eventually

CORE = "Every price is stored as integer cents, because floats lose money in rounding."
LESSON = "Compute VAT only with billing/tax.py, as it rounds per line."
CUE = "make invoices"
SKILL = {"name": "release", "description": "Cut a release.", "body": "1. Tag it."}
RULE = {
    "name": "no-npm",
    "message": "Use pnpm.",
    "stage": "block",
    "check": {"kind": "command", "argv": ["npm", "install"]},
    "violations": [{"text": "npm install"}],
    "allowed": [{"text": "pnpm install"}],
}
DRAFT = {
    "name": "no-urllib3",
    "message": "Use httpx.",
    "stage": "lint",
    "check": {"kind": "import", "language": "python", "module": "urllib3"},
    "violations": [{"text": "import urllib3"}],
    "allowed": [{"text": "import httpx"}],
}
MADE_AFRESH = re.compile(r"\b(?:[a-z]{3,4}_[0-9a-z]{16,}|[0-9a-f]{64})\b")  # ids and digests


def furnish(server):
    """Approves two memories, a skill and a rule. Gives a token for each role."""
    tokens = {"agent": server.agent_token, "reviewer": server.add_token("ada", "reviewer")}
    reviewer = server.api(tokens["reviewer"])
    for path, content in [
        ("/observations", {"text": CORE, "tier": "core"}),
        ("/observations", {"text": LESSON, "cues": {"commands": [CUE]}}),
        ("/skills", SKILL),
        ("/rules", RULE),
    ]:
        proposal = reviewer.post(path, json=content).json()["proposal"]
        ruling = {"action": "approve", "digest": proposal["digest"], "override": "It is a sample."}
        reviewer.post(f"/proposals/{proposal['id']}/decision", json=ruling).raise_for_status()
    return tokens


class Replay:
    def __init__(self, http, tokens):
        self.http, self.tokens, self.renamed = http, tokens, {}

    def check(self, exchange):
        reply = self._send(exchange)
        if exchange["path"].startswith("/api/v1/jobs/"):
            eventually(lambda: self._send(exchange).json()["state"] in ("done", "failed"))
            reply = self._send(exchange)
            assert reply.json()["state"] == "done", reply.text
        where = f"{exchange['method']} {exchange['path']}"
        assert reply.status_code == exchange["status"], f"{where}: {reply.text}"
        self._compare(exchange["reply_headers"], dict(reply.headers), where)
        if exchange["reply"] is not None:
            assert '"isError":true' not in reply.text, f"{where}: {reply.text}"
            self._compare(exchange["reply"], reply.json(), where)

    def _send(self, exchange):
        headers = {name: self._current(value) for name, value in exchange["headers"].items()}
        headers["authorization"] = f"Bearer {self.tokens[exchange['role']]}"
        content = self._current(exchange["body"]).encode("latin-1")
        path = self._current(exchange["path"])
        return self.http.request(exchange["method"], path, headers=headers, content=content)

    def _current(self, text):
        return MADE_AFRESH.sub(lambda found: self.renamed.get(found[0], found[0]), text)

    def _compare(self, recorded, found, where):
        """What the client could read is still there, with the same type."""
        if recorded is None:
            return
        kinds = (int, float) if isinstance(recorded, int | float) else type(recorded)
        assert isinstance(found, kinds), where
        if isinstance(recorded, dict):
            for name, value in recorded.items():
                assert self._current(name) in found, f"{where}: {name} is gone"
                self._compare(value, found[self._current(name)], f"{where} {name}")
        elif isinstance(recorded, list):
            for before, now in zip(recorded, found, strict=False):
                self._compare(before, now, where)
        elif isinstance(recorded, str):
            self.renamed |= zip(MADE_AFRESH.findall(recorded), MADE_AFRESH.findall(found), strict=False)


def check_client_works(version, server):
    exchanges = map(json.loads, (FOLDER / f"{version}.client.jsonl").read_text().splitlines())
    with httpx.Client(base_url=server.url, timeout=60, **PLAIN_HTTP) as http:
        replay = Replay(http, furnish(server))
        for exchange in exchanges:
            replay.check(exchange)
