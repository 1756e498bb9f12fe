"""Calls to a memgate server."""

import hashlib
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self
from urllib.parse import quote

import httpx

from memgate import errors
from memgate.client.credentials import Credentials, find_credentials
from memgate.home import has_server

_ERRORS: dict[int, type[errors.MemgateError]] = {
    kind.status: kind for kind in errors.MemgateError.__subclasses__()
}
_POLL_SECONDS = 0.2


class Client:
    """Without arguments it finds the server as the commands do. Failures raise `memgate.errors`."""

    def __init__(
        self, url: str | Credentials | None = None, token: str | None = None, *, timeout: float = 60
    ) -> None:
        credentials = url if isinstance(url, Credentials) else find_credentials(url, token)
        self.url = credentials.url
        self.identity = hashlib.sha256(f"{self.url} {credentials.token}".encode()).hexdigest()[:32]
        # Plain HTTP gets a context that trusts nobody, since reading the certificates takes 100 ms.
        verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if self.url.startswith("http://") else True
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers=credentials.headers,
            timeout=timeout,
            verify=verify,
            # A transport of its own keeps local requests away from any proxy, and still reads SSL_CERT_FILE.
            transport=httpx.HTTPTransport(verify=verify) if credentials.is_local else None,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """`path` is under /api/v1, and `options` are httpx's. Gives a 2xx or 304 response."""
        try:
            response = self._http.request(method, path, **options)
        except httpx.TransportError as error:
            remedy = "Start it with `memgate serve`" if has_server() else "Check that it is running"
            raise errors.Unavailable(
                f"Cannot reach memgate at {self.url}: {error}. {remedy}, or set MEMGATE_URL.",
                code="UNREACHABLE",
            ) from error
        if not response.is_success and response.status_code != httpx.codes.NOT_MODIFIED:
            raise self._error(response)
        return response

    def get(self, path: str, **query: Any) -> Any:
        given = {name: value for name, value in query.items() if value is not None}
        return self._json(self.request("GET", path, params=given))

    def post(self, path: str, body: Any = None, *, idempotency_key: str | None = None) -> Any:
        headers = {"Idempotency-Key": idempotency_key} if idempotency_key else {}
        return self._json(self.request("POST", path, json=body, headers=headers))

    def items(self, path: str, **query: Any) -> Iterator[Any]:
        """Every item of a list, page after page."""
        page = self.get(path, **query)
        yield from page["items"]
        while page["next"]:
            page = self.get(path, **query, cursor=page["next"])
            yield from page["items"]

    def wait(self, job_id: str, on_progress: Callable[[float], None] = lambda _: None) -> Any:
        """Follows a job to its end, and gives its result."""
        while (job := self.get(f"/jobs/{job_id}"))["state"] not in ("done", "failed"):
            on_progress(job["progress"])
            time.sleep(_POLL_SECONDS)
        if job["state"] == "failed":
            raise errors.Invalid(job["error"], code="JOB_FAILED")
        return job["result"]

    def observe(self, text: str, **fields: Any) -> Any:
        return self.post("/observations", {"text": text, **fields})

    def recall(self, task: str, *, paths: Sequence[str] = (), **fields: Any) -> Any:
        return self.post("/recall", {"task": task, "paths": list(paths), **fields})

    def assignments(self, kind: str | None = None) -> Iterator[Any]:
        return self.items("/assignments", kind=kind)

    def plan_assignments(self, *, beyond_budget: bool = False) -> Any:
        """How many wait and what they cost. `beyond_budget` first makes those that the budget held back."""
        return self.post("/assignments/plans", {"beyond_budget": beyond_budget})

    def claim_assignments(self, limit: int = 1, *, writer: str = "", kind: str | None = None) -> Any:
        """A list, leased for 15 minutes. `writer` is what cards call whoever answers."""
        return self.post("/assignments/claims", {"limit": limit, "writer": writer, "kind": kind})["items"]

    def answer_assignment(self, assignment: str, answer: Any) -> Any:
        """An answer that does not fit the schema raises `Invalid`, and keeps its lease."""
        return self.post(_assignment_path(assignment, "answer"), {"answer": answer})

    def release_assignment(self, assignment: str) -> Any:
        return self.post(_assignment_path(assignment, "release"))

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise self._not_memgate(response) from None

    def _error(self, response: httpx.Response) -> errors.MemgateError:
        try:
            detail = response.json()["error"]
            error = _ERRORS.get(response.status_code, errors.MemgateError)(
                detail["message"], code=detail["code"]
            )
        except (ValueError, KeyError, TypeError):
            return self._not_memgate(response)
        if isinstance(error, errors.RateLimited) and response.headers.get("Retry-After", "").isdecimal():
            error.retry_after = int(response.headers["Retry-After"])
        return error

    def _not_memgate(self, response: httpx.Response) -> errors.MemgateError:
        return errors.Unavailable(
            f"{self.url} answered {response.status_code}, and not as memgate does. Check MEMGATE_URL."
        )


def _assignment_path(assignment: str, action: str) -> str:
    return f"/assignments/{quote(assignment, safe='', errors='replace')}/{action}"
