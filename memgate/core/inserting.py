"""Saving rows by prepared statements. New rows of several models take one round trip."""

import json
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.db.models import AutoField, Model

from memgate.core.prepared import execute


def insert(*rows: Model) -> None:
    """In any order, since foreign keys are checked at the commit. A serial id is not read back."""
    clause, values = inserting(rows)
    execute(f"WITH {clause} SELECT", values)


def inserting(rows: Iterable[Model]) -> tuple[str, dict[str, Any]]:
    """The same as parts of a WITH clause, and their values."""
    tables: dict[type[Model], list[dict[str, Any]]] = {}
    for row in rows:
        tables.setdefault(type(row), []).append(_stored(row))
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    values = {model._meta.db_table: json.dumps(each, default=_as_json) for model, each in tables.items()}
    return ", ".join(map(_statement, tables)), values


def update(row: Model) -> None:
    """Saves every field of a row that is stored already."""
    execute(_update(type(row)), {"row": json.dumps(_stored(row), default=_as_json), "pk": row.pk})


@cache
def _update(model: type[Model]) -> str:
    table = model._meta.db_table
    columns = ", ".join(f'"{field.column}"' for field in _fields(model) if not field.primary_key)
    given = f"SELECT {columns} FROM jsonb_populate_record(NULL::{table}, %(row)s)"
    return f'UPDATE {table} SET ({columns}) = ({given}) WHERE "{model._meta.pk.column}" = %(pk)s'


@cache
def _fields(model: type[Model]) -> list[Any]:
    return [field for field in model._meta.concrete_fields if not isinstance(field, AutoField)]


@cache
def _statement(model: type[Model]) -> str:
    table, columns = model._meta.db_table, ", ".join(f'"{field.column}"' for field in _fields(model))
    given = f"jsonb_populate_recordset(NULL::{table}, %({table})s)"
    return f"new_{table} AS (INSERT INTO {table} ({columns}) SELECT {columns} FROM {given})"


def _stored(row: Model) -> dict[str, Any]:
    return {field.column: getattr(row, field.attname) for field in _fields(type(row))}


def _as_json(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime) else value.tolist()  # a time, or a vector
