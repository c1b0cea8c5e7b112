"""A model of its own for each bin (KDD report, section 3.1)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from kit.arrays import Floats, two_classes
from kit.errors import InputError


class PerBinClassifier(ClassifierMixin, BaseEstimator):
    """Fit a clone of `estimator` for each value of X's first column, on the other columns.

    The estimator needs `predict_proba`, since only probabilities compare across fits. A bin with
    one class has nothing to rank by, and all its rows get (positives + 1/2) / (rows + 1). Rows of
    a bin that training never saw get the training prevalence.

    Attributes
    ----------
    estimators_ : dict from bin to fitted model, for the bins that hold both classes
    prevalences_ : dict from every bin to its smoothed prevalence

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[1, -1], [1, 1], [2, -1], [2, 1]], [0, 1, 1, 0]
    >>> PerBinClassifier(LogisticRegression()).fit(X, y).predict([[1, 5], [2, 5]])
    array([1, 0])
    """

    def __init__(self, estimator: Any):
        self.estimator = estimator

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit each bin's model on that bin's rows alone."""
        if not hasattr(self.estimator, "predict_proba"):
            raise InputError(
                "Scores of separate fits compare only as probabilities, and this estimator has "
                "no predict_proba. Wrap it in CalibratedClassifierCV."
            )
        X, y = validate_data(self, X, y, ensure_min_features=2)
        self.classes_, positive = two_classes(y)
        self.estimators_, self.prevalences_, self.prevalence_ = {}, {}, positive.mean()
        for name in np.unique(X[:, 0]).tolist():
            rows = X[:, 0] == name
            self.prevalences_[name] = (positive[rows].sum() + 0.5) / (rows.sum() + 1)
            if 0 < positive[rows].mean() < 1:
                self.estimators_[name] = clone(self.estimator).fit(X[rows, 1:], positive[rows])
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability, from the model of the row's bin."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        chance = np.empty(len(X))
        for name in np.unique(X[:, 0]).tolist():
            rows = X[:, 0] == name
            if name in self.estimators_:
                chance[rows] = self.estimators_[name].predict_proba(X[rows, 1:])[:, 1]
            else:
                chance[rows] = self.prevalences_.get(name, self.prevalence_)
        return np.column_stack([1 - chance, chance])

    def predict(self, X: Any) -> NDArray[Any]:
        """The likelier class."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
