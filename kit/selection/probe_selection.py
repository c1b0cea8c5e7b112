"""Select features by comparing their scores with those of shuffled copies, called probes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import false_discovery_control
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectorMixin, chi2, f_classif, f_regression, r_regression
from sklearn.utils import ClassifierTags, Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from kit.arrays import Bools, Floats, Matrix, Seed, as_vector, number_groups
from kit.data.columns import as_frame
from kit.errors import InputError
from kit.metrics.feature_scores import TWO_CLASS_SCORES, as_matrix, fisher_score
from kit.selection.base import dense
from kit.simulate.probes import shuffle_columns, shuffle_rows, side_by_side
from kit.validation import check_count

Ranker: TypeAlias = Callable[[Any, Any], Any] | BaseEstimator

# These rankers are known to score each column without looking at the other columns.
UNIVARIATE_RANKERS = (*TWO_CLASS_SCORES, chi2, f_classif, f_regression, r_regression)


@dataclass(frozen=True, eq=False, repr=False)
class ProbeTest:
    """The result of `probe_test`. Its arrays hold one value per feature, in the table's order.

    Attributes
    ----------
    scores : the ranker's score, as the median over the rounds
    probe_scores : (rounds, features), the score of each feature's shuffled copy
    pvalues : the share of all probes that score at least as high
        Where the columns are shuffled together, the features count as one more round of probes.
    false_discovery : the lowest estimated rate among the thresholds that keep the feature
    fdr : the rate that was asked for
    names : the columns' names, or their positions
    shuffled_together : whether all probes of a round come from the same shuffle

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 10))
    >>> probe_test(X, X[:, 3] + X[:, 7] > 0, fdr=0.02)
    <ProbeTest: 2 of 10 features kept at a false-discovery rate of 2%>
    """

    scores: Floats
    probe_scores: Floats
    fdr: float
    names: pd.Index
    shuffled_together: bool = False

    @cached_property
    def pvalues(self) -> Floats:
        # A permutation test counts the observed data as one of its random draws. A draw is a
        # single probe, or a whole round if the probes of a round depend on each other.
        probes, observed = self.probe_scores, 1
        if self.shuffled_together:
            probes, observed = np.vstack([probes, self.scores]), 0
        probes = np.sort(probes, axis=None)
        # Scores that differ only by rounding error are ties.
        thresholds = self.scores - 1e-9 * np.abs(np.nan_to_num(self.scores))
        n_draws = observed + len(probes)
        return (n_draws - np.searchsorted(probes, thresholds)) / n_draws

    @cached_property
    def false_discovery(self) -> Floats:
        return false_discovery_control(self.pvalues)  # This is the Benjamini-Hochberg procedure.

    @property
    def support(self) -> Bools:
        """A mask of the features that are kept at the false-discovery rate `fdr`."""
        return self.false_discovery <= self.fdr

    @property
    def cutoff(self) -> float:
        """The lowest score of a kept feature, or infinity if no feature is kept."""
        return float(self.scores[self.support].min(initial=np.inf))

    @property
    def noise_share(self) -> float:
        """The estimated share of all features that the ranker cannot tell from probes.

        Half of such features fall below the probes' median, and hardly any others do.
        """
        median = np.quantile(self.probe_scores, 0.5, method="lower")
        return min(float(np.mean(self.scores <= median) / np.mean(self.probe_scores <= median)), 1)

    def to_frame(self) -> pd.DataFrame:
        """Return a table with one row per feature, sorted by decreasing score."""
        columns = {
            "score": self.scores,
            "p-value": self.pvalues,
            "false discovery": self.false_discovery,
            "kept": self.support,
        }
        frame = pd.DataFrame(columns, index=self.names.rename("feature"))
        return frame.sort_values("score", ascending=False, kind="stable")

    def __repr__(self) -> str:
        kept = f"{self.support.sum():,} of {len(self.scores):,} features"
        return f"<ProbeTest: {kept} kept at a false-discovery rate of {100 * self.fdr:g}%>"


def probe_test(
    X: Any,
    y: ArrayLike,
    *,
    ranker: Ranker = fisher_score,
    fdr: float = 0.05,
    groups: ArrayLike | None = None,
    n_rounds: int | None = None,
    random_state: Seed = 0,
) -> ProbeTest:
    """Select the features that score higher than shuffled copies of themselves, called probes.

    Each round adds one probe per feature and scores all columns together. At any threshold, the
    number of probes that pass in an average round estimates how many useless features pass. That
    number, divided by the number of features that pass, estimates the false-discovery rate.
    Returns a `ProbeTest`.

    Features count as useless if they are independent of the target and of the useful features.
    They may be correlated with each other. A noisy copy of a useful feature is not useless in
    this sense, so the test does not show that a feature adds anything to the others.

    Parameters
    ----------
    X, y : (rows, features) of finite numbers, dense or sparse, and a label for each row
        The column names of a pandas, polars or Arrow table are kept in the result.
    ranker : a function of (X, y) that returns a score per feature, as for `SelectKBest`
        Higher scores are better. The ranker may also be an estimator that has
        `feature_importances_`, `coef_` or `scores_` once it is fitted.
    fdr : the false-discovery rate, which is the expected share of useless features among the kept
    groups : a group, such as a patient, for each row, optional
        Give it wherever rows are not independent. The probes then shuffle whole groups.
    n_rounds : the number of rounds
        The kit's univariate scores and scikit-learn's F, r and chi-squared scores get 1 / `fdr`
        by default. With fewer, they keep either no feature or at least 1 / (`fdr` x `n_rounds`).
        Any other ranker gets at least 2 / `fdr`, which it needs to keep the rate, and more
        rounds let it find more.
    random_state : the seed of the shuffles

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 50))
    >>> np.flatnonzero(probe_test(X, X[:, 3] + X[:, 7] > 0).support)
    array([3, 7])
    """
    if not 0 < fdr < 1:
        raise InputError(f"fdr must be a share between 0 and 1, such as 0.05, not {fdr}.")
    n_rounds = math.ceil(1 / fdr) if n_rounds is None else n_rounds
    check_count("n_rounds", n_rounds)
    # A model's score for a column depends on the columns that are correlated with it, so the
    # probes must be correlated in the same way. `func` unwraps a partial function.
    together = getattr(ranker, "func", ranker) not in UNIVARIATE_RANKERS
    shuffle = shuffle_rows if together else shuffle_columns
    if together:
        n_rounds = max(n_rounds, math.ceil(2 / fdr))
    X = as_frame(X)
    names = getattr(X, "columns", None)
    X, y, rng = as_matrix(X), as_vector(y, "The label"), np.random.default_rng(random_state)
    if groups is not None:
        groups, ids = number_groups(groups)
        if len(ids) < 2:
            raise InputError(
                "All rows are in one group, so groups cannot be shuffled. If the rows are "
                "independent, leave out groups."
            )
    n_features = X.shape[1]
    rounds = np.empty((n_rounds, 2 * n_features))
    for scores in rounds:
        both = side_by_side(X, shuffle(X, rng, groups))
        # Some rankers favour earlier columns, and the features must not gain from that.
        order = rng.permutation(2 * n_features)
        scores[order] = _rank_features(ranker, both[:, order], y, rng)

    # The median of equal numbers is exact, so a feature that ties with probes stays tied.
    scores, probe_scores = np.median(rounds[:, :n_features], axis=0), rounds[:, n_features:]
    names = pd.RangeIndex(n_features) if names is None else pd.Index(names, tupleize_cols=False)
    return ProbeTest(scores, probe_scores, fdr, names, together)


class ProbeSelector(SelectorMixin, BaseEstimator):
    """A pipeline step that keeps the features that pass `probe_test`, with the same options.

    If fewer than `min_features` pass, the `min_features` best are kept, so that the next step has
    something to fit. After fitting, `test_` holds the `ProbeTest`. The default ranker needs a
    target with two classes.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 50))
    >>> ProbeSelector().fit_transform(X, X[:, 3] + X[:, 7] > 0).shape
    (200, 2)
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        ranker: Ranker = fisher_score,
        *,
        fdr: float = 0.05,
        n_rounds: int | None = None,
        min_features: int = 1,
        random_state: Seed = 0,
    ):
        self.ranker = ranker
        self.fdr = fdr
        self.n_rounds = n_rounds
        self.min_features = min_features
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> "ProbeSelector":
        """Run the probe test. Pass `groups` if the rows are not independent."""
        X, y = validate_data(self, as_frame(X), y, accept_sparse="csr", ensure_min_samples=2)
        if hasattr(self, "feature_names_in_") and isinstance(X, np.ndarray):
            X = pd.DataFrame(X, columns=self.feature_names_in_)
        self.test_ = probe_test(
            X,
            y,
            ranker=self.ranker,
            fdr=self.fdr,
            groups=groups,
            n_rounds=self.n_rounds,
            random_state=self.random_state,
        )
        self.scores_ = self.test_.scores
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        mask = self.test_.support
        mask[np.argsort(-self.scores_, kind="stable")[: self.min_features]] = True
        return mask

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        # The selector accepts the same kinds of target as its ranker.
        if isinstance(self.ranker, BaseEstimator):
            tags.classifier_tags = get_tags(self.ranker).classifier_tags
        elif getattr(self.ranker, "func", self.ranker) in TWO_CLASS_SCORES:
            tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


