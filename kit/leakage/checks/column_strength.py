"""Measure how well a single column predicts the target, by its values or by being missing."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from kit.arrays import Bools, Floats, Ints
from kit.data.numeric_columns import MAX_MAGNITUDE
from kit.leakage import statistics, thresholds
from kit.metrics import Estimate
from kit.metrics.delong import auc, placement_values
from kit.table.columns import Column
from kit.table.table import Table

MAX_BINS = 64
N_THRESHOLDS_TRIED = 20  # choosing the best threshold is worth about this many independent tests


@dataclass(frozen=True, eq=False)
class Strength:
    """The `scores` that one column gives to the rows of a `sample`, and their AUC.

    With `by_blank`, the scores only say whether the value is missing. `n_tries` is the number of
    ways in which they could have fitted the target by chance, which is 1 if they have two values.
    """

    name: str
    sample: Table
    scores: Floats
    auc: float
    n_tries: int
    by_blank: bool = False

    @cached_property
    def estimate(self) -> Estimate:
        """The AUC with its confidence interval."""
        return auc(self.scores, self.sample.y, patients=self.sample.units.of_row)

    def best_threshold(self, rate: float) -> tuple[Bools, float]:
        """Return the rows above the best threshold, and the share of the variance that it explains.

        `rate` is the share of positive rows in the whole table.
        """
        false, true, cuts = (values[1:-1] for values in roc_curve(self.sample.y, self.scores))
        above = rate * true + (1 - rate) * false
        explained = (true - false) ** 2 * rate * (1 - rate) / (above * (1 - above))
        return self.scores >= cuts[explained.argmax()], float(explained.max())

    @cached_property
    def p_value(self) -> float:
        """The exact p-value at the best threshold, with a Bonferroni correction."""
        y = self.sample.y
        above, _ = self.best_threshold(y.mean())
        return min(statistics.association_p(self.sample.units, above, y) * self.n_tries, 1)


def measure(column: Column, sample: Table) -> list[Strength]:
    """Return the strength of being missing, if it varies, and of the values, if they add to it."""
    y, blank = sample.y, column.blank(column.values)

    def strength(scores: np.ndarray, n_tries: int, by_blank: bool = False) -> Strength:
        area = placement_values(np.sort(scores[y]), scores[~y]).mean()
        return Strength(column.name, sample, scores, area, n_tries, by_blank)

    def rising(values: np.ndarray, n_tries: int, by_blank: bool = False) -> Strength:
        found = strength(values, n_tries, by_blank)
        return found if found.auc >= 0.5 else replace(found, scores=-values, auc=1 - found.auc)

    found = [rising(blank * 1.0, 1, by_blank=True)] if 0 < blank.mean() < 1 else []
    levels = _levels(column, sample)
    n_levels = int(np.count_nonzero(np.bincount(levels)))
    options = []
    if column.kind != "text" and column.name not in sample.ids and n_levels > 1:
        # Missing values may belong at either end of the scale.
        values = column.values.astype(float).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        n_tries = 1 if n_levels == 2 else N_THRESHOLDS_TRIED
        for end in (-2, 2) if blank.any() else (0,):
            options.append(rising(np.where(blank, end * MAX_MAGNITUDE, values), n_tries))
    elif n_levels == 2:
        options.append(rising(levels * 1.0, 1))
    if n_levels > 2:
        rates = statistics.held_out_rates(levels, y, sample.units.folds[sample.units.of_row])
        options.append(strength(rates, 2 ** min(n_levels - 2, 10)))
    least = found[0].auc + thresholds.BLANKS_EXPLAIN if found else 0
    best = max(options, key=lambda option: option.auc, default=None)
    return [*found, best] if best and best.auc > least else found


def _levels(column: Column, sample: Table) -> Ints:
    """Return a number for each row's category or bin. Missing values have their own."""
    values, blank = column.values, column.blank(column.values)
    if column.name in sample.ids:  # IDs are only tested for missing and placeholder values.
        distinct, counts = np.unique(values, return_counts=True)
        common = distinct[counts >= max(len(values) / 10, 5)]
        return np.where(blank, 0, 1 + np.isin(values, common))
    if column.kind == "text":
        return values + 1
    ranked = np.sort(values[~blank])
    n_bins = int(np.clip(len(sample.units) // 15, 3, MAX_BINS))
    edges = ranked[np.append(True, ranked[1:] != ranked[:-1])[: len(ranked)]]
    if len(edges) > max(n_bins, 10):
        edges = ranked[np.arange(n_bins + 1) * (len(ranked) - 1) // n_bins]
    return np.where(blank, 0, np.searchsorted(edges, values, "right"))


def standing_out(ranked: list[Strength], table: Table) -> list[Strength]:
    """Return the few columns that almost perfectly predict the target and lead the rest."""
    positive, chosen = table.units.positive, []
    is_large = min(positive.sum(), (~positive).sum()) >= thresholds.FEWEST_FOR_PERFECT
    for count, last in enumerate(ranked[: thresholds.MOST_TOGETHER], start=1):
        is_perfect = last.auc >= thresholds.PERFECT_AUC
        is_perfect = is_perfect and (is_large or table.units.mixed or last.n_tries == 1)
        if not is_perfect and (
            last.auc < thresholds.ALMOST_PROXY_AUC
            or last.estimate.low < thresholds.ALMOST_PROXY_LOW
            or last.best_threshold(table.y.mean())[1] < thresholds.ALMOST_PROXY_VARIANCE
        ):
            break
        lead = last.auc - (ranked[count].auc if count < len(ranked) else 0.5)
        # Several strong measurements are the sign of an easy task, so they need the full lead.
        is_alone = count == 1 or all(strength.n_tries == 1 for strength in ranked[:count])
        needed = thresholds.LEAD_IF_PERFECT + thresholds.LEAD_PER_ERROR * (1 - last.auc)
        if (is_alone and lead >= needed) or (
            lead >= thresholds.LEAD and (is_alone or count < len(ranked))
        ):
            chosen = ranked[:count]
    return chosen


def restates_target(strength: Strength, table: Table) -> bool:
    """Return whether an outstanding column restates the target, and is not merely strong."""
    target, column = table.target, table.columns[strength.name]
    values = column.values
    if target.task == "binary":
        return strength.n_tries == 1 or strength.auc >= thresholds.NEARLY_PERFECT_AUC
    if target.task == "regression":
        agreement = pd.Series(values).corr(pd.Series(target.values), method="spearman")
        return column.kind == "number" and abs(agreement) >= thresholds.PERFECT_RANKS
    # If it does, sorting by the column leaves each class in about one block of rows.
    in_order = target.values[np.lexsort([table.rng("ties").random(len(values)), values])]
    needed = len(target.classes) - 1
    if column.kind == "text":
        needed = min(len(np.unique(values)), len(values) // thresholds.MIN_LEVEL_UNITS)
    return bool(np.count_nonzero(np.diff(in_order)) <= needed + thresholds.PURE * len(values))
