"""schemathesis sends the whole API what its schema allows and what it does not, on real ids.

For a longer pass: GUARDS_EXAMPLES=200 pytest tests/guards/test_fuzz.py
"""

import itertools
import json
import os
import re

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from memgate.urls import api
from tests.guards.table import API
from tests.guards.visitors import undone

pytestmark = pytest.mark.django_db

EXAMPLES = int(os.environ.get("GUARDS_EXAMPLES", "4"))
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
# Fields that random text would never get past.
KEYS = {"digest", "version", "base_revision", "trajectories", "check", "name"}
SCHEMA = schemathesis.openapi.from_dict(json.loads(json.dumps(api.get_openapi_schema())))


@pytest.fixture(scope="module")
def application():
    """As Django's test client does, it keeps a request's end from closing the world's connection."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield WSGIHandler()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def working_call(world, operation):
    """The path parameters and the body with which the table calls this operation."""
    for row in (row for row in API if row.method == operation.method.upper()):
        path = world.fill(row.path).partition("?")[0]
        found = re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", operation.path), path)
        if found and ("$" in row.path) == ("{" in operation.path):
            return found.groupdict(), world.fill(row.data)
    raise AssertionError(f"{operation.label} is not in the table")


@pytest.mark.parametrize(
    "operation", [each.ok() for each in SCHEMA.get_all_operations()], ids=lambda each: each.label
)
def test_no_request_is_a_server_error_or_answered_off_the_schema(world, application, operation):
    parameters, working = working_call(world, operation)
    cases = operation.as_strategy()
    if operation.body or operation.query:
        cases |= operation.as_strategy(generation_mode=GenerationMode.NEGATIVE)
    turns = itertools.count()

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(cases)
    def send(case):
        if next(turns) % 4 != 3:
            case.path_parameters = dict(parameters)
            if isinstance(case.body, dict):
                case.body |= {name: working[name] for name in KEYS & set(working) & set(case.body)}
        with undone():
            response = case.call(app=application, headers={"Authorization": f"Bearer {world.reviewer.token}"})
        case.validate_response(response, checks=CHECKS)

    send()
