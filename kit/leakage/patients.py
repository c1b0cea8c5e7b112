"""The unit of every test: rows of one patient are one piece of evidence."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from kit.arrays import Bools, Ints
from kit.leakage.statistics import deal_folds, fisher_p


@dataclass(frozen=True)
class Patients:
    """Each patient is represented by one row, so that patients can be permuted as wholes.

    Where positives are rare that is one of her positive rows, if she has any. Where most patients
    have some, it is a random row.
    """

    noun: str  # "patients", "groups" or "rows"
    of_row: Ints
    rows: Ints  # the row that stands for each patient
    sick: Bools
    strata: Ints  # more rows are more chances to be sick, so only like sizes swap outcomes
    folds: Ints
    mixed: bool  # whether some patient has rows of both classes
    by_any_row: bool

    @classmethod
    def of(cls, codes: Ints | None, y: Bools, noun: str, rng: np.random.Generator) -> Self:
        """From a code for each row. A row without one (-1) is a patient of its own."""
        own = np.arange(len(y))
        of_row = own if codes is None else pd.factorize(np.where(codes < 0, -1 - own, codes))[0]
        sizes, hits = np.bincount(of_row), np.bincount(of_row, y)
        mixed = bool(((hits > 0) & (hits < sizes)).any())
        by_any_row = abs((hits > 0).mean() - 0.5) <= abs((hits / sizes).mean() - 0.5)
        lottery = rng.permutation(len(y)) + (len(y) * y if by_any_row else 0)
        best = np.zeros(len(sizes), np.intp)
        np.maximum.at(best, of_row, lottery)
        rows = np.empty(len(sizes), np.intp)
        won = np.flatnonzero(lottery == best[of_row])
        rows[of_row[won]] = won
        strata = np.zeros(len(sizes), np.intp)
        if mixed and by_any_row:
            strata = np.ceil(np.log2(sizes)).astype(np.intp)
        folds = deal_folds(y[rows], rng)
        return cls(noun, of_row, rows, y[rows], strata, folds, mixed, bool(by_any_row))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def grouped(self) -> bool:
        return len(self.rows) < len(self.of_row)

    @property
    def too_few(self) -> str:
        return f"{self.sick.sum():,} positive of {len(self):,} {self.noun} are too few to test."

    def association_p(self, flag: Bools, y: Bools) -> float:
        """Whether a flag on rows goes with the label, between patients or within them."""
        between = fisher_p(flag[self.rows], self.sick)
        if not self.mixed:
            return between
        # Cochran, Mantel and Haenszel's test: labels are permuted within each patient.
        n, hits, flags = (np.bincount(self.of_row, counted) for counted in (None, y, flag))
        excess = (flag & y).sum() - (hits * flags / n).sum()
        variance = (hits * (1 - hits / n) * flags * (1 - flags / n) / np.maximum(n - 1, 1)).sum()
        within = 2 * ndtr((0.5 - abs(excess)) / np.sqrt(variance)) if variance >= 5 else 1
        return min(2 * min(between, float(within)), 1)
