"""A linear SVM that optimises ranking metrics, and the KDD Cup winners' bagged version of it."""

import warnings
from functools import partial
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import validate_data

from kit.arrays import Bools, Floats, two_classes
from kit.data.columns import as_frame
from kit.errors import InputError
from kit.models.linear_classifier import BinaryLinearClassifier
from kit.models.svm_losses import ErrorLoss, Loss, RocLoss, TopLoss
from kit.models.svm_solver import Solution, minimise
from kit.validation import check_count, check_number

LossName = Literal["error", "roc_auc", "precision_at_k", "recall_at_k"]


class MultivariateSVC(BinaryLinearClassifier):
    """A linear SVM that optimises the error rate, the ROC area, or precision or recall at k.

    It minimises |w|^2 / 2 + c * slack, where the slack is a convex surrogate for the metric's loss
    in percent (Joachims 2005; KDD report, section 3.2). X may be dense or sparse. As for any SVM,
    the features should have similar scales. The fit is deterministic.

    The ranking losses determine an order of the rows, but no threshold. For these losses `predict`
    uses the break-even point, at which the number of training rows that are predicted positive
    equals the number of positives, apart from ties.

    If the classes overlap strongly, the loss at k is smallest when all weights are 0, which gives
    every row the same score. The model is then fitted for the ROC area instead, as `loss_` records.

    Parameters
    ----------
    loss : "error", "roc_auc", "precision_at_k" or "recall_at_k"
    c : float
        The weight of the loss, as in SVMperf. With "error" and n rows, the model is equivalent to
        `LinearSVC(loss="hinge", C=100 * c / n)`.
    k : int, optional
        The number of top rows that count for the losses at k. It defaults to half the number of
        positives for precision, and to twice that number for recall.
    tol : float
        The fit stops when the objective is proved to be within this fraction of its minimum.
    max_iter : int
        The maximum number of Newton steps. A `ConvergenceWarning` is issued if they run out. One is
        also issued if the fit collapses, which means that no weights do better than a constant
        score, so that all of them are 0.

    Notes
    -----
    With n rows of which P are positive, the slack is defined as follows.

    - "error": 100 times the mean hinge loss. This is the KDD report's "zero-one loss".
    - "roc_auc": 100 times the mean hinge loss of the difference between the scores of a positive
      and a negative row.
    - "precision_at_k": the maximum, over all sets S of rows, of 100 - 100 * (positives in S) / k +
      (100 / n) * (the sum of the scores in S - the sum of the positives' scores), and at least 0.
    - "recall_at_k": the same, with the divisor P in place of k.

    S has at least k rows if k < P, and otherwise at most k. With exactly k rows, the intercept
    alone could remove the loss.

    Attributes
    ----------
    coef_, intercept_ : arrays of shape (1, features) and (1,)
    threshold_ : float
        The break-even threshold, which is already subtracted from `intercept_`. It is 0 for
        "error".
    loss_ : str
        The loss that was minimised.
    objective_ : float
        The final value of the objective.
    n_iter_, classes_, n_features_in_

    Examples
    --------
    >>> X, y = [[0, 1], [1, 0], [2, 1], [3, 0]], ["benign", "benign", "malignant", "malignant"]
    >>> MultivariateSVC(loss="roc_auc").fit(X, y).predict([[0.5, 0], [2.5, 1]]).tolist()
    ['benign', 'malignant']
    """

    def __init__(
        self,
        loss: LossName = "error",
        *,
        c: float = 20,
        k: int | None = None,
        tol: float = 1e-3,
        max_iter: int = 500,
    ):
        self.loss = loss
        self.c = c
        self.k = k
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit the model to a binary target. The class that sorts last is the positive one."""
        check_number("c", self.c)
        check_number("tol", self.tol)
        check_count("max_iter", self.max_iter)
        X, y = validate_data(self, as_frame(X), y, accept_sparse="csr", dtype=np.float64, order="C")
        self.classes_, positive = two_classes(y)
        self.loss_ = self.loss
        solution = self._minimise(X, self._make_loss(positive))
        if solution.status == "collapsed" and self.loss in ("precision_at_k", "recall_at_k"):
            self.loss_ = "roc_auc"
            solution = self._minimise(X, RocLoss(positive))
        weights = solution.weights[: X.shape[1]]
        intercept = 0.0 if self.loss_ == "roc_auc" else solution.weights[-1]
        self.threshold_ = 0.0
        if self.loss != "error":
            self.threshold_ = _break_even(X @ weights + intercept, positive)
        self.coef_, self.intercept_ = weights[None, :], np.array([intercept - self.threshold_])
        self.objective_, self.n_iter_ = float(solution.objective), solution.n_iter

        problems = {
            "collapsed": f"The fit collapsed: under loss={self.loss!r} no weights beat a constant "
            "score, so all are 0. With rare positives, loss='roc_auc' ranks better than 'error'.",
            "stopped": f"The fit has not converged in {self.max_iter} steps: its objective is "
            f"{solution.objective:.6g}, and the minimum may be as low as "
            f"{solution.lower_bound:.6g}. "
            "Standardise the features, lower c or raise max_iter.",
        }
        if solution.status in problems:
            warnings.warn(problems[solution.status], ConvergenceWarning, stacklevel=2)
        return self

    def _minimise(self, X: Any, loss: Loss) -> Solution:
        """Run the solver, with an intercept column if the loss depends on the intercept."""
        bias = not isinstance(loss, RocLoss)  # An intercept cancels in every pair of rows.
        columns = _with_constant(X) if bias else X
        return minimise(columns, loss, self.c, bias=bias, tol=self.tol, max_iter=self.max_iter)

    def _make_loss(self, positive: Bools) -> Loss:
        """Validate `loss` and `k`, and return the loss object for these labels."""
        if self.loss not in get_args(LossName):
            raise InputError(f"loss must be one of {get_args(LossName)}, not {self.loss!r}.")
        if self.loss == "error":
            return ErrorLoss(positive)
        if self.loss == "roc_auc":
            return RocLoss(positive)
        recall = self.loss == "recall_at_k"
        n_positives = int(positive.sum())
        default_k = min(2 * n_positives, len(positive)) if recall else max(n_positives // 2, 1)
        k = default_k if self.k is None else self.k
        check_count("k", k)
        if k > len(positive):
            raise InputError(f"k is {k:,}, but there are only {len(positive):,} rows. Lower k.")
        return TopLoss(positive, k, recall=recall)


def _with_constant(X: Any) -> Any:
    """Return the dense or sparse matrix `X` with a column of ones appended."""
    ones = np.ones((X.shape[0], 1))
    return sparse.hstack([X, ones], format="csr") if sparse.issparse(X) else np.hstack([X, ones])


def _break_even(scores: Floats, positive: Bools) -> float:
    """Return the threshold above which there are as many rows as there are positives."""
    n_negatives = int((~positive).sum())
    around = [n_negatives - 1, n_negatives]
    return float(np.partition(scores, around)[around].mean())


def downsampled(estimator: Any, *, keep: float = 0.25, random_state: int | None = 0) -> Pipeline:
    """Return a pipeline that trains `estimator` on all positives and a sample of the negatives.

    `keep` is the fraction of the negatives to keep (KDD report, section 3.2). Rows are dropped only
    in `fit`, so every row gets a prediction. The same `random_state`, which may be an integer of
    any size, keeps the same rows.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> model = downsampled(DummyClassifier()).fit(np.zeros((10, 1)), [1] * 2 + [0] * 8)
    >>> model.predict_proba([[0]])
    array([[0.5, 0.5]])
    """
    # imbalanced-learn is slow to import, and most users of this package never need it.
    from imblearn.pipeline import Pipeline as SamplingPipeline
    from imblearn.under_sampling import RandomUnderSampler

    if not 0 < keep <= 1:
        raise InputError(f"keep must be a fraction above 0 and at most 1, not {keep}.")
    sampler = RandomUnderSampler(
        sampling_strategy=partial(_negatives_kept, keep=keep),
        random_state=_seed_32_bit(random_state),
    )
    return SamplingPipeline([("downsample", sampler), ("model", estimator)])


def bagged_svm(
    loss: LossName = "roc_auc", *, c: float = 20, n_bags: int = 10, random_state: int | None = 0
) -> Pipeline:
    """Return the KDD report's bagged linear SVM, as an unfitted pipeline (sections 3.2 and 5).

    It keeps a quarter of the negatives, fits a `MultivariateSVC` with this `loss` and `c` to each
    of `n_bags` bootstrap samples of the remaining rows, and averages their scores in
    `decision_function`. `random_state` seeds both samplings.

    Examples
    --------
    >>> from kit.simulate import make_cohort
    >>> cohort = make_cohort(n_patients=100, random_state=0)
    >>> model = bagged_svm("roc_auc", c=500, n_bags=3).fit(cohort.X, cohort.y)
    >>> model.decision_function(cohort.X[:5]).shape
    (5,)
    """
    bags = BaggingClassifier(
        MultivariateSVC(loss, c=c), n_bags, random_state=_seed_32_bit(random_state)
    )
    return downsampled(bags, random_state=random_state)


def _negatives_kept(y: ArrayLike, *, keep: float) -> dict[Any, int]:
    """Return the sampling strategy for imbalanced-learn: the number of negatives to keep."""
    classes, counts = np.unique(y, return_counts=True)
    return {classes[0]: max(round(keep * counts[0]), 1)}


def _seed_32_bit(seed: int | None) -> int | None:
    """Reduce a seed to the 32 bits that scikit-learn accepts."""
    return None if seed is None else seed % 2**32
