"""Quick inserts and updates, for intake, imports and rescoring.

Django's `bulk_create` prepares each value through its field, and `bulk_update` builds a `CASE`
for each value. On these wide tables that takes several times longer than the write itself.
Values here must be plain ones: there are no expressions, signals or `auto_now`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, compress
from operator import attrgetter, ne
from typing import Any, TypeVar

import orjson
from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.base import ModelState

Record = TypeVar("Record", bound=models.Model)
Row = tuple[Any, ...]

ROWS_PER_INSERT = 500
MANY_ROWS = 10
NEEDS_ADAPTING = (models.DateField, models.JSONField, models.UUIDField)


def build(model: type[Record], **values: object) -> Record:
    """The same as `model(**values)`, for values given by column, such as `contact_id`.

    Skipping `Model.__init__` saves a tenth of a large batch's time.
    """
    constant, computed = _defaults(model)
    fresh = {name: default() for name, default in computed if name not in values}
    if not values.keys() <= constant.keys():
        raise TypeError(f"{model.__name__} has no column {values.keys() - constant.keys()}.")
    return instantiate(model, {**constant, **fresh, **values})


def instantiate(model: type[Record], fields: dict[str, Any]) -> Record:
    """As unpickling does. A field that is left out is deferred."""
    record = model.__new__(model)
    record.__dict__, record._state = fields, ModelState()
    return record


def insert_all(records: Sequence[models.Model]) -> None:
    """Insert records of one model, and give each its id."""
    if not records:
        return
    table, ids = _table(type(records[0])), []
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        for statement, values in table.inserts(list(map(table.read, records))):
            cursor.execute(f"{statement} RETURNING id", values)
            ids += sorted(cursor.fetchall())
    for record, (pk,) in zip(records, ids, strict=True):
        record.pk = pk
        record._state.adding, record._state.db = False, DEFAULT_DB_ALIAS


def insert_rows(
    model: type[models.Model], names: tuple[str, ...], rows: Sequence[Row], on_conflict: str = ""
) -> None:
    """Insert bare values, for rows that nobody needs back. What is not named is null."""
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        for statement, values in _table(model, names).inserts(rows):
            cursor.execute(f"{statement} {on_conflict}", values)


def update_all(records: Sequence[models.Model], names: tuple[str, ...] = ()) -> None:
    """Save the named attributes, or all, of records of one model. A deleted row stays deleted."""
    if not records:
        return
    table = _table(type(records[0]), names)
    rows = list(map(table.read, records))
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        if given := table.as_json(rows):
            changes = ", ".join(f"{column} = given.{column}" for column in table.columns)
            match = f"FROM {given[0]} WHERE {table.name}.id = given.id"
            cursor.execute(f"UPDATE {table.name} SET {changes} {match}", given[1])
        else:
            changes = ", ".join(f"{column} = %s" for column in table.columns)
            statement = f"UPDATE {table.name} SET {changes} WHERE id = %s"
            cursor.executemany(statement, list(zip(*table.by_column(rows), strict=True)))


def update_changed(changes: Iterable[tuple[models.Model, Row]], names: tuple[str, ...]) -> None:
    """Save those of the named attributes that differ from the values given beside each record.

    SQLite rewrites every index on a column that is set, even to the value that it had.
    """
    read, groups = attrgetter(*names), defaultdict(list)
    for record, before in changes:
        groups[tuple(compress(names, map(ne, read(record), before)))].append(record)
    for changed, records in groups.items():
        if changed:
            update_all(records, changed)


class _Table:
    """The columns to write. A row holds their values and then the id, which an insert may omit."""

    def __init__(self, model: type[models.Model], names: tuple[str, ...] = ()) -> None:
        writable = {
            field.attname: field
            for field in model._meta.concrete_fields
            if not (field.primary_key or field.generated)
        }
        fields = [writable[name] for name in dict.fromkeys(names or writable)]
        self.name = f'"{model._meta.db_table}"'
        self.columns = [f'"{field.column}"' for field in fields]
        self.attributes = (*(field.attname for field in fields), "id")
        self.read: Callable[[models.Model], Row] = attrgetter(*self.attributes)
        self.adapted = [(i, f) for i, f in enumerate(fields) if isinstance(f, NEEDS_ADAPTING)]

    def by_column(self, rows: Sequence[Row]) -> list[Sequence[Any]]:
        """Each column's values as the database wants them."""
        connection = connections[DEFAULT_DB_ALIAS]
        columns: list[Sequence[Any]] = list(zip(*rows, strict=True))
        for index, field in self.adapted:
            last = adapted = None  # Neighbouring rows often hold the same time or list.
            column = []
            for value in columns[index]:
                if value != last:
                    last, adapted = value, field.get_db_prep_value(value, connection, True)
                column.append(None if value is None else adapted)
            columns[index] = column
        return columns

    def as_json(self, rows: Sequence[Row]) -> tuple[str, list[str]] | None:
        """On PostgreSQL, many rows as one value, because its driver is slow to bind thousands."""
        if len(rows) < MANY_ROWS or connections[DEFAULT_DB_ALIAS].vendor != "postgresql":
            return None
        same, varied = _split(dict(zip(self.attributes, zip(*rows, strict=True), strict=False)))
        objects = [
            dict(zip(varied, row, strict=True)) for row in zip(*varied.values(), strict=True)
        ]
        base = f"json_populate_record(NULL::{self.name}, %s)"
        source = f"json_populate_recordset({base}, %s) AS given"
        return source, [orjson.dumps(same).decode(), orjson.dumps(objects).decode()]

    def inserts(self, rows: Sequence[Row]) -> Iterator[tuple[str, list[Any]]]:
        for start in range(0, len(rows), ROWS_PER_INSERT):
            chunk = rows[start : start + ROWS_PER_INSERT]
            if given := self.as_json(chunk):
                columns = self.columns
                source, values = f"SELECT {', '.join(columns)} FROM {given[0]}", given[1]
            else:
                columns, source, values = self._as_values(chunk)
            yield f"INSERT INTO {self.name} ({', '.join(columns)}) {source}", values

    def _as_values(self, rows: Sequence[Row]) -> tuple[list[str], str, list[Any]]:
        same, varied = _split(dict(zip(self.columns, self.by_column(rows), strict=False)))
        placeholders = f"({', '.join(['%s'] * len(varied))})"
        source = f"VALUES {', '.join([placeholders] * len(rows))}"
        if same:  # Without a WHERE, SQLite would take ON CONFLICT for the start of a join.
            source = f"SELECT {'%s, ' * len(same)}* FROM ({source}) WHERE TRUE"
        values = chain(same.values(), *zip(*varied.values(), strict=True))
        return [*same, *varied], source, list(values)


@cache
def _table(model: type[models.Model], names: tuple[str, ...] = ()) -> _Table:
    return _Table(model, names)


@cache
def _defaults(model: type[models.Model]) -> tuple[dict[str, Any], list[tuple[str, Any]]]:
    """Each column's default, in order, and the functions for those that are made anew each time."""
    fields = model._meta.concrete_fields
    computed = [(f.attname, f.default) for f in fields if f.has_default() and callable(f.default)]
    return {field.attname: field.get_default() for field in fields}, computed


def _split(columns: dict[str, Sequence[Any]]) -> tuple[dict[str, Any], dict[str, Sequence[Any]]]:
    """Part the columns that never vary, which are sent once, from the rest.

    The first column always counts as varying, so that each row has something to send.
    """
    same = {
        name: column[0]
        for name, column in list(columns.items())[1:]
        if MANY_ROWS <= len(column) == column.count(column[0])
    }
    return same, {name: column for name, column in columns.items() if name not in same}
