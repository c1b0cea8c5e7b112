"""Record the rows on which a learner's code fits a model, and the rows that it then scores.

A lab hands the learner a watched estimator, so that its feedback can name a mistake that it has
observed. This module imports scikit-learn, so `kit.lesson` does not import it.
"""

import functools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from sklearn.base import clone

__all__ = ["UNKNOWN", "Recorder"]

UNKNOWN = -1  # The position of a row that was changed, or that equals another row of the table.
_FITTING = ("fit", "fit_transform", "fit_predict")
_SCORING = (
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "score",
    "transform",
)


@dataclass(frozen=True)
class Prediction:
    """One use of a fitted model: the positions of its training and scored rows, and its output."""

    train: np.ndarray
    test: np.ndarray
    output: Any


class Recorder:
    """Records how watched estimators are used on the rows of the table `X`.

    Rows are recognized by their values, so shuffling, a new index or a conversion to NumPy does not
    hide them. `fits` holds the positions of the training rows of each fit, and `predictions` holds
    a `Prediction` for each call of `predict`, `score`, `transform` or a similar method.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> X = pd.DataFrame({"dose": [1.0, 2.0, 3.0, 4.0]})
    >>> recorder = Recorder(X)
    >>> model = recorder.watch(LinearRegression())
    >>> _ = model.fit(X[:3], [2, 4, 6]).predict(X[1:])
    >>> recorder.summary()
    {'fits': 1, 'same_row': 2, 'same_group': 0, 'held_out': 1, 'unknown': 0}
    """

    def __init__(self, X: Any) -> None:
        self._table = pd.DataFrame(X).copy()
        self._is_busy = False
        self._known: dict[tuple, pd.Series] = {}  # The rows' positions by hash, for some columns.
        self.fits: list[np.ndarray] = []
        self.predictions: list[Prediction] = []

    def watch(self, estimator: Any) -> Any:
        """Return an unfitted copy of the estimator, whose use and whose clones' use is recorded.

        The copy belongs to a subclass, so it has the same parameters and attributes.
        """
        base = type(estimator)
        names = [name for name in (*_FITTING, *_SCORING) if hasattr(estimator, name)]
        methods = {name: self._recorded(name, getattr(base, name)) for name in names}
        watched = clone(estimator)
        watched.__class__ = type(base.__name__, (base,), methods)
        return watched

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call the learner's function, and keep any work that uses `n_jobs` in this process."""
        with parallel_config("sequential"):
            return function(*arguments)

    def summary(self, groups: Any = None) -> dict[str, int]:
        """Count the fits, and count the scored rows by their relation to the training rows.

        "same_row" counts rows that the model was fitted on, "same_group" other rows whose group it
        was fitted on, and "held_out" the rest. "unknown" counts rows about which nothing can be
        said. A row is counted each time that it is scored. `groups` has one label for each row.
        """
        groups = np.arange(len(self._table)) if groups is None else np.asarray(groups)
        counts = Counter(fits=len(self.fits), same_row=0, same_group=0, held_out=0, unknown=0)
        for each in self.predictions:
            train, test = each.train[each.train != UNKNOWN], each.test[each.test != UNKNOWN]
            n_same_row = int(np.isin(test, train).sum())
            n_seen = int(np.isin(groups[test], groups[train]).sum())
            # An unrecognized training row might be any row, so nothing is proven to be held out.
            n_held_out = len(test) - n_seen if len(train) == len(each.train) else 0
            counts["same_row"] += n_same_row
            counts["same_group"] += n_seen - n_same_row
            counts["held_out"] += n_held_out
            counts["unknown"] += len(each.test) - n_seen - n_held_out
        return dict(counts)

    def positions(self, X: Any) -> np.ndarray:
        """Return the position in the table of each row of `X`, or `UNKNOWN`."""
        rows = pd.DataFrame(X)
        if not hasattr(X, "iloc") and rows.shape[1] == self._table.shape[1]:
            rows.columns = self._table.columns
        shared = [name for name in self._table.columns if name in rows.columns]
        if not shared:
            return np.full(len(rows), UNKNOWN)
        if (key := tuple(shared)) not in self._known:
            known = pd.Series(np.arange(len(self._table)), index=_row_hashes(self._table[shared]))
            self._known[key] = known[~known.index.duplicated(keep=False)]
        return self._known[key].reindex(_row_hashes(rows[shared]), fill_value=UNKNOWN).to_numpy()

    def _recorded(self, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        """Return a version of an estimator's method that records its rows."""

        @functools.wraps(method)
        def recorded(model: Any, X: Any, *arguments: Any, **options: Any) -> Any:
            if self._is_busy:  # `predict` may call `predict_proba`, which is the same use.
                return method(model, X, *arguments, **options)
            self._is_busy = True
            try:
                output = method(model, X, *arguments, **options)
            finally:
                self._is_busy = False
            rows = self.positions(X)
            if name in _FITTING:
                model._training_rows = rows
                self.fits.append(rows)
            else:
                self.predictions.append(Prediction(model._training_rows, rows, output))
            return output

        return recorded


def _row_hashes(rows: pd.DataFrame) -> np.ndarray:
    """Return a hash of each row that does not depend on the types of its numbers."""
    rows = rows.infer_objects()
    for name, dtype in rows.dtypes.items():
        if dtype.kind in "biuf" and dtype != np.float64:
            rows[name] = rows[name].astype(float)
    return pd.util.hash_pandas_object(rows, index=False).to_numpy()
