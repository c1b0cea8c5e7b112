"""Entries to the NIPS 2003 challenge: the simplest baseline and Neal and Zhang's two entries.

`make_entry` turns any fitted classifier into an entry that can be scored.
"""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import logit
from sklearn.base import OneToOneFeatureMixin, clone
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import Normalizer

from kit.arrays import Bools, Floats, Ints, Matrix, Seed, as_vector, check_lengths
from kit.data.challenge_data import ChallengeData
from kit.data.contests.nips_entries import Entry
from kit.errors import InputError
from kit.metrics.balanced_error_rate import balanced_error
from kit.metrics.feature_scores import signal_to_noise
from kit.selection.base import ProbabilisticClassifier, SelectingClassifier
from kit.selection.diffusion import DiffusionTreeClassifier
from kit.selection.network import BayesianNetworkClassifier
from kit.selection.preprocessing import score_features
from kit.selection.probe_selection import probe_test
from kit.validation import check_count

VALIDATION_SHARE = 1 / 3  # This share of each class is held out if no validation rows are given.
CHOICES = {"mean": ["networks", "trees"], "networks": ["networks"], "trees": ["trees"]}
MIN_FEATURES = 5  # A weak signal still gets a model, even if no single feature is significant.


class LambdaClassifier(SelectingClassifier):
    """The organisers' "lambda method", a simple linear baseline.

    It keeps the `n_features` features that have the largest dot product with the labels (+1 and
    -1), and weights each by its signed signal-to-noise ratio. The threshold lies midway between the
    mean scores of the two classes.

    Examples
    --------
    >>> X, y = [[0, 1], [2, 1], [4, 1], [6, 1]], [-1, -1, 1, 1]
    >>> LambdaClassifier(1).fit(X, y).decision_function([[3, 9], [4, 9]])
    array([0., 2.])
    """

    def __init__(self, n_features: int = 100):
        self.n_features = n_features

    def _fit(self, X: Matrix, positive: Bools) -> Ints:
        check_count("n_features", self.n_features)
        label_products = X.T @ np.where(positive, 1.0, -1.0)
        self._columns = np.argsort(-label_products, kind="stable")[: self.n_features]
        self._weights = signal_to_noise(X[:, self._columns], positive, signed=True)
        scores = X[:, self._columns] @ self._weights
        self._threshold = (scores[positive].mean() + scores[~positive].mean()) / 2
        return self._columns

    def _decision_function(self, X: Matrix) -> Floats:
        return X[:, self._columns] @ self._weights - self._threshold


def make_entry(model: Any, data: ChallengeData, *, splits: tuple[str, ...] | None = None) -> Entry:
    """Return an `Entry` with a fitted model's features and its predictions for `data`.

    `splits` names the splits to predict, by default all. The features come from the model's
    `get_support()`. In a pipeline they come from the selectors that precede the first step that
    mixes columns. If there is no such selector, all features count as used.

    Examples
    --------
    >>> from kit.simulate import make_stand_in
    >>> data = make_stand_in("documents", random_state=0)
    >>> entry = make_entry(LambdaClassifier(50).fit(*data.split("train")), data)
    >>> list(entry.predictions), len(entry.features)
    (['train', 'valid', 'test'], 50)
    """
    predictions, confidences = {}, {}
    for split in splits or data.X:
        # For a split that does not exist, `data.split` raises a helpful error.
        X = data.X[split] if split in data.X else data.split(split)[0]
        if hasattr(model, "decision_function"):
            scores = model.decision_function(X)
        else:
            scores = model.predict_proba(X)[:, 1] - 0.5
        predictions[split], confidences[split] = np.where(scores > 0, 1, -1), np.abs(scores)
    used = _used_features(model, np.arange(data.n_features))
    return Entry(predictions, confidences, None if len(used) == data.n_features else used)


