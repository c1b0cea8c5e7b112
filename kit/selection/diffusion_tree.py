"""A Dirichlet diffusion tree (Neal 2003): its shape, its prior and its likelihood.

Each row is the end, at time 1, of a Brownian path from 0. A path follows the earlier ones, and
leaves a branch that m of them took at the rate c / (m (1 - t)). Forks crowd against time 1, so a
node keeps its *rest*, 1 - t, which stays exact there.
"""

from math import lgamma, log

import numpy as np

from kit.arrays import Floats

ORIGIN = -1  # the root's parent, at time 0
Belief = tuple[Floats, Floats]  # a normal guess at a location: each input's mean and variance


def merge(a: Belief, time_a: float | Floats, b: Belief, time_b: float | Floats) -> Belief:
    """The guess at a point from two independent guesses, each that much time away from it."""
    variance_a, variance_b = a[1] + time_a, b[1] + time_b
    trust_in_a = variance_b / (variance_a + variance_b)
    return b[0] + trust_in_a * (a[0] - b[0]), variance_a * trust_in_a


def stacked(beliefs: list[Belief]) -> Belief:
    """Many guesses as one, with a row for each."""
    means, variances = zip(*beliefs, strict=True)
    return np.array(means), np.array(variances)


def log_normal(gap: Floats, variance: Floats) -> Floats:
    return -0.5 * (gap * gap / variance + np.log(2 * np.pi * variance))


