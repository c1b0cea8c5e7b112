"""Measure how much a random split inflates a score, compared with a harder split.

The model memorizes rows, so it shows the most that related rows can add. The same measurement
serves duplicates, groups, neighbouring rows and time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from kit.arrays import Floats, Ints
from kit.leakage import kinds, thresholds
from kit.leakage.checks.check_result import CheckResult
from kit.leakage.checks.neighbours import Points, screening_sample
from kit.leakage.checks.trends import comes_in_runs
from kit.leakage.findings import Finding
from kit.leakage.quick_model import N_FOLDS, QuickModel
from kit.leakage.statistics import scores
from kit.metrics import Estimate
from kit.splits import count_minority_units, group_folds, merge_groups
from kit.table.columns import Column
from kit.table.roles import ROW_ORDER
from kit.table.split import FEWEST, forward_split
from kit.table.table import Table

MOST_DATES = 3  # the date columns that are tried as the time
MOST_BLOCKS, FEWEST_BLOCK_ROWS = 30, 8


@dataclass(frozen=True)
class _Inflation:
    """The scores under an `easy` and a `hard` split, and whether they differ beyond chance."""

    easy: Estimate
    hard: Estimate
    is_sure: bool

    @property
    def gain(self) -> float:
        return self.easy.value - self.hard.value

    def reaches(self, least: float) -> bool:
        return self.is_sure and self.gain >= least


def _compare(easy: QuickModel, hard: QuickModel) -> _Inflation:
    """Score the memorizing model under two splits, and compare its errors unit by unit."""
    easy, hard = (replace(model, memorizes=True) for model in (easy, hard))
    rises = hard.losses(hard.predictions(hard.X)) - easy.losses(easy.predictions(easy.X))
    by_unit = pd.Series(rises).dropna().groupby(pd.Series(hard.units)).sum()
    is_sure = by_unit.mean() > thresholds.SURE_INFLATION * by_unit.sem()
    return _Inflation(easy.estimate(easy.X), hard.estimate(hard.X), bool(is_sure))


def _of_dividing(
    table: Table, base: Ints, sets: Ints, pieces: Ints, more: Sequence[Column] = ()
) -> _Inflation | None:
    """Compare folds that keep only `base` whole with folds that keep `sets` whole too."""
    if (easy := QuickModel.of(table, base, pieces, more)) is None:
        return None
    units = merge_groups(base, sets)[easy.X.index]
    if count_minority_units(easy.strata, units) < FEWEST:
        return None
    pairs = group_folds(easy.strata, units, np.random.default_rng(0), N_FOLDS)
    return _compare(easy, replace(easy, units=units, pairs=pairs))


def weigh(result: CheckResult, table: Table, declared: Ints) -> CheckResult:
    """Make a finding on groups or duplicates a mere warning unless dividing them inflates a score.

    `declared` holds the groups that the user has declared, which her own folds keep whole anyway.
    """
    if result.related is None or not result.findings:
        return result
    finding, *others = result.findings
    if (
        finding.kind not in kinds.ON_RELATED_ROWS
        or finding.grade == "warning"
        or finding.may_be_proxy
    ):
        return result
    # A model may be given the group's column itself, unless that is only part of an ID.
    more = [table.columns[name] for name in finding.columns if finding.kind == kinds.GROUPS]
    inflation = _of_dividing(table, declared, result.related, result.related, more)
    if inflation is None:
        return replace(result, findings=[replace(finding, severity="warning", asks=True), *others])
    finding = replace(finding, inflation=inflation.gain)
    if finding.severity == "leak":
        # Many duplicates that keep their target can only raise a score, so no test is needed.
        y, original = table.target.values, result.related
        are_copies = (original != np.arange(len(y))) & (y == y[original])
        if are_copies.mean() >= thresholds.MATERIAL_SHARE:
            inflation = replace(inflation, is_sure=True)
    if finding.severity != "leak" or not inflation.reaches(thresholds.MATERIAL_GAIN):
        # Groups that clearly are groups need no further proof, which few groups could not give.
        is_certain = bool(finding.split and finding.columns and table.grouping)
        is_certain = is_certain and finding.columns[0] in table.identifiers
        asks = inflation.gain >= thresholds.WORTH_ASKING and (inflation.is_sure or is_certain)
        finding = replace(finding, severity="warning", asks=asks)
    return replace(result, findings=[finding, *others])


def check_dates(table: Table) -> CheckResult:
    """Find a date column that is the time: testing on later periods gives a clearly lower score."""
    dates = [c for c in table.features if c.kind == "date" and c.name not in table.leaking]
    tried = [column for column in dates if column.name not in table.roles.keep][:MOST_DATES]
    found = [(each, column) for column in tried if (each := _of_shuffling(table, column))]
    found = [pair for pair in found if pair[0].reaches(thresholds.NEIGHBOUR_INFLATION)]
    if not found:
        reason = "No time was named with --time"
        reason += ", and splitting by date does not clearly lower the score." if dates else "."
        return CheckResult(reason, skipped=True)
    inflation, column = max(found, key=lambda pair: pair[0].gain)
    finding = _finding(kinds.TIME_SERIES, table, [column.name], inflation, split="time")
    return CheckResult("", [finding], settled=replace(table, time=column))


def _of_shuffling(table: Table, column: Column) -> _Inflation | None:
    """Compare testing on later periods with the same split of shuffled dates."""
    if (model := QuickModel.of(table, table.fold_units)) is None:
        return None
    times = column.values[model.X.index].astype(float)
    units = np.unique(model.units, return_inverse=True)[1]
    easy = forward_split(table.rng("time").permutation(times), model.strata, units, 0)
    hard = forward_split(times, model.strata, units, 0)
    if easy is None or hard is None:
        return None
    return _compare(replace(model, pairs=easy.pairs), replace(model, pairs=hard.pairs))


def check_neighbours(table: Table) -> CheckResult:
    """Find replicates and time series that no column names: consecutive rows that are alike."""
    n, has_groups = len(table.y), table.grouping and table.units.grouped
    if has_groups or table.time or table.roles.no_groups or n < 10 * FEWEST_BLOCK_ROWS:
        return CheckResult("")
    steps = np.diff(table.target.values * 1.0)
    if table.target.task == "regression" and steps.min() * steps.max() >= 0:
        return CheckResult("")  # The file is sorted by the target.
    points = Points.of(replace(table, test=None))
    # Blocks also lower the score of a file that is merely sorted, so a further sign is needed.
    are_similar = points is not None and _nearest_is_nearby(table, points)
    if not (are_similar or comes_in_runs(table.y)):
        return CheckResult("")
    blocks = _blocks(table, points)
    inflation = _of_dividing(table, table.fold_units, blocks, np.arange(n) // FEWEST_BLOCK_ROWS)
    if inflation is None or inflation.gain < thresholds.WORTH_ASKING_IF_STRONG:
        return CheckResult("")
    if not (are_similar or inflation.reaches(thresholds.NEIGHBOUR_INFLATION)):
        return CheckResult("")
    finding = _finding(kinds.NEIGHBOURS, table, [], inflation, split="group")
    settled = replace(table, related=merge_groups(table.fold_units, blocks))
    return CheckResult("", [finding], settled=settled)


def _nearest_is_nearby(table: Table, points: Points) -> bool:
    """Return whether a row's most similar row is often within a few lines of it."""
    distinct = np.unique(table.fold_units, return_index=True)[1]
    rows, strata = screening_sample(distinct), table.target.strata
    nearest = points.nearest(rows, distinct)[:, :2]
    nearest = np.where(nearest[:, 0] == rows, nearest[:, -1], nearest[:, 0])
    share = np.mean(np.abs(nearest - rows) <= thresholds.NEARBY_LINES)
    # In a file that is sorted by class, the most similar row is somewhere in the same class.
    sizes = np.bincount(strata[distinct])[strata[rows]]
    chance = np.minimum(2 * thresholds.NEARBY_LINES / sizes, 1).mean()
    return bool(share >= max(thresholds.ABOVE_CHANCE * chance, thresholds.MATERIAL_SHARE))


def _blocks(table: Table, points: Points | None) -> Ints:
    """Divide the rows into consecutive blocks, each ending where successive rows differ most."""
    n = len(table.y)
    size = max(n // MOST_BLOCKS, FEWEST_BLOCK_ROWS)
    change: Floats = (np.diff(table.target.strata) != 0) * 1.0
    if points is not None:
        change += np.abs(np.diff(points.values, axis=0) / points.scale).mean(axis=1)
    starts = range(size // 2, n - size, size)
    ends = [start + int(change[start : start + size].argmax()) for start in starts]
    return np.searchsorted(ends, np.arange(n))


def _finding(
    kind: kinds.Kind, table: Table, columns: list[str], inflation: _Inflation, split: str
) -> Finding:
    """Return the question about a harder split that clearly lowers the score."""
    evidence = scores({kind.texts["harder"]: inflation.hard, "random split": inflation.easy})
    fields: dict[str, Any] = {"asks": True, "split": split, "inflation": inflation.gain}
    fields["option_value"] = columns[0] if columns else ROW_ORDER
    return Finding.of(kind, table, columns, evidence, **fields)
