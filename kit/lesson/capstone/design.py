"""Decide what a seed's case contains, and simulate its table and the rows that it meets in use."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from kit.lesson.capstone.stories import STORIES, WEATHER, Measurement, Story

FAULTS = (
    NO_TEST_SET := "no test set",
    PREPROCESSING := "preprocessing",
    SELECTION := "feature selection",
    DUPLICATES := "duplicates",
    ILLEGITIMATE := "illegitimate feature",
    FUTURE := "training on the future",
    RELATED := "related rows",
    UNTYPICAL := "untypical test cases",
)
# Each of these faults needs its own kind of table, which a correct analysis may have as well.
_TABLE_FAULTS = (SELECTION, DUPLICATES, FUTURE, RELATED)
N_CHANNELS = 600
ROWS_PER_CLUSTER = 4  # The rows of one unit, or of one day.


@dataclass(frozen=True)
class Design:
    """The hidden facts of a case.

    `risk` is the fault that the table invites, if any, whether or not the analysis commits it.
    `strength` is the distance between the classes in each signal, in standard deviations. With
    `id_leaks`, the illegitimate feature is the record number. `count_is_early` and `measured_only`
    are honest reasons for a high score: a strong feature that is available at prediction time, and
    a model that will be used only on the easier cases.
    """

    story: Story
    faults: frozenset[str]
    risk: str | None
    strength: float
    share_estimated: float
    id_leaks: bool
    count_is_early: bool
    measured_only: bool

    @property
    def context(self) -> tuple[Measurement, ...]:
        """The features that describe a row's day or unit, and say nothing about new ones."""
        return WEATHER if self.risk == FUTURE else self.story.traits


def _can_be_told_apart(faults: tuple[str, ...]) -> bool:
    """Return whether these faults can share a case without one of them implying another."""
    overlapping = {NO_TEST_SET, *_TABLE_FAULTS}.intersection(faults)
    return len(overlapping) <= 1 and not {NO_TEST_SET, PREPROCESSING} <= set(faults)


def draw_design(seed: int) -> Design:
    """Return the design of a seed's case. A quarter of the cases have no fault."""
    rng = np.random.default_rng([seed, 0])
    n_faults = rng.choice(3, p=[0.25, 0.45, 0.3])
    choices = list(filter(_can_be_told_apart, combinations(FAULTS, n_faults)))
    faults = frozenset(choices[rng.integers(len(choices))])
    risks = [fault for fault in _TABLE_FAULTS if fault in faults] or list(_TABLE_FAULTS)
    risk = risks[rng.integers(len(risks))]
    # A score that is honestly high leaves too little room for the other faults to show.
    is_honestly_high, by_count = faults <= {NO_TEST_SET}, rng.random() < 0.5
    # The true score varies, so that it cannot be guessed. Leaving out the estimated rows matters
    # only if they are many and the others are easy, and selection inflates only a modest score.
    strength, share_estimated = rng.uniform(0.45, 0.95), 0.15
    if UNTYPICAL in faults or (is_honestly_high and not by_count):
        strength, share_estimated = rng.uniform(0.9, 1.3), 0.45
    elif SELECTION in faults:
        strength = rng.uniform(0.5, 0.6)
    return Design(
        story=STORIES[rng.integers(len(STORIES))],
        faults=faults,
        risk=None if NO_TEST_SET in faults else risk,
        strength=strength,
        share_estimated=share_estimated,
        id_leaks=ILLEGITIMATE in faults and rng.random() < 0.35,
        count_is_early=is_honestly_high and by_count,
        measured_only=is_honestly_high and not by_count,
    )


def simulate_table(design: Design, seed: int) -> pd.DataFrame:
    """Return the table that the colleague analysed."""
    rng = np.random.default_rng([seed, 1])
    n_rows = {SELECTION: 1000, DUPLICATES: 1600, FUTURE: 4400, RELATED: 3600, None: 3000}
    table = _simulate_rows(design, n_rows[design.risk], rng)
    if design.risk == DUPLICATES:
        table = pd.concat([table, table.sample(frac=0.7, random_state=rng)])
    if design.risk != FUTURE:
        table = table.sample(frac=1, random_state=rng)
    return table.reset_index(drop=True)


def simulate_use(design: Design, seed: int) -> pd.DataFrame:
    """Return new rows of the kind that the model is meant for, from new units and new days."""
    rows = _simulate_rows(design, 10_000, np.random.default_rng([seed, 2]))
    return rows[rows["estimated"] == 0] if design.measured_only else rows


def _simulate_rows(design: Design, n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Simulate the labels first, and then the columns given the labels."""
    story, row = design.story, np.arange(n_rows)
    cluster = row // ROWS_PER_CLUSTER if design.risk in (FUTURE, RELATED) else row
    # The rows of a cluster have similar values and labels, so a model gains by recognizing it.
    log_odds = rng.normal(-2, 8, size=n_rows)[cluster]
    y = (rng.logistic(size=n_rows) < log_odds).astype(int)
    is_estimated = rng.random(n_rows)[cluster] < design.share_estimated
    archive_order = rng.normal(size=n_rows) + 2.2 * y * design.id_leaks

    table = pd.DataFrame({"record_no": 10_000 + archive_order.argsort().argsort()})
    units = cluster if design.risk == RELATED else row
    table[story.unit] = 100 + rng.permutation(n_rows)[units]
    if design.risk == FUTURE:
        table["date"] = (np.datetime64("2021-01-01") + cluster).astype(str)
    if PREPROCESSING in design.faults:
        table[story.staff] = [f"S{code:03}" for code in rng.integers(n_rows // 3, size=n_rows)]
    # Estimated values say nothing about the label, which makes those rows the hard cases.
    shift = design.strength * (y - 0.5) * ~is_estimated
    for name, median, spread in story.signals:
        noise = 0.92 * rng.normal(size=n_rows)[cluster] + 0.4 * rng.normal(size=n_rows)
        table[name] = (median * np.exp(spread * (shift + noise))).round(2)
    for name, median, spread in design.context:
        table[name] = (median * np.exp(spread * rng.normal(size=n_rows)[cluster])).round(2)
    table["estimated"] = is_estimated.astype(int)
    table[story.count] = rng.poisson(1 + 2.8 * y)
    table[story.target] = y
    if design.risk == SELECTION:
        channels = rng.normal(size=(n_rows, N_CHANNELS)).round(2)
        table = table.join(pd.DataFrame(channels).add_prefix("channel_"))
    return table
