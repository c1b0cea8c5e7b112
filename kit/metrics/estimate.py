"""A value with its interval, from bootstrap draws or from a count."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from kit.arrays import Floats
from kit.errors import InputError


@dataclass(frozen=True)
class Estimate:
    """A `value` with its interval from `low` to `high`, all in one unit. It formats as prose.

    Examples
    --------
    >>> f"{Estimate(0.5, 0.25, 0.75):.0%}"
    '50% (25% to 75%)'
    """

    value: float
    low: float
    high: float

    @property
    def interval(self) -> tuple[float, float]:
        return self.low, self.high

    @classmethod
    def from_draws(cls, value: float, draws: Floats, level: float = 0.95) -> "Estimate":
        """The percentile interval. A draw without positives has no score and is left out."""
        draws = draws[~np.isnan(draws)]
        ends = tails(level)
        low, high = np.quantile(draws, ends) if len(draws) else (np.nan, np.nan)
        # Rounding error must not decide on which side of zero a difference lies.
        return cls(*(round(float(number), 12) + 0.0 for number in (value, low, high)))

    def __format__(self, spec: str) -> str:
        spec = spec or ".4g"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def proportion(count: float, total: float, level: float = 0.95) -> Estimate:
    """A share with Wilson's interval. Unlike SciPy's, it takes counts that are not whole."""
    share, z = count / total, normal_quantile(level)
    centre = (count + z**2 / 2) / (total + z**2)
    half = z * np.sqrt(count * (1 - share) + z**2 / 4) / (total + z**2)
    low, high = np.clip([centre - half, centre + half], [0, share], [share, 1])
    return Estimate(float(share), float(low), float(high))


def normal_quantile(level: float) -> float:
    """How many standard errors an interval reaches to each side."""
    return NormalDist().inv_cdf(tails(level)[1])


def tails(level: float) -> tuple[float, float]:
    """The quantiles at which an interval ends."""
    if not 0 < level < 1:
        raise InputError(f"The level of an interval lies between 0 and 1, not {level}.")
    return (1 - level) / 2, (1 + level) / 2
