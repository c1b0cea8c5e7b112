"""The losses of the multivariate SVM (Joachims 2005), in percent, as functions of the scores.

Each loss is convex and piecewise linear. Its `smooth` method rounds off the kinks over `width`
times the margin, as Huber's loss does, so that Newton's method can be applied.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from kit.arrays import Bools, Floats, Ints

# The rows that have curvature, and a function that multiplies their Hessian by a matrix.
Curvature = tuple[Ints, Callable[[Floats], Floats]]

HESSIAN_NEGATIVES = 2000  # A Hessian from this many negatives works almost as well as from all.


@dataclass(frozen=True)
class Smoothed:
    """A loss and its smoothed version, evaluated at one vector of scores.

    `exact` is the original loss. `value`, `slope` and `curvature()` are the smoothed loss, its
    gradient and its Hessian with respect to the scores. For all scores s, the plane `offset + slope
    @ s` is a lower bound on the original loss. A loss that is clipped at zero scales its gradient
    by `active`, which falls from 1 to 0 as the loss approaches zero.
    """

    exact: float
    value: float
    slope: Floats
    offset: float
    curvature: Callable[[], Curvature]
    active: float = 1.0


class Loss(Protocol):
    """The interface that the solver requires of a loss."""

    def smooth(self, scores: Floats, width: float) -> Smoothed:
        """Evaluate the loss at `scores`, with its kinks smoothed over `width`."""


class ErrorLoss:
    """The mean hinge loss, which is an upper bound on the error rate."""

    def __init__(self, positive: Bools):
        self.sign = np.where(positive, 1.0, -1.0)

    def smooth(self, scores: Floats, width: float) -> Smoothed:
        unit = 100 / len(scores)
        shortfall = np.maximum(1 - self.sign * scores, 0)
        pull = np.minimum(shortfall / width, 1)

        def curvature() -> Curvature:
            return np.flatnonzero((pull > 0) & (pull < 1)), lambda rows: unit / width * rows

        return Smoothed(
            exact=unit * shortfall.sum(),
            value=unit * float(pull @ (shortfall - width / 2 * pull)),
            slope=-unit * pull * self.sign,
            offset=unit * pull.sum(),
            curvature=curvature,
        )


class RocLoss:
    """The mean hinge loss over all positive-negative pairs, computed by sorting and prefix sums."""

    def __init__(self, positive: Bools):
        self.positives, self.negatives = np.flatnonzero(positive), np.flatnonzero(~positive)

    def smooth(self, scores: Floats, width: float) -> Smoothed:
        unit = 100 / (len(self.positives) * len(self.negatives))
        negatives = self.negatives[np.argsort(-scores[self.negatives])]
        # Measure from the highest negative, so that the prefix sums used most often stay small.
        top = scores[negatives[0]]
        depth, reach = top - scores[negatives], top - scores[self.positives] + 1
        # A pair violates the margin by `reach - depth`. For each positive, the negatives before
        # `start` violate it by more than `width`, and those from `stop` on do not violate it. The
        # negatives in between form the band in which the smoothed loss is quadratic.
        start, stop = np.searchsorted(depth, reach - width), np.searchsorted(depth, reach)
        sums, squares = _prefix_sums(depth), _prefix_sums(depth**2)
        n_band, band_sum = stop - start, sums[stop] - sums[start]
        beyond = start * reach - sums[start]
        within = n_band * reach - band_sum
        within_squared = reach * (within - band_sum) + squares[stop] - squares[start]

        n = len(negatives)
        bands = _sum_over_ranges(start, stop, n)
        negative_pull = _sum_over_ranges(np.zeros_like(start), start, n)
        negative_pull += (_sum_over_ranges(start, stop, n, reach) - bands * depth) / width
        positive_pull = start + within / width
        slope = np.empty(len(scores))
        slope[self.positives], slope[negatives] = -unit * positive_pull, unit * negative_pull

        def curvature() -> Curvature:
            kept, weight = _importance_sample(bands)
            first, last = np.searchsorted(kept, start), np.searchsorted(kept, stop)
            totals = _prefix_sums(weight)
            partners = totals[last] - totals[first]
            # Negatives between two band ends pair with the same positives, so sum them by segment.
            ends, where = np.unique([*first, *last, 0, len(kept)], return_inverse=True)
            first, last = where[:-2].reshape(2, -1)
            shape = (len(ends) - 1, len(kept))
            segments = sparse.csr_array((weight, np.arange(len(kept)), ends), shape=shape)

            def hessian_product(rows: Floats) -> Floats:
                upper, lower = rows[: len(start)], rows[len(start) :]
                lower_sums = _prefix_sums(segments @ lower)
                product = rows * np.append(partners, weight * bands[kept])[:, None]
                product[: len(start)] -= lower_sums[last] - lower_sums[first]
                product[len(start) :] -= segments.T @ _sum_over_ranges(
                    first, last, len(ends) - 1, upper
                )
                product *= unit / width
                return product

            return np.concatenate([self.positives, negatives[kept]]), hessian_product

        return Smoothed(
            exact=unit * (beyond + within).sum(),
            value=unit * (beyond - start * width / 2 + within_squared / (2 * width)).sum(),
            slope=slope,
            offset=unit * positive_pull.sum(),
            curvature=curvature,
        )


class TopLoss:
    """The SVM's slack for precision at k or recall at k.

    The slack is a maximum over the sets of rows that could be predicted positive. Such a set has at
    least k rows if there are more than k positives, and at most k rows otherwise. The set of all
    positives is therefore always allowed. If it were not, adding a constant to every score would
    remove the loss, and the weights would learn nothing.

    The maximising set holds the rows with the highest `gain`, which is a row's score minus the
    amount by which it reduces the loss if it is positive. The slack is therefore a sum over the top
    k rows, and needs no search.
    """

    def __init__(self, positive: Bools, k: int, *, recall: bool):
        self.positive = positive
        self.k = k
        self.at_most = k >= positive.sum()
        self.reward = 100 / (positive.sum() if recall else k)

    def smooth(self, scores: Floats, width: float) -> Smoothed:
        unit, ramp = 100 / len(scores), width * self.reward
        gain = unit * scores - self.reward * self.positive
        top = np.partition(gain, -self.k)[-self.k :]
        threshold = self._entry_threshold(gain, top[0], ramp)
        membership = np.clip((gain - threshold) / ramp, 0, 1)
        slope = unit * (membership - self.positive)
        offset = 100 - self.reward * membership[self.positive].sum()
        slack = offset + slope @ scores - ramp / 2 * (membership @ membership)
        exact = 100 - unit * scores[self.positive].sum()
        if self.at_most:
            exact += np.maximum(top, 0).sum()
        else:
            exact += np.maximum(gain, 0).sum() + np.minimum(top, 0).sum()

        # Clipping the slack at 0 adds another kink. The shift keeps the smoothed value from
        # underestimating the slack.
        knee = ramp / 2 * max(self.k, self.positive.sum())
        slack += 2 * knee
        active = float(np.clip(slack / knee, 0, 1))

        def curvature() -> Curvature:
            rows = np.flatnonzero((membership > 0) | self.positive)
            band = (membership[rows] > 0) & (membership[rows] < 1)
            # If the set is full, a row can enter it only by displacing another.
            is_full = threshold != 0

            def hessian_product(matrix: Floats) -> Floats:
                product = matrix - (band @ matrix / max(band.sum(), 1) if is_full else 0)
                product *= active * unit**2 / ramp * band[:, None]
                if 0 < active < 1:
                    product += np.outer(slope[rows], slope[rows] @ matrix) / knee
                return product

            return rows, hessian_product

        value = active * (slack - knee / 2 * active)
        return Smoothed(max(exact, 0), value, active * slope, active * offset, curvature, active)

    def _entry_threshold(self, gain: Floats, kth: float, ramp: float) -> float:
        """Return the gain above which rows start to enter the set, so that its size is allowed."""
        near = (gain[gain > kth - 2 * ramp] - kth) / ramp
        steps = brentq(lambda at: np.clip(near - at, 0, 1).sum() - self.k, -2, 1, xtol=1e-14)
        threshold = kth + ramp * steps
        return max(threshold, 0) if self.at_most else min(threshold, 0)


def _prefix_sums(values: Floats) -> Floats:
    """Return the prefix sums of `values` along the first axis, starting with 0."""
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=sums[1:])
    return sums


def _sum_over_ranges(start: Ints, stop: Ints, n: int, values: Floats | None = None) -> Floats:
    """Return, for each of `n` positions, the sum of `values` over the ranges that contain it.

    Each range runs from `start` up to but excluding `stop`. By default the ranges are counted.
    """
    values = np.ones(len(start)) if values is None else values
    changes = np.zeros((n + 1, *values.shape[1:]))
    np.add.at(changes, start, values)
    np.subtract.at(changes, stop, values)
    return np.cumsum(changes[:n], axis=0)


def _importance_sample(importance: Floats) -> tuple[Ints, Floats]:
    """Draw a systematic sample of positions by `importance`, and return it with its weights."""
    positions = np.flatnonzero(importance)
    if len(positions) <= HESSIAN_NEGATIVES:
        return positions, np.ones(len(positions))
    probability = np.minimum(importance[positions] * HESSIAN_NEGATIVES / importance.sum(), 1)
    drawn = np.diff(np.floor(_prefix_sums(probability) + 0.5)) > 0
    return positions[drawn], 1 / probability[drawn]
