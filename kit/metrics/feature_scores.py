"""Univariate feature scores. All of them work with `SelectKBest` and keep sparse input sparse."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.sparsefuncs import mean_variance_axis

from kit.arrays import Bools, Floats, Matrix, as_vector, two_classes
from kit.data.columns import as_frame
from kit.errors import InputError

TINY = 1e-12  # A relative difference below this is treated as rounding error.


def signal_to_noise(X: Any, y: ArrayLike, *, signed: bool = False) -> Floats:
    """Return each feature's difference of class means over the sum of its class deviations.

    The deviations are standard deviations. The arguments and the result are as for `fisher_score`.
    With `signed`, a feature whose mean is lower in the positive class gets a negative score.

    Examples
    --------
    >>> signal_to_noise([[0, 5], [2, 5], [4, 5], [6, 5]], [0, 0, 1, 1])
    array([2., 0.])
    """
    gap, variances = _gap_and_variances(X, y)
    ratio = _ratio(gap, np.sqrt(variances).sum(axis=0))
    return ratio if signed else np.abs(ratio)


def fisher_score(X: Any, y: ArrayLike) -> Floats:
    """Return each feature's squared difference of class means over the sum of class variances.

    `X` is a dense or sparse table of finite numbers with shape (rows, features). `y` has two
    classes, of which the greater is positive. The result has one non-negative score per feature.

    Examples
    --------
    >>> fisher_score([[0, 5], [2, 5], [4, 5], [6, 5]], [0, 0, 1, 1])
    array([8., 0.])
    """
    gap, variances = _gap_and_variances(X, y)
    return _ratio(gap**2, variances.sum(axis=0))


def weston_score(X: Any, y: ArrayLike, *, penalty: float = 3.0) -> Floats:
    """Return each feature's sum over the positives minus `penalty` times that over the negatives.

    `X` and `y` are as for `fisher_score`. The result has one score per feature, which may be
    negative. The score is meant for binary features and a rare positive class, and was used to rank
    the features of the DOROTHEA data set.

    Examples
    --------
    >>> weston_score([[1, 1], [1, 1], [0, 1]], [1, 1, -1])
    array([ 2., -1.])
    """
    X, positive = as_two_classes(X, y)
    return np.asarray(X.T @ np.where(positive, 1.0, -penalty))


TWO_CLASS_SCORES = (signal_to_noise, fisher_score, weston_score)


def as_two_classes(X: Any, y: ArrayLike) -> tuple[Matrix, Bools]:
    """Return `X` as `as_matrix` does, and a mask of the rows with the greater of two labels."""
    X, labels = as_labelled(X, y)
    return X, two_classes(labels)[1]


def as_labelled(X: Any, y: ArrayLike) -> tuple[Matrix, np.ndarray]:
    """Return `X` as `as_matrix` does, and `y` as an array with one label per row of `X`."""
    X, labels = as_matrix(X), as_vector(y, "The label")
    if X.shape[0] != len(labels):
        raise InputError(f"X has {X.shape[0]:,} rows, but there are {len(labels):,} labels.")
    return X, labels


def as_matrix(X: Any) -> Matrix:
    """Return `X` as a dense or CSR array of floats. Raise an `InputError` unless all are finite."""
    try:
        X = check_array(as_frame(X), accept_sparse="csr", dtype=np.float64)
    except ValueError as error:
        cause = str(error).splitlines()[0].rstrip(".:")
        raise InputError(
            f"The features must be a table of finite numbers ({cause}). "
            "Encode categories and impute missing values first."
        ) from None
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=not X.has_canonical_format)
        X.sum_duplicates()
    return X


def moments(X: Matrix) -> tuple[Floats, Floats]:
    """Return the mean and the variance of each column."""
    return mean_variance_axis(X, axis=0) if sparse.issparse(X) else (X.mean(axis=0), X.var(axis=0))


def _gap_and_variances(X: Any, y: ArrayLike) -> tuple[Floats, Floats]:
    """Return each feature's difference of class means, and its variance within each class."""
    X, positive = as_two_classes(X, y)
    positive_mean, positive_variance = moments(X[positive])
    negative_mean, negative_variance = moments(X[~positive])
    gap = positive_mean - negative_mean
    gap[np.abs(gap) <= TINY * np.abs(positive_mean)] = 0
    return gap, np.array([positive_variance, negative_variance])


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Divide two arrays, with a large finite result for x / 0 and a result of 0 for 0 / 0.

    A feature that is constant within each class then scores very high if it separates the classes,
    and 0 if it does not.
    """
    denominator = np.maximum(denominator, TINY * np.abs(numerator))
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)
