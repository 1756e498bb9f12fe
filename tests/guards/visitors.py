"""Makes a row's call as any caller, in this process, and sees what it changed."""

import io
import json
import re
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass
from http.cookies import SimpleCookie

from django.conf import settings
from django.db import connection, transaction
from django.test import Client

from tests.support.callers import signed_in

CSRF_TOKEN = "c" * 32
MCP_CALLS = {"TOOL": "tools/call", "PROMPT": "prompts/get"}
_WRITE = re.compile(r'(?:INSERT INTO|(?<!FOR )(?<!KEY )(?<!DO )UPDATE|DELETE FROM) "?(\w+)')


@dataclass(frozen=True)
class Answer:
    status: int
    text: str  # of a zip, its files' names and contents


class Visitor:
    """Tokens go to the API and MCP, and sessions to pages. An agent has no session, and tries its token."""

    def __init__(self, world, caller, mcp):
        self.world, self.mcp = world, mcp
        self.headers = {"Authorization": f"Bearer {caller.token}"} if caller else {}
        self.cookies = {settings.CSRF_COOKIE_NAME: CSRF_TOKEN}
        if caller and not caller.actor.is_agent:
            session = signed_in(caller.actor.user).cookies[settings.SESSION_COOKIE_NAME]
            self.cookies[session.key] = session.value
        self.client = Client(enforce_csrf_checks=True)

    def call(self, row, *, csrf=CSRF_TOKEN, headers=None):
        path, data = self.world.fill(row.path), self.world.fill(row.data)
        if row.method in MCP_CALLS:
            return self._call_mcp(MCP_CALLS[row.method], {"name": path, "arguments": data})
        self.client.cookies = SimpleCookie(self.cookies)
        headers = self.headers | (headers or {}) | ({"X-CSRFToken": csrf} if csrf else {})
        if row.method == "POST" and "file" in data:
            response = self.client.post(path, data | {"file": self.world.file(data["file"])}, headers=headers)
        elif row.method == "POST" and not path.startswith("/api/"):
            response = self.client.post(path, data, headers=headers)
        else:
            content = json.dumps(data) if row.method == "POST" else ""
            response = self.client.generic(row.method, path, content, "application/json", headers=headers)
        to_sign_in = response.get("Location", "").startswith("/sign-in") and path != "/sign-out"
        return Answer(401 if to_sign_in else response.status_code, _text(response.getvalue()))

    def _call_mcp(self, method, params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        response = self.mcp.post("/mcp", json=message, headers=self.headers | {"Accept": "application/json"})
        if response.status_code != 200:
            return Answer(response.status_code, response.text)
        result = response.json()["result"]
        category = result.get("isError") and result["structuredContent"]["error"]["category"]
        status = {"auth": 403, "not_found": 404}.get(category, 422) if category else 200
        return Answer(status, response.text)


def _text(content):
    if not content.startswith(b"PK"):
        return content.decode()
    with zipfile.ZipFile(io.BytesIO(content)) as zipped:
        return "\n".join(f"{name}\n{zipped.read(name).decode()}" for name in zipped.namelist())


def _contents(tables):
    with connection.cursor() as cursor:
        for table in tables:
            cursor.execute(f"SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM \"{table}\" t")
            yield table, cursor.fetchone()[0]


@contextmanager
def undone():
    """Rolls back what happens inside. Afterwards, the set that it gave names the tables that had changed."""
    written, changed = set(), set()

    def note(execute, sql, *rest):
        written.update(_WRITE.findall(sql))
        return execute(sql, *rest)

    with transaction.atomic():
        with connection.execute_wrapper(note):
            yield changed
        after = set(_contents(written))
        transaction.set_rollback(True)
    changed.update(table for table, _ in after - set(_contents(written)))
