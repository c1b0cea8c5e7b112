"""A fast bootstrap over groups of rows, and the metrics that it can resample.

Every count on a ROC or FROC curve is a sum over groups. Each group's contribution is therefore
computed once, and a bootstrap sample is represented by weights that say how often each group was
drawn. Scoring many samples then takes one matrix product.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from kit.arrays import Bools, Floats, Ints, as_scores
from kit.metrics.froc import Window, area_under
from kit.validation import check_count

MAX_BLOCK_VALUES = 2_000_000  # The largest number of values in one block of bootstrap samples.


class CurveCounts:
    """Each group's contribution to the true and false positives at each corner of a curve.

    The hits are the positives and the alarms are the negatives. Each has a score and a group
    number.
    """

    def __init__(
        self,
        hit_scores: Floats,
        hit_groups: Ints,
        alarm_scores: Floats,
        alarm_groups: Ints,
        n_groups: int,
    ):
        negated_thresholds = np.unique(-hit_scores)
        self.n_corners = 2 * len(negated_thresholds) + 2

        def steps(scores: Floats, groups: Ints) -> sparse.csr_array:
            # Corner 0 is the origin. A score between two thresholds falls on an odd corner, one
            # tied with a threshold on the even corner that follows.
            above = np.searchsorted(negated_thresholds, -scores)
            corner = 1 + 2 * above + (np.append(negated_thresholds, np.nan)[above] == -scores)
            shape = (self.n_corners, n_groups)
            return sparse.csr_array((np.ones(len(scores)), (corner, groups)), shape=shape)

        self._alarms = steps(alarm_scores, alarm_groups)
        self._hits = steps(hit_scores, hit_groups)

    def counts(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the cumulative counts of false and true positives, each of shape (corners, draws).

        `weights` has shape (groups, draws).
        """
        return np.cumsum(self._alarms @ weights, axis=0), np.cumsum(self._hits @ weights, axis=0)


def draw_weights(
    n_groups: int, n_draws: int, rng: np.random.Generator, *, n_corners: int = 0
) -> Iterator[Floats]:
    """Yield how often each group is drawn in each bootstrap sample, as (groups, draws) blocks.

    The blocks are sized to limit the memory for curves with `n_corners` corners. The samples do not
    depend on the block size, so two models that are scored with the same seed get paired samples.
    """
    check_count("n_draws", n_draws)
    size = max(MAX_BLOCK_VALUES // max(n_groups, n_corners), 1)
    for start in range(0, n_draws, size):
        weights = np.empty((min(size, n_draws - start), n_groups))
        for draw in weights:
            draw[:] = np.bincount(rng.integers(n_groups, size=n_groups), minlength=n_groups)
        yield np.ascontiguousarray(weights.T)


def share(counts: Floats, totals: Floats) -> Floats:
    """Return `counts / totals`, with NaN where the total is not positive."""
    return counts / np.where(totals > 0, totals, np.nan)


@dataclass(frozen=True)
class MetricContext:
    """The number of groups that are resampled, and the two settings that FROC needs."""

    n_groups: int
    images_per_patient: float
    window: Window


# A metric on fixed rows. It maps weights of shape (groups, draws) to one score per draw.
WeightedMetric = Callable[[Floats], Floats]


def _row_counts(y: Bools, scores: Floats, group: Ints, context: MetricContext) -> CurveCounts:
    """Return the counts for a curve on which every positive row is a separate hit."""
    scores = as_scores(scores)
    return CurveCounts(scores[y], group[y], scores[~y], group[~y], context.n_groups)


def _auc(y: Bools, scores: Floats, group: Ints, context: MetricContext) -> WeightedMetric:
    """Return a function that computes the area under the ROC curve from group weights."""
    curve = _row_counts(y, scores, group, context)

    def score(weights: Floats) -> Floats:
        alarms, hits = curve.counts(weights)
        pairs_won = np.einsum("cd,cd->d", np.diff(alarms, axis=0), hits[1:] + hits[:-1]) / 2
        return share(pairs_won, alarms[-1] * hits[-1])

    return score


def _average_precision(
    y: Bools, scores: Floats, group: Ints, context: MetricContext
) -> WeightedMetric:
    """Return a function that computes the average precision from group weights."""
    curve = _row_counts(y, scores, group, context)

    def score(weights: Floats) -> Floats:
        alarms, hits = curve.counts(weights)
        precision = hits / np.maximum(hits + alarms, 1)
        return (np.diff(share(hits, hits[-1]), axis=0) * precision[1:]).sum(axis=0)

    return score


def _froc(y: Bools, scores: Floats, group: Ints, context: MetricContext) -> WeightedMetric:
    """Return a function that computes the FROC area from group weights."""
    scores = as_scores(scores)
    best = pd.Series(scores[y]).groupby(group[y]).max()  # Each patient counts only once.
    curve = CurveCounts(
        best.to_numpy(), best.index.to_numpy(), scores[~y], group[~y], context.n_groups
    )
    images = context.images_per_patient * (np.bincount(group, minlength=context.n_groups) > 0)

    def score(weights: Floats) -> Floats:
        alarms, hits = curve.counts(weights)
        return area_under(share(alarms, images @ weights), share(hits, hits[-1]), context.window)

    return score


def _macro_auc(y: Ints, scores: Floats, group: Ints, context: MetricContext) -> WeightedMetric:
    """Return a function that computes the mean one-vs-rest AUC of the classes that occur in `y`."""
    class_scorers = [_auc(y == k, scores[:, k], group, context) for k in np.unique(y)]
    return lambda weights: mean_of_defined([score(weights) for score in class_scorers])


def _r2(y: Floats, scores: Floats, group: Ints, context: MetricContext) -> WeightedMetric:
    """Return a function that computes R² from group weights. It is NaN for a constant target."""
    centred = y - y.mean()
    terms = np.ones(len(y)), centred, centred**2, (y - as_scores(scores)) ** 2
    sums = np.array([np.bincount(group, term, context.n_groups) for term in terms])

    def score(weights: Floats) -> Floats:
        n, total, squares, errors = sums @ weights
        total_squares = squares - share(total**2, n)
        return 1 - share(errors, np.where(total_squares > 1e-9 * squares, total_squares, 0))

    return score


def mean_of_defined(parts: list[Floats]) -> Floats:
    """Average the scores of several folds or classes, skipping those that are NaN in a draw."""
    return share(np.nansum(parts, axis=0), (~np.isnan(parts)).sum(axis=0))


SCORERS: dict[str, Callable[..., WeightedMetric]] = {
    "froc": _froc,
    "auc": _auc,
    "average_precision": _average_precision,
    "macro_auc": _macro_auc,
    "r2": _r2,
}
