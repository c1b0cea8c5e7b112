"""Resampling patients, quickly.

Every count on a ROC or FROC curve is a sum over patients. So each patient's share is tallied
once, and a bootstrap draw is a product of that tally with how often each patient was drawn.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from kit.arrays import Floats, Ints
from kit.errors import InputError

BLOCK = 2_000_000  # numbers held at once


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
