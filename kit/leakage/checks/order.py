"""The `identifier`, `order` and `time` checks: does the target follow some order of the rows?"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression

from kit.arrays import Floats, Ints
from kit.leakage import kinds, thresholds
from kit.leakage.checks.check_result import CheckResult, Sources, combined, for_each_contrast
from kit.leakage.checks.trends import Trend, find_trend, is_only_runs, spread_of
from kit.leakage.findings import Finding
from kit.leakage.statistics import can_be_significant, has_power, information
from kit.models.id_ranges import IdOrder
from kit.table.columns import Column
from kit.table.privacy import spell_threshold
from kit.table.table import Table, Units
from kit.wording import format_names

MAX_DETECTED_IDS = 8  # the most ID columns that are tested without being declared


def _trend_along(
    table: Table, keys: Floats, rows: Ints, strata: Ints, alpha: float, **spelling: Any
) -> tuple[Trend | None, bool]:
    """Return the trend among these rows, if there is one, and whether the test had power."""
    has_key = np.isfinite(keys[rows])
    keys, positive = keys[rows[has_key]], table.y[rows[has_key]]
    if not can_be_significant(positive) or keys.min() == keys.max():
        return None, False
    trend = find_trend(keys, positive, strata[has_key], alpha, table.rng("order"), **spelling)
    return trend, has_power(positive, alpha)


def _finding(
    kind: kinds.Kind,
    table: Table,
    columns: list[str],
    trend: Trend,
    alpha: float,
    remarks: Iterable[str] = (),
    units: str = "",
    **fields: Any,
) -> Finding:
    """Return the finding about a trend."""
    facts = {"ranges": len(trend.ranges), "spread": spread_of(trend.ranges)}
    facts["units"] = units or table.units.noun
    fields |= {"effect": trend.effect, "p_value": trend.p_value, "threshold": alpha}
    return Finding.of(kind, table, columns, trend.ranges, facts, remarks, **fields)


def _as_sources(trend: Trend, keys: Floats, columns: list[str], can_leak: bool) -> Sources:
    """Return a trend's ranges as possible sources."""
    of_row = np.where(np.isnan(keys), -1, np.searchsorted(trend.starts, keys, "right"))
    what = f"the ranges of {columns[0]!r}" if columns else "the ranges of consecutive rows"
    return Sources(columns, what, of_row, list(trend.ranges["label"]), can_leak)


def check_identifier(table: Table, alpha: float) -> CheckResult:
    """Test whether the positive rate differs between ranges of each ID column."""
    grouping = table.grouping
    group = [grouping.column.name] if grouping and not grouping.is_prefix else []
    evident = [name for name in table.ids if name not in table.roles.ids]
    names = list(dict.fromkeys([*group, *table.roles.ids, *evident[:MAX_DETECTED_IDS]]))
    results = [
        for_each_contrast(partial(_check_id, name), table, alpha / len(names), once=True)
        for name in names
    ]
    if not names:
        reason = "No column is clearly an ID. If there is one, name it with --id."
        results.append(CheckResult(reason, skipped=True))
    if others := evident[MAX_DETECTED_IDS:]:
        reason = f"To test {format_names(others)} too, name them with --id."
        results.append(CheckResult(reason, skipped=True))
    unique = [column for column in table.features if column.may_be_id()]
    for column in unique[:MAX_DETECTED_IDS] if len(table.units) >= thresholds.FEWEST_UNIQUE else []:
        found = for_each_contrast(partial(_check_possible_id, column), table, alpha, once=True)
        results.append(found)
    return combined(*results)


def _check_id(name: str, table: Table, alpha: float) -> CheckResult:
    """Test one ID column."""
    column, grouping, rng = table.columns[name], table.grouping, table.rng("identifier")
    keys, spell, gaps = _id_ranks(column)
    rows, strata, noun = table.units.rows, table.units.strata, table.units.noun
    rows, strata = rows[~np.isnan(keys[rows])], strata[~np.isnan(keys[rows])]
    distinct, codes = np.unique(keys[rows], return_inverse=True)
    if len(distinct) < len(rows):  # Units that share an ID count as one observation.
        sharing = Units.of(codes, table.y[rows], "IDs", rng)
        rows, strata, noun = rows[sharing.rows], sharing.strata, sharing.noun
    trend, tested = _trend_along(table, keys, rows, strata, alpha, spell=spell, gaps=gaps)
    if trend is None and tested:
        return CheckResult(f"Ranges of {name!r} do not predict the target.")
    if trend is None:
        return CheckResult(f"There are too few IDs of each class to test {name!r}.", skipped=True)

    declared = name in (table.roles.group, *table.roles.ids)
    doubt = trend.doubt
    if not declared and column.is_saved_index():
        doubt = "index"
    elif not (doubt or declared or name in table.ids):
        doubt = "undeclared"
    elif not (doubt or declared or grouping) and all(
        is_only_runs(table.y[rows[np.argsort(place)]], alpha, rng) for place in (rows, keys[rows])
    ):
        doubt = "runs"
    remarks = [doubt, "sorted" if _is_row_order(table, name) else ""]
    severity = "warning" if doubt else "leak"
    asks = doubt in ("borderline", "runs", "index") and trend.material
    finding = _finding(
        kinds.ID_RANGES, table, [name], trend, alpha, remarks, noun, severity=severity, asks=asks
    )
    sources = None
    if not trend.doubt and name in table.identifiers:
        # Sources number their cases in separate blocks. One unbroken series is only an order.
        sources = _as_sources(trend, keys, [name], can_leak=trend.in_blocks and not doubt)
    return CheckResult("", [replace(finding, drop=[name])], sources=sources)


