"""Estimators that exploit ranges of IDs with different prevalence, as the KDD Cup winners did."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
    clone,
)
from sklearn.utils import ClassifierTags, Tags, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from kit.arrays import TEXT, Floats, two_classes
from kit.data.columns import as_frame
from kit.errors import InputError
from kit.models.id_ranges import IdOrder, find_ranges


class IdBinner(TransformerMixin, BaseEstimator):
    """Learn ranges of an ID that differ in prevalence (KDD report, sections 2 and 3.1).

    Each column of X is an ID, given as numbers or text. Rows with the same ID form a group, such as
    a patient, which is positive if any of its rows has the greater of the two labels. An
    uninformative ID usually gives a single bin, but this is not a significance test. Chance
    gives a boundary in about one fit in five with 20 groups, in up to one in seven with 80, and in
    up to one in twenty with 300 or more.

    This transformer exploits data leakage. Use it to measure a leak, and never in a model that is
    meant for new data.

    Parameters
    ----------
    encode : "onehot" or "ordinal"
        Whether to output one column per bin, or one column with the bin's number, counted from 1. A
        missing ID belongs to no bin and is encoded as zeros.
    penalty : float
        The gain in log-likelihood that a boundary must achieve, in units of log(groups).

    Attributes
    ----------
    bins_ : list with one DataFrame per column
        Each bin's `first` and `last` training ID, its number of groups (`patients`) and of positive
        groups (`sick`), and their ratio (`prevalence`).

    Examples
    --------
    >>> ids, y = [[number] for number in range(60)], [0] * 20 + [1] * 10 + [0] * 30
    >>> IdBinner(encode="ordinal").fit(ids, y).transform([[5], [25], [999]]).ravel().tolist()
    [1.0, 2.0, 3.0]
    """

    def __init__(self, *, encode: Literal["onehot", "ordinal"] = "onehot", penalty: float = 1.0):
        self.encode = encode
        self.penalty = penalty

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Find the bins from the training rows."""
        if self.encode not in ("onehot", "ordinal") or not self.penalty >= 0:
            raise InputError(
                "encode must be 'onehot' or 'ordinal', and penalty must be at least 0."
            )
        columns = self._columns(X, reset=True)
        if y is None:
            raise InputError("IdBinner requires y to be passed, but the target y is None.")
        labels = two_classes(column_or_1d(y), or_one=True)[1].astype(int)
        check_consistent_length(columns[0], labels)
        self.bins_, self._edges = [], []
        for ids in columns:
            order = IdOrder.of(ids.unique())
            patients = pd.Series(labels).groupby(ids).max().rename_axis("id").reset_index(name="y")
            patients["key"] = order.keys(patients["id"])
            by_key = patients.groupby("key").agg(
                id=("id", "first"), y=("y", "sum"), n=("y", "size")
            )
            gaps = order.gaps(by_key["id"])
            cuts = find_ranges(by_key["y"], by_key["n"], gaps=gaps, penalty=self.penalty)
            keys = by_key.index
            self._edges.append((order, [order.between(keys[cut - 1], keys[cut]) for cut in cuts]))
            bins = by_key.groupby(np.searchsorted(cuts, np.arange(len(by_key)), "right") + 1).agg(
                first=("id", "first"), last=("id", "last"), patients=("n", "sum"), sick=("y", "sum")
            )
            bins["prevalence"] = bins["sick"] / bins["patients"]
            self.bins_.append(bins.rename_axis("bin"))
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Return each row's encoded bin. An ID outside the training range gets the nearest bin."""
        check_is_fitted(self)
        blocks = []
        for ids, (order, edges) in zip(self._columns(X, reset=False), self._edges, strict=True):
            codes, distinct = pd.factorize(ids)
            keys = order.keys(distinct)
            number = keys.notna().astype(int)
            for edge in edges:
                number[keys >= edge] += 1
            bins = np.append(number, 0)[codes, None]  # Code -1, a missing ID, selects the 0.
            if self.encode == "ordinal":
                blocks.append(bins)
            else:
                blocks.append(bins == np.arange(1, len(edges) + 2))
        return np.hstack(blocks).astype(float)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Return names such as `patient_bin` (ordinal) or `patient_bin_1` (one-hot)."""
        columns = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        names = [f"{name}_bin" for name in columns]
        if self.encode == "onehot":
            pairs = zip(names, self._edges, strict=True)
            names = [f"{name}_{k + 1}" for name, (_, cuts) in pairs for k in range(len(cuts) + 1)]
        return np.array(names, dtype=object)

    def _columns(self, X: Any, *, reset: bool) -> list[pd.Series]:
        """Validate `X`, and return each of its columns as a Series of numbers or of strings."""
        X = as_frame(X)
        array = validate_data(self, X, dtype=None, ensure_all_finite=False, reset=reset)
        # Use a DataFrame's own columns, because conversion to floats would round long IDs.
        frame = X.reset_index(drop=True) if isinstance(X, pd.DataFrame) else pd.DataFrame(array)
        columns = [column.infer_objects() for _, column in frame.items()]
        return [c if c.dtype.kind in "biuf" else c.astype(TEXT) for c in columns]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class PerBinClassifier(ClassifierMixin, BaseEstimator):
    """Fit a separate clone of `estimator` to each bin of rows (KDD report, section 3.1).

    The first column of X holds the bin, and the other columns are the features. The estimator must
    have `predict_proba`, because only probabilities are comparable across separate fits. A bin with
    only one class gets no model, and its rows get the probability (positives + 1/2) / (rows + 1).
    Rows of a bin that did not occur in training get the overall training prevalence.

    Attributes
    ----------
    estimators_ : dict
        The fitted model of each bin that has both classes.
    prevalences_ : dict
        The smoothed prevalence of every bin.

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
                "The estimator has no predict_proba, but the models of different bins can only be "
                "compared by their probabilities. Wrap it in CalibratedClassifierCV."
            )
        X, y = validate_data(self, as_frame(X), y, ensure_min_features=2)
        self.classes_, positive = two_classes(y)
        self.estimators_, self.prevalences_, self.prevalence_ = {}, {}, positive.mean()
        for name in np.unique(X[:, 0]).tolist():
            rows = X[:, 0] == name
            self.prevalences_[name] = (positive[rows].sum() + 0.5) / (rows.sum() + 1)
            if 0 < positive[rows].mean() < 1:
                self.estimators_[name] = clone(self.estimator).fit(X[rows, 1:], positive[rows])
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the class probabilities, of shape (rows, 2), from the model of each row's bin."""
        check_is_fitted(self)
        X = validate_data(self, as_frame(X), reset=False)
        probability = np.empty(len(X))
        for name in np.unique(X[:, 0]).tolist():
            rows = X[:, 0] == name
            if name in self.estimators_:
                probability[rows] = self.estimators_[name].predict_proba(X[rows, 1:])[:, 1]
            else:
                probability[rows] = self.prevalences_.get(name, self.prevalence_)
        return np.column_stack([1 - probability, probability])

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the more probable class for each row."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
