"""Test whether negative rows reveal which category, such as a source, their group belongs to.

This is the experiment with which the KDD Cup report showed that the features reveal the source.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from kit.arrays import Ints
from kit.leakage import thresholds
from kit.metrics import Estimate
from kit.metrics.delong import auc
from kit.splits import N_FOLDS, sample_rows, stratified_folds
from kit.table.columns import Column
from kit.table.table import Table

FEWEST_ROWS, MOST_CELLS = 500, 1_500_000  # the size of the sample of a large table
MAX_LEVELS, MOST_FEATURES = 12, 10


@dataclass(frozen=True)
class Recognition:
    """The cross-validated AUC of telling one category from all the others."""

    by_row: Estimate
    by_group: Estimate  # from the mean score of each group's rows
    p_value: float
    features: list[str]  # the features that differ most between the categories, in descending order

    @property
    def material(self) -> bool:
        """Whether either AUC is large enough to matter."""
        return max(self.by_row.value, self.by_group.value) >= thresholds.MATERIAL_AUC


def recognise(table: Table, rows: Ints, category_of_group: Ints) -> dict[int, Recognition]:
    """Cross-validate a ridge regression for each category that has enough groups.

    Only `rows` are used, and the folds keep groups whole. The result is keyed by category.
    """
    most = max(MOST_CELLS // max(len(table.features), 75), FEWEST_ROWS)
    rows = rows[sample_rows(category_of_group[table.units.of_row[rows]], rows, most)]
    group, originals = pd.factorize(table.units.of_row[rows])
    category = category_of_group[originals]
    counts = np.bincount(category)
    smaller = np.minimum(counts, len(category) - counts)
    categories = np.flatnonzero(smaller >= thresholds.FEWEST_IN_SOURCE)
    if not len(categories):
        return {}
    encoded = [(c.name, vector) for c in table.features for vector in _encode(c, rows)]
    if not encoded:
        return {}
    names, vectors = map(np.array, zip(*encoded, strict=True))
    folds = stratified_folds(category, table.rng("recognition"), N_FOLDS)
    members = category[:, None] == categories
    model, cv = Ridge(0.02 * len(rows) + len(names)), PredefinedSplit(folds[group])
    scores = cross_val_predict(model, vectors.T, members[group].astype(np.float32), cv=cv)

    results = {}
    for which, member, score in zip(
        categories, members.T, scores.reshape(len(rows), -1).T, strict=True
    ):
        by_row = auc(score, member[group], patients=group, folds=folds[group])
        by_group = auc(np.bincount(group, score) / np.bincount(group), member, folds=folds)
        # This is the variance of the rank-sum test, doubled because the folds share training rows.
        variance = 2 * (len(member) + N_FOLDS) / (12 * member.sum() * (~member).sum())
        p_value = float(ndtr((0.5 - by_group.value) / np.sqrt(variance)))
        gaps = pd.Series(np.abs(vectors @ member[group].astype(np.float32))).groupby(names).max()
        features = gaps[gaps >= gaps.max() / 2].nlargest(MOST_FEATURES)
        results[int(which)] = Recognition(by_row, by_group, p_value, list(features.index))
    return results


def _encode(column: Column, rows: Ints) -> list[np.ndarray]:
    """Return standardized vectors for a column. A source may shift it or change its spread."""
    values = column.values[rows]
    blank = column.blank(values)
    vectors = [blank]
    if column.kind == "text":
        counts = np.bincount(values[~blank])
        common = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
        vectors += [values == level for level in common if counts[level] >= 3]
    elif (finite := np.isfinite(values)).any():
        low, middle, high = np.quantile(values[finite], [0.01, 0.5, 0.99])
        centred = (np.clip(np.where(blank, middle, values), low, high) - middle) / (high - low or 1)
        vectors += [centred, np.abs(centred)] if low < middle < high else [centred]
    floats = (vector.astype(np.float32) for vector in vectors)
    return [(vector - vector.mean()) / vector.std() for vector in floats if np.ptp(vector) > 1e-6]
