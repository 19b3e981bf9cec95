"""Save a model as bytes, without pickle and without any word that it learned.

The layout is a prefix (magic, format version, header length), a JSON header, the cells' keys, their
counts, any further arrays that the header lists, and a SHA-256 of everything before it. Numbers are
little-endian.
"""

import json
import struct
from collections.abc import Sequence
from hashlib import sha256
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classifier._storage.cells import Cells
from classifier._storage.hashing import FEATURES_VERSION

FORMAT_VERSION = 1
_MAGIC = b"NBAYES"
_PREFIX = struct.Struct("<6sHI")
_CHECKSUM_SIZE = 32


class DamagedModelError(ValueError):
    """Saved bytes cannot be trusted. Build the model again from its examples."""


def dump(details: dict[str, Any], cells: Cells, arrays: Sequence[NDArray[Any]] = ()) -> bytes:
    header = {"features": FEATURES_VERSION, **details, "cells": len(cells)}
    arrays = [array.astype(array.dtype.newbyteorder("<"), copy=False) for array in arrays]
    if arrays:
        header["arrays"] = [(array.dtype.str, array.shape) for array in arrays]
    encoded = json.dumps(header, separators=(",", ":")).encode()
    parts: list[bytes | memoryview] = [
        _PREFIX.pack(_MAGIC, FORMAT_VERSION, len(encoded)) + encoded,
        cells.keys.astype("<u8", copy=False).data,
        cells.counts.astype("<i4", copy=False).data,
        *(array.tobytes() for array in arrays),
    ]
    checksum = sha256()
    for part in parts:
        checksum.update(part)
    return b"".join([*parts, checksum.digest()])


def load(data: bytes | memoryview) -> tuple[dict[str, Any], Cells, list[NDArray[Any]]]:
    """Return the header, the cells and views of the further arrays, or raise `ValueError`."""
    view = memoryview(data).cast("B")
    if len(view) < _PREFIX.size + _CHECKSUM_SIZE or view[: len(_MAGIC)] != _MAGIC:
        raise ValueError("It is not a saved model.")
    _, version, header_size = _PREFIX.unpack_from(view)
    if version != FORMAT_VERSION:
        raise ValueError(f"It has format {version}, not {FORMAT_VERSION}.")
    body = view[:-_CHECKSUM_SIZE]
    if sha256(body).digest() != view[-_CHECKSUM_SIZE:]:
        raise ValueError("Its checksum does not match: it is damaged or cut short.")
    start = _PREFIX.size + header_size
    header = json.loads(bytes(body[_PREFIX.size : start]))
    if header["features"] != FEATURES_VERSION:
        raise ValueError(f"It has features version {header['features']}, not {FEATURES_VERSION}.")
    keys = np.frombuffer(body, "<u8", header["cells"], start).astype(np.uint64)
    counts = np.frombuffer(body, "<i4", len(keys), start + keys.nbytes).astype(np.int32)
    if (keys[1:] <= keys[:-1]).any() or (counts <= 0).any():
        raise ValueError("Its counts are out of order.")
    arrays, start = [], start + keys.nbytes + counts.nbytes
    for kind, shape in header.get("arrays", ()):
        arrays.append(np.frombuffer(body, kind, prod(shape), start).reshape(shape))
        start += arrays[-1].nbytes
    return header, Cells(keys, counts), arrays
