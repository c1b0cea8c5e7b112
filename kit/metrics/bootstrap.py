"""Resampling patients, quickly.

Every count on a ROC or FROC curve is a sum over patients. So each patient's share is tallied
once, and a bootstrap draw is a product of that tally with how often each patient was drawn.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kit.data.vectors import Floats, Ints
from kit.errors import InputError

BLOCK = 2_000_000  # numbers held at once


@dataclass(frozen=True)
class Estimate:
    """A value with its interval."""

    value: float
    low: float
    high: float

    @property
    def interval(self) -> tuple[float, float]:
        return self.low, self.high

    @classmethod
    def from_draws(cls, value: float, draws: Floats, level: float = 0.95) -> "Estimate":
        """The percentile interval. A draw without positives has no score and is left out."""
        if not 0 < level < 1:
            raise InputError(f"The level of an interval lies between 0 and 1, not {level}.")
        draws = draws[~np.isnan(draws)]
        tails = [(1 - level) / 2, (1 + level) / 2]
        low, high = np.quantile(draws, tails) if len(draws) else (np.nan, np.nan)
        # Rounding error must not decide on which side of zero a difference lies.
        return cls(*(round(float(number), 12) + 0.0 for number in (value, low, high)))

    def __format__(self, spec: str) -> str:
        """For prose.

        >>> f"{Estimate(0.5, 0.25, 0.75):.0%}"
        '50% (25% to 75%)'
        """
        spec = spec or ".4g"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


class Tally:
    """What each patient adds to each corner of a curve, as the threshold falls."""

    def __init__(
        self,
        hit_scores: Floats,
        hit_patients: Ints,
        alarm_scores: Floats,
        alarm_patients: Ints,
        n_patients: int,
    ):
        falling = np.unique(-hit_scores)
        self.n_corners = 2 * len(falling) + 2

        def steps(scores: Floats, patients: Ints) -> sparse.csr_array:
            # Corner 0 is the origin. A score between two thresholds falls on an odd corner, one
            # tied with a threshold on the even corner that follows.
            above = np.searchsorted(falling, -scores)
            corner = 1 + 2 * above + (np.append(falling, np.nan)[above] == -scores)
            shape = (self.n_corners, n_patients)
            return sparse.csr_array((np.ones(len(scores)), (corner, patients)), shape=shape)

        self._alarms = steps(alarm_scores, alarm_patients)
        self._hits = steps(hit_scores, hit_patients)

    def counts(self, weights: Floats) -> tuple[Floats, Floats]:
        """False alarms and hits, (corners, draws), under weights of shape (patients, draws)."""
        return np.cumsum(self._alarms @ weights, axis=0), np.cumsum(self._hits @ weights, axis=0)


def draw_weights(
    n_patients: int, n_draws: int, rng: np.random.Generator, *, n_corners: int = 0
) -> Iterator[Floats]:
    """How often each patient is drawn, in blocks of shape (patients, draws).

    The draws do not depend on the blocks' size, so one seed pairs the draws of any two scorings.
    """
    if n_draws < 1:
        raise InputError(f"A bootstrap needs at least one draw, not {n_draws}.")
    size = max(BLOCK // max(n_patients, n_corners), 1)
    for start in range(0, n_draws, size):
        weights = np.empty((min(size, n_draws - start), n_patients))
        for draw in weights:
            draw[:] = np.bincount(rng.integers(n_patients, size=n_patients), minlength=n_patients)
        yield np.ascontiguousarray(weights.T)


def share(counts: Floats, totals: Floats) -> Floats:
    """Counts over totals; NaN where a draw has nothing to count."""
    return counts / np.where(totals > 0, totals, np.nan)
