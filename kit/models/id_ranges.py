"""Sort IDs, and divide the sorted sequence into ranges of constant prevalence."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import xlogy

from kit.arrays import TEXT, Floats, Ints

MAX_CANDIDATES = 400  # The change points of the coarse search, which is refined afterwards.
MAX_PREFIXES = 50  # IDs with more letter patterns than this are not sorted by their letters first.
_DIGITS = 24  # The width to which the numbers within an ID are padded.


@dataclass(frozen=True)
class IdOrder:
    """The sort order of a column of IDs: numeric, or natural, in which "P9" comes before "P10".

    If `letters_first` is true, text IDs are sorted first by their non-digit characters, wherever
    those stand, so that the IDs with the same letters form one block.
    """

    numeric: bool
    letters_first: bool

    @classmethod
    def of(cls, ids: ArrayLike) -> "IdOrder":
        """Choose the order for these IDs. Numbers too long for a float are sorted as text."""
        present = pd.Series(ids).infer_objects().dropna()
        if present.dtype.kind in "biuf":
            return cls(bool((present.astype(float).abs() <= 2**53).all()), False)
        text = _text(present)
        if text.str.fullmatch(r"-?\d{1,15}(\.\d+)?").all():
            return cls(True, False)
        return cls(False, _letters(text).nunique() <= MAX_PREFIXES)

    def keys(self, ids: ArrayLike) -> pd.Series:
        """Return a sort key for each ID. The key of a missing ID is missing."""
        series = pd.Series(ids).reset_index(drop=True)
        if self.numeric:
            return pd.to_numeric(series, errors="coerce").astype(float)
        text = _text(series)
        # Prefix every run of digits with zeros, and then trim all runs to the same width.
        keys = text.str.replace(r"(\d+)", "0" * _DIGITS + r"\1", regex=True)
        keys = keys.str.replace(rf"0*(\d{{{_DIGITS}}})", r"\1", regex=True)
        return _letters(text) + " " + keys if self.letters_first else keys

    def gaps(self, ids: ArrayLike) -> Floats:
        """Return the distance from each of these sorted IDs to the next one."""
        if self.numeric:
            return np.diff(self.keys(ids))
        text = _text(pd.Series(ids))
        digits = ("0" + text.str.replace(r"\D+", "", regex=True).str[-15:]).astype(float)
        new_block = np.diff(pd.factorize(_letters(text))[0]) != 0
        return np.where(new_block & self.letters_first, 1e18, np.abs(np.diff(digits)))

    def between(self, lower: Any, upper: Any) -> Any:
        """Return a boundary between two adjacent keys, so that unseen IDs join the nearer side."""
        if self.numeric:
            return (lower + upper) / 2
        return next(upper[:end] for end in range(1, len(upper) + 1) if upper[:end] > lower)


def _text(ids: pd.Series) -> pd.Series:
    """Return the IDs as strings without surrounding spaces."""
    return ids.astype(TEXT).str.strip()


def _letters(text: pd.Series) -> pd.Series:
    """Return the strings with their digits removed."""
    return text.str.replace(r"\d+", "", regex=True)


def log_likelihood(positives: NDArray[Any], total: NDArray[Any]) -> Floats:
    """Return the maximum binomial log-likelihood of `positives` out of `total` groups."""
    negatives = total - positives
    return xlogy(positives, positives) + xlogy(negatives, negatives) - xlogy(total, total)


def find_ranges(
    positives: ArrayLike,
    total: ArrayLike | None = None,
    *,
    gaps: Floats | None = None,
    penalty: float = 1.0,
) -> Ints:
    """Divide a sequence into ranges of constant prevalence, and return the change points.

    Each position holds `total` groups (one by default), of which `positives` are positive. The
    ranges maximise the binomial log-likelihood minus `penalty` * log(groups) per change point,
    which is the Bayesian information criterion. `gaps` holds the distances between adjacent
    positions. If the labels do not fix a change point exactly, an unusually wide gap is preferred.

    The result holds the first position of every range except the first.

    >>> find_ranges([0] * 20 + [1] * 10 + [0] * 30).tolist()
    [20, 30]
    """
    counts = np.asarray(positives, dtype=float)
    sizes = np.ones(len(counts)) if total is None else np.asarray(total, dtype=float)
    positives_before, total_before = np.append(0, counts.cumsum()), np.append(0, sizes.cumsum())

    def range_likelihood(start: Any, stop: Any) -> Floats:
        n_positives = positives_before[stop] - positives_before[start]
        return log_likelihood(n_positives, total_before[stop] - total_before[start])

    def split_likelihood(start: Any, cut: Any, stop: Any) -> Floats:
        return range_likelihood(start, cut) + range_likelihood(cut, stop)

    # An optimal change point never lies between two positions of equal prevalence.
    positions = np.flatnonzero(np.diff(counts / sizes)) + 1
    if not len(positions):
        return positions
    if len(positions) > MAX_CANDIDATES:
        # Keep both ends of the longest constant runs, and an evenly spaced sample of the rest.
        longest = np.argsort(np.diff(positions), kind="stable")[-MAX_CANDIDATES // 8 :]
        spread = np.linspace(0, len(positions) - 1, MAX_CANDIDATES * 3 // 4).astype(int)
        positions = positions[np.unique([*longest, *(longest + 1), *spread])]
    positions = np.concatenate([[0], positions, [len(counts)]])

    # Find the best set of change points by dynamic programming.
    cost = penalty * np.log(total_before[-1])
    best, previous = np.zeros(len(positions)), np.zeros(len(positions), int)
    for stop in range(1, len(positions)):
        options = best[:stop] + range_likelihood(positions[:stop], positions[stop]) - cost
        previous[stop], best[stop] = options.argmax(), options.max()
    chosen = [len(positions) - 1]
    while chosen[-1]:
        chosen.append(previous[chosen[-1]])
    edges = positions[chosen[::-1]]

    # Move each change point to the best position between its neighbours.
    bonus = np.zeros(len(counts) - 1) if gaps is None else _gap_bonus(gaps)
    for cut in range(1, len(edges) - 1):
        start, stop = edges[cut - 1], edges[cut + 1]
        inner = np.arange(start + 1, stop)
        edges[cut] = inner[np.argmax(split_likelihood(start, inner, stop) + bonus[inner - 1])]
    # The coarse search may have used two change points for one boundary. Drop the needless ones.
    kept = [0]
    for cut, stop in pairwise(edges[1:]):
        if split_likelihood(kept[-1], cut, stop) - range_likelihood(kept[-1], stop) > cost / 2:
            kept.append(cut)
    return np.array(kept[1:], dtype=np.intp)


def _gap_bonus(gaps: Floats) -> Floats:
    """Return the log prior odds of a change point in each gap, which favour unusually wide gaps."""
    usual = pd.Series(gaps).rolling(15, center=True, min_periods=1).median().to_numpy()
    ratio = np.divide(gaps, usual, out=np.ones(len(gaps)), where=usual > 0)
    return np.log(np.clip(ratio / 5, 1, 200))
