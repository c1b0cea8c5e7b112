"""Recognize rows by a fingerprint of their values, and follow them back through transformers."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.stats import binom

from kit.arrays import Bools
from kit.leakage import thresholds
from kit.leakage.checks.equal_rows import MAX_COLUMNS, chance_of_match, first_equal_row
from kit.leakage.notebook.skill import FALSE_ALARMS
from kit.leakage.notebook.source import Place
from kit.table.columns import Column

Rows = NDArray[np.uint64]  # a fingerprint for each row
RowPath = list[tuple["PipelineStep | None", Rows]]  # the same rows at each stage, the latest first
# The share of scored rows that must have been fitted on. A leak gives about half, and chance a few.
MANY_SEEN = 0.2
MOST_STEPS = 200  # to look back over


def as_numbers(X: Any) -> Any:
    """Return any table as a matrix of float32, as scikit-learn may convert it. Text is hashed."""
    if sparse.issparse(X):
        return sparse.csr_array(X, dtype=np.float32)
    try:
        return np.asarray(X, np.float32).reshape(len(X), -1)
    except (TypeError, ValueError):
        columns = [
            values
            if values.dtype.kind in "biuf"
            else pd.util.hash_array(values.to_numpy(str).astype(object)) % 2**24
            for _, values in pd.DataFrame(X).infer_objects().items()
        ]
        return np.column_stack(
            [pd.Series(c).to_numpy(np.float32, na_value=np.nan) for c in columns]
        )


def fingerprints(X: Any) -> Rows:
    """Return a hash of each row that is the same in a frame, an array and a sparse matrix."""
    X = as_numbers(X)

    def mixed(values: np.ndarray) -> np.ndarray:
        bits = np.nan_to_num(values + np.float32(0), nan=-1e38).view(np.uint32).astype(np.uint64)
        return bits ^ (bits >> np.uint64(15))

    weights = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64)
    if sparse.issparse(X):
        return sparse.csr_array((mixed(X.data), X.indices, X.indptr), X.shape) @ weights
    return mixed(X) @ weights


def share_seen(rows: Rows, fitted: Rows) -> float:
    """Return the share of the rows that were fitted on, or 0 if chance explains it.

    By the Good-Turing estimate, a new row equals a fitted row about as often as a fitted row
    equals another.
    """
    seen, counts = np.isin(rows, fitted), np.unique(fitted, return_counts=True)[1]
    chance = 1 - (counts == 1).sum() / len(fitted)
    # Both shares vary by chance. That doubles the variance, as halving the rows does.
    p = binom.sf(seen.sum() // 2 - 1, len(rows) // 2, max(chance, 1 / len(fitted)))
    excess = seen.mean() - chance >= MANY_SEEN * (1 - chance)
    return float(seen.mean()) if excess and p <= FALSE_ALARMS else 0


def distinctive(X: Any, among: int) -> Bools:
    """Mark the rows that are too unusual to have a duplicate by chance among `among` rows."""
    X = as_numbers(X)
    if sparse.issparse(X):
        return np.diff(X.indptr) > MAX_COLUMNS / 4
    columns = [Column(str(place), "number", values) for place, values in enumerate(X.T)]
    first = first_equal_row([column.values for column in columns])
    chance = chance_of_match(columns, first, np.random.default_rng(0))
    return chance * among / len(X) <= thresholds.UNLIKELY


@dataclass(frozen=True, eq=False)
class PipelineStep:
    """A call that was `fitted` on some rows. For a transformer, `became` maps output to input."""

    name: str
    place: Place
    fitted: Rows
    labels: Any = None  # if it learned from them
    became: pd.Series | None = None  # what went in, indexed by what came out


@dataclass
class Lineage:
    """The transformers' calls so far, through which rows can be followed back to the table."""

    steps: list[PipelineStep] = field(default_factory=list)

    def add(self, step: PipelineStep, before: Rows, after: Rows) -> None:
        """Record that a step turned the rows `before` into the rows `after`."""
        if len(before) == len(after) and not np.array_equal(before, after):
            became = pd.Series(before, after)
            became = became[~became.index.duplicated()]
            self.steps.append(replace(step, became=became))

    def back(self, rows: Rows) -> RowPath:
        """Return the rows as they are, and then as they went into each earlier step."""
        path: RowPath = [(None, rows)]
        for step in self.steps[: -MOST_STEPS - 1 : -1]:
            assert step.became is not None
            index = step.became.index
            # An imputer leaves most rows as they are, so they also fit another fold's imputer.
            if any(done and done.name == step.name for done, _ in path):
                continue
            # Synthetic rows came from no step, so it is enough that some of the rows match.
            if np.mean(index.get_indexer(rows[:: len(rows) // 50 + 1]) >= 0) >= 0.25:
                where = index.get_indexer(rows)
                rows = np.where(where < 0, rows, step.became.to_numpy()[where])
                path.append((step, rows))
        return path

    def origin(self, rows: Rows) -> Rows:
        """Return the fingerprints that these rows had before any step changed them."""
        return self.back(rows)[-1][1]
