"""Fetching a column of many rows as one text.

Tallying it is several times quicker than fetching the rows, or than having SQL sort and group them.
Two lists in one query give their rows in the same order.
"""

from typing import Any

import orjson
from django.db.models import Aggregate, TextField


class Listed(Aggregate):
    """A group's values as a list. They travel as JSON, so a date comes as its ISO text."""

    function = "json_group_array"
    output_field = TextField()
    empty_result_set_value: Any = ()

    def convert_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return orjson.loads(value) if value else []  # PostgreSQL gives null for no rows.

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="json_agg(%(expressions)s)::text")


class ListedMoments(Aggregate):
    """A group's times as one text: in UTC, with commas between."""

    function = "group_concat"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        template = "string_agg((%(expressions)s AT TIME ZONE 'UTC')::text, ',')"
        return self.as_sql(compiler, connection, template=template)