def _rank_features(ranker: Ranker, X: Matrix, y: np.ndarray, rng: np.random.Generator) -> Floats:
    """Return the ranker's score for each column. An unseeded estimator gets a seed from `rng`."""
    if not (callable(ranker) or isinstance(ranker, BaseEstimator)):
        raise InputError(
            f"ranker must be a function, such as relieff, or an estimator, not {ranker!r}."
        )
    if isinstance(ranker, BaseEstimator):
        model = clone(ranker)
        seeds = [k for k, v in model.get_params().items() if k.endswith("random_state") and not v]
        model.set_params(**dict.fromkeys(seeds, int(rng.integers(2**32)))).fit(X, y)
        last = model[-1] if hasattr(model, "steps") else model
        if hasattr(last, "coef_"):
            result = np.abs(np.atleast_2d(dense(last.coef_))).sum(axis=0)
        else:
            result = getattr(last, "feature_importances_", getattr(last, "scores_", None))
    else:
        result = ranker(X, y)
    scores = np.asarray(result[0] if isinstance(result, tuple) else result, dtype=float)
    if scores.shape != (X.shape[1],):
        raise InputError(
            "The ranker must give one score per column: as a function of (X, y), or as an "
            "estimator with feature_importances_, coef_ or scores_."
        )
    # scikit-learn gives a constant column the score NaN.
    return np.where(np.isnan(scores), -np.inf, scores)
