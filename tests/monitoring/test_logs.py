import json
import logging
import sys

import pytest

from memgate.errors import Invalid
from memgate.monitoring import logs

SUBMITTED = "the customer's diagnosis"


def record(name, message, *arguments, exc_info=None):
    return logging.LogRecord(name, logging.ERROR, "library.py", 7, message, arguments, exc_info)


@pytest.fixture(params=[logs.TextFormatter, logs.JsonFormatter])
def show(request):
    return request.param().format


def test_a_traceback_has_frames_and_types_but_no_words(show):
    try:
        try:
            int(SUBMITTED)
        except ValueError as error:
            error.add_note(SUBMITTED)
            raise ExceptionGroup(SUBMITTED, [error]) from None
    except ExceptionGroup:
        line = show(
            record("django.request", "Internal Server Error: %s", "/sign-in/abc", exc_info=sys.exc_info())
        )
    assert "int(SUBMITTED)" in line
    assert line.index("ValueError") < line.rindex("ExceptionGroup")
    assert "diagnosis" not in line
    assert "/sign-in/abc" not in line


def test_a_library_that_may_quote_its_input_is_only_located(show):
    line = show(record("authlib.client", f"Bad reply: {SUBMITTED}"))
    assert "library.py, line 7" in line
    assert "diagnosis" not in line


def test_the_installations_secrets_are_taken_out_of_messages(show, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://ada:open%20sesame@db/memgate")
    monkeypatch.setenv("MEMGATE_OIDC_CLIENT_SECRET", "swordfish")
    token = "mg_" + "aB3x" * 10
    line = show(
        record("psycopg.pool", "refused: %s, %s, %s, %s", "open sesame", "open%20sesame", "swordfish", token)
    )
    assert "refused" in line
    assert not [secret for secret in ("sesame", "swordfish", token) if secret in line]


def test_a_json_entry_is_one_line():
    line = logs.JsonFormatter().format(record("memgate.job", "first\nsecond"))
    assert "\n" not in line
    assert json.loads(line)["message"] == "first\nsecond"


@pytest.mark.parametrize("variable", ["MEMGATE_LOG_FORMAT", "MEMGATE_LOG_LEVEL"])
def test_a_wrong_setting_is_named(monkeypatch, variable):
    monkeypatch.setenv(variable, "loud")
    with pytest.raises(Invalid, match=f"{variable} must be"):
        logs.configuration()
