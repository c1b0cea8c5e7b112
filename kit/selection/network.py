"""A Bayesian neural network with automatic relevance determination, after Neal and Zhang."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.decomposition import PCA

from kit.arrays import Bools, Floats, Ints, Matrix, Seed
from kit.selection.base import ProbabilisticClassifier, dense
from kit.selection.preprocessing import FeatureScaler, Projection, score_features
from kit.validation import check_count

PRIOR_SHAPE = 1.0  # The gamma prior on each precision is vague, and gives heavy-tailed weights.
TARGET_ACCEPTANCE = 0.8  # During burn-in, the step size is tuned to reach this acceptance rate.

# An energy function returns the negative log density and its gradient.
Energy = Callable[[Floats], tuple[float, Floats]]


def hmc_step(
    energy: Energy, start: Floats, steps: Floats, n_leaps: int, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Make one Hamiltonian Monte Carlo update (Neal 1996).

    The update draws a random momentum, simulates `n_leaps` leapfrog steps, and accepts or rejects
    the end point. It returns the new position and the acceptance probability. `steps` holds a step
    size for each coordinate, and must not depend on `start`.
    """
    # A trajectory of fixed length could return to its start every time.
    steps = steps * rng.uniform(0.8, 1.2)
    momentum = rng.standard_normal(len(start))
    potential, gradient = energy(start)
    initial_energy, position = potential + momentum @ momentum / 2, start
    with np.errstate(over="ignore", invalid="ignore"):  # Divergent trajectories are rejected.
        for _ in range(n_leaps):
            momentum = momentum - steps * gradient / 2
            position = position + steps * momentum
            potential, gradient = energy(position)
            momentum = momentum - steps * gradient / 2
        energy_change = potential + momentum @ momentum / 2 - initial_energy
    acceptance = float(np.exp(-np.maximum(energy_change, 0))) if np.isfinite(energy_change) else 0.0
    return (position if rng.random() < acceptance else start), acceptance


