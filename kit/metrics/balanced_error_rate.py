"""The balanced error rate (BER), its error bar, and McNemar's test for it."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from kit.arrays import Bools, Floats, as_binary, as_vector, check_lengths, number_groups
from kit.errors import InputError
from kit.metrics.estimate import Estimate, normal_quantile, proportion

N_PERMUTATIONS = 9999
TOLERANCE = 1e-12  # Balanced errors that differ by less than this count as equal.


@dataclass(frozen=True)
class McNemarResult:
    """The balanced error of A minus that of B, its z statistic, and the two-sided p-value."""

    difference: float
    statistic: float
    pvalue: float


def balanced_error(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Return the balanced error rate (BER), which is the mean of the two classes' error rates.

    `y_true` and `y_pred` hold one class per row, and the two classes may have any names. The result
    lies between 0 and 1, and a constant prediction scores 0.5. This was the main metric of the NIPS
    2003 challenge.

    Examples
    --------
    >>> balanced_error([1, -1, -1, -1], [-1, -1, -1, -1])
    0.5
    """
    return float(_class_errors(y_true, y_pred)[0].mean())


def balanced_error_bar(
    y_true: ArrayLike, y_pred: ArrayLike, *, groups: ArrayLike | None = None
) -> float:
    """Return the standard error of `balanced_error`, which the challenge calls its error bar.

    Rows with the same value in `groups`, such as duplicates of one image, count as one observation.

    Examples
    --------
    >>> round(balanced_error_bar([1, 1, -1, -1], [1, -1, -1, -1]), 4)
    0.1768
    """
    positive, wrong = mistakes(y_true, y_pred)
    residuals = wrong - np.where(positive, wrong[positive].mean(), wrong[~positive].mean())
    return float(np.linalg.norm(_group_contributions(residuals, positive, groups)))


def balanced_error_interval(
    y_true: ArrayLike, y_pred: ArrayLike, *, level: float = 0.95
) -> Estimate:
    """Return `balanced_error` as an `Estimate` with a confidence interval at `level`.

    Each class's error rate gets Wilson's interval, and the two half-widths on each side are
    combined as a root sum of squares. The interval therefore has a width even if a class has no
    errors.

    Examples
    --------
    >>> f"{balanced_error_interval([1, -1] * 50, [1, -1] * 50):.1%}"
    '0.0% (0.0% to 5.0%)'
    """
    errors, sizes = _class_errors(y_true, y_pred)
    ends = [proportion(e * n, n, level).interval for e, n in zip(errors, sizes, strict=True)]
    below, above = np.hypot(*(np.array(ends) - errors[:, None]))
    value = float(errors.mean())
    return Estimate(value, max(value - float(below) / 2, 0.0), min(value + float(above) / 2, 1.0))


def balanced_error_difference(
    y_true: ArrayLike, pred_a: ArrayLike, pred_b: ArrayLike, *, level: float = 0.95
) -> Estimate:
    """Return the `balanced_error` of A minus that of B, with a paired normal interval.

    `pred_a` and `pred_b` are predictions for the same rows, and `level` is the confidence level of
    the returned `Estimate`. Each class's variance includes one more disagreement than was observed,
    so that it is never zero.

    Examples
    --------
    >>> y = [1, -1] * 50
    >>> f"{balanced_error_difference(y, [-1, 1] * 5 + y[10:], y):.0%}"
    '10% (3% to 17%)'
    """
    z = normal_quantile(level)
    positive, wrong_a = mistakes(y_true, pred_a)
    extra_errors = wrong_a.astype(float) - mistakes(y_true, pred_b)[1]
    classes = [extra_errors[positive], extra_errors[~positive]]
    value = float(sum(rows.mean() for rows in classes)) / 2
    variance = sum((rows.var() + 1 / len(rows)) / len(rows) for rows in classes)
    half_width = z * float(np.sqrt(variance)) / 2
    return Estimate(value, value - half_width, value + half_width)


def balanced_mcnemar(
    y_true: ArrayLike, pred_a: ArrayLike, pred_b: ArrayLike, *, groups: ArrayLike | None = None
) -> McNemarResult:
    """Return a test of whether two predictions for the same rows differ in `balanced_error`.

    The test uses the rows that exactly one of `pred_a` and `pred_b` gets wrong, each weighted by
    the inverse of its class's size. Under the null hypothesis, either prediction is equally likely
    to be the wrong one, so the exact two-sided p-value follows from one binomial distribution per
    class. With classes of equal size this is the ordinary exact McNemar test. The challenge's
    organisers did not publish their own adaptation of the test.

    With `groups`, the rows of a group, such as duplicates of one image, count as one observation in
    a sign-flip permutation test. If the predictions' errors differ in more than 13 groups, the
    p-value is estimated from 9,999 permutations with a fixed seed.

    The result has `.difference` (A minus B), its z score `.statistic`, and `.pvalue`.

    Examples
    --------
    >>> y = [1, -1] * 6
    >>> round(balanced_mcnemar(y, [-1, 1] * 3 + y[6:], y).pvalue, 5)
    0.03125
    """
    positive, wrong_a = mistakes(y_true, pred_a)
    return mcnemar_of_mistakes(positive, wrong_a, mistakes(y_true, pred_b)[1], groups)


