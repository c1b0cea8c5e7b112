"""Re-rank candidates so that the top of the list covers more patients (KDD report, section 4)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kit.arrays import Floats, Ints, as_binary, as_scores, check_lengths, number_groups
from kit.errors import InputError
from kit.metrics import Estimate, FrocCurve, froc_curve, froc_interval
from kit.metrics.froc import WINDOW, Window

__all__ = ["choose_pool_size", "fit_calibration", "odds_rerank", "pool_rerank"]


def choose_pool_size(
    *, n_candidates: int, malignant_rate: float, n_images: float, max_rate: float = 0.3
) -> int:
    """Return the number of top candidates that can affect the FROC area (section 4.1).

    This is the expected number of malignant candidates, plus the number of false alarms at
    `max_rate`, the upper end of the FROC window. Estimate `malignant_rate` from the training rows.
    `n_candidates` and `n_images` describe the rows that will be re-ranked.

    Examples
    --------
    >>> choose_pool_size(n_candidates=50_000, malignant_rate=0.006, n_images=4000)
    1500
    """
    if not 0 <= malignant_rate <= 1:
        raise InputError(f"malignant_rate must be between 0 and 1, not {malignant_rate}.")
    return round(n_candidates * malignant_rate + max_rate * n_images)


def pool_rerank(scores: ArrayLike, patients: ArrayLike, *, pool_size: int) -> Floats:
    """Re-rank the top `pool_size` candidates so that the patients take turns (section 4.1).

    `scores` and `patients` have one value per candidate. Every patient's best candidate in the pool
    comes first, then every patient's second best, and so on. The candidates outside the pool follow
    in their original order. Tied candidates enter the pool together, and tied candidates of one
    patient share a turn.

    Return each row's new rank, where a higher rank is more suspicious.

    Examples
    --------
    >>> pool_rerank([0.9, 0.8, 0.7, 0.1], ["A", "A", "B", "C"], pool_size=3)
    array([4., 2., 3., 1.])
    """
    values, patient = _scores_and_patients(scores, patients)
    if pool_size < 0 or pool_size % 1:
        raise InputError(f"The pool size must be a count of candidates, not {pool_size}.")
    _, score_index, n_tied = np.unique(values, return_inverse=True, return_counts=True)
    n_above = len(values) - n_tied.cumsum()
    pool = n_above[score_index] < pool_size
    ranks = score_index.astype(float) + 1
    turn = pd.Series(values[pool]).groupby(patient[pool]).rank(method="dense", ascending=False)
    ranks[pool] = ranks[~pool].max(initial=0) + _ranks(-turn.to_numpy(), values[pool])
    return ranks


def odds_rerank(
    probabilities: ArrayLike, patients: ArrayLike, *, tie_break: ArrayLike | None = None
) -> Floats:
    """Re-score each candidate by its odds of finding a new patient (section 4.2, Algorithm 1).

    `probabilities` and `patients` have one value per candidate. A candidate's new score is its
    odds, p / (1 - p), times the probability that none of the same patient's higher-ranked
    candidates is malignant. At p = 1 the score is infinite, and the patient's later candidates get
    0. Tied candidates of one patient get the mean of their scores. Return one score per row.

    Capping and isotonic regression produce many tied probabilities. To break those ties, pass the
    raw scores as `tie_break`. The result then holds ranks instead of scores.

    Examples
    --------
    >>> odds_rerank([0.8, 0.5, 0.2], ["A", "A", "B"]).round(2)
    array([4.  , 0.2 , 0.25])
    """
    p, patient = _scores_and_patients(probabilities, patients)
    if ((p < 0) | (p > 1)).any():
        raise InputError(
            f"Re-ranking by odds needs probabilities, but the scores run from {p.min():g} to "
            f"{p.max():g}. Calibrate them on held-out patients, or use pool re-ranking."
        )
    raw = p if tie_break is None else as_scores(tie_break)
    check_lengths(probabilities=p, tie_break=raw)

    rows = pd.DataFrame({"patient": patient, "p": p, "raw": raw})
    rows = rows.sort_values(["p", "raw"], ascending=False)
    none_so_far = (1 - rows["p"]).groupby(rows["patient"]).cumprod()
    none_before = none_so_far.groupby(rows["patient"]).shift(fill_value=1.0)
    shared = none_before.groupby([rows[key] for key in rows]).transform("mean")
    none_malignant_before = shared.sort_index().to_numpy()
    if_certain = np.where(none_malignant_before > 0, np.inf, 0.0)
    values = np.divide(none_malignant_before * p, 1 - p, out=if_certain, where=p < 1)
    return values if tie_break is None else _ranks(values, raw)


def fit_calibration(
    scores: ArrayLike,
    y_true: ArrayLike,
    *,
    method: Literal["platt", "isotonic", "cap"] = "platt",
    cap: float = 0.5,
) -> Callable[[ArrayLike], Floats]:
    """Fit and return a function that converts scores to probabilities for `odds_rerank`.

    Take `scores` and `y_true` from patients that the model was not trained on, and keep all their
    benign candidates, because down-sampling would inflate every probability (section 4.2).

    The `method` "platt" fits a sigmoid, and "isotonic" fits a non-decreasing step function. "cap"
    fits nothing: it expects probabilities, and limits them to at most `cap`.

    Examples
    --------
    >>> calibrated = fit_calibration([1, 2, 3, 4], [0, 1, 0, 1], method="isotonic")
    >>> calibrated([0, 2.5, 9])
    array([0. , 0.5, 1. ])
    """
    # Imported here so that re-ranking a table does not wait for scikit-learn to load.
    from sklearn.isotonic import IsotonicRegression
    from sklearn.linear_model import LogisticRegression

    held_out, positive = as_scores(scores), as_binary(y_true)
    check_lengths(scores=held_out, y_true=positive)
    if method == "cap":
        if not 0 < cap <= 1 or ((held_out < 0) | (held_out > 1)).any():
            raise InputError("Capping needs probabilities, and a cap above 0 and at most 1.")
        return lambda new: np.minimum(as_scores(new), cap)
    if method not in ("platt", "isotonic"):
        raise InputError(f"method must be 'platt', 'isotonic' or 'cap', not {method!r}.")
    finite = held_out[np.isfinite(held_out)]
    if positive.all() or not positive.any() or not len(finite):
        raise InputError("Calibration needs finite scores of malignant and of benign candidates.")

    def standardised(values: ArrayLike) -> Floats:
        bounded = np.nan_to_num(as_scores(values), neginf=finite.min(), posinf=finite.max())
        return ((bounded - finite.mean()) / (finite.std() or 1.0))[:, None]

    x = standardised(held_out)
    if method == "isotonic":
        steps = IsotonicRegression(out_of_bounds="clip").fit(x, positive)
        return lambda new: steps.predict(standardised(new))
    # Platt's targets stop just short of 0 and 1, which keeps the fit finite on separable scores.
    n_positive, n_negative = positive.sum(), (~positive).sum()
    target = np.where(positive, (n_positive + 1) / (n_positive + 2), 1 / (n_negative + 2))
    sigmoid = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(
        np.vstack([x, x]), np.repeat([1, 0], len(x)), sample_weight=np.r_[target, 1 - target]
    )
    return lambda new: sigmoid.predict_proba(standardised(new))[:, 1]


@dataclass(frozen=True)
class Reranked:
    """The result of `rerank_and_score`: the new scores, their FROC, and the pool size used."""

    scores: Floats
    curve: FrocCurve
    area: Estimate
    pool_size: int | None


def rerank_and_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    patients: ArrayLike,
    *,
    method: str | None,
    pool_size: int | None = None,
    malignant_rate: float | None = None,
    window: Window = WINDOW,
    n_draws: int = 1000,
    random_state: int | None = 0,
    **counts: Any,
) -> Reranked:
    """Re-rank the candidates, and compute the FROC curve and area of the result.

    `method` is "pool", "odds", or None to keep the scores as they are. Without a `pool_size`, the
    size is computed from `malignant_rate`. That defaults to the rate in `y_true`, which would not
    be known in a blind test. The other arguments, and `counts`, are those of `froc_interval`.

    >>> rows = [1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1], ["A", "A", "B", "C"]
    >>> pooled = rerank_and_score(*rows, method="pool", n_images=4)
    >>> pooled.pool_size, pooled.scores
    (3, array([4., 2., 3., 1.]))
    """
    scores = as_scores(y_score)
    if method == "pool":
        if pool_size is None:
            observed_rate = float(as_binary(y_true).mean())
            pool_size = choose_pool_size(
                n_candidates=len(scores),
                malignant_rate=observed_rate if malignant_rate is None else malignant_rate,
                n_images=froc_curve(y_true, scores, patients, **counts).n_images,
                max_rate=window[1],
            )
        scores = pool_rerank(scores, patients, pool_size=pool_size)
    elif method == "odds":
        scores = odds_rerank(scores, patients)
    elif method is not None:
        raise InputError(f"method must be 'pool', 'odds' or None, not {method!r}.")
    curve = froc_curve(y_true, scores, patients, **counts)
    area = froc_interval(
        y_true,
        scores,
        patients,
        window=window,
        n_draws=n_draws,
        random_state=random_state,
        **counts,
    )
    return Reranked(scores, curve, area, pool_size)


def _scores_and_patients(scores: ArrayLike, patients: ArrayLike) -> tuple[Floats, Ints]:
    """Validate the arguments, and return the scores as floats and the patients as numbers."""
    values, (patient, _) = as_scores(scores), number_groups(patients, sort=False)
    check_lengths(scores=values, patients=patient)
    return values, patient


def _ranks(first: Floats, second: Floats) -> Floats:
    """Return ranks from 1, ordered by `first` and then by `second`. Equal pairs share a rank."""
    keys = pd.DataFrame({"first": first, "second": second})
    return keys.groupby(["first", "second"]).ngroup().to_numpy() + 1.0
