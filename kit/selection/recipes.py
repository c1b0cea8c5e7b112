"""Fit and compare the candidate pipelines of a model search, which are called recipes.

A recipe consists of a feature ranker, a number of features, a scaling and a model. The search
itself is in `search.py`.
"""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from scipy.special import logit, ndtr
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from kit.arrays import Bools, Floats, Ints, Matrix
from kit.metrics.delong import placement_values
from kit.metrics.feature_scores import moments
from kit.selection.base import dense, subsample_rows
from kit.selection.preprocessing import FeatureScaler, score_features

# Each SVM has a value of C and a kernel decay. The RBF kernel's gamma is the decay divided by the
# mean squared distance between rows, and a decay of 0 stands for the linear kernel.
SVMS = {
    "soft linear SVM": (1.0, 0.0),
    "linear SVM": (10.0, 0.0),
    "wide RBF SVM": (10.0, 0.5),
    "RBF SVM": (2.0, 2.0),
    "narrow RBF SVM": (2.0, 8.0),
}
FOREST_ROWS = 10_000
BATCH_ROWS = 2000  # Rows are scored in batches of this size, to limit memory.

AUC_MARGIN = 0.005  # Smaller differences in AUC vanish when it is rounded to two decimals.


class Recipe(NamedTuple):
    """A candidate pipeline that ranks features, keeps the best, scales them and fits a model."""

    ranker: str
    features: int
    scaling: str
    model: str


@dataclass(frozen=True, eq=False)
class FittedRecipe:
    """The fitted scaler and model of a recipe.

    A linear model is stored as an array of its intercept and weights. An SVM is fitted on a
    precomputed kernel, so its support vectors and the kernel's `gamma` are stored here.
    """

    scaler: FeatureScaler
    model: Any
    support_vectors: Matrix = None
    gamma: float = 0.0

    def scores(self, X: Matrix) -> Floats:
        """Return a score for each row of the original table, higher for the positive class."""
        batches = (self.scaler.transform(X[rows]) for rows in gen_batches(X.shape[0], BATCH_ROWS))
        return np.concatenate([self._scores_of_scaled(Z) for Z in batches])

    def _scores_of_scaled(self, Z: Matrix) -> Floats:
        """Return a score for each row that the scaler has already transformed."""
        if isinstance(self.model, SVC):
            products = _inner_products(Z, self.support_vectors)
            kernel = _kernel(products, Z, self.support_vectors, self.gamma)
            return kernel @ self.model.dual_coef_[0] + self.model.intercept_[0]
        if isinstance(self.model, np.ndarray):
            return Z @ self.model[1:] + self.model[0]
        if isinstance(self.model, ExtraTreesClassifier):
            return logit(0.02 + 0.96 * self.model.predict_proba(dense(Z))[:, 1])
        return self.model.decision_function(dense(Z))


def fit_recipes(
    recipes: Iterable[Recipe], X: Matrix, positive: Bools, rng: np.random.Generator, svm_rows: int
) -> Iterator[tuple[Recipe, FittedRecipe]]:
    """Yield each recipe with its fitted model. SVMs are fitted on at most `svm_rows` rows.

    Rankings, scaled inputs and inner products are computed once for all recipes that share them.
    """
    svm_sample = subsample_rows(svm_rows, positive, rng)
    forest_sample = subsample_rows(FOREST_ROWS, positive, rng)
    seed = int(rng.integers(2**32))
    for ranker, same_ranker in groupby(sorted(recipes), attrgetter("ranker")):
        scores = score_features(ranker, X, positive, rng)
        for (size, scaling), same_inputs in groupby(same_ranker, attrgetter("features", "scaling")):
            scaler = FeatureScaler.fit(X, scores, size, scaling)
            Z, products = scaler.transform(X), None
            for recipe in same_inputs:
                if recipe.model in SVMS:
                    Z_svm = Z[svm_sample]
                    if products is None:
                        products = _inner_products(Z_svm, Z_svm)
                    fitted = _fit_svm(recipe.model, scaler, Z_svm, positive[svm_sample], products)
                elif recipe.model == "extra trees":
                    forest = ExtraTreesClassifier(
                        60, min_samples_leaf=2, class_weight="balanced", random_state=seed
                    )
                    forest.fit(dense(Z[forest_sample]), positive[forest_sample])
                    fitted = FittedRecipe(scaler, forest)
                else:
                    model = _fit_boosting_or_linear(recipe.model, Z, positive, seed)
                    fitted = FittedRecipe(scaler, model)
                yield recipe, fitted