def _used_features(model: Any, columns: Ints) -> Ints:
    """Return those of the `columns` that a model, a pipeline or a search's best model uses."""
    model = getattr(model, "best_estimator_", model)
    for _, step in getattr(model, "steps", [("", model)]):
        if hasattr(step, "get_support"):
            columns = columns[step.get_support()]
        elif step not in (None, "passthrough") and not _transforms_columns_independently(step):
            break
    return columns


def _transforms_columns_independently(step: Any) -> bool:
    """Return whether each output column of a pipeline step depends on one input column only."""
    # These two steps divide by the norm of each row, which depends on every column.
    normalizes_rows = isinstance(step, Normalizer | TfidfTransformer) and step.norm is not None
    return isinstance(step, OneToOneFeatureMixin) and not normalizes_rows


class NetworkTreeClassifier(ProbabilisticClassifier):
    """Choose between a Bayesian network, diffusion trees and their mean on validation rows.

    This follows BayesNN-DFT-combo, the entry that won the challenge.

    Parameters
    ----------
    network : a `BayesianNetworkClassifier`, by default one on 30 principal components
    trees : a `DiffusionTreeClassifier`, by default one with its default parameters
    random_state : the seed of the validation split and of the two default models

    Attributes
    ----------
    choice_ : "networks", "trees" or "mean"
    held_out_ : the BER of each choice and its balanced Brier score, which breaks ties, best first
    models_ : the fitted models that the choice uses, by name

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(90, 4))
    >>> network = BayesianNetworkClassifier(hidden=(), n_samples=20)
    >>> combo = NetworkTreeClassifier(network, DiffusionTreeClassifier(n_sweeps=4))
    >>> combo.fit(X, X.sum(axis=1) > 0).held_out_.index[-1]
    'trees'
    """

    def __init__(
        self,
        network: BayesianNetworkClassifier | None = None,
        trees: DiffusionTreeClassifier | None = None,
        *,
        random_state: Seed = 0,
    ):
        self.network = network
        self.trees = trees
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        unlabelled: Any = None,
        validation: tuple[Any, ArrayLike] | None = None,
    ) -> Self:
        """Fit both models, and choose on `validation`, a pair (X, y).

        Without `validation`, a third of the rows is held out for the choice, and the chosen models
        are then refitted on all rows. The `unlabelled` rows are added to the trees.
        """
        return self._validate_and_fit(X, y, unlabelled=unlabelled, validation=validation)

    def _fit(
        self, X: Matrix, positive: Bools, unlabelled: Any = None, validation: Any = None
    ) -> Ints:
        unlabelled_parts = [] if unlabelled is None else [self._validate_rows(unlabelled)]
        train = np.ones(len(positive), dtype=bool)
        if validation is not None:
            if not isinstance(validation, tuple | list) or len(validation) != 2:
                raise InputError("validation must be a pair (X, y) of rows and their labels.")
            X_valid = self._validate_rows(validation[0])
            y_valid = self._encode_validation_labels(validation[1])
            check_lengths(validation_rows=range(X_valid.shape[0]), validation_labels=y_valid)
        else:
            rng = np.random.default_rng(self.random_state)
            for rows in map(np.flatnonzero, (positive, ~positive)):
                train[rng.permutation(rows)[: round(VALIDATION_SHARE * len(rows))]] = False
            # A class with one row cannot be held out, so the training rows are scored instead.
            valid = ~train if len(set(positive[~train])) == 2 else train
            X_valid, y_valid = X[valid], positive[valid]

        # The trees are fitted first, because they raise an error if the table is too large.
        fitted = self._fit_models(
            ["trees", "networks"], X[train], positive[train], [X_valid, *unlabelled_parts]
        )
        probabilities = {name: model.predict_proba(X_valid)[:, 1] for name, model in fitted.items()}
        scores = {}
        for choice, names in CHOICES.items():
            probability = np.mean([probabilities[name] for name in names], axis=0)
            squared_error = (y_valid - probability) ** 2
            brier = (squared_error[y_valid].mean() + squared_error[~y_valid].mean()) / 2
            scores[choice] = {"BER": balanced_error(y_valid, probability > 0.5), "Brier": brier}
        self.held_out_ = pd.DataFrame(scores).T.sort_values(["BER", "Brier"])
        self.choice_ = self.held_out_.index[0]
        if not train.all():
            fitted = self._fit_models(CHOICES[self.choice_], X, positive, unlabelled_parts)
        self.models_ = {name: fitted[name] for name in CHOICES[self.choice_]}
        return np.concatenate([model.get_support(indices=True) for model in self.models_.values()])

    def _encode_validation_labels(self, y: ArrayLike) -> Bools:
        """Return which labels are positive, after checking that they are the training classes."""
        labels = as_vector(y, "The validation label")
        if set(labels.tolist()) != set(self.classes_.tolist()):
            raise InputError(f"The validation labels must be the classes {self.classes_.tolist()}.")
        return labels == self.classes_[1]

    def _fit_models(
        self, names: list[str], X: Matrix, positive: Bools, unlabelled_parts: list
    ) -> dict[str, Any]:
        """Fit the models in `names` ("networks" or "trees") in order, and return them by name."""
        models: dict[str, Any] = {}
        for name in names:
            if name == "networks":
                network = self.network or BayesianNetworkClassifier(
                    None, n_components=30, random_state=self.random_state
                )
                models[name] = clone(network).fit(X, positive)
            else:
                trees = self.trees or DiffusionTreeClassifier(random_state=self.random_state)
                stack = sparse.vstack if self._is_sparse else np.vstack
                unlabelled = stack(unlabelled_parts) if unlabelled_parts else None
                models[name] = clone(trees).fit(X, positive, unlabelled=unlabelled)
        return models

    def _decision_function(self, X: Matrix) -> Floats:
        return logit(np.mean([model.predict_proba(X)[:, 1] for model in self.models_.values()], 0))


