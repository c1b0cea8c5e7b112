"""Classifiers that choose their features and model by cross-validation on the training rows."""

from itertools import chain, pairwise, product
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from kit.arrays import Bools, Floats, Ints, Matrix, Seed, check_lengths, number_groups
from kit.selection.base import SelectingClassifier, subsample_rows
from kit.selection.recipes import AUC_MARGIN, HeldOutScores, Recipe, fit_recipes
from kit.validation import check_count

SEARCH_ROWS, FINAL_ROWS = 20_000, 100_000
SEARCH_SVM_ROWS, FINAL_SVM_ROWS = 1500, 6000  # An SVM's memory grows with the square of its rows.
ENOUGH_MINORITY_ROWS = 1000  # Further folds add little once this many have been held out.
# These two limit a recipe's 1 - AUC, as a multiple of that of the best recipe. The first applies
# to joining an ensemble, and the second to staying in a race between several pools.
MAX_ENSEMBLE_ERROR_RATIO = 1.5
MAX_RACE_ERROR_RATIO = 2.0
MIN_SURVIVORS = 5  # After each fold, at least this many recipes of a pool survive on their rank.
MAX_TREE_FEATURES = 300


class _RecipeSearch(SelectingClassifier):
    """Cross-validate recipes, average the best, and set the threshold on out-of-fold scores.

    The recipes are divided into pools, for example by their number of features. They are raced,
    which means that the worst of each pool are dropped after every fold. The best recipes of each
    pool then form an ensemble, and one of those ensembles is refitted on the training rows.
    """

    __metadata_request__fit: ClassVar = {"groups": True}
    cv: int
    random_state: Seed
    n_best = 1  # The largest number of recipes in an ensemble.
    max_features: int | None = None

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Run the search. With `groups`, the rows of a group stay in the same inner fold."""
        return self._validate_and_fit(X, y, groups=groups)

    def _recipes(self, n_features: int) -> list[Recipe]:
        """Return all the recipes to try on a table with `n_features` columns."""
        raise NotImplementedError

    def _feature_limit(self, n_features: int) -> int:
        """Return the largest number of features that the ensemble may use."""
        if self.max_features is None:
            return n_features
        check_count("max_features", self.max_features)
        return min(self.max_features, n_features)

    def _pools(self, n_features: int) -> list[list[Recipe]]:
        """Return the recipes divided into pools. If pools tie, the earlier one is preferred."""
        return [self._recipes(n_features)]

    def _fit(self, X: Matrix, positive: Bools, groups: ArrayLike | None = None) -> Ints:
        check_count("cv", self.cv, 2)
        check_count("n_best", self.n_best)
        rng = np.random.default_rng(self.random_state)
        group_codes = None
        if groups is not None:
            group_codes = number_groups(groups)[0]
            check_lengths(y=positive, groups=group_codes)
        # Thousands of small fits would spend much of their time checking the same input again.
        with config_context(assume_finite=True, skip_parameter_validation=True):
            pools, held_out, aucs = self._race(X, positive, group_codes, rng)
            ensembles = [self._ensemble_members(pool, aucs) for pool in pools]
            best = ensembles[held_out.choose_pool(ensembles)]
            rows = subsample_rows(FINAL_ROWS, positive, rng)
            fitted = dict(fit_recipes(best, X[rows], positive[rows], rng, FINAL_SVM_ROWS))
        used = np.empty(0, dtype=np.intp)
        chosen: list[Recipe] = []
        for recipe in best:
            with_recipe = np.union1d(used, fitted[recipe].scaler.columns)
            if len(with_recipe) <= self._feature_limit(X.shape[1]):
                used = with_recipe
                chosen.append(recipe)
        self._members = [fitted[recipe] for recipe in chosen]
        self._weights, self._threshold = held_out.weights(chosen), held_out.threshold(chosen)

        n_scored = {recipe: len(scores) for recipe, scores in held_out.scores.items()}
        order = sorted(aucs, key=lambda r: (r not in chosen, -n_scored[r], -aucs[r], r.features))
        self.cv_results_ = pd.DataFrame(order).assign(
            AUC=[aucs[recipe] for recipe in order],
            rows=[n_scored[recipe] for recipe in order],
            chosen=[recipe in chosen for recipe in order],
        )
        return used

    def _decision_function(self, X: Matrix) -> Floats:
        scores = np.array([member.scores(X) for member in self._members])
        return self._weights @ scores - self._threshold

    def _ensemble_members(self, pool: list[Recipe], aucs: dict[Recipe, float]) -> list[Recipe]:
        """Return the recipes that are good enough to average, from a pool sorted best first."""
        max_error = MAX_ENSEMBLE_ERROR_RATIO * (1 - aucs[pool[0]]) + AUC_MARGIN
        return [recipe for recipe in pool[: self.n_best] if 1 - aucs[recipe] <= max_error]

    def _race(
        self, X: Matrix, positive: Bools, group_codes: Ints | None, rng: np.random.Generator
    ) -> tuple[list[list[Recipe]], HeldOutScores, dict[Recipe, float]]:
        """Cross-validate the recipes, and drop the worst after each fold.

        Return the survivors of each pool (best first), the out-of-fold scores, and the last AUC of
        every recipe.
        """
        pools = self._pools(X.shape[1])
        pool_size = max(map(len, pools))
        aucs: dict[Recipe, float] = {}
        units = np.arange(len(positive)) if group_codes is None else group_codes
        held_out = HeldOutScores(positive, units)
        # The survivors are divided among the pools, so that many pools cost no more than one.
        min_survivors = max((self.n_best + 4) // len(pools), MIN_SURVIVORS)
        for train, test in _inner_folds(positive, group_codes, self.cv, rng):
            train = train[subsample_rows(SEARCH_ROWS, positive[train], rng)]
            test = test[subsample_rows(4 * ENOUGH_MINORITY_ROWS, positive[test], rng)]
            racing, X_test = list(chain(*pools)), X[test]
            fits = fit_recipes(racing, X[train], positive[train], rng, SEARCH_SVM_ROWS)
            held_out.add(test, {recipe: member.scores(X_test) for recipe, member in fits})
            if not held_out.n_minority:
                continue
            aucs.update(zip(racing, held_out.aucs(racing), strict=True))
            # The more rows have been seen, the fewer recipes can still catch up.
            share = min(40 / held_out.n_minority, 400 / len(held_out.rows))
            n_survivors = max(int(share * pool_size), min_survivors)
            pools = [sorted(t, key=lambda r: (-aucs[r], r.features))[:n_survivors] for t in pools]
            if share < 1 and len(pools) > 1:  # A pool that is far behind is dropped entirely.
                best_auc = max(aucs[pool[0]] for pool in pools)
                max_error = MAX_RACE_ERROR_RATIO * (1 - best_auc) + 2 * AUC_MARGIN
                pools = [[r for r in pool if 1 - aucs[r] <= max_error] for pool in pools]
                pools = [pool for pool in pools if pool]
            if held_out.n_minority >= ENOUGH_MINORITY_ROWS:
                break
        return pools, held_out, aucs


class AutoSelectClassifier(_RecipeSearch):
    """Choose features and models by cross-validation, for any dense or sparse table of numbers.

    The classifier compares about a hundred pipelines, called recipes. Each consists of a ranker, a
    number of features, a scaling and a model (logistic regression, class means, an SVM, extra trees
    or boosting). The worst recipes are dropped after each fold. For each number of features, the
    recipes with the best AUC are averaged. Starting from the best of these ensembles, the
    classifier moves to fewer features for as long as the difference in AUC is within sampling
    variation, as the challenge's tie-break would. The threshold minimizes the *balanced* error of
    the out-of-fold scores. Missing values are imputed with their column's median.

    Parameters
    ----------
    cv : the number of folds
    n_best : the largest number of recipes to average
    max_features : the largest number of features to use in all, optional
    fewest : whether to prefer fewer features
        If False, the best recipes of any size are averaged. That often gives a slightly lower
        error, but often uses every feature.
    random_state : the seed of the folds and the models

    Attributes
    ----------
    cv_results_ : every recipe, with its AUC, its number of held-out rows and whether it was chosen
        A small table is split into folds twice, so its rows count twice. The AUCs of the chosen
        recipes are optimistic, so evaluate the classifier on rows that it has not seen.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 8))
    >>> y = X[:, 0] * X[:, 1] > 0
    >>> model = AutoSelectClassifier(cv=3).fit(X[:200], y[:200])
    >>> bool(model.score(X[200:], y[200:]) > 0.8), bool(model.get_support()[:2].all())
    (True, True)
    >>> bool(model.get_support().all())
    False
    """

    def __init__(
        self,
        *,
        cv: int = 5,
        n_best: int = 20,
        max_features: int | None = None,
        fewest: bool = True,
        random_state: Seed = 0,
    ):
        self.cv = cv
        self.max_features = max_features
        self.n_best = n_best
        self.fewest = fewest
        self.random_state = random_state

    def _pools(self, n_features: int) -> list[list[Recipe]]:
        recipes, sizes = self._recipes(n_features), _subset_sizes(self._feature_limit(n_features))
        if not self.fewest:
            return [recipes]
        pools = [
            [r for r in recipes if low < r.features <= high] for low, high in pairwise([0, *sizes])
        ]
        return [pool for pool in pools if pool]

    def _recipes(self, n_features: int) -> list[Recipe]:
        sizes = _subset_sizes(self._feature_limit(n_features))
        if self._is_sparse:
            rankers, scalings = ["correlation"], ["raw", "tf-idf", "weighted"]
            models = ["logistic", "class means", "soft linear SVM", "wide RBF SVM"]
        else:
            rankers, scalings = ["correlation", "relieff"], ["raw", "standard", "weighted"]
            models = ["logistic", "wide RBF SVM", "RBF SVM", "narrow RBF SVM"]
        recipes = [Recipe(*choice) for choice in product(rankers, sizes, scalings, models)]
        # Trees pick features themselves and ignore scaling, so they need few variants.
        tree_features = min(sizes[-1], MAX_TREE_FEATURES)
        for ranker, size in {("correlation", tree_features), (rankers[-1], min(tree_features, 20))}:
            recipes += [Recipe(ranker, size, "raw", model) for model in ("extra trees", "boosting")]
        # With all features kept, the ranker matters only as a weight.
        distinct = set()
        for recipe in recipes:
            if recipe.features == n_features and recipe.scaling != "weighted":
                distinct.add(recipe._replace(ranker=rankers[0]))
            else:
                distinct.add(recipe)
        return sorted(distinct)


class FilterSVC(_RecipeSearch):
    """A feature filter followed by an SVM, after the entries of Chen and of Lal.

    Cross-validation chooses the number of features and the kernel width. `ranker` is "fisher",
    "correlation" or "relieff". `cv`, `random_state` and `cv_results_` are as for
    `AutoSelectClassifier`, and the first row of `cv_results_` is the chosen recipe.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 100))
    >>> FilterSVC().fit(X, X[:, :4].sum(axis=1) > 0).get_support(indices=True)
    array([0, 1, 2, 3])
    """

    def __init__(self, *, ranker: str = "fisher", cv: int = 5, random_state: Seed = 0):
        self.ranker = ranker
        self.cv = cv
        self.random_state = random_state

    def _recipes(self, n_features: int) -> list[Recipe]:
        scaling = "tf-idf" if self._is_sparse else "standard"
        models = ["soft linear SVM", "wide RBF SVM", "RBF SVM", "narrow RBF SVM"]
        sizes = _subset_sizes(n_features)
        return [Recipe(self.ranker, size, scaling, model) for size, model in product(sizes, models)]


class AllFeaturesSVC(_RecipeSearch):
    """A linear SVM on all features, which is the organisers' second baseline.

    Cross-validation chooses between C = 1 and C = 10. `cv`, `random_state` and `cv_results_` are as
    for `AutoSelectClassifier`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 5))
    >>> int(AllFeaturesSVC().fit(X, X[:, 0] > 0).get_support().sum())
    5
    """

    def __init__(self, *, cv: int = 5, random_state: Seed = 0):
        self.cv = cv
        self.random_state = random_state

    def _recipes(self, n_features: int) -> list[Recipe]:
        models = ["soft linear SVM", "linear SVM"]
        return [Recipe("correlation", n_features, "raw", model) for model in models]


def _subset_sizes(n_features: int) -> list[int]:
    """Return up to nine subset sizes from 4 to `n_features`, evenly spaced on a log scale."""
    count = min(9, int(np.log2(max(n_features / 4, 1))) + 2)
    sizes = np.geomspace(min(4, n_features), n_features, count).round().astype(int)
    return np.unique(sizes).tolist()


def _inner_folds(
    positive: Bools, group_codes: Ints | None, n_folds: int, rng: np.random.Generator
) -> list[tuple[Ints, Ints]]:
    """Return the (train, test) indices of stratified folds, with two repeats on a small table."""
    unit = np.arange(len(positive)) if group_codes is None else group_codes
    n_minority = min(len(np.unique(unit[positive])), len(np.unique(unit[~positive])))
    splitter = StratifiedKFold if group_codes is None else StratifiedGroupKFold
    folds = []
    if n_minority < 2:
        repeats = 0
    elif n_minority < 100 and len(positive) <= 1000:
        repeats = 2
    else:
        repeats = 1
    for _ in range(repeats):
        cv = splitter(min(n_folds, n_minority), shuffle=True, random_state=int(rng.integers(2**32)))
        for train, test in cv.split(unit, positive, group_codes):
            if len(set(positive[train])) == 2:
                folds.append((train, test))
    if not folds or len(set(np.concatenate([positive[test] for _, test in folds]))) < 2:
        # A class with one row or group cannot be held out, so the training rows are scored instead.
        folds = [(np.arange(len(positive)), np.arange(len(positive)))]
    return folds
