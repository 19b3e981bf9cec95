"""SQLite's index of the words in messages, replies and notes. PostgreSQL has `TrigramIndex`.

Each table has an FTS5 table that lists, for every three letters in a row, the ids that hold them.
The worker adds rows in the order of their ids, which on SQLite is the order of their commits, and
a search reads the few that are newer. So intake pays nothing, and there are no triggers for a
migration to lose. The index only narrows a search, so a deleted row may stay listed. It does rely
on a row's text never being edited.
"""

from time import sleep

from django.db import connection, transaction
from django.db.models import Model, Q
from django.db.models.expressions import RawSQL

from helpdesk.background import one_at_a_time
from helpdesk.inbox.models import Message, Note, Reply
from helpdesk.sqlite.base import PAUSE_SECONDS

INDEXED = (Message, Reply, Note)
ROWS_AT_ONCE = 4_000
MOST_TRIGRAMS = 30
"""More would narrow a search no further."""


def last_indexed(model: type[Model]) -> int:
    with connection.cursor() as cursor:
        return int(cursor.execute(f"SELECT {_last_id(model)}").fetchone()[0])


def may_hold(model: type[Model], words: list[str], *, through: int) -> Q:
    """Every row up to this id that holds the words, and some others. Short words narrow nothing."""
    trigrams = dict.fromkeys(word[at : at + 3] for word in words for at in range(len(word) - 2))
    quoted = ['"{}"'.format(each.replace('"', '""')) for each in trigrams][:MOST_TRIGRAMS]
    if not quoted:
        return Q()
    listed = f"SELECT rowid FROM {_index(model)}(%s)"
    # There are none of these, unless an erasure has just emptied the index.
    unlisted = f"SELECT id {_unindexed(model)} AND id <= %s"
    return Q(id__in=RawSQL(f"{listed} UNION ALL {unlisted}", [" ".join(quoted), through]))


@one_at_a_time
def index_new_rows() -> None:
    """Only whole batches, so that a quiet desk's worker does not keep taking the write lock."""
    if connection.vendor != "sqlite":
        return
    with connection.cursor() as cursor:
        for model in INDEXED:
            batch = f"SELECT id, text {_unindexed(model)} ORDER BY id LIMIT {ROWS_AT_ONCE}"
            while cursor.execute(f"SELECT count(*) FROM ({batch})").fetchone() == (ROWS_AT_ONCE,):
                with transaction.atomic():
                    cursor.execute(f"INSERT INTO {_index(model)} (rowid, text) {batch}")
                sleep(PAUSE_SECONDS)


def empty_search_index() -> None:
    """For an erasure or an undone import, since FTS5 keeps the letters of a deleted row."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            for index in map(_index, INDEXED):
                cursor.execute(f"INSERT INTO {index} ({index}) VALUES ('delete-all')")


def _index(model: type[Model]) -> str:
    return f"{model._meta.db_table}_words"


def _last_id(model: type[Model]) -> str:
    return f"coalesce((SELECT rowid FROM {_index(model)} ORDER BY rowid DESC LIMIT 1), 0)"


def _unindexed(model: type[Model]) -> str:
    return f"FROM {model._meta.db_table} WHERE id > {_last_id(model)}"