class Network:
    """A network with tanh hidden layers and a logistic output, whose weights form one vector.

    The weights are divided into groups that share a prior precision. The weights that leave one
    input form a group, so its precision measures the relevance of that input. The weights of each
    later layer form a group, and so do the biases of each layer.
    """

    def __init__(self, n_inputs: int, hidden: Sequence[int]):
        self.shapes = [(fan_in + 1, width) for fan_in, width in pairwise([n_inputs, *hidden, 1])]
        self.ends = np.cumsum([rows * width for rows, width in self.shapes])
        groups = []
        variances: list[float] = []
        for depth, (rows, width) in enumerate(self.shapes):
            # A layer's last row holds its biases, which form a group of their own.
            row_group = np.arange(rows) if depth == 0 else np.array([0] * (rows - 1) + [1])
            groups.append(len(variances) + np.repeat(row_group, width))
            n_weight_groups = row_group[-1]
            variances += [1 / (rows - 1)] * n_weight_groups + [1.0]
        self.group = np.concatenate(groups)
        # Under this prior, the summed input of each unit has a variance near 1.
        self.rate = PRIOR_SHAPE * np.array(variances)

    def layers(self, weights: Floats) -> list[Floats]:
        """Split the weight vector into one matrix per layer, with the biases in the last row."""
        parts = np.split(weights, self.ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def forward(self, layers: list[Floats], Z: Floats) -> tuple[list[Floats], Floats]:
        """Return the input of each layer, and the log odds that the network outputs."""
        activations = [Z]
        for layer in layers[:-1]:
            activations.append(np.tanh(activations[-1] @ layer[:-1] + layer[-1]))
        return activations, activations[-1] @ layers[-1][:-1, 0] + layers[-1][-1, 0]

    def energy(
        self, weights: Floats, *, Z: Floats, positive: Bools, precision: Floats
    ) -> tuple[float, Floats]:
        """Return the negative log posterior given the precisions, and its gradient."""
        layers = self.layers(weights.astype(Z.dtype))
        activations, log_odds = self.forward(layers, Z)
        error, gradients = (expit(log_odds) - positive)[:, None], []
        for layer, layer_input in zip(layers[::-1], activations[::-1], strict=True):
            gradients += [np.ones(len(Z), Z.dtype) @ error, (layer_input.T @ error).ravel()]
            if layer_input is not Z:
                error = (error @ layer[:-1].T) * (1 - layer_input**2)
        prior_gradient = precision[self.group] * weights
        loss = np.logaddexp(0, np.where(positive, -log_odds, log_odds)).sum(dtype=float)
        return loss + prior_gradient @ weights / 2, np.concatenate(gradients[::-1]) + prior_gradient

    def draw_precision(self, weights: Floats, rng: np.random.Generator) -> Floats:
        """Draw each group's precision, which has a gamma distribution given its weights."""
        counts, squares = np.bincount(self.group), np.bincount(self.group, weights**2)
        return rng.gamma(PRIOR_SHAPE + counts / 2, 1 / (self.rate + squares / 2))

    def sample(
        self, Z: Floats, positive: Bools, n_samples: int, n_leaps: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats, float]:
        """Return posterior samples of the weights and precisions, and the acceptance rate."""
        precision = PRIOR_SHAPE / self.rate
        energy = partial(self.energy, Z=Z, positive=positive)
        weights = rng.normal(0, precision[self.group] ** -0.5)
        # Starting from a rough fit saves most of the burn-in.
        start = partial(energy, precision=precision)
        weights = minimize(start, weights, jac=True, method="L-BFGS-B", options={"maxiter": 80}).x
        step, burn_in, kept = 0.2, max(n_samples // 2, 20), []
        for number in range(burn_in + n_samples):
            precision = self.draw_precision(weights, rng)
            # Each step is scaled to a rough estimate of the weight's posterior standard deviation.
            steps = step / np.sqrt(precision[self.group] + len(Z) / 4)
            conditional_energy = partial(energy, precision=precision)
            weights, acceptance = hmc_step(conditional_energy, weights, steps, n_leaps, rng)
            if number < burn_in:  # Tuning after burn-in would bias the samples.
                step *= np.exp((acceptance - TARGET_ACCEPTANCE) * 1.5 / np.sqrt(1 + number))
            else:
                kept.append((weights, precision, acceptance))
        all_weights, precisions, acceptances = map(np.array, zip(*kept, strict=True))
        return all_weights, precisions, float(acceptances.mean())


class BayesianNetworkClassifier(ProbabilisticClassifier):
    """Average the predictions of neural networks that are sampled from their posterior.

    The method follows Neal. The weights of each input share a prior whose width is also sampled, so
    that the weights of irrelevant inputs shrink (automatic relevance determination). The weights
    are updated by Hamiltonian Monte Carlo, and the widths by Gibbs sampling.

    Parameters
    ----------
    n_features : the number of features that the filter keeps, or None for all
    ranker : the score of the filter, which is "correlation", "fisher" or "relieff"
    n_components : if given, the inputs are this many principal components of those features
    hidden : the widths of the hidden layers, where () gives Bayesian logistic regression
    n_samples : the number of samples to keep, after a burn-in of half as many (at least 20)
    n_leaps : the number of leapfrog steps per sample
    random_state : the seed of the chain

    Attributes
    ----------
    relevance_ : the posterior median of each input's prior standard deviation
        The inputs are the features of `get_support()` in order, or the principal components.
    acceptance_rate_ : the mean acceptance probability of the Hamiltonian updates
        A value far below 0.5 means that the chain has hardly moved.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(150, 6))
    >>> network = BayesianNetworkClassifier(hidden=(8,)).fit(X, X[:, 1] * X[:, 4] > 0)
    >>> sorted(np.argsort(network.relevance_)[-2:].tolist())
    [1, 4]
    """

    def __init__(
        self,
        n_features: int | None = 100,
        *,
        ranker: str = "correlation",
        n_components: int | None = None,
        hidden: Sequence[int] = (20, 8),
        n_samples: int = 100,
        n_leaps: int = 40,
        random_state: Seed = 0,
    ):
        self.n_features = n_features
        self.ranker = ranker
        self.n_components = n_components
        self.hidden = hidden
        self.n_samples = n_samples
        self.n_leaps = n_leaps
        self.random_state = random_state

    def _fit(self, X: Matrix, positive: Bools) -> Ints:
        n_features = X.shape[1] if self.n_features is None else self.n_features
        check_count("n_features", n_features)
        check_count("n_samples", self.n_samples)
        check_count("n_leaps", self.n_leaps)
        for width in self.hidden:
            check_count("A hidden layer's width", width)
        rng = np.random.default_rng(self.random_state)
        scaling = "standard" if self.n_components is None else "raw"
        scores = score_features(self.ranker, X, positive, rng)
        self._scaler = FeatureScaler.fit(X, scores, n_features, scaling)
        Z, pca = self._scaler.transform(X), None
        if self.n_components is not None:
            check_count("n_components", self.n_components)
            Z = Z if min(Z.shape) > self.n_components + 1 else dense(Z)
            pca = PCA(min(self.n_components, *Z.shape), random_state=int(rng.integers(2**32)))
            pca.fit(Z)
        self._projection = Projection(Z, pca)
        Z = self._projection.transform(Z)
        self._network = Network(Z.shape[1], self.hidden)
        self._prior_log_odds = logit(positive.mean())
        # Single precision doubles the speed, and its rounding is far below the sampler's noise.
        Z = Z.astype(np.float32)
        self._weights, precisions, self.acceptance_rate_ = self._network.sample(
            Z, positive, self.n_samples, self.n_leaps, rng
        )
        self.relevance_ = np.median(precisions[:, : Z.shape[1]] ** -0.5, axis=0)
        return self._scaler.columns

    def _decision_function(self, X: Matrix) -> Floats:
        Z, network = self._projection.transform(self._scaler.transform(X)), self._network
        total = sum(expit(network.forward(network.layers(w), Z)[1]) for w in self._weights)
        return logit(np.clip(total / len(self._weights), 1e-12, 1 - 1e-12)) - self._prior_log_odds
