"""Compare the test table with the training table: their groups, times and distributions."""

from typing import Any

import numpy as np
import pandas as pd

from kit.leakage import kinds, thresholds
from kit.leakage.checks.check_result import CheckResult
from kit.leakage.findings import Finding
from kit.leakage.quick_model import QuickModel
from kit.leakage.statistics import scores, shares
from kit.metrics import Estimate
from kit.table.columns import Column
from kit.table.table import Table
from kit.wording import format_names, percent


def check_overlap(table: Table) -> CheckResult:
    """Look for groups or IDs that occur in both the training and the test table."""
    if table.test is None:
        return CheckResult("No test table was given with --test.", skipped=True)
    keys = []
    if group := table.grouping:
        keys.append((group.column, group.certain or group.column.name in table.roles.ids))
    row_counters = []
    for name in table.ids:
        column, declared = table.columns[name], name in table.roles.ids
        if not declared and _counts_rows(column):
            row_counters.append(name)
        elif all(name != key.name for key, _ in keys):
            keys.append((column, declared or column.named_as in ("person", "id")))
    keys = [(column, certain) for column, certain in keys if _is_in_both(column)]
    note = f" {format_names(row_counters)} only counts each table's rows." if row_counters else ""
    if not keys:
        return CheckResult(
            f"The tables share no ID column; name one with --group.{note}", skipped=True
        )
    findings = [
        found for column, certain in keys for found in _overlap_findings(table, column, certain)
    ]
    findings.sort(key=lambda finding: finding.severity != "leak")
    reason = (
        f"No value of {format_names(column.name for column, _ in keys)} is in both tables.{note}"
    )
    return CheckResult(reason, findings[:1])  # The other IDs would report the same rows.


def _is_in_both(column: Column) -> bool:
    """Return whether both tables have some value in this column."""
    if column.test is None:
        return False
    return not (column.blank(column.values).all() or column.blank(column.test).all())


def _counts_rows(column: Column) -> bool:
    """Return whether the column only numbers each table's rows from the same start."""
    if column.kind != "number" or column.test is None:
        return False
    start = column.values[0]
    return all(np.array_equal(v, start + np.arange(len(v))) for v in (column.values, column.test))


def _overlap_findings(table: Table, column: Column, certain: bool) -> list[Finding]:
    """Return a finding if values of this column occur in both tables."""
    assert column.test is not None
    seen = pd.Series(column.test).isin(column.values).to_numpy() & ~column.blank(column.test)
    if not seen.any():
        return []
    rows, name = int(seen.sum()), column.name
    shared = len(pd.unique(column.test[seen]))
    distinct = len(pd.unique(column.test[~column.blank(column.test)]))
    evidence = shares(["test groups", "test rows"], [shared, rows], [distinct, len(seen)])
    fields: dict[str, Any] = {"severity": "leak"} if certain else {"asks": True}
    facts = {"share": percent(rows / len(seen))}
    return [
        Finding.of(kinds.SHARED_GROUPS, table, [name], evidence, facts, split="group", **fields)
    ]


def check_shift(table: Table) -> CheckResult:
    """Test for distribution shift: can a model tell the test rows from the training rows?"""
    if table.test is None:
        return CheckResult("No test table was given with --test.", skipped=True)
    is_test = np.repeat([0, 1], [len(table.y), len(table.test)])
    units = np.arange(len(is_test))
    if table.grouping and table.grouping.column.test is not None:
        codes = table.grouping.column.pooled().codes()
        # Keep groups whole, or the model would recognise them.
        units = np.where(codes < 0, -1 - units, codes)
    shared = [column.pooled() for column in table.features if column.test is not None]
    if (model := QuickModel.on(shared, is_test, is_test, units, "auc")) is None:
        return CheckResult("There are too few rows or shared features for a model.", skipped=True)

    def tells_apart(columns: list[str]) -> Estimate | None:
        """Return the model's AUC with these columns if it shows a clear shift, else None."""
        area = model.estimate(columns)
        if area.value >= thresholds.SHIFTED and area.low >= thresholds.MATERIAL_AUC:
            return area
        return None

    remaining = list(model.X)
    if (effect := tells_apart(remaining)) is None:
        area = model.estimate(remaining).value
        scored = f"A small model tells the tables apart with an AUC of {area:.2f}"
        if len(remaining) < len(shared) or area >= thresholds.SHIFTED:
            return CheckResult(f"{scored}, but saw too few of the rows or columns.", skipped=True)
        return CheckResult(f"{scored}, where guessing gives 0.5.")
    # One column can mask another, so each is removed before the next is sought.
    names: list[str] = []
    while len(names) < thresholds.MOST_TOGETHER and tells_apart(remaining):
        top = model.ranked(remaining)
        if not top:
            break
        names.append(top[0])
        remaining.remove(top[0])
    names = names or remaining[:1]
    finding = Finding.of(
        kinds.SHIFT,
        table,
        names,
        scores({name: model.estimate([name]) for name in names}),
        {"rest": model.estimate(remaining).value},
        effect=effect,
        # If the user named a time or a source, the test table is meant to differ in it.
        asks=not (table.roles.time or table.roles.source),
    )
    return CheckResult("", [finding])


def check_precedence(table: Table) -> CheckResult:
    """Test whether any test row is earlier than the last training row, by the declared time."""
    if table.test is None or table.roles.time is None:
        return CheckResult("")
    column = table.columns[table.roles.time]
    if column.test is None or not _is_in_both(column):
        return CheckResult(f"One of the tables has no {column.name!r} to compare.", skipped=True)
    train, test = (times[~np.isnan(times)] for times in (column.values, column.test))
    early, late = int((test < train.max()).sum()), int((train > test.min()).sum())
    if not early:
        return CheckResult("No test row is earlier than a training row.")
    labels = ["test rows before the last training row", "training rows after the first test row"]
    evidence = shares(labels, [early, late], [len(test), len(train)])
    kind = kinds.TEST_BEFORE_TRAINING
    finding = Finding.of(kind, table, [column.name], evidence, severity="leak", split="time")
    return CheckResult("", [finding])
