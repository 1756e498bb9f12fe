"""Queries on hot paths, which Django compiles once and PostgreSQL plans once.

Building and planning a query with a join or two takes about ten times as long as running it:

    @prepared
    def _of_kind(actor: Actor) -> QuerySet[Memory]:
        return Memory.objects.visible_to(actor).filter(kind=Slot("kind"))

    _of_kind(actor).all(kind="fact")

The function's arguments become part of the SQL, so pass what seldom varies. What does goes in a `Slot`.
Of an actor's user and token, the function may use only the ids. No result is kept: each call asks the
database.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, wraps
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, Self, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import BooleanField, Expression, Func, Model, QuerySet
from django.db.models.query import get_related_populators

if TYPE_CHECKING:
    from django.db.models import Field

Row = TypeVar("Row", bound=Model)
Arguments = ParamSpec("Arguments")

KEPT_FOR_EACH_FUNCTION = 256
ANY_USER, ANY_TOKEN = "\0user", "\0token"  # the ids of a stand-in, which no stored text can equal
_ID_SLOTS = {ANY_USER: "actor_user", ANY_TOKEN: "actor_token"}


class Slot(Expression):
    """Stands for a value that is given when the query runs."""

    def __init__(self, name: str, output_field: "Field[Any, Any] | None" = None) -> None:
        super().__init__(output_field)
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class Interchangeable(ABC):
    """An argument that shares its statements with its like, which differ from it only in some ids."""

    @abstractmethod
    def likeness(self) -> Hashable: ...

    @abstractmethod
    def stand_in(self) -> Self:
        """Its like, whose ids name slots."""

    @abstractmethod
    def ids(self) -> Mapping[str, str | None]:
        """The values of those slots."""


def among(column: str, slot: str) -> Func:
    """A filter like `column__in`, for a list of any length."""
    return Func(
        column, Slot(slot), template="%(expressions)s)", arg_joiner=" = ANY(", output_field=BooleanField()
    )


def execute(sql: str, values: Mapping[str, Any], *, binary: bool = False) -> list[tuple[Any, ...]]:
    """Runs SQL on Django's connection. Unlike Django, it sends values apart, so the plan can be kept.

    `binary` rows are quicker to read, but Django's fields cannot convert them.
    """
    database: Any = connections[DEFAULT_DB_ALIAS]
    database.ensure_connection()
    with database.wrap_database_errors:
        bound = psycopg.Cursor(database.connection)
        bound.format = psycopg.pq.Format(binary)
        wrap = database.make_debug_cursor if database.queries_logged else database.make_cursor
        with wrap(bound) as cursor:
            cursor.execute(sql, values)
            return bound.fetchall() if bound.rownumber is not None else []


class _Reader:
    """Turns a query's rows into what Django would give."""

    def __init__(self, compiler: Any) -> None:
        self._compiler, select = compiler, compiler.select
        self._converters = compiler.get_converters([column for column, *_ in select])
        related = compiler.klass_info or {}
        self._own = related.get("select_fields", [])
        self._populators = get_related_populators(related, select, compiler.using)  # type: ignore[call-arg]

    def converted(self, rows: list[Any]) -> list[Any]:
        return list(self._compiler.apply_converters(rows, self._converters)) if self._converters else rows

    def instances(self, rows: list[Any]) -> list[Any]:
        compiler, found = self._compiler, []
        names = [compiler.select[place][0].target.attname for place in self._own]
        for row in rows:
            instance = compiler.query.model.from_db(compiler.using, names, [row[n] for n in self._own])
            for populator in self._populators:
                populator.populate(row, instance)
            for name, place in compiler.annotation_col_map.items():
                setattr(instance, name, row[place])
            found.append(instance)
        return found


@dataclass(frozen=True)
class Prepared(Generic[Row]):
    sql: str
    _ids: Mapping[str, str | None]
    _reader: _Reader

    def rows(self, **values: Any) -> list[Any]:
        """For a queryset that ends in `values_list`."""
        return self._reader.converted(execute(self.sql, {**self._ids, **values}))

    def all(self, **values: Any) -> list[Row]:
        """Instances, with their annotations and what `select_related` named."""
        return self._reader.instances(self.rows(**values))

    def first(self, **values: Any) -> Row | None:
        """For a queryset that finds one row at most."""
        return next(iter(self.all(**values)), None)

    def beside(self, writes: str) -> Self:
        """With a WITH clause, whose changes go in the same round trip. The query does not see them."""
        return replace(self, sql=writes + self.sql)


class _Asked:
    """A function's arguments, equal to any that make the same SQL."""

    def __init__(self, given: tuple[Any, ...]) -> None:
        self.given = given
        self._key = tuple(each.likeness() if isinstance(each, Interchangeable) else each for each in given)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Asked) and self._key == other._key


def prepared(build: Callable[Arguments, QuerySet[Row, Any]]) -> Callable[Arguments, Prepared[Row]]:
    @lru_cache(KEPT_FOR_EACH_FUNCTION)
    def compile_once(asked: _Asked) -> tuple[str, _Reader]:
        given = [each.stand_in() if isinstance(each, Interchangeable) else each for each in asked.given]
        queryset = build(*given)  # type: ignore[call-arg, arg-type]
        compiler = queryset.query.get_compiler(queryset.db)
        sql, parameters = compiler.as_sql()
        return sql.replace("%%", "%%%%") % tuple(map(_written, parameters)), _Reader(compiler)

    @wraps(build)
    def find(*given: Hashable) -> Any:
        sql, reader = compile_once(_Asked(given))
        return Prepared(sql, next((it.ids() for it in given if isinstance(it, Interchangeable)), {}), reader)

    return find  # type: ignore[return-value]


def _written(parameter: Any) -> str:
    if isinstance(parameter, Slot):
        return f"%({parameter.name})s"
    if isinstance(parameter, str) and parameter in _ID_SLOTS:
        return f"%({_ID_SLOTS[parameter]})s::text"
    literal: str = connection.ops.compose_sql("%s", [parameter])  # type: ignore[attr-defined]
    return literal.replace("%", "%%")
