"""The Markov chain over Dirichlet diffusion trees. Each move leaves the posterior as it is."""

from itertools import accumulate
from math import exp, log

import numpy as np
from numpy.random import Generator
from scipy.cluster.hierarchy import linkage

from kit.arrays import Floats
from kit.selection.diffusion_tree import ORIGIN, Tree, log_normal

C_SHAPE, C_RATE = 3.0, 2.0  # of the gamma prior on c: from clumps (0.3) to a nearly even cloud (4)
FLOOR = 0.01  # of any scale, or copies of a row would drive the noise to zero
N_DRAWS = 100  # of a place for a subtree, before the move gives up
N_SCALE_STEPS = 4
N_WARPS = 3


def first_tree(Z: Floats, rng: Generator, *, at_random: bool = False) -> Tree:
    """The average-linkage tree of the rows, or one that knows nothing of them."""
    joins = linkage(rng.normal(size=(len(Z), 5)) if at_random else Z, "average")
    # A squared distance grows with the time since two paths parted. The ranks break ties.
    heights = (joins[:, 2] / (joins[-1, 2] or 1)) ** 2 + np.arange(1, len(Z)) / len(Z) / 10
    joins[:, 2] = 0.9 * heights / heights[-1]
    spread = Z.std(axis=0)
    return Tree(joins, Z, np.maximum(spread, FLOOR), np.maximum(spread / 3, FLOOR), c=1.0)