class Tree:
    """A binary tree over the rows of `Z`, from a SciPy linkage matrix whose heights are rests.

    Nodes 0 to n - 1 are the rows, and the others are forks. `below[node]` is what the rows under
    a node say of its location, in units of each input's diffusion scale.
    """

    def __init__(self, linkage: Floats, Z: Floats, scale: Floats, noise: Floats, c: float):
        self.Z, self.c, self.n = Z, c, len(Z)
        self.rest: list[float] = [0.0] * self.n + linkage[:, 2].tolist() + [1.0]  # ORIGIN's last
        self.size: list[int] = [1] * self.n + linkage[:, 3].astype(int).tolist()
        self.children: dict[int, list[int]] = dict(
            enumerate(linkage[:, :2].astype(int).tolist(), self.n)
        )
        self.children[ORIGIN] = [2 * self.n - 2]
        self.parent = {child: node for node, pair in self.children.items() for child in pair}
        self.harmonic = [0.0, *np.cumsum(1 / np.arange(1, self.n + 1)).tolist()]
        self.set_scales(scale, noise)

    @property
    def root(self) -> int:
        return self.children[ORIGIN][0]

    def forks(self) -> list[int]:
        """Each after its children."""
        return sorted(range(self.n, 2 * self.n - 1), key=lambda f: (self.rest[f], self.size[f]))

    def path(self, node: int) -> list[int]:
        """From the root down to `node`."""
        nodes = [node]
        while (node := self.parent[node]) != ORIGIN:
            nodes.append(node)
        return nodes[::-1]

    def sibling(self, node: int) -> int:
        return sum(self.children[self.parent[node]]) - node

    def linkage(self) -> Floats:
        forks = self.forks()
        number = {fork: self.n + place for place, fork in enumerate(forks)}
        pairs = [[number.get(child, child) for child in self.children[fork]] for fork in forks]
        return np.c_[pairs, [self.rest[f] for f in forks], [self.size[f] for f in forks]]

    # The prior. Its densities are over each fork's depth, -log(rest), not over its time.

    def exposure(self, left: int, right: int, rest: float) -> float:
        """A fork's part of the time that paths spent without leaving, by its sides' sizes."""
        h = self.harmonic
        return (h[left - 1] + h[right - 1] - h[left + right - 1]) * log(rest)

    def log_fork(self, left: int, right: int, rest: float) -> float:
        """A fork's term of the log prior."""
        shape = lgamma(left) + lgamma(right) - lgamma(left + right)
        return log(self.c) + shape - self.c * self.exposure(left, right, rest)

    def log_passing(self, node: int, n_rows: int) -> float:
        """How the `log_fork` of its parent changes if `n_rows` more come to lie under `node`."""
        fork, h = self.parent[node], self.harmonic
        own, both = self.size[node], self.size[fork]
        shape = lgamma(own + n_rows) - lgamma(own) - lgamma(both + n_rows) + lgamma(both)
        stays = h[own + n_rows - 1] - h[own - 1] - h[both + n_rows - 1] + h[both - 1]
        return shape - self.c * stays * log(self.rest[fork])

    def sides(self) -> list[tuple[int, int, float]]:
        """Each fork's two sizes and its rest."""
        pairs = ((fork, *self.children[fork]) for fork in range(self.n, 2 * self.n - 1))
        return [(self.size[a], self.size[b], self.rest[fork]) for fork, a, b in pairs]

    def log_prior(self) -> float:
        return sum(self.log_fork(*fork) for fork in self.sides())

    # The likelihood, with the forks' locations integrated out.

    def set_scales(self, scale: Floats, noise: Floats) -> None:
        """Give each input its diffusion scale and the standard deviation of its noise."""
        self.scale, self.noise, blur = scale, noise, (noise / scale) ** 2
        self.below: dict[int, Belief] = {row: (z, blur) for row, z in enumerate(self.Z / scale)}
        for fork in self.forks():
            self._update(fork)

    def log_likelihood(self) -> Floats:
        """Of each input: at every fork, how well the guesses of its two sides agree."""
        forks, rest = range(self.n, 2 * self.n - 1), np.array(self.rest)[:, None]
        a, b = np.transpose([self.children[fork] for fork in forks])
        mean, variance = stacked([self.below[node] for node in range(2 * self.n - 1)])
        apart = variance[a] + variance[b] + 2 * rest[forks] - rest[a] - rest[b]
        at_forks = log_normal(mean[a] - mean[b], apart).sum(axis=0)
        at_origin = log_normal(mean[self.root], variance[self.root] + 1 - rest[self.root])
        return at_forks + at_origin - self.n * np.log(self.scale)

    def above(self, nodes: list[int]) -> dict[int, Belief]:
        """What all other rows say of each node's parent. List parents before their children."""
        zero = np.zeros(self.Z.shape[1])
        beliefs = {self.root: (zero, zero)}
        for node in nodes[1:]:
            fork, other = self.parent[node], self.sibling(node)
            beliefs[node] = merge(
                beliefs[fork],
                self.rest[self.parent[fork]] - self.rest[fork],
                self.below[other],
                self.rest[fork] - self.rest[other],
            )
        return beliefs

    def between(self, above: Belief, node: int, rest: float) -> Belief:
        """What all rows say of the point at `rest` on the branch that leads to `node`."""
        start, end = self.rest[self.parent[node]], self.rest[node]
        return merge(above, start - rest, self.below[node], rest - end)

    # Changing the shape.

    def cut(self, node: int) -> tuple[int, float]:
        """Take `node` out with its parent. Returns where it was: above which node, at what rest."""
        fork, other = self.parent[node], self.sibling(node)
        self._replace(fork, other)
        return other, self.rest[fork]

    def graft(self, node: int, onto: int, rest: float) -> None:
        """Put a node that was cut on the branch that leads to `onto`."""
        fork = self.parent[node]
        self.children[fork], self.rest[fork] = [node, onto], rest
        self._update(fork)
        self._replace(onto, fork)
        self.parent[onto] = fork

    def _replace(self, old: int, new: int) -> None:
        fork = self.parent[new] = self.parent[old]
        self.children[fork][self.children[fork].index(old)] = new
        while fork != ORIGIN:
            self._update(fork)
            fork = self.parent[fork]

    def _update(self, fork: int) -> None:
        (a, b), rest = self.children[fork], self.rest
        self.size[fork] = self.size[a] + self.size[b]
        self.below[fork] = merge(
            self.below[a], rest[fork] - rest[a], self.below[b], rest[fork] - rest[b]
        )
