from typing import Any

from django.db import models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.backends.ddl_references import Statement


class TrigramIndex(models.Index):
    """Serves `icontains` on one field in PostgreSQL. SQLite has `inbox.search_index`."""

    def create_sql(
        self,
        model: type[models.Model],
        schema_editor: BaseDatabaseSchemaEditor,
        using: str = "",
        **kwargs: Any,
    ) -> Statement:
        if schema_editor.connection.vendor != "postgresql":
            return Statement("SELECT 1")
        statement = super().create_sql(model, schema_editor, using, **kwargs)
        statement.template = (
            "CREATE EXTENSION IF NOT EXISTS pg_trgm; "
            "CREATE INDEX %(name)s ON %(table)s USING gin (upper(%(columns)s) gin_trgm_ops)"
            "%(condition)s"
        )
        return statement

    def remove_sql(
        self, model: type[models.Model], schema_editor: BaseDatabaseSchemaEditor, **kwargs: Any
    ) -> str:
        return f"DROP INDEX IF EXISTS {schema_editor.quote_name(self.name)}"
