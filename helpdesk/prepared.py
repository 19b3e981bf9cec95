"""Queries that are compiled once, for the look-ups that every message, poll and action makes.

Compiling takes the ORM several times as long as a small look-up does, which came to a third of the
time to take in one message. Many rows also load twice as fast, as `__init__` is skipped.
A queryset may filter, order, defer and lock, but not annotate or `select_related`.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from itertools import repeat
from typing import Any, Generic, NamedTuple
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.expressions import Expression, RawSQL

from helpdesk.bulk import MANY_ROWS, Record, instantiate

UUID_FIELD: models.Field[Any, Any] = models.UUIDField()
VALUES_GO_HERE = "/* values */"


class Param(Expression):
    """Stands for a value that is given, by this name, each time a prepared query is run."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def as_sql(self, compiler: object, connection: object) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class PreparedQuery(Generic[Record]):
    """`PreparedQuery(rows.filter(owner=Param("pk")))(pk=7)` is `list(rows.filter(owner=7))`."""

    def __init__(self, rows: models.QuerySet[Record]) -> None:
        self.rows = rows

    def __call__(self, **given: object) -> list[Record]:
        compiled = self._compiled
        return compiled.fetch(compiled.statement, _fill(compiled.params, given))

    @cached_property
    def _compiled(self) -> "_Compiled[Record]":
        return _Compiled.of(self.rows)


class PreparedFilter(Generic[Record]):
    """`PreparedFilter(rows, "id__in")(ids)` is `list(rows.filter(id__in=ids))`."""

    def __init__(self, rows: models.QuerySet[Record], lookup: str) -> None:
        self.rows, self.lookup = rows, lookup

    def first(self, value: Any) -> Record | None:
        return next(iter(self([value], limit=1)), None)

    def __call__(self, values: Iterable[Any], limit: int | None = None) -> list[Record]:
        given: list[Any] = list(values)
        if not given:
            return []
        start, end = self._compiled.statement.split(VALUES_GO_HERE)
        fixed, place, slots = (
            self._compiled.params,
            start.count("%s"),
            ", ".join(["%s"] * len(given)),
        )
        if len(given) >= MANY_ROWS and set(map(type, given)) == {int}:
            slots, given = ", ".join(map(str, given)), []  # Thousands of ids are slow to bind.
        if limit is not None:
            end += f" LIMIT {limit:d}"
        params = [*fixed[:place], *map(_adapt, given), *fixed[place:]]
        return self._compiled.fetch(start + slots + end, params)

    @cached_property
    def _compiled(self) -> "_Compiled[Record]":
        return _Compiled.of(self.rows.filter(**{self.lookup: RawSQL(VALUES_GO_HERE, ())}))


class _Compiled(NamedTuple, Generic[Record]):
    model: type[Record]
    statement: str
    params: Sequence[Any]
    attributes: list[str]
    converters: list[tuple[str, Any, Any]]

    @classmethod
    def of(cls, rows: models.QuerySet[Record]) -> "_Compiled[Record]":
        compiler = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        statement, params = compiler.as_sql()
        columns: list[Any] = [column for column, _, _ in compiler.select]
        converters = [
            (column.target.attname, convert, column)
            for functions, column in compiler.get_converters(columns).values()
            for convert in functions
        ]
        attributes = [column.target.attname for column in columns]
        return cls(rows.model, statement, params, attributes, converters)

    def fetch(self, statement: str, params: list[Any]) -> list[Record]:
        connection = connections[DEFAULT_DB_ALIAS]
        with connection.cursor() as cursor:
            cursor.execute(statement, params)
            found = cursor.fetchall()
        model, converters, records = self.model, self.converters, []
        for fields in map(dict, map(zip, repeat(self.attributes), found)):
            for name, convert, column in converters:
                if fields[name] is not None:
                    fields[name] = convert(fields[name], column, connection)
            record = instantiate(model, fields)
            record._state.adding, record._state.db = False, DEFAULT_DB_ALIAS
            records.append(record)
        return records


def _fill(params: Sequence[Any], given: Mapping[str, object]) -> list[Any]:
    return [_adapt(given[each.name]) if isinstance(each, Param) else each for each in params]


def _adapt(value: object) -> object:
    if isinstance(value, UUID):
        return UUID_FIELD.get_db_prep_value(value, connections[DEFAULT_DB_ALIAS])
    if isinstance(value, datetime):
        return connections[DEFAULT_DB_ALIAS].ops.adapt_datetimefield_value(value)
    return value
