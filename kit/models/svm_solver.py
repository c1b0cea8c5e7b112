"""Minimise |w|^2 / 2 + c * loss(X w) by Newton's method, until the duality gap is small."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.optimize import brentq, minimize_scalar
from scipy.sparse.linalg import LinearOperator, cg

from kit.arrays import Floats
from kit.models.svm_losses import Loss, Smoothed

MAX_DIRECT = 400  # With more columns than this, conjugate gradients replace the explicit Hessian.
# The fit has collapsed if the features cannot lower the objective by this fraction.
MIN_RELATIVE_GAIN = 1e-7
MIN_WIDTH = 1e-9  # The smoothing is not narrowed beyond this width.


@dataclass(frozen=True)
class Solution:
    """The best weights found, their objective, and a lower bound on the true minimum.

    `status` is "collapsed" if no weights do better than a constant score, and "stopped" if the
    iterations ran out before convergence.
    """

    weights: Floats
    objective: float
    lower_bound: float
    n_iter: int
    status: Literal["converged", "collapsed", "stopped"]


def minimise(X: Any, loss: Loss, c: float, *, bias: bool, tol: float, max_iter: int) -> Solution:
    """Return the weights that minimise the objective. With `bias`, X's last column must be all 1.

    Every smoothed loss gives a plane below the exact loss, and so a lower bound on the minimum. The
    gap to that bound has two parts. Newton steps reduce the part that is due to the gradient, and
    the smoothing is narrowed whenever its part is the larger one.
    """
    w, width = np.zeros(X.shape[1]), 1.0
    if bias:
        w[-1] = _best_constant(loss, c, X.shape[0])
    scores = X @ w
    current = loss.smooth(scores, width)
    constant_fit = best = Solution(w, w @ w / 2 + c * current.exact, 0.0, 0, "stopped")
    lower, step_c = 0.0, c
    for n_iter in range(1, max_iter + 1):
        # Once the loss is close to zero, a larger c only makes the steps smaller. The steps
        # therefore use a reduced c, while the objective is still computed with the full one.
        if 0 < current.active < 0.1:
            step_c /= 4
        loss_gradient = step_c * _weighted_sum(X, current.slope)
        gradient = w + loss_gradient
        objective = w @ w / 2 + c * current.exact
        bound = step_c * current.offset - float(loss_gradient @ loss_gradient) / 2
        lower = max(lower, bound)
        if objective < best.objective:
            best = Solution(w, objective, lower, n_iter, "stopped")
        if lower >= (1 - MIN_RELATIVE_GAIN) * constant_fit.objective:
            return replace(constant_fit, lower_bound=lower, n_iter=n_iter, status="collapsed")
        # With a small c even w = 0 is close to the minimum, so the gap must also be small compared
        # with the improvement over a constant score.
        if best.objective - lower <= tol * min(lower, constant_fit.objective - best.objective):
            return Solution(best.weights, best.objective, lower, n_iter, "converged")

        settled = gradient @ gradient < w @ w / 2 + step_c * current.exact - bound
        if settled and step_c < c and current.active == 1:
            step_c = min(2 * step_c, c)
            continue
        if settled and width > MIN_WIDTH:
            # Use the current Hessian, because the rows that have curvature now are the best guess
            # at those that will have it under the narrower smoothing.
            width /= 4
            guess, current = current, loss.smooth(scores, width)
            step = _newton_step(X, guess, 4 * step_c, w + step_c * _weighted_sum(X, current.slope))
        else:
            step = _newton_step(X, current, step_c, gradient)
        w, scores, current = _line_search(loss, step_c, width, w, step, scores, X @ step, current)
    return Solution(best.weights, best.objective, lower, max_iter, "stopped")


def _best_constant(loss: Loss, c: float, n_rows: int) -> float:
    """Return the intercept that minimises the objective when all other weights are 0."""

    def objective(constant: float) -> float:
        return constant**2 / 2 + c * loss.smooth(np.full(n_rows, constant), 1.0).exact

    return float(minimize_scalar(objective, bracket=(-1, 1), options={"xtol": 1e-12}).x)


def _weighted_sum(X: Any, weights: Floats) -> Floats:
    """Return `X.T @ weights`, skipping the rows of weight 0 if they are the great majority."""
    rows = np.flatnonzero(weights != 0)
    return X[rows].T @ weights[rows] if len(rows) < len(weights) / 4 else X.T @ weights


def _newton_step(X: Any, at: Smoothed, c: float, gradient: Floats) -> Floats:
    """Return the Newton direction, from a direct solve or from conjugate gradients if X is wide."""
    rows, hessian_product = at.curvature()
    part, n_columns = X[rows], X.shape[1]
    if n_columns <= MAX_DIRECT:
        part = part.toarray() if sparse.issparse(part) else part
        hessian = np.eye(n_columns) + c * (part.T @ hessian_product(part))
        # With very large features the identity is lost to rounding. Keep the matrix invertible.
        hessian[np.diag_indices(n_columns)] *= 1 + 1e-13
        return -np.linalg.solve(hessian, gradient)

    def product(vector: Floats) -> Floats:
        return vector + c * (part.T @ hessian_product((part @ vector)[:, None])[:, 0])

    operator = LinearOperator((n_columns, n_columns), product, dtype=float)
    return -cg(operator, gradient, rtol=1e-4, maxiter=1000)[0]


def _line_search(
    loss: Loss,
    c: float,
    width: float,
    w: Floats,
    step: Floats,
    scores: Floats,
    change: Floats,
    current: Smoothed,
) -> tuple[Floats, Floats, Smoothed]:
    """Move along `step`, and return the new weights, scores and smoothed loss.

    The full step is taken if it lowers the objective enough. Otherwise the step ends near the
    minimum along its direction. `change` is the effect of the full step on the scores.
    """

    @cache
    def at(length: float) -> Smoothed:
        return loss.smooth(scores + length * change, width) if length else current

    def value(length: float) -> float:
        return np.square(w + length * step).sum() / 2 + c * at(length).value

    def slope(length: float) -> float:
        return float((w + length * step) @ step + c * (at(length).slope @ change))

    length = 1.0
    if slope(0.0) < 0 < slope(1.0) and value(1.0) > value(0.0) + 0.25 * slope(0.0):
        length = brentq(slope, 0.0, 1.0, xtol=1e-300, rtol=0.02, disp=False)
    final = at(length)
    at.cache_clear()  # brentq keeps a reference to its function, and so to every cached result.
    return w + length * step, scores + length * change, final
