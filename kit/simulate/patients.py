"""Who is in a simulated cohort: each patient's source, outcome and ID."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kit.arrays import Ints

SAMPLES = ("train", "test", "new_hospital")
NEW_HOSPITAL = 5  # the contest's sources are 1 to 4

PUBLISHED_PATIENTS = 1712
PATIENTS_IN_BIN = np.array([254, 414, 21, 1023])
# The report's rounded rates (36%, 1%, 18, 0) allow only 116 of its 118 cancers. These are near.
SICK_IN_BIN = np.array([94, 6, 18, 0])
# The report gives no upper end for the last bin.
ID_BINS = [(1, 20_000), (100_000, 500_000), (4_000_000, 4_870_000), (4_870_001, 5_500_000)]


def draw_patients(
    n: int, sample: str, id_leak: float, world: np.random.Generator, rng: np.random.Generator
) -> pd.DataFrame:
    """One row per patient, in random order: `patient`, `source` and `sick`."""
    n_sick = round(n * SICK_IN_BIN.sum() / PUBLISHED_PATIENTS)
    sick_in_bin = _apportion(n_sick, SICK_IN_BIN)
    in_bin = sick_in_bin + _apportion(n - n_sick, PATIENTS_IN_BIN - SICK_IN_BIN)
    source = np.repeat([1, 2, 3, 4], in_bin)
    sick = np.concatenate([np.arange(k) < s for k, s in zip(in_bin, sick_in_bin, strict=True)])

    drawn = []
    for (low, high), count in zip(ID_BINS, in_bin, strict=True):
        # The world deals every ID to one sample, so no two samples share a patient.
        owner = world.integers(len(SAMPLES), size=high - low + 1, dtype=np.int8)
        free = low + np.flatnonzero(owner == SAMPLES.index(sample))
        drawn.append(rng.choice(free, count, replace=False))
    ids = np.concatenate(drawn)

    order = rng.permutation(n)
    if sample == "new_hospital":
        source[:], id_leak = NEW_HOSPITAL, 0.0
    swapped = rng.permutation(n)[: round(n * (1 - id_leak))]
    ids[swapped] = rng.permutation(ids[swapped])
    return pd.DataFrame({"patient": ids[order], "source": source[order], "sick": sick[order]})


def _apportion(total: int, weights: ArrayLike) -> Ints:
    """Whole numbers in proportion to the weights that add up to the total."""
    running = np.cumsum(weights)
    return np.diff(np.round(total * running / running[-1]).astype(int), prepend=0)
