"""A small, fast model on a sample of the table, with which the checks search.

Its scores guide the checks. The scores that the user is given come from `kit.models.evaluation`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn import ensemble

from kit.arrays import Floats, Ints
from kit.leakage import thresholds
from kit.metrics import Estimate
from kit.models import Variant, compare_scores
from kit.models.cross_validation import fit_over_folds, predict_scores
from kit.models.threads import one_thread
from kit.splits import count_minority_units, group_folds, sample_rows
from kit.table.columns import Column
from kit.table.split import Split
from kit.table.table import Table
from kit.table.target import MOST_CONTRASTS

N_FOLDS = 3
MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 4000, 300, 200_000
MOST_ROWS_PERMUTED = 500
N_BINS = 127
_BOOSTING = {"max_iter": 25, "learning_rate": 0.3, "max_leaf_nodes": 12, "max_bins": N_BINS}
_FOREST = {"n_estimators": 20, "max_features": 0.4, "random_state": 0}


@dataclass(frozen=True, eq=False)
class QuickModel:
    """A sample of rows with fixed folds, on which any set of columns can be cross-validated.

    Results are cached for each set of columns. The model takes no seed, so that a table's verdict
    does not depend on one.
    """

    X: pd.DataFrame  # its index holds the rows' positions in the table
    y: np.ndarray
    strata: Ints
    units: Ints
    metric: str
    pairs: list[tuple[Ints, Ints]]
    memorizes: bool = False  # whether to use fully grown trees, which remember single rows
    _predictions: dict[frozenset[str], Floats] = field(default_factory=dict, init=False)
    _rankings: dict[frozenset[str], list[str]] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, table: Table, units: Ints, pieces: Ints | None = None, more: Sequence[Column] = ()
    ) -> Self | None:
        """Return a model of the features that do not leak, and of `more`, with folds by `units`."""
        target = table.target
        y, strata = target.values * 1, target.strata
        if target.task == "multiclass":  # The rarest classes are merged into one.
            y = strata = np.unique(strata.clip(max=MOST_CONTRASTS), return_inverse=True)[1]
        metric = "auc" if target.task == "multiclass" and y.max() <= 1 else target.metric
        columns = [*more, *(c for c in table.features if c.name not in table.leaking)]
        return cls.on(columns, y, strata, units, metric, pieces)

    @classmethod
    def on(
        cls,
        columns: Sequence[Column],
        y: np.ndarray,
        strata: Ints,
        units: Ints,
        metric: str,
        pieces: Ints | None = None,
    ) -> Self | None:
        """Return a model of these columns, or None without columns or enough of a second class.

        In a large table, rows with the same number in `pieces` are sampled together.
        """
        used = columns[:: max(ceil(len(columns) / MOST_COLUMNS), 1)]
        rows = sample_rows(
            np.zeros_like(strata) if metric == "r2" else strata,
            np.arange(len(y)) if pieces is None else pieces,
            min(MOST_ROWS, MOST_CELLS // max(len(used), 1)),
        )
        strata, units = strata[rows], units[rows]
        if not columns or count_minority_units(strata, units) < thresholds.FEWEST_FOR_MODEL:
            return None
        X = pd.DataFrame({c.name: _binned(c, c.values[rows]) for c in used}, rows)
        pairs = group_folds(strata, units, np.random.default_rng(0), N_FOLDS)
        return cls(X, y[rows], strata, units, metric, pairs)

    def _model(self) -> Any:
        """Return an unfitted estimator. Boosting would be slow with many classes."""
        role = "Regressor" if self.metric == "r2" else "Classifier"
        leaf = int(np.clip(len(self.y) // 100, 3, 10))
        if self.memorizes or self.metric == "macro_auc":
            forest = getattr(ensemble, f"ExtraTrees{role}")
            return forest(**_FOREST, min_samples_leaf=1 if self.memorizes else 2)
        boosting = getattr(ensemble, f"HistGradientBoosting{role}")
        return boosting(
            **_BOOSTING, min_samples_leaf=leaf, l2_regularization=1, early_stopping=False
        )

    def _values(self, columns: Iterable[str]) -> Floats:
        """Return these columns as an array, or one constant column if there are none."""
        values = self.X.loc[:, self.X.columns.isin(list(columns))].to_numpy()
        return values if values.size else np.zeros((len(self.y), 1))

    def predictions(self, columns: Iterable[str]) -> Floats:
        """Return the held-out predictions with these columns, which are NaN for untested rows."""
        if (key := frozenset(columns)) not in self._predictions:
            variant = Variant(self._model(), self._values(key), probabilities=True)
            found = fit_over_folds({"": [variant] * len(self.pairs)}, self.y, self.pairs, n_jobs=1)
            self._predictions[key] = found[0][""]
        return self._predictions[key]

    def estimate(self, columns: Iterable[str], n_draws: int = 200) -> Estimate:
        """Return the cross-validated score with these columns, and its interval."""
        folds = Split("groups", self.pairs, self.units).folds
        options: dict[str, Any] = {"patients": self.units, "folds": folds, "n_draws": n_draws}
        scores = {"model": self.predictions(columns)}
        return compare_scores(scores, self.y, metrics=[self.metric], **options).estimate("model")

    def error(self, columns: Iterable[str]) -> float:
        """Return the score as an error, which is 0 for a perfect model and 1 for guessing."""
        return (1 - self.estimate(columns, n_draws=1).value) * (1 if self.metric == "r2" else 2)

    def losses(self, predictions: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """Return the squared error of the prediction for each of these rows."""
        if predictions.ndim == 1:
            return (predictions - self.y[rows]) ** 2
        return ((predictions - np.eye(self.y.max() + 1)[self.y[rows]]) ** 2).sum(axis=1)

    def ranked(self, columns: Iterable[str]) -> list[str]:
        """Return the columns with a positive permutation importance, the most important first."""
        if (key := frozenset(columns)) in self._rankings:
            return self._rankings[key]
        names, X, (train, test) = [n for n in self.X if n in key], self._values(key), self.pairs[0]
        test = np.random.default_rng(0).permutation(test)[:MOST_ROWS_PERMUTED]
        # The rows are in random order, so rolling a column by one row permutes it.
        tables = np.tile(X[test], (len(names) + 1, 1, 1))
        for place in range(len(names)):
            tables[place + 1, :, place] = np.roll(X[test, place], 1)
        with one_thread():
            model = self._model().fit(X[train], self.y[train])
            scores = predict_scores(model, np.vstack(list(tables)), self.y, probabilities=True)
        errors = self.losses(scores, np.tile(test, len(tables))).reshape(len(tables), -1).mean(1)
        rises = pd.Series(errors[1:] - errors[0], names).sort_values(ascending=False, kind="stable")
        self._rankings[key] = list(rises.index[rises > 0])
        return self._rankings[key]


def _binned(column: Column, values: np.ndarray) -> Floats:
    """Return a column as bin numbers, computed once for all fits. Text is ranked by frequency."""
    if column.kind == "text":
        # Ties are broken at random, because the codes would reveal the order of the rows.
        counts = np.bincount(values + 1)
        values = (counts + np.random.default_rng(0).random(len(counts)))[values + 1]
    ranks = rankdata(np.nan_to_num(values, nan=-np.inf), "min")
    distinct, codes = np.unique(ranks, return_inverse=True)
    return (codes if len(distinct) <= N_BINS else (ranks - 1) * N_BINS // len(ranks)).astype(float)
