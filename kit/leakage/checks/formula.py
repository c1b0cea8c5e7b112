"""The part of the `carriers` check that finds a target which was computed from other columns."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_predict

from kit.arrays import Bools, Floats
from kit.leakage import kinds, thresholds
from kit.leakage.findings import Finding
from kit.leakage.statistics import shares
from kit.metrics.delong import auc
from kit.splits import sample_rows
from kit.table.table import Table

MOST_ROWS, FEWEST_ROWS, ROWS_PER_COLUMN = 2000, 50, 5
MOST_MISSING = 0.1  # the share of missing values above which a column is not used


def find_formula(table: Table) -> list[Finding]:
    """Return a finding if an unregularized linear model reproduces the held-out target."""
    own = np.arange(len(table.y))
    rows = np.random.default_rng(0).permutation(sample_rows(table.target.strata, own, MOST_ROWS))
    rows = rows[np.isin(rows, table.units.rows)] if table.units.noun == "distinct rows" else rows
    columns = {}
    for column in table.features:
        is_number = column.levels is None or len(column.levels) == 2
        values = np.where(column.blank(column.values[rows]), np.nan, column.values[rows])
        is_filled = np.isfinite(values).mean() >= 1 - MOST_MISSING
        if is_number and is_filled and column.name not in table.leaking:
            columns[column.name] = values
    X = pd.DataFrame(columns, rows, dtype=float)
    X = X[np.isfinite(X).all(axis=1)]
    X = X.loc[:, X.max() > X.min()]
    if X.shape[1] < 2 or len(X) < max(FEWEST_ROWS, ROWS_PER_COLUMN * X.shape[1]):
        return []

    if table.target.task == "regression":
        y = table.target.values[X.index]
        found = _exact_fit(table, X, y, "weighted sum")
        if not found and y.min() > 0:  # A product or ratio is a sum of logarithms.
            found = _exact_fit(table, np.log(X.loc[:, X.min() > 0]), np.log(y), "product or ratio")
        return found
    for y in table.target.contrasts.values():
        if found := _exact_threshold(table, X, y[X.index]):
            return found
    return _telling_pair(table, X, table.y[X.index]) if table.target.task == "binary" else []


def _standardized(X: pd.DataFrame) -> Floats:
    return ((X - X.mean()) / X.std()).to_numpy()


def _exact_fit(table: Table, X: pd.DataFrame, y: Floats, formula: str) -> list[Finding]:
    """Return a finding if a numeric target is a weighted sum of the columns."""
    if X.shape[1] < 2 or not y.std():
        return []
    Z, y = _standardized(X), y / y.std()
    errors = cross_val_predict(LinearRegression(), Z, y, cv=3) - y
    r2 = 1 - np.mean(errors**2)
    if r2 < thresholds.NEARLY_EXACT_R2:
        return []
    weights = np.abs(LinearRegression().fit(Z, y).coef_)
    terms = list(X.columns[weights > max(errors.std(), 1e-6)])
    return _finding(table, terms, formula, np.abs(errors) < 0.05, r2 >= thresholds.EXACT_R2)


def _exact_threshold(table: Table, X: pd.DataFrame, y: Bools) -> list[Finding]:
    """Return a finding if a class is defined by a threshold on a weighted sum of the columns."""
    Z = _standardized(X)
    if min(y.sum(), (~y).sum()) < 2 * thresholds.FEWEST_FOR_MODEL:
        return []
    if auc(LinearRegression().fit(Z, y).predict(Z), y).value < thresholds.ALMOST_PROXY_AUC:
        return []  # This saves the slower fits below.
    model = LogisticRegression(C=1e6, max_iter=500)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        scores = model.fit(Z, y).decision_function(Z)
        spread = np.sqrt((scores[y].var() + scores[~y].var()) / 2)
        are_distinct = scores[y].mean() - scores[~y].mean() > thresholds.FORMULA_SEPARATION * spread
        if are_distinct or ((scores > 0) != y).any():
            return []
        is_right = cross_val_predict(model, Z, y, cv=5) == y
    if min(is_right[y].mean(), is_right[~y].mean()) < thresholds.FORMULA_ACCURACY:
        return []
    weights = np.abs(model.coef_[0])
    terms = list(X.columns[weights > weights.max() / 5])
    return _finding(table, terms, "threshold on a weighted sum", is_right, is_exact=False)


def _telling_pair(table: Table, X: pd.DataFrame, y: Bools) -> list[Finding]:
    """Return a finding if two weak columns, such as a start and an end, together give the class.

    The trees of the `carriers` check need thousands of rows to learn such a difference.
    """
    Z = _standardized(X)
    pair = np.sort(np.argsort(np.abs(LinearRegression().fit(Z, y).coef_))[-2:])
    together = auc(LinearRegression().fit(Z[:, pair], y).predict(Z[:, pair]), y)
    alone = max(0.5 + abs(auc(Z[:, k], y).value - 0.5) for k in pair)
    is_high = together.value >= thresholds.ALMOST_PROXY_AUC
    if not is_high or together.low < thresholds.STRONG_AUC or alone >= thresholds.STRONG_AUC:
        return []
    names = list(X.columns[pair])
    fields: dict[str, Any] = {"doubtful": names, "families": [names]}
    return [Finding.of(kinds.CARRIERS, table, names, pd.DataFrame(), **fields)]


def _finding(
    table: Table, terms: list[str], formula: str, is_right: Bools, is_exact: bool
) -> list[Finding]:
    """Return the finding about a formula of several columns. Only an exact one is a leak."""
    if len(terms) < 2:
        return []
    unconfirmed = [name for name in terms if name not in table.roles.keep]
    fields: dict[str, Any] = {"doubtful": unconfirmed, "asks": True}
    if is_exact:
        fields = {"drop": unconfirmed, "severity": "leak"}
    evidence = shares(["held-out rows"], [is_right.sum()], [len(is_right)])
    return [Finding.of(kinds.FORMULA, table, terms, evidence, {"formula": formula}, **fields)]