def _fit_svm(
    name: str, scaler: FeatureScaler, Z: Matrix, positive: Bools, products: Floats
) -> FittedRecipe:
    """Fit the SVM that `SVMS` describes under `name`, given the inner products of the rows."""
    c, decay = SVMS[name]
    mean_squared_distance = 2 * (products.diagonal().mean() - products.mean())
    gamma = decay / max(mean_squared_distance, 1e-9)
    svm = SVC(C=c, kernel="precomputed", class_weight="balanced", tol=0.01)
    svm.fit(_kernel(products, Z, Z, gamma), positive)
    return FittedRecipe(scaler, svm, Z[svm.support_], gamma)


def _fit_boosting_or_linear(name: str, Z: Matrix, positive: Bools, seed: int) -> Any:
    """Return fitted boosted trees, or the intercept and weights of a linear model as one array."""
    if name == "boosting":
        return HistGradientBoostingClassifier(
            max_iter=60,
            max_leaf_nodes=int(np.clip(len(positive) // 200, 4, 24)),
            min_samples_leaf=int(np.clip(len(positive) // 20, 1, 20)),
            l2_regularization=5,
            max_bins=63,
            class_weight="balanced",
            early_stopping=False,
            random_state=seed,
        ).fit(dense(Z), positive)
    if name == "class means":
        mean_positive, mean_negative = moments(Z[positive])[0], moments(Z[~positive])[0]
        difference = mean_positive - mean_negative
        weights = difference / max(np.sum(difference**2), 1e-12)
        return np.r_[-weights @ (mean_positive + mean_negative) / 2, weights]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # A poor fit loses in validation.
        model = LogisticRegression(C=10, class_weight="balanced", tol=1e-3).fit(Z, positive)
    return np.r_[model.intercept_, model.coef_[0]]


def _inner_products(A: Matrix, B: Matrix) -> Floats:
    """Return the dense matrix of inner products between the rows of `A` and those of `B`."""
    return safe_sparse_dot(A, B.T, dense_output=True)


def _kernel(products: Floats, A: Matrix, B: Matrix, gamma: float) -> Floats:
    """Return the RBF kernel from the inner products, or the linear kernel if `gamma` is 0."""
    if gamma == 0:
        return products
    kernel = 2 * gamma * products
    kernel -= gamma * row_norms(A, squared=True)[:, None]
    kernel -= gamma * row_norms(B, squared=True)
    return np.exp(np.clip(kernel, -50, 0, out=kernel), out=kernel)


class HeldOutScores:
    """The out-of-fold scores of each recipe, collected one fold at a time.

    `rows` holds the indices of the rows scored so far. With repeated folds, a row appears once for
    each repeat.
    """

    def __init__(self, positive: Bools, groups: Ints):
        self._positive, self._groups = positive, groups
        self.rows: Ints = np.empty(0, dtype=np.intp)
        self.scores: dict[Recipe, Floats] = {}

    def add(self, rows: Ints, scores: dict[Recipe, Floats]) -> None:
        """Record the scores that each recipe gave to the held-out `rows` of one fold."""
        self.rows = np.r_[self.rows, rows]
        for recipe, new in scores.items():
            self.scores[recipe] = np.r_[self.scores.get(recipe, []), new]

    @property
    def truth(self) -> Bools:
        """Whether each held-out row is positive."""
        return self._positive[self.rows]

    @property
    def n_minority(self) -> int:
        """The number of held-out rows in the smaller class."""
        return int(min(self.truth.sum(), (~self.truth).sum()))

    def aucs(self, recipes: list[Recipe]) -> Floats:
        """Return the AUC of each recipe, computed from the Mann-Whitney statistic."""
        ranks = stats.rankdata(self._score_matrix(recipes), axis=1)[:, self.truth].mean(axis=1)
        return (ranks - (self.truth.sum() + 1) / 2) / (~self.truth).sum()

    def weights(self, recipes: list[Recipe]) -> Floats:
        """Return ensemble weights that give the scores of every recipe the same spread.

        The spread is the standard deviation that the scores would have with balanced classes.
        """
        scores = self._score_matrix(recipes)
        positives, negatives = scores[:, self.truth], scores[:, ~self.truth]
        mean_difference = positives.mean(axis=1) - negatives.mean(axis=1)
        within_classes = (positives.var(axis=1) + negatives.var(axis=1)) / 2
        spread = np.sqrt(within_classes + mean_difference**2 / 4)
        return 1 / np.maximum(spread, 1e-9) / len(recipes)

    def threshold(self, recipes: list[Recipe]) -> float:
        """Return the threshold that minimizes the balanced error of the recipes' ensemble.

        The error is smoothed with a Gaussian kernel, so that no single row decides the result.
        """
        positives, negatives = self._ensemble_scores(recipes)
        if positives.mean() <= negatives.mean():  # The ensemble is no better than chance.
            return float(positives.mean() + negatives.mean()) / 2
        bandwidth = max(
            np.sqrt((positives.var() + negatives.var()) / 2),
            0.1 * (positives.mean() - negatives.mean()),
        )
        bandwidth *= min(len(positives), len(negatives)) ** -0.2
        thresholds = np.linspace(negatives.mean(), positives.mean(), 101)[:, None]
        missed = ndtr((thresholds - positives) / bandwidth).mean(axis=1)
        false_alarms = ndtr((negatives - thresholds) / bandwidth).mean(axis=1)
        return float(thresholds[np.argmin(missed + false_alarms), 0])

    def choose_pool(self, pools: list[list[Recipe]]) -> int:
        """Return the index of the earliest pool whose ensemble is about as good as the best.

        The search starts at the best AUC, and moves to the previous pool for as long as that pool
        ties with the best. A pool ties if its AUC is lower by at most `AUC_MARGIN`, or by at most
        one standard error of the paired difference (DeLong's, clustered by group). A test at the 5%
        level would accept twice that loss. The search stops at the first pool that does not tie,
        since a tie beyond it is probably due to chance.
        """
        # For each pool, these are the placement values of the positive and of the negative rows.
        placements = [
            (placement_values(positives, negatives), 1 - placement_values(negatives, positives))
            for positives, negatives in map(self._ensemble_scores, pools)
        ]
        index = int(np.argmax([of_positives.mean() for of_positives, _ in placements]))
        best = placements[index]
        groups = self._groups[np.r_[self.rows[self.truth], self.rows[~self.truth]]]

        def ties_with_best(other: tuple[Floats, Floats]) -> bool:
            differences = [ahead - behind for ahead, behind in zip(best, other, strict=True)]
            influence = np.concatenate([(each - each.mean()) / len(each) for each in differences])
            standard_error = float(np.linalg.norm(np.bincount(groups, influence)))
            return differences[0].mean() <= max(standard_error, AUC_MARGIN)

        while index > 0 and ties_with_best(placements[index - 1]):
            index -= 1
        return index

    def _score_matrix(self, recipes: list[Recipe]) -> Floats:
        """Return the held-out scores as an array of shape (recipes, rows)."""
        return np.array([self.scores[recipe] for recipe in recipes])

    def _ensemble_scores(self, recipes: list[Recipe]) -> tuple[Floats, Floats]:
        """Return the weighted average of the scores, for the positive and the negative rows."""
        scores = self.weights(recipes) @ self._score_matrix(recipes)
        return scores[self.truth], scores[~self.truth]
