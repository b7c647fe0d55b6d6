"""Rows that lie nearer to others than different patients do: visits at which every value drifts, or made-up rows.

Tables are (columns, rows), scaled alike and with no gaps.
"""

import numpy as np

from workup.arrays import Bools, Floats, Ints, blocks
from workup.audit.likeness import linked
from workup.audit.samples import sample_rows

FEWEST_ROWS, FEWEST_COLUMNS = 80, 4
_ANCHORS, _NEIGHBOURS, _MOST_ROWS = 300, 30, 10_000
_SURELY, _PROBABLY = 0.05, 0.4
"""How many rows chance would put as near as that."""


def _nearest(table: Floats, anchors: Ints) -> tuple[Ints, Floats]:
    """Each (anchors, neighbours), nearest first: the other rows, and their squared distances."""
    squares, rows, distances = np.square(table).sum(0), [], []
    for some in blocks(len(anchors), table.shape[1], 2_000_000):
        own = anchors[some]
        each = squares - 2 * table[:, own].T @ table
        each[np.arange(len(own)), own] = np.inf
        near = np.argpartition(each, _NEIGHBOURS)[:, :_NEIGHBOURS]
        found = np.take_along_axis(each, near, 1)
        rows.append(np.take_along_axis(near, np.argsort(found), 1))
        distances.append(np.maximum(np.sort(found) + squares[own, None], 1e-9))
    return np.vstack(rows), np.vstack(distances)


def _expected_within(distances: Floats) -> Floats:
    """How many rows would lie as near as each neighbour, were they spread evenly around the anchor.

    That grows as the distance to the power of the data's dimension, which the 10th and 30th neighbours show.
    """
    power = np.log(_NEIGHBOURS / 10) / max(float(np.median(np.log(distances[:, -1] / distances[:, 9]))), 1e-3)
    return _NEIGHBOURS * (distances / distances[:, -1:]) ** power


def have_near_twins(table: Floats, y: Floats) -> bool:
    """Whether many rows have another that is too near for chance, and that shares their outcome as others do not."""
    anchors = np.arange(len(y))[sample_rows(len(y), _ANCHORS)]
    rows, distances = _nearest(table, anchors)
    if (close := _expected_within(distances)[:, 0] < _SURELY).mean() < 2.5 * _SURELY:
        return False
    differences = np.square(y[rows[close]] - y[anchors[close], None])
    gain = differences[:, 10:].mean(1) - differences[:, 0]
    return bool(gain.mean() > max(differences[:, 0].mean(), 0.1 * y.var(), 5 * gain.std() / len(gain) ** 0.5))


def near_twins(table: Floats) -> Ints:
    """A number for each row, which near ones share. A long table is taken in stretches."""
    count, keys = table.shape[1], []
    for stretch in np.array_split(np.arange(count), -(-count // _MOST_ROWS)):
        own = np.arange(len(stretch))
        rows, distances = _nearest(table[:, stretch], own)
        expected = _expected_within(distances)
        for limit in (_PROBABLY, _SURELY):
            groups = linked(len(own), np.nonzero(expected < limit)[0], rows[expected < limit])
            if np.bincount(groups).max() < 0.1 * len(own):
                break
        keys.append(stretch[0] + groups)
    return np.concatenate(keys)


def between_others(table: Floats) -> Bools:
    """(rows,): those on the straight line between two of their neighbours, where SMOTE puts the rows that it makes."""
    rows = _nearest(table, np.arange(table.shape[1]))[0]
    toward = (table[:, rows] - table[..., None]).transpose(1, 2, 0)
    # Each column counts alike around each row, or those in one column's long tail would all be in line along it.
    toward /= np.maximum(np.abs(toward).mean(1, keepdims=True), 1e-12)
    toward *= np.count_nonzero(toward, axis=-1, keepdims=True) >= FEWEST_COLUMNS
    toward /= np.maximum(np.linalg.norm(toward, axis=-1, keepdims=True), 1e-12)
    # The narrower the cone, the less often chance fills it; with more columns it may be wider.
    cone = (2e-4 * len(table) ** 0.5) ** (2 / (len(table) - 1))
    return (toward @ toward.mT).min((1, 2)) < -np.sqrt(1 - min(cone, 0.2))