def _check_possible_id(column: Column, table: Table, alpha: float) -> CheckResult:
    """Test an integer column without repeats, which may be an ID or a precise measurement."""
    keys, spell, _ = _id_ranks(column)
    units = table.units
    trend, _ = _trend_along(table, keys, units.rows, units.strata, alpha, spell=spell)
    if trend is None or trend.doubt:
        return CheckResult("")
    # The target follows a measurement gradually, perhaps with one peak, but an ID in steps.
    curve = np.vander(10 * rankdata(keys[units.rows]) / len(units) - 5, 3)
    gradual = LogisticRegression().fit(curve, units.positive).predict_proba(curve)[:, 1]
    if information(gradual, units.positive) >= trend.information:
        return CheckResult("")
    return CheckResult(
        "", [_finding(kinds.MAY_BE_ID, table, [column.name], trend, alpha, asks=True)]
    )


def _is_row_order(table: Table, name: str) -> bool:
    """Return whether an ID strictly increases or strictly decreases along the file."""
    steps = np.diff(_id_ranks(table.columns[name])[0][np.sort(table.units.rows)])
    return bool((steps > 0).all() or (steps < 0).all())


def mark_repeats(findings: list[Finding], table: Table) -> list[Finding]:
    """Mark the findings that only repeat the first one about an ID that is the row order."""
    first: Finding | None = None
    marked = []
    for finding in findings:
        is_id = finding.kind == kinds.ID_RANGES and _is_row_order(table, finding.columns[0])
        is_milder = first and (first.severity == "leak" or finding.severity != "leak")
        if first and is_milder and (is_id or finding.kind == kinds.ROW_ORDER):
            summary = finding.kind.texts["repeat"].format(first=first.columns[0])
            finding = replace(finding, summary=summary, same_as=first.columns[0])
        elif is_id:
            first = finding
        marked.append(finding)
    return marked


def _id_ranks(
    column: Column,
) -> tuple[Floats, Callable[[Any], str], Callable[[NDArray[Any]], Floats]]:
    """Return each row's rank among the IDs (NaN if missing), and two functions of ranks.

    The first function spells the ID at a rank, and the second gives the gaps between ranks.
    """
    if column.levels is None:
        return column.values.astype(float), partial(column.spell, exact=True), np.diff
    order = IdOrder.of(column.levels)
    ranked = order.keys(column.levels).argsort(kind="stable").to_numpy()
    ids = column.levels[ranked]
    places = np.append(np.argsort(ranked), np.nan)[column.values]
    return places, lambda place: ids[int(place)], lambda seen: order.gaps(ids[seen.astype(int)])


def check_order(table: Table, alpha: float) -> CheckResult:
    """Test whether the positive rate depends on a row's position in the file."""
    units, keys = table.units, (table.positions + 1).astype(float)
    trend, tested = _trend_along(
        table, keys, units.rows, units.strata, alpha, spell="{:.0f}".format
    )
    if trend is None or trend.borderline:
        reason = "A row's position in the file does not predict the target."
        return CheckResult(reason if tested else units.too_few, skipped=not tested)
    in_file_order = units.positive[np.argsort(units.rows)]
    in_runs = table.grouping is None and is_only_runs(in_file_order, alpha, table.rng("runs"))
    # This is never a leak, because no model sees the row number.
    finding = _finding(
        kinds.ROW_ORDER, table, [], trend, alpha, ["runs" if in_runs else trend.doubt]
    )
    sources = _as_sources(trend, keys, [], False) if trend.material and not in_runs else None
    return CheckResult("", [finding], sources=sources)


def check_drift(table: Table, alpha: float) -> CheckResult:
    """Test whether the positive rate differs between periods of the declared time."""
    column, units = table.time, table.units
    assert column is not None
    spell = partial(spell_threshold, table, column)
    trend, tested = _trend_along(table, column.values, units.rows, units.strata, alpha, spell=spell)
    if trend is None or trend.borderline:
        reason = "The target does not change over time."
        return CheckResult(reason if tested else units.too_few, skipped=not tested)
    periods = trend.ranges.assign(label=trend.ranges["label"].str.replace("range", "period"))
    columns = [column.name] if table.roles.time else []
    trend = replace(trend, ranges=periods)
    return CheckResult("", [_finding(kinds.DRIFT, table, columns, trend, alpha, split="time")])