def mcnemar_of_mistakes(
    positive: Bools, wrong_a: Bools, wrong_b: Bools, groups: ArrayLike | None = None
) -> McNemarResult:
    """Run `balanced_mcnemar` on masks of the positive rows and of each prediction's errors."""
    if groups is not None:
        return _sign_flip_test(
            _group_contributions(wrong_a.astype(float) - wrong_b, positive, groups)
        )
    n_pos, n_neg = int(positive.sum()), int((~positive).sum())
    a_neg, a_pos = np.bincount(positive[wrong_a & ~wrong_b], minlength=2).tolist()
    b_neg, b_pos = np.bincount(positive[wrong_b & ~wrong_a], minlength=2).tolist()
    discordant_pos, discordant_neg = a_pos + b_pos, a_neg + b_neg
    # Multiplied by n_pos * n_neg, the weighted difference is an integer, so ties are exact.
    observed = (a_pos - b_pos) * n_neg + (a_neg - b_neg) * n_pos
    if observed == 0:
        return McNemarResult(0.0, 0.0, 1.0)
    # For each possible number of A's errors on the positives, find the fewest errors on the
    # negatives that give a difference at least as large as the observed one.
    on_positives = np.arange(discordant_pos + 1)
    without_negatives = (2 * on_positives - discordant_pos) * n_neg - discordant_neg * n_pos
    needed = -((without_negatives - abs(observed)) // (2 * n_pos))  # This rounds up.
    at_least_needed = stats.binom.sf(needed - 1, discordant_neg, 0.5)
    tail = stats.binom.pmf(on_positives, discordant_pos, 0.5) @ at_least_needed
    difference = observed / (n_pos * n_neg)
    standard_error = (discordant_pos / n_pos**2 + discordant_neg / n_neg**2) ** 0.5
    return McNemarResult(difference / 2, difference / standard_error, min(2 * float(tail), 1.0))


def _group_contributions(values: Floats, positive: Bools, groups: ArrayLike | None) -> Floats:
    """Return each group's contribution to the mean of the two class means of `values`."""
    group = np.arange(len(values)) if groups is None else number_groups(groups)[0]
    check_lengths(y_true=positive, groups=group)
    class_size = np.where(positive, positive.sum(), (~positive).sum())
    return np.bincount(group, values / class_size) / 2


def _sign_flip_test(differences: Floats) -> McNemarResult:
    """Test whether the groups' differences sum to zero, by flipping their signs at random."""
    difference = float(differences.sum())
    differences = differences[np.abs(differences) > TOLERANCE]
    if abs(difference) < TOLERANCE:
        return McNemarResult(0.0, 0.0, 1.0)
    if 2 ** len(differences) <= N_PERMUTATIONS:
        signs = np.array(list(product([-1, 1], repeat=len(differences))))
    else:
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (N_PERMUTATIONS + 1, len(differences)))
        signs[0] = 1  # The observed signs count as one of the permutations.
    as_extreme = np.abs(signs @ differences) >= abs(difference) - TOLERANCE
    return McNemarResult(
        difference, difference / float(np.linalg.norm(differences)), float(as_extreme.mean())
    )


def mistakes(y_true: ArrayLike, y_pred: ArrayLike) -> tuple[Bools, Bools]:
    """Validate the labels and predictions, and return masks of the positives and of the errors."""
    truth, predicted = as_vector(y_true, "The label"), as_vector(y_pred, "The prediction")
    check_lengths(y_true=truth, y_pred=predicted)
    if pd.isna(truth).any() or pd.isna(predicted).any():
        raise InputError("A label or a prediction is missing (NaN). Give every row a class.")
    classes = pd.unique(truth)
    if len(classes) != 2:
        raise InputError(
            f"The balanced error is undefined: it needs two classes, not {len(classes):,}."
        )
    try:
        positive = as_binary(truth)
        return positive, positive != as_binary(predicted)
    except InputError:  # The metric is symmetric, so either class can be the positive one.
        unknown = ~pd.Series(predicted).isin(classes).to_numpy()
        if unknown.any():
            raise InputError(
                f"The prediction {predicted.tolist()[unknown.argmax()]!r} is neither of the "
                f"classes {classes.tolist()}. Pass predicted classes, not scores."
            ) from None
        return truth == classes[0], truth != predicted


def _class_errors(y_true: ArrayLike, y_pred: ArrayLike) -> tuple[Floats, np.ndarray]:
    """Return the error rate and the size of each class, with the negative class first."""
    positive, wrong = mistakes(y_true, y_pred)
    sizes = np.bincount(positive)
    return np.bincount(positive, weights=wrong) / sizes, sizes
