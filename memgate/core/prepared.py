"""Queries on the busiest paths, which Django compiles once and PostgreSQL plans once.

Building and planning a query with a join or two takes about ten times as long as running it:

    @prepared
    def _by_name(actor: Actor) -> QuerySet[Skill]:
        return Skill.objects.visible_to(actor).filter(name=Slot("name"))

    _by_name(actor).first(name="deploy")

The function's arguments become part of the SQL, so pass what seldom varies. What does goes in a `Slot`.
No result is kept: each call asks the database.
"""

import json
from collections.abc import Callable, Hashable, Mapping
from datetime import date
from functools import cache, lru_cache, wraps
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

import psycopg
from django.db import connection
from django.db.models import BooleanField, Expression, Func, Model, QuerySet
from django.db.models.query import get_related_populators
from psycopg.adapt import Dumper
from psycopg.pq import Format

if TYPE_CHECKING:
    from django.db.models import Field

Row = TypeVar("Row", bound=Model)
Arguments = ParamSpec("Arguments")

KEPT_FOR_EACH_FUNCTION = 256


class Slot(Expression):
    """Stands for a value that is given when the query runs."""

    def __init__(self, name: str, output_field: "Field[Any, Any] | None" = None) -> None:
        super().__init__(output_field)
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


def among(column: str, slot: str) -> Func:
    """A filter like `column__in`, for a list of any length."""
    return Func(
        column, Slot(slot), template="%(expressions)s)", arg_joiner=" = ANY(", output_field=BooleanField()
    )


class Encoded(bytes):
    """A slot's value, already in the binary form of the type that the query expects."""


class _EncodedDumper(Dumper):
    format = Format.BINARY

    def dump(self, obj: Encoded) -> bytes:
        return obj


def execute(sql: str, values: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """Runs SQL on Django's connection. Unlike Django, it sends values apart, so the plan can be kept."""
    connection.ensure_connection()
    with connection.wrap_database_errors:
        bound = psycopg.Cursor(connection.connection)
        bound.adapters.register_dumper(Encoded, _EncodedDumper)
        wrap = connection.make_debug_cursor if connection.queries_logged else connection.make_cursor
        with wrap(bound) as cursor:  # type: ignore[arg-type]
            cursor.execute(sql, values)
            return bound.fetchall() if bound.rownumber is not None else []


def insert(*rows: Model) -> None:
    """Writes new rows, of any models, in one statement. Ids that the database gives are not read back."""
    by_model: dict[type[Model], list[dict[str, Any]]] = {}
    for row in rows:
        values = {field.column: getattr(row, field.attname) for field in _given_fields(type(row))}
        by_model.setdefault(type(row), []).append(values)
    tables = {model._meta.db_table: json.dumps(each, default=_as_json) for model, each in by_model.items()}
    execute(_insertion(*by_model), tables)
    for row in rows:
        row._state.adding, row._state.db = False, connection.alias


@cache
def _given_fields(model: type[Model]) -> list[Any]:
    return [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]


@cache
def _insertion(*models: type[Model]) -> str:
    parts = []
    for model in models:
        table, columns = model._meta.db_table, ", ".join(f'"{f.column}"' for f in _given_fields(model))
        given = f"SELECT {columns} FROM json_populate_recordset(NULL::{table}, %({table})s)"
        parts.append(f"into_{table} AS (INSERT INTO {table} ({columns}) {given})")
    return f"WITH {', '.join(parts)} SELECT"


def _as_json(value: Any) -> Any:
    return value.isoformat() if isinstance(value, date) else value.tolist()


class Prepared(Generic[Row]):
    def __init__(self, queryset: QuerySet[Row, Any]) -> None:
        self._model = queryset.model
        self._compiler: Any = queryset.query.get_compiler(queryset.db)
        sql, parameters = self._compiler.as_sql()
        self.sql: str = sql.replace("%%", "%%%%") % tuple(map(_written, parameters))
        select = self._compiler.select
        self._converters = self._compiler.get_converters([column for column, *_ in select])
        related = self._compiler.klass_info or {}
        self._populators = get_related_populators(related, select, queryset.db)  # type: ignore[call-arg]

    def rows(self, **values: Any) -> list[Any]:
        """For a queryset that ends in `values_list`."""
        rows = execute(self.sql, values)
        return list(self._compiler.apply_converters(rows, self._converters)) if self._converters else rows

    def all(self, **values: Any) -> list[Row]:
        """Instances, with their annotations and what `select_related` named."""
        compiler, found = self._compiler, []
        own = compiler.klass_info["select_fields"]
        names = [compiler.select[place][0].target.attname for place in own]
        for row in self.rows(**values):
            instance = self._model.from_db(compiler.using, names, [row[place] for place in own])
            for populator in self._populators:
                populator.populate(row, instance)
            for name, place in compiler.annotation_col_map.items():
                setattr(instance, name, row[place])
            found.append(instance)
        return found

    def first(self, **values: Any) -> Row | None:
        """Adds no order and no limit."""
        return next(iter(self.all(**values)), None)


def prepared(build: Callable[Arguments, QuerySet[Row, Any]]) -> Callable[Arguments, Prepared[Row]]:
    compile_once: Any = lru_cache(KEPT_FOR_EACH_FUNCTION)(lambda _, *given: Prepared(build(*given)))  # type: ignore[call-arg]

    @wraps(build)
    def find(*given: Hashable) -> Any:
        return compile_once(tuple(map(_team_of, given)), *given)

    return find  # type: ignore[return-value]


def _team_of(argument: object) -> str | None:
    """Actors are equal by their ids, and what one may see also depends on its project's team."""
    return getattr(getattr(argument, "project", None), "team_id", None)


def _written(parameter: Any) -> str:
    if isinstance(parameter, Slot):
        return f"%({parameter.name})s"
    literal: str = connection.ops.compose_sql("%s", [parameter])  # type: ignore[attr-defined]
    return literal.replace("%", "%%")
