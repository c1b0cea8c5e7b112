"""A nearest-neighbour classifier on Dirichlet diffusion trees, after Neal and Zhang."""

import time
from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from rich.console import Console
from rich.progress import track
from scipy import sparse
from scipy.special import logit, softmax
from sklearn.decomposition import PCA
from sklearn.utils import gen_batches

from kit.arrays import Bools, Floats, Ints, Matrix, Seed
from kit.errors import InputError
from kit.metrics.feature_scores import moments
from kit.selection.base import ProbabilisticClassifier
from kit.selection.diffusion_chain import initial_tree, sweep
from kit.selection.diffusion_tree import DiffusionTree, combine, stack_gaussians
from kit.selection.preprocessing import FeatureScaler, Projection, score_features
from kit.validation import check_count

MAX_ROWS = 5000  # At this size, each chain takes about ten minutes.
MAX_TREES = 10  # A chain keeps this many evenly spaced trees, since consecutive ones are similar.
# The candidate bandwidths of the vote range from the nearest leaves to the whole tree.
BANDWIDTHS = np.geomspace(0.003, 1, 12)
BRANCH_QUANTILES = np.array([1, 3, 5]) / 6  # A new row may join each branch at these quantiles.
PROGRESS_DELAY = 5  # The progress bar appears after this many seconds.


