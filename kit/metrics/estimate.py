"""The `Estimate` class, and confidence intervals from bootstrap draws or for a proportion."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from kit.arrays import Floats
from kit.errors import InputError


@dataclass(frozen=True)
class Estimate:
    """A `value` with its confidence interval from `low` to `high`, all in the same unit.

    A format specification applies to all three numbers.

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
        """The confidence interval as the pair `(low, high)`."""
        return self.low, self.high

    @classmethod
    def from_draws(cls, value: float, draws: Floats, level: float = 0.95) -> "Estimate":
        """Return `value` with the percentile interval of its bootstrap `draws`.

        Draws that are NaN, such as the score of a sample without positives, are ignored.
        """
        draws = draws[~np.isnan(draws)]
        ends = tails(level)
        low, high = np.quantile(draws, ends) if len(draws) else (np.nan, np.nan)
        return cls.rounded(value, low, high)

    @classmethod
    def rounded(cls, value: float, low: float, high: float) -> "Estimate":
        """Return the estimate without floating-point error, which could decide a gain's sign."""
        # Adding 0.0 turns -0.0 into 0.0.
        return cls(*(round(float(number), 12) + 0.0 for number in (value, low, high)))

    def __format__(self, spec: str) -> str:
        spec = spec or ".4g"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def proportion(count: float, total: float, level: float = 0.95) -> Estimate:
    """Return `count / total` with Wilson's confidence interval.

    Unlike SciPy's version, this accepts counts that are not whole numbers.
    """
    share, z = count / total, normal_quantile(level)
    centre = (count + z**2 / 2) / (total + z**2)
    half = z * np.sqrt(count * (1 - share) + z**2 / 4) / (total + z**2)
    low, high = np.clip([centre - half, centre + half], [0, share], [share, 1])
    return Estimate(float(share), float(low), float(high))


def normal_quantile(level: float) -> float:
    """Return the half-width, in standard errors, of a normal interval at this confidence level."""
    return NormalDist().inv_cdf(tails(level)[1])


def tails(level: float) -> tuple[float, float]:
    """Return the lower and upper quantiles of a two-sided interval at this confidence level."""
    if not 0 < level < 1:
        raise InputError(f"The confidence level must be between 0 and 1, not {level}.")
    return (1 - level) / 2, (1 + level) / 2
