"""Writing thousands of rows quickly.

`bulk_update` takes 25 times as long as `executemany` to rescore a queue, and `bulk_create`
spends most of a batch's time compiling SQL for each value.
"""

from collections.abc import Callable, Sequence
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

from django.db import DEFAULT_DB_ALIAS, connections, models

ROWS_PER_INSERT = 500
NEEDS_ADAPTING = (models.DateField, models.JSONField, models.UUIDField)


class Layout(NamedTuple):
    table: str
    columns: list[str]
    read: Callable[[models.Model], tuple[Any, ...]]
    adapted: list[tuple[int, "models.Field[Any, Any]"]]

    def rows(self, records: Sequence[models.Model]) -> list[list[Any]]:
        """Each record's values as the database wants them, with its id last."""
        connection = connections[DEFAULT_DB_ALIAS]
        rows = [list(self.read(record)) for record in records]
        for index, field in self.adapted:
            for row in rows:
                if row[index] is not None:
                    row[index] = field.get_db_prep_value(row[index], connection, prepared=True)
        return rows


@cache
def _layout(model: type[models.Model], names: tuple[str, ...] = ()) -> Layout:
    fields = [
        field
        for field in model._meta.concrete_fields
        if not (field.primary_key or field.generated) and (field.attname in names or not names)
    ]
    return Layout(
        f'"{model._meta.db_table}"',
        [f'"{field.column}"' for field in fields],
        attrgetter(*(field.attname for field in fields), "id"),
        [(i, field) for i, field in enumerate(fields) if isinstance(field, NEEDS_ADAPTING)],
    )


def insert_all(records: Sequence[models.Model]) -> None:
    """Insert records of one model, and give each its id."""
    for start in range(0, len(records), ROWS_PER_INSERT):
        chunk = records[start : start + ROWS_PER_INSERT]
        layout = _layout(type(chunk[0]))
        row = f"({', '.join(['%s'] * len(layout.columns))})"
        with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
            cursor.execute(
                f"INSERT INTO {layout.table} ({', '.join(layout.columns)}) "
                f"VALUES {', '.join([row] * len(chunk))} RETURNING id",
                [value for values in layout.rows(chunk) for value in values[:-1]],
            )
            ids = sorted(cursor.fetchall())
        for record, (pk,) in zip(chunk, ids, strict=True):
            record.pk = pk
            record._state.adding, record._state.db = False, DEFAULT_DB_ALIAS


def update_all(records: Sequence[models.Model], names: tuple[str, ...] = ()) -> None:
    """Save the named attributes, or all, of records of one model. A deleted row stays deleted."""
    if not records:
        return
    layout = _layout(type(records[0]), names)
    assignments = ", ".join(f"{column} = %s" for column in layout.columns)
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.executemany(
            f"UPDATE {layout.table} SET {assignments} WHERE id = %s",
            layout.rows(records),
        )
