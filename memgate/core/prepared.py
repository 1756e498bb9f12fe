"""Queries on hot paths, which Django compiles once and PostgreSQL plans once.

Building and planning a query with a join or two takes about ten times as long as running it:

    @prepared
    def _of_kind(actor: Actor) -> QuerySet[Memory]:
        return Memory.objects.visible_to(actor).filter(kind=Slot("kind"))

    _of_kind(actor).all(kind="fact")

The function's arguments become part of the SQL, so pass what seldom varies. What does goes in a `Slot`.
No result is kept: each call asks the database.
"""

from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache, wraps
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
        """Instances, with what `select_related` named."""
        compiler, found = self._compiler, []
        own = compiler.klass_info["select_fields"]
        names = [compiler.select[place][0].target.attname for place in own]
        for row in self.rows(**values):
            instance = self._model.from_db(compiler.using, names, [row[place] for place in own])
            for populator in self._populators:
                populator.populate(row, instance)
            found.append(instance)
        return found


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
