"""Guards around every request: its size, its errors and what its page may load."""

from collections.abc import Callable

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from memgate import limits
from memgate.core.rest import error_response
from memgate.errors import Invalid, MemgateError, TooLarge, Unavailable

Handler = Callable[[HttpRequest], HttpResponseBase]

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
MULTIPART_OVERHEAD = 64 * 1024


def content_security_policy(get_response: Handler) -> Handler:
    def add_header(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        # Swagger UI sets inline styles.
        styles = "style-src 'self' 'unsafe-inline'" if request.path == "/api/v1/docs" else "style-src 'self'"
        response.headers.setdefault("Content-Security-Policy", POLICY.replace("style-src 'self'", styles))
        return response

    return add_header


def is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def show_error(request: HttpRequest, error: MemgateError) -> HttpResponse:
    if is_api(request):
        return error_response(error)
    if request.headers.get("HX-Request"):
        response = render(request, "partials/error_notice.html", {"error": error}, status=error.status)
        response["HX-Retarget"] = "#status"
        response["HX-Reswap"] = "innerHTML"
        response["HX-Reselect"] = ".notice"
        response["HX-Push-Url"] = "false"
        return response
    return render(request, "error.html", {"error": error}, status=error.status)


def database_down() -> Unavailable:
    return Unavailable("The database is not answering. Try again in a few seconds.")


class ErrorMiddleware:
    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        refusal = _refusal(request)
        if refusal:
            return show_error(request, refusal)
        response = self.get_response(request)
        if response.status_code == 405 and is_api(request):
            body = Invalid(f"This route takes {response['Allow']}.", code="METHOD_NOT_ALLOWED")
            explained = error_response(body)
            explained.status_code, explained["Allow"] = 405, response["Allow"]
            return explained
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, OperationalError | InterfaceError):
            error = database_down()
        return show_error(request, error) if isinstance(error, MemgateError) else None


def _refusal(request: HttpRequest) -> MemgateError | None:
    if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
        return Invalid("An address cannot hold a NUL character.")
    length = request.META.get("CONTENT_LENGTH") or "0"
    if request.content_type == "multipart/form-data":
        what, limit, slack = "An uploaded file", limits.UPLOAD_BYTES, MULTIPART_OVERHEAD
    elif "/skills" in request.path:
        what, limit, slack = "A skill request", limits.SKILL_JSON_BYTES, 0
    else:
        what, limit, slack = "A request", limits.JSON_BYTES, 0
    if length.isdecimal() and int(length) > limit + slack:
        return TooLarge(f"{what} may be at most {limit // limits.MIB} MiB.")
    return None
