"""The views of a text that the default model blends."""

import numpy as np

from classifier.arrays import Floats, sum_into_grid
from classifier.counts import Counts, families_of
from classifier.features import Features

DEFAULT_WEIGHTS = (0.2, 0.2, 0.5) * 3 + (0.5,)


def read_views(counts: Counts, features: Features, leave_out: bool = False) -> Floats:
    size = len(counts.labels)
    views = np.zeros((10, len(features), size))
    for start in range(0, len(features), 200):
        part = slice(*features.rows.searchsorted([start, start + 200]))
        rows, hashes = features.rows[part] - start, features.hashes[part]
        copies = counts.rows(features.fingerprints[start : start + 200]) * leave_out
        shape = (len(copies), size)
        out = views[:, start : start + 200]
        out[9] = np.log(counts.examples - copies + 0.5)
        for family in range(3):
            mine = families_of(hashes) == family
            row = rows[mine]
            own = np.bincount(row, minlength=shape[0])[:, None]
            n = counts.rows(hashes[mine]) - copies[row]
            row, n = row[n.any(axis=1)], n[n.any(axis=1)]
            known = np.bincount(row, minlength=shape[0])[:, None]
            totals = counts.totals[family] - copies * own
            width = counts.vocabulary[family] + 1
            rest = totals.sum(axis=1, keepdims=True) - totals
            readings = [(np.log(n + a), np.log(totals + a * width)) for a in (0.03, 0.5)]
            readings.append((-np.log(n.sum(axis=1, keepdims=True) - n + 1), -np.log(rest + width)))
            for i, (top, bottom) in enumerate(readings):
                columns = np.tile(np.arange(size), len(row))
                summed = sum_into_grid(row.repeat(size), columns, top.ravel(), shape)
                out[family * 3 + i] = (summed - known * bottom) / np.sqrt(known + 1)
    return views
