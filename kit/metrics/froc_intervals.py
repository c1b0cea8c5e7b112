"""Bootstrap confidence intervals for FROC, from resampling patients with the model held fixed."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kit.arrays import Floats
from kit.metrics.bootstrap import CurveCounts, draw_weights, share
from kit.metrics.estimate import Estimate
from kit.metrics.froc import WINDOW, Window, area_under, height_at
from kit.metrics.froc_inputs import FrocOptions, HitsAndAlarms, ImageCounts, read_screen


def froc_interval(
    y_true: ArrayLike,
    y_score: ArrayLike,
    patients: ArrayLike,
    *,
    window: Window = WINDOW,
    n_draws: int = 1000,
    level: float = 0.95,
    random_state: int | None = 0,
    n_images: float | None = None,
    images_per_patient: ImageCounts | None = None,
    n_patients: int | None = None,
    lesions: ArrayLike | None = None,
    n_positives: int | None = None,
) -> Estimate:
    """Return `froc_score` as an `Estimate` with a bootstrap percentile interval.

    The patients are resampled `n_draws` times with the seed `random_state`, and `level` is the
    confidence level. Patients without candidates are resampled too, and every sample has its own
    totals of images and positives. The other arguments are those of `froc_score`.

    Examples
    --------
    >>> found = [1] * 8  # Eight of the ten patients with cancer have a candidate.
    >>> f"{froc_interval(found, found, range(8), n_images=400, n_positives=10):.2f}"
    '0.08 (0.05 to 0.10)'
    """
    options = FrocOptions(n_images, images_per_patient, n_patients, lesions, n_positives)
    screen = read_screen(y_true, y_score, patients, options)
    areas = _resample([screen], partial(area_under, window=window), n_draws, random_state)[0]
    return Estimate.from_draws(areas[0], areas[1:], level)


def froc_difference(
    y_true: ArrayLike,
    y_score: ArrayLike,
    baseline_score: ArrayLike,
    patients: ArrayLike,
    *,
    window: Window = WINDOW,
    n_draws: int = 1000,
    level: float = 0.95,
    random_state: int | None = 0,
    n_images: float | None = None,
    images_per_patient: ImageCounts | None = None,
    n_patients: int | None = None,
    lesions: ArrayLike | None = None,
    n_positives: int | None = None,
) -> Estimate:
    """Return the FROC area of `y_score` minus that of `baseline_score`, as an `Estimate`.

    The interval is paired: both scores are evaluated on the same bootstrap samples, so the sampling
    variation that they share cancels. The other arguments are those of `froc_interval`.

    Examples
    --------
    >>> f"{froc_difference([1, 0], [2, 1], [20, 10], ['A', 'B'], n_images=8):.1f}"
    '0.0 (0.0 to 0.0)'
    """
    options = FrocOptions(n_images, images_per_patient, n_patients, lesions, n_positives)
    screens = [read_screen(y_true, each, patients, options) for each in (y_score, baseline_score)]
    areas = _resample(screens, partial(area_under, window=window), n_draws, random_state)
    gains = areas[0] - areas[1]
    return Estimate.from_draws(gains[0], gains[1:], level)


def froc_band(
    y_true: ArrayLike,
    y_score: ArrayLike,
    patients: ArrayLike,
    *,
    rates: Sequence[float] | Floats,
    n_draws: int = 1000,
    level: float = 0.95,
    random_state: int | None = 0,
    n_images: float | None = None,
    images_per_patient: ImageCounts | None = None,
    n_patients: int | None = None,
    lesions: ArrayLike | None = None,
    n_positives: int | None = None,
) -> pd.DataFrame:
    """Return the sensitivity at each of `rates`, with pointwise confidence intervals.

    The rates are in false alarms per image, and the DataFrame has one row for each. The other
    arguments are those of `froc_interval`.

    Examples
    --------
    >>> froc_band([1, 0], [2, 1], ["A", "B"], n_images=8, rates=[0.25])
       rate  sensitivity  low  high
    0  0.25          1.0  1.0   1.0
    """

    def heights(x: Floats, y: Floats) -> Floats:
        return np.array([height_at(x, y, rate) for rate in rates]).reshape(len(rates), x.shape[1])

    options = FrocOptions(n_images, images_per_patient, n_patients, lesions, n_positives)
    screen = read_screen(y_true, y_score, patients, options)
    draws = _resample([screen], heights, n_draws, random_state)[0]
    estimates = [Estimate.from_draws(row[0], row[1:], level) for row in draws]
    rows = [(rate, e.value, e.low, e.high) for rate, e in zip(rates, estimates, strict=True)]
    return pd.DataFrame(rows, columns=["rate", "sensitivity", "low", "high"])


def _resample(
    screens: list[HitsAndAlarms],
    measure: Callable[[Floats, Floats], Floats],
    n_draws: int,
    random_state: int | None,
) -> Floats:
    """Apply `measure` to each screen's FROC curve on the same bootstrap samples of patients.

    The first axis of the result runs over the screens. The last axis holds the value for the
    original patients, followed by the value for each sample.
    """
    rng = np.random.default_rng(random_state)
    first, n_patients = screens[0], len(screens[0].images)
    positives = _positives_per_patient(first, rng)
    curve_counts = [
        CurveCounts(s.hit_scores, s.hit_patients, s.alarm_scores, s.alarm_patients, n_patients)
        for s in screens
    ]

    def score(weights: Floats) -> Floats:
        # Round, so that a total that was divided among the patients adds up exactly again.
        images, n_positives = np.round(first.images @ weights, 6), positives @ weights
        curves = [counter.counts(weights) for counter in curve_counts]
        return np.array(
            [measure(alarms / images, share(hits, n_positives)) for alarms, hits in curves]
        )

    draws = draw_weights(n_patients, n_draws, rng, n_corners=max(t.n_corners for t in curve_counts))
    return np.concatenate([score(np.ones((n_patients, 1))), *map(score, draws)], axis=-1)


def _positives_per_patient(screen: HitsAndAlarms, rng: np.random.Generator) -> Floats:
    """Return each patient's number of positives, including those that have no candidate.

    The data does not say which patients the positives without a candidate belong to. They are
    assigned at random to patients without a hit, and any remaining lesions to the other patients.
    """
    positives = np.bincount(screen.hit_patients, minlength=len(screen.images)).astype(float)
    order = rng.permutation(len(positives))
    order = order[np.argsort(positives[order] > 0, kind="stable")]
    np.add.at(positives, np.resize(order, screen.n_positives - len(screen.hit_scores)), 1)
    return positives