def sweep(tree: Tree, rng: Generator, *, shape_only: bool = False) -> None:
    """Give every part of the state a chance to move, or only the tree itself."""
    for row in range(tree.n):
        slide(tree, row, rng)
    for node in rng.integers(2 * tree.n - 1, size=tree.n // 2).tolist():
        regraft(tree, node, rng)
    if shape_only:
        return
    draw_scales(tree, rng)
    draw_divergence(tree, rng)
    for _ in range(N_WARPS):
        warp(tree, rng)


class Grafts:
    """The posterior of the places for a cut `node`, along the path from the root to `end`."""

    def __init__(self, tree: Tree, node: int, end: int):
        self.tree, self.node, self.path = tree, node, tree.path(end)
        self.above = tree.above(self.path)
        self.passing = _passing(tree, self.path, tree.size[node])

    def step_at(self, rest: float) -> int:
        """The place in the path of the branch that spans `rest`."""
        return next(i for i, onto in enumerate(self.path) if self.tree.rest[onto] <= rest)

    def log_density(self, step: int, rest: float) -> float:
        tree, onto = self.tree, self.path[step]
        mean, variance = tree.between(self.above[onto], onto, rest)
        own_mean, own_variance = tree.below[self.node]
        fit = log_normal(own_mean - mean, own_variance + variance + (rest - tree.rest[self.node]))
        fork = tree.log_fork(tree.size[onto], tree.size[self.node], rest)
        return float(fit.sum()) + self.passing[step] + fork


def slide(tree: Tree, row: int, rng: Generator) -> None:
    """Cut a side branch off the path to `row`, and slice-sample where it joins that path again."""
    path = tree.path(row)
    node = tree.sibling(path[rng.integers(1, len(path))])
    _, start = tree.cut(node)
    grafts = Grafts(tree, node, row)

    def height(rest: float) -> float:  # the density over the rest, instead of the depth
        return grafts.log_density(grafts.step_at(rest), rest) - log(rest)

    level, low, high = height(start) - rng.exponential(), tree.rest[node], 1.0
    while height(rest := high - rng.random() * (high - low)) < level:
        low, high = (rest, high) if rest < start else (low, rest)
    tree.graft(node, grafts.path[grafts.step_at(rest)], rest)


def regraft(tree: Tree, node: int, rng: Generator) -> None:
    """Cut `node`, propose the place where a new path would leave the tree, and accept or not."""
    if node == tree.root:
        return
    place = tree.cut(node)
    draws = (new_path(tree, rng) for _ in range(N_DRAWS))
    proposed = next((drawn for drawn in draws if drawn[1] > tree.rest[node]), place)
    if _weight(tree, node, *proposed) - _weight(tree, node, *place) > -rng.exponential():
        place = proposed
    tree.graft(node, *place)


def new_path(tree: Tree, rng: Generator) -> tuple[int, float]:
    """Where one more path leaves the tree under the prior: above which node, and at what rest."""
    node, rest = tree.root, tree.rest[ORIGIN]
    while True:
        leaves_at = rest * exp(-tree.size[node] * rng.exponential() / tree.c)
        if leaves_at >= tree.rest[node]:
            return node, leaves_at
        (a, b), rest = tree.children[node], tree.rest[node]
        node = a if rng.random() * tree.size[node] < tree.size[a] else b


def log_proposal(tree: Tree, onto: int, rest: float) -> float:
    """The density of `new_path`, which is what one more row would add to the log prior."""
    return _passing(tree, tree.path(onto), 1)[-1] + tree.log_fork(tree.size[onto], 1, rest)


def draw_divergence(tree: Tree, rng: Generator) -> None:
    """Gibbs sampling: given the tree, c is gamma-distributed."""
    exposure = sum(tree.exposure(*fork) for fork in tree.sides())
    tree.c = rng.gamma(C_SHAPE + tree.n - 1, 1 / (C_RATE + exposure))


def draw_scales(tree: Tree, rng: Generator) -> None:
    """Metropolis steps on the scales and the noises. Given the tree, each input decides alone.

    The precisions of either kind are exponential with a shared rate, which is exponential too.
    """
    state, fit = np.array([tree.scale, tree.noise]), tree.log_likelihood()
    rates = rng.gamma(1 + state.shape[1], 1 / (1 + np.sum(state**-2, axis=1, keepdims=True)))

    def log_prior(values: Floats) -> Floats:  # over their logarithms
        return np.sum(-rates / values**2 - 2 * np.log(values), axis=0)

    for _ in range(N_SCALE_STEPS):
        # Many rows pin a scale down, but a small noise is always vague: try steps of all lengths.
        lengths = tree.n ** -rng.uniform(0, 0.6, state.shape)
        proposed = state * np.exp(lengths * rng.standard_normal(state.shape))
        tree.set_scales(*proposed)
        new_fit = tree.log_likelihood()
        gain = new_fit + log_prior(proposed) - fit - log_prior(state)
        taken = (gain > -rng.exponential(size=len(gain))) & (proposed >= FLOOR).all(axis=0)
        state, fit = np.where(taken, proposed, state), np.where(taken, new_fit, fit)
    tree.set_scales(*state)


def warp(tree: Tree, rng: Generator) -> None:
    """Shift or stretch the depths of all forks at once, with c and the scales making up for it.

    Times, c and scales pin one another down, so that moves of one at a time only crawl.
    """
    forks, step = slice(tree.n, -1), tree.n ** -rng.uniform(0.2, 0.7) * rng.standard_normal()
    shift, stretch = (step, 1.0) if rng.random() < 0.5 else (0.0, exp(step))
    old = np.array(tree.rest[forks]), tree.scale, tree.c
    rests = old[0] ** stretch * exp(-shift)
    new = rests, tree.scale * np.sqrt(old[0].mean() / rests.mean()), tree.c / stretch
    if rests.min() <= 0 or rests.max() >= 1 or np.any(new[1] < FLOOR):
        return

    def log_posterior() -> float:
        """Over depths and logarithms, with the scales' shared rate integrated out."""
        of_c = C_SHAPE * log(tree.c) - C_RATE * tree.c
        of_scales = -(len(tree.scale) + 1) * np.log1p(np.sum(tree.scale**-2))
        of_scales -= 2 * np.log(tree.scale).sum()
        return tree.log_likelihood().sum() + tree.log_prior() + of_c + of_scales

    def move_to(rests: Floats, scale: Floats, c: float) -> None:
        tree.rest[forks], tree.c = rests.tolist(), c
        tree.set_scales(scale, tree.noise)

    before = log_posterior()
    move_to(*new)
    if log_posterior() + (tree.n - 1) * log(stretch) - before < -rng.exponential():
        move_to(*old)


def _weight(tree: Tree, node: int, onto: int, rest: float) -> float:
    """Hastings' log ratio of posterior to proposal. For a single row the prior cancels."""
    return Grafts(tree, node, onto).log_density(-1, rest) - log_proposal(tree, onto, rest)


def _passing(tree: Tree, path: list[int], n_rows: int) -> list[float]:
    """How the log prior of the forks above each node of `path` changes if more rows pass them."""
    return list(accumulate((tree.log_passing(node, n_rows) for node in path[1:]), initial=0.0))
