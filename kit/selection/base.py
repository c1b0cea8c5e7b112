"""What the entries share as scikit-learn classifiers of two classes."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from kit.arrays import Bools, Floats, Ints, Matrix, two_classes

MAX_DENSITY = 0.1  # of a table that is treated as counts


class SelectingClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that aims at the balanced error and knows which features it uses.

    A subclass's `_fit` returns the positions of those features, and its `_decide` gives scores
    that are positive for the second class. Both see finite floats: blanks take the training median.
    The table is sparse exactly if the training table was mostly zeros, however it was stored.
    """

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Learn from `X`, (rows, features), dense or sparse, and two classes in `y`."""
        return self._fit_with(X, y)

    def decision_function(self, X: Any) -> Floats:
        """A score for each row, above 0 for the second of `classes_`."""
        check_is_fitted(self)
        return self._decide(self._checked(X))

    def predict(self, X: Any) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Every feature that a prediction can depend on, as a mask or as positions."""
        check_is_fitted(self)
        return np.flatnonzero(self.support_) if indices else self.support_.copy()

    def _fit_with(self, X: Any, y: ArrayLike, **per_row: Any) -> Self:
        X, y = validate_data(self, X, y, **_ACCEPTED)
        self.classes_, positive = two_classes(y)
        self._medians = _medians(X)
        filled = X.count_nonzero() if sparse.issparse(X) else np.count_nonzero(X)
        self._counts = filled < MAX_DENSITY * X.shape[0] * X.shape[1]
        used = self._fit(self._prepared(X), positive, **per_row)
        self.support_ = np.isin(np.arange(X.shape[1]), used)
        return self

    def _checked(self, X: Any) -> Matrix:
        """Further rows, in the form of the training rows."""
        return self._prepared(validate_data(self, X, reset=False, **_ACCEPTED))

    def _prepared(self, X: Matrix) -> Matrix:
        if self._counts:
            X = sparse.csr_array(X, copy=True)
            X.sum_duplicates()
            X.data = np.where(np.isnan(X.data), self._medians[X.indices], X.data)
            X.eliminate_zeros()
            X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
            return X
        X = dense(X)
        return np.where(blank, self._medians, X) if (blank := np.isnan(X)).any() else X

    def _fit(self, X: Matrix, positive: Bools) -> Ints:
        raise NotImplementedError

    def _decide(self, X: Matrix) -> Floats:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class ChanceClassifier(SelectingClassifier):
    """One whose scores are log odds."""

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability if both were equally common, as BER assumes."""
        chance = expit(self.decision_function(X))
        return np.column_stack([1 - chance, chance])


_ACCEPTED = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": "allow-nan"}


def dense(X: Matrix) -> Floats:
    return X.toarray() if sparse.issparse(X) else X


def at_most(n: int, positive: Bools, rng: np.random.Generator) -> Ints:
    """Positions of up to n rows. The common class gives way first: the rare rows say more."""
    if len(positive) <= n:
        return np.arange(len(positive))
    rare, common = sorted(map(np.flatnonzero, (positive, ~positive)), key=len)
    rare = rng.permutation(rare)[: n // 2]
    return np.sort(np.concatenate([rare, rng.permutation(common)[: n - len(rare)]]))


def _medians(X: Matrix) -> Floats:
    if sparse.issparse(X) and X.nnz < MAX_DENSITY * X.shape[0] * X.shape[1]:
        return np.zeros(X.shape[1])
    X = dense(X)
    medians = np.median(X, axis=0)
    for column in np.flatnonzero(np.isnan(medians)):
        known = X[~np.isnan(X[:, column]), column]
        medians[column] = np.median(known) if len(known) else 0
    return medians
