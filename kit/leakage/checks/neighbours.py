"""Find nearest neighbours and near-duplicates among the rows of a table and its test table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.neighbors import NearestNeighbors

from kit.arrays import Bools, Floats, Ints
from kit.data.numeric_columns import MAX_MAGNITUDE
from kit.leakage import thresholds
from kit.table.columns import Column
from kit.table.table import Table

MOST_COLUMNS = 40
N_NEAREST = 40
SCREENING_ROWS = 300  # all rows are searched only if a sample of this size finds something
BLOCK_ROWS = 1000  # rows that are processed at a time, to limit memory use


@dataclass(frozen=True, eq=False)
class Points:
    """The rows of a table as points, with the test rows last.

    `values` holds the numeric features, with missing values replaced by the column's median. `text`
    holds the codes of each text feature.
    """

    values: Floats
    text: list[Ints]

    @classmethod
    def of(cls, table: Table) -> Self | None:
        """Return the table's points, or None if fewer than two numeric columns vary."""
        shared = table.features
        if table.test is not None:
            shared = [c.pooled() for c in table.features if c.test is not None]
        shared = [c for c in shared if c.name not in table.leaking]
        spread = {c.name: _spread(c) for c in shared if c.kind != "text"}
        numbers = [c for c in shared if spread.get(c.name)]
        if len(numbers) < 2:
            return None
        # A resampler that was given unscaled data chose neighbours by the widest columns.
        numbers = sorted(numbers, key=lambda c: -spread[c.name])[:MOST_COLUMNS]
        values = np.empty((len(numbers[0].values), len(numbers)))
        for place, column in enumerate(numbers):
            filled = column.values.astype(float)
            known = np.abs(filled) < MAX_MAGNITUDE
            values[:, place] = np.where(known, filled, np.median(_subsample(filled[known])))
        return cls(values, [c.values for c in shared if c.kind == "text"])

    @cached_property
    def centred(self) -> Floats:
        """The values minus the approximate mean of their column."""
        return self.values - _subsample(self.values).mean(axis=0)

    @cached_property
    def scale(self) -> Floats:
        """The standard deviation of each column, or 1 for a constant column."""
        spread = self.values.std(axis=0)
        return np.where(spread > 0, spread, 1)

    def nearest(self, rows: Ints, among: Ints, *, scaled: bool = True) -> Ints:
        """Return each row's nearest neighbours in `among`, which may include the row itself."""
        scale = self.scale if scaled else 1
        search = NearestNeighbors(n_neighbors=min(N_NEAREST, len(among)), algorithm="brute")
        search.fit(self.centred[among] / scale)
        return among[search.kneighbors(self.centred[rows] / scale, return_distance=False)]


def screening_sample(rows: Ints) -> Ints:
    """Return a fixed random sample of the rows, for a cheap first search."""
    return np.random.default_rng(0).permutation(rows)[:SCREENING_ROWS]


def blocks(n: int) -> list[slice]:
    """Return slices that divide `n` rows into blocks of at most `BLOCK_ROWS` rows."""
    return [slice(start, start + BLOCK_ROWS) for start in range(0, n, BLOCK_ROWS)]


def _subsample(values: np.ndarray) -> np.ndarray:
    """Return an evenly spaced subsample of a long array."""
    return values[:: max(len(values) // 5000, 1)]


def _spread(column: Column) -> float:
    """Return the approximate standard deviation of a column's finite values."""
    values = _subsample(column.values).astype(float)
    values = values[np.abs(values) < MAX_MAGNITUDE]
    return float(values.std()) if len(values) and np.ptp(values) else 0


def near_duplicate_pairs(points: Points, distinct: Ints, unit: Ints) -> Ints:
    """Return the pairs of near-duplicates among the `distinct` rows, with shape (2, n).

    Near-duplicates arise when rows are rounded, jittered or stored with fewer digits. Rows of the
    same `unit` are expected to be similar, and are not paired.
    """
    sample = screening_sample(distinct)
    n_paired = len(np.unique(_close_pairs(points, sample, distinct, unit)[0]))
    if n_paired < max(
        thresholds.MATERIAL_NEAR_COPIES * len(sample), thresholds.MIN_NEAR_DUPLICATES
    ):
        return np.empty((2, 0), int)
    return _close_pairs(points, distinct, distinct, unit)


def _close_pairs(points: Points, rows: Ints, among: Ints, unit: Ints) -> Ints:
    """Pair each row with the neighbours that are much closer to it than all others."""
    nearest, found = points.nearest(rows, among), []
    for block in blocks(len(rows)):
        near, own = nearest[block], rows[block, None]
        # The neighbour search's distances are too imprecise for differences in the eighth digit.
        difference = np.abs(points.values[near] - points.values[own]) / points.scale
        distance = np.linalg.norm(difference, axis=2)
        ranked = np.sort(distance, axis=1)
        before_gap = np.where(ranked[:, :-1] < thresholds.GAP * ranked[:, 1:], ranked[:, :-1], 0)
        close = distance <= before_gap.max(axis=1, initial=0)[:, None]
        slight = difference.max(axis=2) <= thresholds.SLIGHT
        where, which = np.nonzero(close & slight & (unit[near] != unit[own]))
        found.append([own[where, 0], near[where, which], close.sum(axis=1)[where]])
    one, other, sizes = np.concatenate(found, axis=1)
    return np.array([one, other])[:, _are_unlikely(points, one, other, sizes, among)]


def _are_unlikely(points: Points, one: Ints, other: Ints, sizes: Ints, among: Ints) -> Bools:
    """Return which pairs are too close to be explained by the columns' own distributions."""
    n = len(among)
    log_chance = np.zeros(len(one))
    for values in [*points.values.T, *points.text] if len(one) else []:
        ranked, difference = np.sort(values[among]), np.abs(values[one] - values[other])
        as_close = np.searchsorted(ranked, values[one] + difference, "right")
        as_close -= np.searchsorted(ranked, values[one] - difference)
        smooth = np.maximum(difference / (np.ptp(ranked) or 1), 1 / n**2)
        log_chance += np.log(np.maximum((as_close - sizes) / n, smooth))
    same_text = np.all([codes[one] == codes[other] for codes in points.text], axis=0)
    return same_text & (n * np.exp(thresholds.INDEPENDENCE * log_chance) <= thresholds.UNLIKELY)