class DiffusionTreeClassifier(ProbabilisticClassifier):
    """Sample hierarchical clusterings of the rows, and classify by a vote of the nearby rows.

    The clusterings are Dirichlet diffusion trees, as in Neal and Zhang's winning entry. They model
    the inputs without the labels, so unlabelled rows improve them. A new row is attached to each
    tree according to its posterior distribution. The labelled rows then vote, with weights that
    decay with the time since their paths diverged from that of the new row.

    These details are our own choices: the rule for voting; attaching new rows to the sampled trees,
    whereas the winners included the test rows in the tree; the divergence function c / (1 - t),
    with a gamma prior on c; the start from average linkage; and Metropolis instead of Gibbs steps
    for the scales. Binary inputs count as numbers, and missing values are imputed with the median.

    Fitting takes about a millisecond per row, sweep and chain, and accepts at most 5,000 rows.

    Parameters
    ----------
    n_features : the number of features that the filter keeps, or None for all
    ranker : the score of the filter, which is "correlation", "fisher" or "relieff"
    n_components : the number of principal components that are used if there are more features
        The components weight features by their variance, so the units should be comparable.
    n_sweeps : the number of iterations of each chain, of which the first half is burn-in
    n_chains : the number of Markov chains
        A chain mixes slowly, so several short chains work better than one long chain.
    start : the initial tree, "linkage" for average linkage or "random" to check that chains agree
    progress : whether a fit of more than five seconds shows a progress bar on standard error
    random_state : the seed of the chains

    Attributes
    ----------
    trees_ : up to 10 trees per chain, as SciPy linkage matrices whose heights are 1 - time
        Their leaves are the labelled rows, followed by the unlabelled rows.
    trace_ : the `log likelihood` and the `divergence` coefficient c, for each chain and sweep
    signal_ : for each input, the share of its variance that the trees explain
        Binary inputs separate the rows so cleanly that they tend to determine the whole tree.
    width_ : the time over which a vote's weight falls to 1 / e, chosen by leave-one-out

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, blob = make_blobs(60, n_features=5, centers=4, random_state=0)
    >>> trees = DiffusionTreeClassifier(n_sweeps=10).fit(X[:20], blob[:20] % 2, unlabelled=X[20:])
    >>> trees.score(X[20:], blob[20:] % 2), trees.trees_[0].shape
    (1.0, (59, 4))
    """

    def __init__(
        self,
        n_features: int | None = None,
        *,
        ranker: str = "correlation",
        n_components: int = 30,
        n_sweeps: int = 100,
        n_chains: int = 3,
        start: Literal["linkage", "random"] = "linkage",
        progress: bool = True,
        random_state: Seed = 0,
    ):
        self.n_features = n_features
        self.ranker = ranker
        self.n_components = n_components
        self.n_sweeps = n_sweeps
        self.n_chains = n_chains
        self.start = start
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, unlabelled: Any = None) -> Self:
        """Sample the trees. `unlabelled` may hold further rows, such as those to be classified."""
        return self._validate_and_fit(X, y, unlabelled=unlabelled)

    def _fit(self, X: Matrix, positive: Bools, unlabelled: Any = None) -> Ints:
        check_count("n_sweeps", self.n_sweeps)
        check_count("n_chains", self.n_chains)
        if self.start not in ("linkage", "random"):
            raise InputError(f"start must be 'linkage' or 'random', not {self.start!r}.")
        parts = [X] if unlabelled is None else [X, self._validate_rows(unlabelled)]
        n_rows = sum(part.shape[0] for part in parts)
        if n_rows > MAX_ROWS:
            raise InputError(
                f"Diffusion trees take at most {MAX_ROWS:,} rows, labelled and unlabelled "
                f"together, but there are {n_rows:,}. Fit on a sample of the rows. The fitted "
                "model can then predict any number of rows."
            )
        rng = np.random.default_rng(self.random_state)
        self._Z, self._positive = self._fit_transform(parts, positive, rng), positive
        self._run_chains(rng)

        # The votes from outside a leaf are those of all other rows, which gives leave-one-out.
        votes = (_votes(tree, positive, BANDWIDTHS)[1][: len(positive)] for tree in self._trees())
        leave_one_out = np.mean([_positive_share(outside) for outside in votes], axis=0)
        brier = np.mean((1 - leave_one_out[positive]) ** 2, axis=0)
        brier += np.mean(leave_one_out[~positive] ** 2, axis=0)
        self.width_ = float(BANDWIDTHS[brier.argmin()])
        return self._scaler.columns

    def _fit_transform(self, parts: list, positive: Bools, rng: np.random.Generator) -> Floats:
        """Fit the preprocessing on the labelled and unlabelled `parts`, and return all inputs."""
        X = parts[0]
        n_features = X.shape[1] if self.n_features is None else self.n_features
        check_count("n_features", n_features)
        check_count("n_components", self.n_components)
        is_wide = min(n_features, X.shape[1]) > self.n_components
        if self._is_sparse:
            scaling = "tf-idf"
        elif is_wide:
            scaling = "raw"
        else:
            scaling = "standard"
        scores = score_features(self.ranker, X, positive, rng)
        rows = sparse.vstack(parts, "csr") if self._is_sparse else np.vstack(parts)
        self._scaler = FeatureScaler.fit(rows, scores, n_features, scaling)
        Z, pca = self._scaler.transform(rows), None
        if is_wide and moments(Z)[1].any():  # A constant table has no principal components.
            n_components = min(self.n_components, Z.shape[0] - 1)
            pca = PCA(n_components, random_state=int(rng.integers(2**32))).fit(Z)
        self._projection = Projection(Z, pca)
        return self._projection.transform(Z)

    def _run_chains(self, rng: np.random.Generator) -> None:
        """Run the Markov chains, and store the sampled trees and the trace."""
        kept_sweeps = np.linspace(self.n_sweeps // 2, self.n_sweeps - 1, MAX_TREES).round()
        self.trees_, self._hyperparameters, trace = [], [], []
        steps = pd.MultiIndex.from_product(
            [range(self.n_chains), range(self.n_sweeps)], names=["chain", "sweep"]
        )
        for _, number in _with_progress(steps) if self.progress else steps:
            if number == 0:
                tree = initial_tree(self._Z, rng, at_random=self.start == "random")
            # The scales stay fixed at first. Under a poor initial tree they would explain all
            # variation as noise, and the tree would then never improve.
            sweep(tree, rng, structure_only=number < self.n_sweeps // 8)
            trace.append((tree.log_likelihood().sum(), tree.c))
            if number in kept_sweeps:
                self.trees_.append(tree.linkage())
                self._hyperparameters.append((tree.scale, tree.noise, tree.c))
        self.trace_ = pd.DataFrame(trace, steps, ["log likelihood", "divergence"])
        self.signal_ = np.mean(
            [s**2 / (s**2 + noise**2) for s, noise, _ in self._hyperparameters], axis=0
        )

    def _trees(self) -> Iterator[DiffusionTree]:
        """Rebuild each sampled tree from its linkage matrix and hyperparameters."""
        for linkage, hyperparameters in zip(self.trees_, self._hyperparameters, strict=True):
            yield DiffusionTree(linkage, self._Z, *hyperparameters)

    def _decision_function(self, X: Matrix) -> Floats:
        Z = self._projection.transform(self._scaler.transform(X))
        probabilities = [
            _positive_probability(tree, Z, self._positive, self.width_) for tree in self._trees()
        ]
        return logit(np.clip(np.mean(probabilities, axis=0), 1e-12, 1 - 1e-12))


def _with_progress(steps: pd.MultiIndex) -> Iterator[tuple[int, int]]:
    """Yield the steps, with a progress bar for those that remain after `PROGRESS_DELAY`."""
    deadline, n_done = time.monotonic() + PROGRESS_DELAY, 0
    while n_done < len(steps) and time.monotonic() < deadline:
        yield steps[n_done]
        n_done += 1
    if n_done < len(steps):
        # Rich's Jupyter display needs ipywidgets, but its terminal display works there too.
        # Elsewhere Rich decides, so that a log file does not receive every frame of the bar.
        in_notebook = Console().is_jupyter
        console = Console(stderr=True, force_jupyter=False, force_terminal=in_notebook or None)
        yield from track(steps[n_done:], "Sampling trees", console=console, transient=True)


def divergence_points(tree: DiffusionTree) -> tuple[Ints, Floats, Floats]:
    """Return a grid of points at which a new path may diverge from the tree.

    The three arrays hold the node below each point, its time left and its log prior probability.
    """
    nodes = np.arange(2 * tree.n - 1)
    size, time_left = np.array(tree.size), np.array(tree.time_left)
    start = time_left[[tree.parent[node] for node in nodes.tolist()]]
    # These are the probabilities that a path follows a branch to its end, and that it enters it.
    p_stay = (time_left[nodes] / start) ** (tree.c / size)
    p_enter = np.ones(len(nodes))
    for parent in tree.internal_nodes()[::-1]:
        children = tree.children[parent]
        p_enter[children] = p_enter[parent] * p_stay[parent] * size[children] / size[parent]
    times_left = start * (1 - np.outer(BRANCH_QUANTILES, 1 - p_stay)) ** (size / tree.c)
    probabilities = np.maximum(p_enter * (1 - p_stay) / len(BRANCH_QUANTILES), 1e-300)
    return (
        np.tile(nodes, len(BRANCH_QUANTILES)),
        times_left.ravel(),
        np.tile(np.log(probabilities), len(BRANCH_QUANTILES)),
    )


def _positive_probability(
    tree: DiffusionTree, Z: Floats, positive: Bools, bandwidth: float
) -> Floats:
    """Return each new row's share of positive votes, averaged over where it may join the tree."""
    nodes, times_left, log_prior = divergence_points(tree)
    inside, outside = _votes(tree, positive, np.array([bandwidth]))
    decay = np.exp(-times_left / bandwidth)[:, None, None]
    shares = _positive_share(inside[nodes] * decay + outside[nodes])[:, 0]
    above = tree.above([*tree.internal_nodes()[::-1], *range(tree.n)])
    upper = stack_gaussians([above[node] for node in nodes.tolist()])
    lower = stack_gaussians([tree.below[node] for node in nodes.tolist()])
    start = np.array([tree.time_left[tree.parent[node]] for node in nodes.tolist()])
    end = np.array(tree.time_left)[nodes]
    mean, variance = combine(
        upper, (start - times_left)[:, None], lower, (times_left - end)[:, None]
    )
    variance = variance + times_left[:, None] + (tree.noise / tree.scale) ** 2
    # Expanding the square in the normal density turns it into two matrix products.
    constant = log_prior - np.sum(mean**2 / variance + np.log(variance), axis=1) / 2
    parts = (Z[rows] / tree.scale for rows in gen_batches(len(Z), 500))
    log_posteriors = (z @ (mean / variance).T - z**2 @ (0.5 / variance).T + constant for z in parts)
    return np.concatenate([softmax(batch, axis=1) @ shares for batch in log_posteriors])


def _votes(tree: DiffusionTree, positive: Bools, bandwidths: Floats) -> tuple[Floats, Floats]:
    """Return the votes of the rows below each node, and the votes of all other rows.

    Both have the shape (nodes, classes, bandwidths). The rows of each class share one vote. The
    votes of the other rows are weighted by the time at which they diverge from the path to the
    node.
    """
    inside, outside = np.zeros((2, 2 * tree.n - 1, 2, len(bandwidths)))
    classes = np.c_[~positive, positive]
    inside[: len(positive)] = (classes / classes.sum(axis=0))[:, :, None]
    parents = tree.internal_nodes()
    for parent in parents:
        inside[parent] = inside[tree.children[parent]].sum(axis=0)
    for parent in parents[::-1]:
        children = tree.children[parent]
        decay = np.exp(-tree.time_left[parent] / bandwidths)
        outside[children] = outside[parent] + inside[children[::-1]] * decay
    return inside, outside


def _positive_share(votes: Floats) -> Floats:
    """Return the positive class's share of votes of shape (nodes, classes, bandwidths)."""
    return votes[:, 1] / votes.sum(axis=1)
