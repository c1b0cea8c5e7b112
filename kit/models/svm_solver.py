"""Newton's method for |w|^2 / 2 + c * loss(X w), with a proof of how near the minimum it got."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.optimize import brentq, minimize_scalar
from scipy.sparse.linalg import LinearOperator, cg

from kit.arrays import Floats
from kit.models.svm_losses import Loss, Smoothed

MAX_DIRECT = 400  # columns up to which the Hessian is formed; beyond, conjugate gradients
NO_GAIN = 1e-7  # of the objective: features that cannot save this much are of no use
NARROWEST = 1e-9


@dataclass(frozen=True)
class Solution:
    weights: Floats
    objective: float
    lower_bound: float
    n_iter: int
    status: Literal["converged", "collapsed", "stopped"]


def minimise(X: Any, loss: Loss, c: float, *, bias: bool, tol: float, max_iter: int) -> Solution:
    """With `bias`, the last column of X is the constant 1.

    Every smoothed loss gives a plane below the exact one, and so a lower bound on the minimum.
    The gap to that bound has two parts: the gradient, which Newton steps remove, and the
    smoothing, which is narrowed whenever it is the larger.
    """
    w, width = np.zeros(X.shape[1]), 1.0
    if bias:
        w[-1] = _best_constant(loss, c, X.shape[0])
    scores = X @ w
    here = loss.smooth(scores, width)
    featureless = best = Solution(w, w @ w / 2 + c * here.exact, 0.0, 0, "stopped")
    lower, force = 0.0, c
    for n_iter in range(1, max_iter + 1):
        # Once the loss is at its floor, a larger c changes nothing but makes the steps tiny.
        # So the steps use no more of c than they need, while the objective counts it all.
        if 0 < here.active < 0.1:
            force /= 4
        pull = force * _weighted_sum(X, here.slope)
        gradient = w + pull
        objective = w @ w / 2 + c * here.exact
        bound = force * here.offset - float(pull @ pull) / 2
        lower = max(lower, bound)
        if objective < best.objective:
            best = Solution(w, objective, lower, n_iter, "stopped")
        if lower >= (1 - NO_GAIN) * featureless.objective:
            return Solution(featureless.weights, featureless.objective, lower, n_iter, "collapsed")
        # At a small c even w = 0 is near the minimum, so the gap must be small beside the gain too.
        if best.objective - lower <= tol * min(lower, featureless.objective - best.objective):
            return Solution(best.weights, best.objective, lower, n_iter, "converged")

        settled = gradient @ gradient < w @ w / 2 + force * here.exact - bound
        if settled and force < c and here.active == 1:
            force = min(2 * force, c)
            continue
        if settled and width > NARROWEST:
            # The rows that are in the band now are the best guess at those of the narrower one.
            width /= 4
            guess, here = here, loss.smooth(scores, width)
            step = _newton_step(X, guess, 4 * force, w + force * _weighted_sum(X, here.slope))
        else:
            step = _newton_step(X, here, force, gradient)
        w, scores, here = _line_search(loss, force, width, w, step, scores, X @ step, here)
    return Solution(best.weights, best.objective, lower, max_iter, "stopped")


def _best_constant(loss: Loss, c: float, n_rows: int) -> float:
    def objective(constant: float) -> float:
        return constant**2 / 2 + c * loss.smooth(np.full(n_rows, constant), 1.0).exact

    return float(minimize_scalar(objective, bracket=(-1, 1), options={"xtol": 1e-12}).x)


def _weighted_sum(X: Any, weights: Floats) -> Floats:
    """X.T @ weights. Most rows clear the margin and weigh nothing, and need not be read."""
    rows = np.flatnonzero(weights != 0)
    return X[rows].T @ weights[rows] if len(rows) < len(weights) / 4 else X.T @ weights


def _newton_step(X: Any, at: Smoothed, c: float, gradient: Floats) -> Floats:
    rows, times = at.curvature()
    part, n_columns = X[rows], X.shape[1]
    if n_columns <= MAX_DIRECT:
        part = part.toarray() if sparse.issparse(part) else part
        hessian = np.eye(n_columns) + c * (part.T @ times(part))
        # On huge features the identity is lost in rounding, and the matrix could be singular.
        hessian[np.diag_indices(n_columns)] *= 1 + 1e-13
        return -np.linalg.solve(hessian, gradient)

    def product(vector: Floats) -> Floats:
        return vector + c * (part.T @ times((part @ vector)[:, None])[:, 0])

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
    here: Smoothed,
) -> tuple[Floats, Floats, Smoothed]:
    """The whole step if it pays, or else about the best part of it."""

    @cache
    def at(length: float) -> Smoothed:
        return loss.smooth(scores + length * change, width) if length else here

    def value(length: float) -> float:
        return np.square(w + length * step).sum() / 2 + c * at(length).value

    def slope(length: float) -> float:
        return float((w + length * step) @ step + c * (at(length).slope @ change))

    length = 1.0
    if slope(0.0) < 0 < slope(1.0) and value(1.0) > value(0.0) + 0.25 * slope(0.0):
        length = brentq(slope, 0.0, 1.0, xtol=1e-300, rtol=0.02, disp=False)
    there = at(length)
    at.cache_clear()  # brentq keeps its function alive, and with it a copy of every trial
    return w + length * step, scores + length * change, there