class SmallNetworkClassifier(ProbabilisticClassifier):
    """A Bayesian network on the features that pass a significance test (after BayesNN-small).

    Parameters
    ----------
    network : a `BayesianNetworkClassifier`, by default one on up to 30 principal components
        Its `ranker` scores the features, and the test sets its `n_features`.
    fdr : the false-discovery rate at which `probe_test` selects the features
    max_features : the largest number of features to keep
        Within that limit, at least five are kept, or all features of a narrower table.
    random_state : the seed of the permutations and of the default network

    Attributes
    ----------
    network_ : the fitted network

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(400, 200))
    >>> small = SmallNetworkClassifier(BayesianNetworkClassifier(hidden=(), n_samples=20))
    >>> small.fit(X, X[:, :6].sum(axis=1) > 0).get_support(indices=True).tolist()
    [0, 1, 2, 3, 4, 5]
    """

    def __init__(
        self,
        network: BayesianNetworkClassifier | None = None,
        *,
        fdr: float = 0.1,
        max_features: int = 1000,
        random_state: Seed = 0,
    ):
        self.network = network
        self.fdr = fdr
        self.max_features = max_features
        self.random_state = random_state

    def _fit(self, X: Matrix, positive: Bools) -> Ints:
        check_count("max_features", self.max_features)
        rng = np.random.default_rng(self.random_state)
        default = BayesianNetworkClassifier(n_components=30, random_state=self.random_state)
        network = clone(self.network or default)
        ranker = partial(score_features, network.ranker, rng=rng)
        passed = probe_test(X, positive, ranker=ranker, fdr=self.fdr, random_state=rng).support
        size = min(max(int(passed.sum()), MIN_FEATURES), self.max_features)
        self.network_ = network.set_params(n_features=size).fit(X, positive)
        return self.network_.get_support(indices=True)

    def _decision_function(self, X: Matrix) -> Floats:
        return self.network_.decision_function(X)
