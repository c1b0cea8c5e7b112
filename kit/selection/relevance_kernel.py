"""A Gaussian process classifier with automatic relevance determination, after Chu and others."""

import numpy as np
from scipy import linalg
from scipy.optimize import minimize
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import gen_batches

from kit.arrays import Bools, Floats, Ints, Matrix, Seed
from kit.selection.base import SelectingClassifier, dense, subsample_rows
from kit.selection.preprocessing import FeatureScaler, score_features
from kit.validation import check_count

MAX_ROWS = 3000  # The time of the final fit grows with the cube of its number of rows.
PRIOR_STD = 1.5  # A normal prior on each log parameter prevents overfitting on small tables.
FEATURE_COST = 1.0  # This is Akaike's penalty on the log evidence for each fitted relevance.


def log_evidence(log_params: Floats, Z: Floats, target: Floats) -> tuple[float, Floats]:
    """Return a Gaussian process's log marginal likelihood (the evidence) and its gradient.

    `log_params` holds the logarithms of the relevances r, the signal variance s and the noise
    variance v in the covariance s exp(-sum of r (x - x')^2) + v I. scikit-learn computes the same
    values, but needs an array of shape (rows, rows, features) to do so.
    """
    relevances, (signal, noise) = np.exp(log_params[:-2]), np.exp(log_params[-2:])
    kernel = signal * rbf_kernel(Z * np.sqrt(relevances), gamma=1.0)
    inverse, log_determinant = _invert(kernel + noise * np.eye(len(Z)))
    alpha = inverse @ target
    value = -(target @ alpha + log_determinant + len(Z) * np.log(2 * np.pi)) / 2
    gradient = (np.outer(alpha, alpha) - inverse) / 2  # This is the gradient in the covariance.
    weighted_kernel = gradient * kernel
    # Expanding the square gives the weighted sum of (x - x')^2 over all pairs of rows.
    squares = 2 * (weighted_kernel.sum(axis=1) @ Z**2 - np.sum(Z * (weighted_kernel @ Z), axis=0))
    return value, np.r_[-relevances * squares, weighted_kernel.sum(), noise * gradient.trace()]


class RelevanceKernelClassifier(SelectingClassifier):
    """Gaussian process regression on the labels, with a kernel width for each feature.

    The method follows Chu and others. A filter preselects features, and their relevances (inverse
    squared kernel widths) are fitted by maximizing the marginal likelihood. Features are then added
    in order of relevance, up to the number with the best penalized marginal likelihood. The
    threshold lies midway between the mean leave-one-out predictions of the two classes.

    Parameters
    ----------
    n_features : the number of features that the filter preselects
    ranker : the score of the filter, which is "correlation", "fisher" or "relieff"
    evidence_rows : the largest number of rows on which the relevances are fitted
    random_state : the seed with which those rows are sampled

    Attributes
    ----------
    relevance_ : the relevance of each feature of the table, which is 0 for an unused feature

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(150, 6))
    >>> model = RelevanceKernelClassifier().fit(X, X[:, 1] * X[:, 4] > 0)
    >>> sorted(np.argsort(model.relevance_)[-2:].tolist())
    [1, 4]
    """

    def __init__(
        self,
        n_features: int = 100,
        *,
        ranker: str = "correlation",
        evidence_rows: int = 500,
        random_state: Seed = 0,
    ):
        self.n_features = n_features
        self.ranker = ranker
        self.evidence_rows = evidence_rows
        self.random_state = random_state

    def _fit(self, X: Matrix, positive: Bools) -> Ints:
        check_count("n_features", self.n_features)
        check_count("evidence_rows", self.evidence_rows, 10)
        rng = np.random.default_rng(self.random_state)
        scores = score_features(self.ranker, X, positive, rng)
        # Both scalings treat each column separately, so a dropped feature has no effect at all.
        scaling = "raw" if self._is_sparse else "standard"
        self._scaler = FeatureScaler.fit(X, scores, self.n_features, scaling)
        rows = subsample_rows(self.evidence_rows, positive, rng)
        Z, target = dense(self._scaler.transform(X[rows])), _standardize_labels(positive[rows])
        log_params = _maximize_evidence(Z, target)
        self._kept = _forward_selection(log_params, Z, target)
        self._inverse_lengths = np.exp(log_params[self._kept] / 2)
        noise = np.exp(log_params[-1] - log_params[-2])

        rows = subsample_rows(MAX_ROWS, positive, rng)
        self._rows, positive = self._kernel_inputs(X[rows]), positive[rows]
        target = _standardize_labels(positive)
        inverse = _invert(rbf_kernel(self._rows, gamma=1.0) + noise * np.eye(len(rows)))[0]
        self._alpha = inverse @ target
        leave_one_out = target - self._alpha / inverse.diagonal()
        self._threshold = (leave_one_out[positive].mean() + leave_one_out[~positive].mean()) / 2
        used = self._scaler.columns[self._kept]
        self.relevance_ = np.zeros(X.shape[1])
        self.relevance_[used] = self._inverse_lengths**2
        return used

    def _decision_function(self, X: Matrix) -> Floats:
        parts = (self._kernel_inputs(X[rows]) for rows in gen_batches(X.shape[0], 2000))
        values = [rbf_kernel(Z, self._rows, gamma=1.0) @ self._alpha for Z in parts]
        return np.concatenate(values) - self._threshold

    def _kernel_inputs(self, X: Matrix) -> Floats:
        """Return the kept features, each multiplied by the square root of its relevance."""
        return dense(self._scaler.transform(X))[:, self._kept] * self._inverse_lengths


def _maximize_evidence(Z: Floats, target: Floats) -> Floats:
    """Return the log parameters that maximize the evidence times their prior."""
    start = np.log(np.r_[np.full(Z.shape[1], 0.5), 1.0, 0.3])

    def loss(log_params: Floats) -> tuple[float, Floats]:
        value, gradient = log_evidence(log_params, Z, target)
        deviation = (log_params - start) / PRIOR_STD
        return deviation @ deviation / 2 - value, deviation / PRIOR_STD - gradient

    bounds = [(-12.0, 7.0)] * Z.shape[1] + [(-5.0, 5.0), (-4.0, 2.0)]
    return minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 25}).x


def _forward_selection(log_params: Floats, Z: Floats, target: Floats) -> Ints:
    """Return the indices of the most relevant features, as many as maximize penalized evidence."""
    order = np.argsort(-log_params[:-2] - np.log(Z.var(axis=0) + 1e-300), kind="stable")
    sizes = np.unique(np.geomspace(1, len(order), 14).round().astype(int))
    evidence = np.array(
        [log_evidence(log_params[[*order[:k], -2, -1]], Z[:, order[:k]], target)[0] for k in sizes]
    )
    return np.sort(order[: sizes[np.argmax(evidence - FEATURE_COST * sizes)]])


def _standardize_labels(positive: Bools) -> Floats:
    """Return the labels as numbers with mean 0 and variance 1."""
    return (positive - positive.mean()) / positive.std()


def _invert(covariance: Floats) -> tuple[Floats, float]:
    """Return the inverse and the log determinant, both from one Cholesky factorization."""
    factor = linalg.cholesky(covariance, lower=True)
    lower = linalg.lapack.dpotri(factor, lower=True)[0]
    return lower + np.tril(lower, -1).T, 2 * np.log(factor.diagonal()).sum()
