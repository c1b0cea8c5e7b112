"""Hamiltonian Monte Carlo (Neal 1996)."""

from collections.abc import Callable

import numpy as np

from kit.arrays import Floats

Energy = Callable[[Floats], tuple[float, Floats]]  # minus the log density, and its gradient


def hmc_step(
    energy: Energy, start: Floats, steps: Floats, n_leaps: int, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Kick a ball at random, let it roll over the energy, and accept where it stops or go back.

    Returns the new position and the chance of acceptance. `steps` has a size for each coordinate,
    and must not depend on `start`.
    """
    steps = steps * rng.uniform(0.8, 1.2)  # a fixed length could land where it began each time
    momentum = rng.standard_normal(len(start))
    height, slope = energy(start)
    before, position = height + momentum @ momentum / 2, start
    with np.errstate(over="ignore", invalid="ignore"):  # a path that diverges is rejected below
        for _ in range(n_leaps):
            momentum = momentum - steps * slope / 2
            position = position + steps * momentum
            height, slope = energy(position)
            momentum = momentum - steps * slope / 2
        gain = height + momentum @ momentum / 2 - before
    chance = float(np.exp(-np.maximum(gain, 0))) if np.isfinite(gain) else 0.0
    return (position if rng.random() < chance else start), chance
