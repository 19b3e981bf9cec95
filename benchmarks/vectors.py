"""Vectors for the benchmarks. Each text is encoded once, and kept in the temporary folder."""

import sqlite3
import tempfile
from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path

from classifier import Features, featurise

FOLDER = Path(tempfile.gettempdir(), "nursedesk-benchmark-vectors")


class CachedEncoder:
    """Needs the meaning extra. `model` is a name on the hub or a folder."""

    def __init__(self, model: str) -> None:
        self._folder = import_module("helpdesk.encoder.preparing").prepare(model, FOLDER)
        self._cache = sqlite3.connect(self._folder.with_suffix(".sqlite3"))
        self._cache.execute("CREATE TABLE IF NOT EXISTS vectors (text PRIMARY KEY, numbers)")
        self._known = dict(self._cache.execute("SELECT * FROM vectors"))

    @cached_property
    def _encoder(self):
        return import_module("helpdesk.encoder.encoding").Encoder(self._folder)

    def featurise(self, texts: Sequence[str]) -> Features:
        if new := list(set(texts) - self._known.keys()):
            rows = dict(zip(new, map(bytes, self._encoder.encode(new)), strict=True))
            with self._cache:
                self._cache.executemany("REPLACE INTO vectors VALUES (?, ?)", rows.items())
            self._known |= rows
        return featurise(texts, [self._known[text] for text in texts])
