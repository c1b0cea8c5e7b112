"""Run the checks on a table, each on the rows, groups and columns that the earlier ones leave."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from kit.errors import InputError, did_you_mean
from kit.leakage import kinds, thresholds
from kit.leakage.checks import (
    duplicates,
    formula,
    free_text,
    groups,
    harder_splits,
    order,
    predictive_columns,
    single_columns,
    source,
    synthetic_rows,
    train_test,
    unusable,
)
from kit.leakage.checks.check_result import CheckResult, combined, for_each_contrast
from kit.leakage.findings import Finding
from kit.table.roles import Roles
from kit.table.table import Table

# The checks, in the order in which they are shown
CHECKS = {
    "identifier": "Does an ID predict the target?",
    "order": "Does the order of the rows matter?",
    "source": "Do the sources differ?",
    "proxy": "Does one column reveal the target?",
    "missingness": "Do missing values reveal the target?",
    "overlap": "Are test groups also in the training table?",
    "duplicates": "Are there duplicate or synthetic rows?",
    "groups": "Do rows belong together?",
    "time": "Does time matter?",
    "carriers": "Does a high score depend on a few columns?",
    "words": "Do words reveal the target?",
    "shift": "Does the test table differ from the training table?",
}
ALPHA = thresholds.FALSE_ALARMS / 8  # Eight of the checks can report a leak on a test's evidence.

Progress = Callable[[str], None]


@dataclass(frozen=True, eq=False)
class Inspection:
    """The table as it was `given`, the `table` that the checks have left, and their results."""

    given: Table
    table: Table
    results: dict[str, CheckResult]

    @property
    def findings(self) -> list[Finding]:
        return [finding for result in self.results.values() for finding in result.findings]


def find_repairs(given: Table, progress: Progress = lambda step: None) -> Inspection:
    """Run the checks that decide which rows, columns and folds the main score uses."""
    roles = given.roles
    for kind in (accepted.partition(":")[0] for accepted in roles.accept):
        if kind not in kinds.NAMES:
            hint = did_you_mean(kind, kinds.NAMES) or " The audit prints the kind of each finding."
            raise InputError(f"--accept takes a kind of finding, and {kind!r} is not one.{hint}")

    progress("Looking for synthetic rows, groups and duplicates")
    synthetic = synthetic_rows.check(given)
    table = synthetic.settled or given
    results = {"groups": groups.check(table, ALPHA)}
    table = results["groups"].settled or table
    copies = duplicates.check(table, ALPHA)
    table = copies.settled or table
    flagged = [part.flagged for part in (copies, synthetic) if part.flagged is not None]
    results["duplicates"] = replace(
        copies,
        findings=[*copies.findings, *synthetic.findings],
        flagged=pd.concat(flagged) if flagged else None,
    )

    progress("Testing IDs, the order of the rows and sources")
    results["identifier"] = order.check_identifier(table, ALPHA)
    results["order"] = for_each_contrast(order.check_order, table, ALPHA, once=True)
    found = results["identifier"].sources or results["order"].sources
    of_sources = partial(source.check, sources=source.declared_sources(table) or found)
    results["source"] = for_each_contrast(of_sources, table, ALPHA, once=True)

    progress("Testing each column")
    columns = {view: single_columns.SingleColumns(view) for view in table.views}
    results["proxy"] = for_each_contrast(lambda v, a: columns[v].check_values(a), table, ALPHA)
    results["missingness"] = for_each_contrast(
        lambda v, a: columns[v].check_blanks(a), table, ALPHA
    )
    table = _without_leaks(table, results)
    results["carriers"] = CheckResult("", formula.find_formula(table))
    table = _without_leaks(table, results)

    # A leaking column would hide what a harder split costs, so this comes last.
    progress("Trying harder splits")
    if table.time is None:
        results["time"] = harder_splits.check_dates(table)
        table = results["time"].settled or table
    neighbours = harder_splits.check_neighbours(table)
    results["order"] = combined(results["order"], neighbours)
    return _with_answers(Inspection(given, neighbours.settled or table, results))


def inspect(given: Table, progress: Progress) -> Inspection:
    """Run all checks: those that decide the repairs, and those that only report or ask."""
    repairs = find_repairs(given, progress)
    table, results = repairs.table, dict(repairs.results)
    declared = given.as_given(given.units.of_row, -1)[table.positions]
    for name in ("groups", "duplicates"):
        results[name] = harder_splits.weigh(results[name], table, declared)
    if given.time is not None:
        drift = for_each_contrast(order.check_drift, table, ALPHA, once=True)
        results["time"] = combined(train_test.check_precedence(table), drift)

    progress("Looking for the columns behind the score")
    if not any(finding.asks for finding in results["carriers"].findings):
        results["carriers"] = combined(results["carriers"], predictive_columns.check(table))
    results["words"] = for_each_contrast(free_text.check, table, thresholds.FALSE_QUESTIONS)
    results["overlap"] = train_test.check_overlap(table)
    results["shift"] = train_test.check_shift(table)
    unusable_found = {"proxy": unusable.unread_columns, "missingness": unusable.missing_codes}
    for name, find in unusable_found.items():
        results[name] = replace(results[name], findings=[*results[name].findings, *find(table)])
    return _with_answers(Inspection(given, table, {name: results[name] for name in CHECKS}))


def _without_leaks(table: Table, results: dict[str, CheckResult]) -> Table:
    """Return the table with the columns that these results rule out marked as leaking."""
    findings = (apply_answers(f, table.roles) for each in results.values() for f in each.findings)
    return replace(table, leaking=frozenset(name for f in findings for name in f.drop))


def _with_answers(inspection: Inspection) -> Inspection:
    """Apply the user's answers to all findings."""
    roles = inspection.table.roles
    results = {
        name: replace(result, findings=[apply_answers(f, roles) for f in result.findings])
        for name, result in inspection.results.items()
    }
    return replace(inspection, results=results)


def apply_answers(finding: Finding, roles: Roles) -> Finding:
    """Return the finding as a warning if the user has settled it with `keep` or `accept`."""
    settled = replace(finding, severity="warning", asks=False, doubtful=[], accepted=True)
    kind, columns = finding.kind, finding.columns
    is_kept = kind in kinds.ANSWERED_BY_KEEP and set(columns) <= set(roles.keep)
    is_duplicates = kind in (kinds.COPIES, kinds.NEAR_COPIES)
    if is_kept or (is_duplicates and roles.keeps_duplicates):
        return replace(settled, drop=[], split=None, remedy=kind.texts["kept"])
    accepted = {name for name in columns if f"{kind}:{name}" in roles.accept}
    if kind in roles.accept or (columns and accepted == set(columns)):
        return replace(settled, remedy=kind.texts["accepted"])  # A leak is still repaired.
    doubtful = [name for name in finding.doubtful if name not in {*roles.keep, *accepted}]
    is_answered = (finding.doubtful and not doubtful) or (is_duplicates and roles.no_groups)
    return replace(finding, doubtful=doubtful, asks=finding.asks and not is_answered)
