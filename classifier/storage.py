"""Save a model as bytes, without pickle and without any word that it learned.

The layout is a prefix (magic, format version, header length), a JSON header, the cells' keys, their
counts, and a SHA-256 of everything before it. Numbers are little-endian.
"""

import json
import struct
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from classifier.blend import Blend
from classifier.cells import Cells
from classifier.counts import Counts
from classifier.errors import DamagedModelError
from classifier.features import FEATURES_VERSION

FORMAT_VERSION = 1
_MAGIC = b"NBAYES"
_PREFIX = struct.Struct("<6sHI")
_CHECKSUM_SIZE = 32


class Saved(NamedTuple):
    counts: Counts
    blend: Blend
    is_textbook: bool


def dump(model: Saved) -> bytes:
    cells = model.counts.table.cells()
    header = {
        "features": FEATURES_VERSION,
        "textbook": model.is_textbook,
        "labels": model.counts.labels,
        "blend": model.blend.to_dict(),
        "cells": len(cells),
    }
    encoded = json.dumps(header, separators=(",", ":")).encode()
    parts: list[bytes | memoryview] = [
        _PREFIX.pack(_MAGIC, FORMAT_VERSION, len(encoded)) + encoded,
        cells.keys.astype("<u8", copy=False).data,
        cells.counts.astype("<i4", copy=False).data,
    ]
    checksum = sha256()
    for part in parts:
        checksum.update(part)
    return b"".join([*parts, checksum.digest()])


def load(data: bytes | memoryview) -> Saved:
    view = memoryview(data).cast("B")
    if len(view) < _PREFIX.size + _CHECKSUM_SIZE or view[: len(_MAGIC)] != _MAGIC:
        raise DamagedModelError("These bytes are not a saved model.")
    _, version, header_size = _PREFIX.unpack_from(view)
    if version != FORMAT_VERSION:
        raise DamagedModelError(f"The model has format {version}, not {FORMAT_VERSION}.")
    body = view[:-_CHECKSUM_SIZE]
    if sha256(body).digest() != view[-_CHECKSUM_SIZE:]:
        raise DamagedModelError("The model's checksum does not match: it is damaged or cut short.")
    try:
        return _read_body(body[_PREFIX.size :], header_size)
    except (KeyError, TypeError, ValueError) as error:
        raise DamagedModelError(f"The model cannot be used: {error}") from error


def _read_body(body: memoryview, header_size: int) -> Saved:
    header = json.loads(bytes(body[:header_size]))
    if header["features"] != FEATURES_VERSION:
        raise ValueError(f"it has features version {header['features']}, not {FEATURES_VERSION}.")
    size = header["cells"]
    keys = np.frombuffer(body, "<u8", size, header_size).astype(np.uint64)
    counts = np.frombuffer(body, "<i4", size, header_size + keys.nbytes).astype(np.int32)
    if (keys[1:] <= keys[:-1]).any() or (counts <= 0).any():
        raise ValueError("its counts are out of order.")
    learned = Counts(tuple(header["labels"]), Cells(keys, counts))
    return Saved(learned, Blend.from_dict(header["blend"]), bool(header["textbook"]))
