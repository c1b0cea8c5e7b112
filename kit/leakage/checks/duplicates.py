"""The `duplicates` check: find equal and nearly equal rows, so that they can share a fold."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import poisson

from kit.arrays import Bools, Ints
from kit.leakage import kinds, thresholds
from kit.leakage.checks.check_result import CheckResult
from kit.leakage.checks.equal_rows import chance_of_match, first_equal_row
from kit.leakage.checks.neighbours import Points, near_duplicate_pairs
from kit.leakage.findings import Finding
from kit.leakage.statistics import if_significant, shares
from kit.splits import merge_groups
from kit.table.columns import Column
from kit.table.roles import DUPLICATES
from kit.table.table import Table
from kit.wording import count


def check(table: Table, alpha: float) -> CheckResult:
    """Look for duplicates within the table, and between it and the test table."""
    # Duplicates often get new IDs, so only the features and the time are compared.
    columns = list(table.features)
    if table.roles.time:
        columns.append(table.columns[table.roles.time])
    if not columns:
        return CheckResult("There are no features to compare.", skipped=True)
    n = len(table.y)
    if table.test is not None:
        alpha /= 2  # There are two tests: within the table, and across the split.
    first = first_equal_row([column.values for column in columns])
    pooled = [column.pooled() for column in columns if column.test is not None]
    first_pooled = first_equal_row([column.values for column in pooled]) if pooled else first
    points = Points.of(table)
    first_near = _first_near_duplicate(table, points, first_pooled)
    near = _if_enough((first_near != first_pooled)[:n])
    original = np.where(near, first_near[:n], first)
    result = _check_within(table, columns, first, original, alpha)

    if pooled:
        # By chance, test rows match training rows as often as training rows match each other.
        is_proven = any(finding.severity == "leak" for finding in result.findings)
        chance_rate = 0 if is_proven else 2 * np.mean(first != np.arange(n))
        near = _if_enough((first_near[n:] < n) & (first_pooled[n:] >= n))
        found = _find_in_test(table, pooled, first_pooled, near, chance_rate, alpha)
        reason = f"{result.reason} No more test rows equal a training row than chance explains."
        result = replace(result, reason=reason, findings=[*result.findings, *found])
    if points is None:
        limit = "Finding near-duplicates and synthetic rows needs two numeric columns."
        return replace(result, reason=f"{result.reason} {limit}", skipped=True)
    return result


def _if_enough(near: Bools) -> Bools:
    """Return the mask of near-duplicates, or an empty one if there are too few to matter."""
    return near if near.mean() >= thresholds.MATERIAL_NEAR_COPIES else np.zeros_like(near)


def _check_within(
    table: Table, columns: list[Column], first: Ints, original: Ints, alpha: float
) -> CheckResult:
    """Judge the rows that equal an earlier row (`first`), or are near one too (`original`)."""
    y, group, own = table.target.values, table.units.of_row, np.arange(len(first))
    repeated, compared = first != own, own
    later_rows = len(y) - len(table.units)
    if _has_certain_groups(table) and repeated.sum() >= thresholds.DESCRIBES_THE_GROUP * later_rows:
        # The features describe the group and not the row, so only groups can be duplicates.
        repeated, compared = repeated & (group != group[first]), table.units.rows
    has_near = bool((original != first).any())
    rows = repeated | (original != first)
    if not rows.any():
        return CheckResult("No row is a duplicate of another.")

    p_value = _repeats_p(table, columns, first, repeated)
    rng = table.rng("duplicates")
    permuted = first_equal_row([rng.permutation(column.values[compared]) for column in columns])
    n_distinct, n_permuted = len(np.unique(first[compared])), len(np.unique(permuted))
    conflicts = int((rows & (y != y[original])).sum())
    is_copied = n_distinct <= thresholds.COPIED * n_permuted
    is_copied = is_copied and conflicts <= thresholds.MATERIAL_SHARE * rows.sum()
    # One or two rows that occur many times are placeholders, and not a sign of copying.
    is_widespread = len(np.unique(original[rows])) >= thresholds.MIN_NEAR_DUPLICATES
    is_proven = is_widespread and (p_value <= alpha or has_near or is_copied)
    sets = merge_groups(group, original)
    # Where the columns have few values, separate cases are bound to be equal.
    is_coarse = np.bincount(sets).max() > max(len(y) / 20, 2 * np.bincount(group).max())
    is_many = rows.mean() >= thresholds.MATERIAL_SHARE
    by_chance = is_many and n_distinct >= thresholds.EQUAL_BY_CHANCE * n_permuted
    by_chance = by_chance and len(compared) - n_permuted >= (len(compared) - n_distinct) / 2
    equal = f"An earlier row has the same features as {count(int(rows.sum()), 'row')}"
    if not is_proven and (by_chance or (is_coarse and is_many)):
        return CheckResult(f"{equal}, which is expected where columns have so few values.")

    findings = []
    if rows.mean() >= thresholds.MATERIAL_COPIES and (is_proven or is_many):
        # `harder_splits.weigh` lowers the severity if the duplicates do not inflate a score.
        finding = Finding.of(
            kinds.NEAR_COPIES if has_near else kinds.COPIES,
            table,
            [],
            shares(["rows"], [rows.sum()], [len(y)]),
            {"conflicts": conflicts},
            ["conflicts"] if conflicts else [],
            severity="leak" if is_proven else "warning",
            split="group",
            asks=not is_proven,
            option_value=DUPLICATES,
            **if_significant(p_value, alpha),
        )
        findings.append(finding)
    if table.roles.keeps_duplicates:
        return CheckResult(f"{equal}, and you confirmed that they are separate cases.", findings)
    settled = replace(table, related=sets)
    if is_proven:  # The tests, too, then count a row and its duplicates as one observation.
        settled = table.in_units(sets, table.units.noun if table.grouping else "distinct rows")
    issue = np.where(repeated, "duplicate", "near-duplicate")
    flagged = pd.DataFrame({"issue": issue, "duplicate_of": table.positions[original]})
    reason = f"{equal}. That is too few to matter, but equal rows share a fold."
    flagged = flagged.set_index(table.positions)[rows]
    return CheckResult(reason, findings, settled=settled, related=original, flagged=flagged)


def _repeats_p(table: Table, columns: list[Column], first: Ints, repeated: Bools) -> float:
    """Return the p-value of the repeated rows whose values make a match unlikely by chance."""
    y, is_original = table.target.strata, first == np.arange(len(first))
    chance = chance_of_match(columns, first, table.rng("duplicates"))
    unlikely = chance <= thresholds.UNLIKELY
    copies, expected = repeated & unlikely, chance[is_original & unlikely].sum() / 2
    chance_of_differing = 1 - ((np.bincount(y) / len(y)) ** 2).sum()
    agree = (copies & (y != y[first])).sum() <= copies.sum() * chance_of_differing / 4
    margin = thresholds.MARGIN if agree else thresholds.WIDE_MARGIN
    return _excess_p(first[copies], margin * expected)


def _find_in_test(
    table: Table, pooled: list[Column], first: Ints, near: Bools, chance_rate: float, alpha: float
) -> list[Finding]:
    """Return a finding if test rows equal training rows more often than chance explains."""
    n, p_value = len(table.y), 1.0
    copies = first[n:] < n
    if copies.any():
        chance = chance_of_match(pooled, first, table.rng("duplicates"))[n:]
        unlikely = chance <= thresholds.UNLIKELY
        expected = max(chance[unlikely].sum() * n / len(first), chance_rate * len(copies))
        p_value = _excess_p(first[n:][copies & unlikely], thresholds.MARGIN * expected)
    rows = near | copies if p_value <= alpha else near
    if not rows.any():
        return []
    severity = "leak" if rows.mean() >= thresholds.MATERIAL_COPIES else "warning"
    fields = {"severity": severity, "split": "group", **if_significant(p_value, alpha)}
    evidence = shares(["duplicates"], [rows.sum()], [len(rows)])
    return [Finding.of(kinds.COPIES_IN_TEST, table, [], evidence, **fields)]


def _excess_p(originals: Ints, expected: float) -> float:
    """Return the Poisson p-value of this many duplicated rows, given the number expected."""
    # A row with many duplicates counts once, because they are not independent events.
    return float(poisson.sf(len(np.unique(originals)) - 1, expected + 1e-9))


def _has_certain_groups(table: Table) -> bool:
    """Return whether the groups are certain. Guessed groups must not excuse duplicates."""
    return bool(table.units.grouped and table.grouping and table.grouping.certain)


def _first_near_duplicate(table: Table, points: Points | None, first: Ints) -> Ints:
    """Return for each row the first row that it equals or nearly equals."""
    unit = np.arange(len(first))
    if points is None or len(points.values) != len(first):
        return first
    distinct = np.flatnonzero(first == unit)
    if _has_certain_groups(table) and table.grouping:
        codes = table.grouping.column.pooled().codes()
        unit[: len(codes)] = np.where(codes < 0, unit[: len(codes)], -1 - codes)
    pairs = near_duplicate_pairs(points, distinct, unit)
    # The search used only some of the columns of a wide table, so confirm the pairs on all.
    for column in table.features if pairs.size else []:
        values = column.pooled().values.astype(float)
        if column.kind != "text" and len(values) == len(first) and np.isfinite(values).any():
            spread = values[np.isfinite(values)].std()
            pairs = pairs[:, ~(np.ptp(values[pairs], axis=0) > thresholds.SLIGHT * spread)]
    # Duplicates keep their target. If the pairs often differ in it, they are only similar rows.
    y, (one, other) = table.target.values * 1.0, pairs[:, (pairs < len(table.y)).all(axis=0)]
    slack = thresholds.SLIGHT_IN_LABEL * y.std() if table.target.task == "regression" else 0
    random_disagreement = np.mean(np.abs(y - np.random.default_rng(0).permutation(y)) > slack)
    disagreement = np.sum(np.abs(y[one] - y[other]) > slack)
    if disagreement > thresholds.MAX_DISAGREEMENT * random_disagreement * len(one):
        return first
    # Each row is linked to itself, and each pair's first row to its second.
    own = np.arange(len(first))
    part = merge_groups(np.append(own, pairs[0]), np.append(own, pairs[1]))[: len(first)]
    return np.unique(part, return_index=True)[1][part][first]
