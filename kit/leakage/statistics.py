"""Estimates and significance tests that treat each unit (a row or a group) as one observation."""

from collections.abc import Callable
from math import ceil, lgamma, log, sqrt
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, xlogy
from scipy.stats import hypergeom

from kit.arrays import Bools, Floats, Ints
from kit.leakage import thresholds
from kit.metrics import Estimate
from kit.metrics.estimate import proportion
from kit.splits import N_FOLDS
from kit.table.table import Units

MAX_PERMUTATIONS = 16_000
DECISIVE_Z = 5  # standard deviations above the permutations, beyond which more draws cannot matter


def shares(labels: ArrayLike, counts: ArrayLike, totals: ArrayLike) -> pd.DataFrame:
    """Return a finding's evidence: for each label, `count` of `total` with an interval."""
    frame = pd.DataFrame({"label": labels, "count": counts, "total": totals})
    estimates = map(proportion, frame["count"], frame["total"])
    return frame.join(pd.DataFrame(map(vars, estimates)))


def scores(estimates: dict[str, Estimate]) -> pd.DataFrame:
    """Return a finding's evidence: for each label, a score with its interval."""
    return pd.DataFrame([{"label": label, **vars(each)} for label, each in estimates.items()])


def if_significant(p_value: float, alpha: float) -> dict[str, Any]:
    """Return a finding's `p_value` and `threshold`, unless it rests on other evidence."""
    return {"p_value": p_value, "threshold": alpha} if p_value <= alpha else {}


def smoothed(positive: np.ndarray, total: np.ndarray) -> Floats:
    """Return each level's positive rate, shrunk to the overall rate by one pseudo-count."""
    overall = (positive.sum(axis=-1, keepdims=True) + 0.5) / (total.sum(axis=-1, keepdims=True) + 1)
    return (positive + overall) / (total + 1)


def held_out_rates(levels: Ints, y: Bools, folds: Ints) -> Floats:
    """Return for each row the positive rate of its level in the other folds."""
    width = levels.max() + 1
    cell = folds * width + levels
    positive, total = (
        np.bincount(cell, counted, N_FOLDS * width).reshape(N_FOLDS, width) for counted in (y, None)
    )
    return smoothed(positive.sum(axis=0) - positive, total.sum(axis=0) - total).ravel()[cell]


def information(rates: Floats, y: Bools) -> float:
    """Return the share of the base rate's log-loss that these held-out rates remove."""
    base = y.mean()
    loss = -np.log(np.where(y, rates, 1 - rates)).mean()
    return float(1 + loss / (xlogy(base, base) + xlogy(1 - base, 1 - base)))


def is_material(effect: Estimate, information: float) -> bool:
    """Return whether an AUC, or a reduction in log-loss, is large enough to matter."""
    return effect.value >= thresholds.MATERIAL_AUC or information >= thresholds.MATERIAL_INFORMATION


def can_be_significant(positive: Bools) -> bool:
    """Return whether there are enough units for a perfect separation to be significant."""
    enough = min(positive.sum(), (~positive).sum()) >= thresholds.FEWEST_OF_A_CLASS
    return bool(enough) and _log_arrangements(positive) > log(thresholds.MIN_PERMUTATIONS)


def has_power(positive: Bools, alpha: float) -> bool:
    """Return whether a search among these units would find even a perfect pattern.

    All positives can lie side by side in as many places as there are units, and in either class,
    so a perfect pattern must be that much rarer than the threshold `alpha`.
    """
    needed = log(2 * max(len(positive), 1) / alpha)
    return can_be_significant(positive) and _log_arrangements(positive) > needed


def detectable_auc(positive: Bools) -> float:
    """Return the smallest AUC that a search among these units finds four times in five."""
    pairs = int(positive.sum()) * int((~positive).sum())
    return 0.5 + thresholds.DETECTABLE * sqrt((len(positive) + 1) / (12 * max(pairs, 1)))


def _log_arrangements(positive: Bools) -> float:
    """Return the logarithm of the number of distinct permutations of these labels."""
    n, k = len(positive), int(positive.sum())
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def permutation_p(
    statistics: Callable[[Ints], Floats],
    cells: Ints,
    n_cells: int,
    positive: Bools,
    strata: Ints,
    alpha: float,
    rng: np.random.Generator,
) -> float:
    """Return the p-value of a permutation test of the units' labels, permuted within strata.

    `cells` assigns each unit to one of `n_cells` cells. `statistics` maps the positives per cell,
    with shape (draws, cells), to log-likelihoods with shape (draws, statistics). These are
    standardized and their maximum is tested, in the permutations as in the data. Drawing stops
    early when the result is clearly above or below `alpha`.
    """
    urns = [
        (np.bincount(cells[strata == s], minlength=n_cells), positive[strata == s].sum())
        for s in np.unique(strata)
    ]
    values = statistics(np.bincount(cells[positive], minlength=n_cells)[None])
    for wanted in (100, ceil(2 / alpha), ceil(min(20 / alpha, MAX_PERMUTATIONS))):
        while (size := min(wanted - len(values), 400)) > 0:
            permuted = sum(rng.multivariate_hypergeometric(*urn, size=size) for urn in urns)
            values = np.vstack([values, statistics(np.asarray(permuted))])
        # The tail of a log-likelihood falls at least exponentially. If even half that rate of
        # decay puts the data far beyond the threshold, more draws would only cost time.
        excess = (values[0] - values[1:].max(axis=0)) / np.maximum(values[1:].std(axis=0), 1)
        extrapolated = np.exp(-max(excess.max(), 0) / 2) / len(values)
        if extrapolated < alpha / 100:
            return float(extrapolated)
        z = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-6)
        # The Wilson-Hilferty cube root keeps the most skewed statistic from dominating.
        skew = np.clip((z**3).mean(axis=0), 0.1, 3)
        largest = (6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + skew / 6).max(axis=1)
        p = float(np.mean(largest >= largest[0] - 1e-6))
        # Stop if more draws could not move the p-value across the threshold.
        is_decided = p > 2 * thresholds.BORDERLINE * alpha or largest[0] > DECISIVE_Z
        if p > 0.05 or (wanted > 100 and is_decided):
            break
    return p


def fisher_p(flag: Bools, y: Bools) -> float:
    """Return the two-sided p-value of Fisher's exact test of `flag` against `y`."""
    both, shape = (flag & y).sum(), (len(y), y.sum(), flag.sum())
    # The lower tail is the upper tail of the other class.
    other = (len(y), (~y).sum(), flag.sum())
    tails = hypergeom.sf(both - 1, *shape), hypergeom.sf(flag.sum() - both - 1, *other)
    return float(min(2 * min(tails), 1))


def association_p(units: Units, flag: Bools, y: Bools) -> float:
    """Return the p-value of an association of `flag` with `y`, between or within units."""
    between = fisher_p(flag[units.rows], units.positive)
    if not units.mixed:
        return between
    # This is the Cochran-Mantel-Haenszel test, with one stratum per unit.
    n, hits, flags = (np.bincount(units.of_row, counted) for counted in (None, y, flag))
    excess = (flag & y).sum() - (hits * flags / n).sum()
    variance = (hits * (1 - hits / n) * flags * (1 - flags / n) / np.maximum(n - 1, 1)).sum()
    within = 2 * ndtr((0.5 - abs(excess)) / np.sqrt(variance)) if variance >= 5 else 1
    return min(2 * min(between, float(within)), 1)
