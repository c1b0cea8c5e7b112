"""The function `audit`, which runs the checks on a table and assembles their results."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kit.leakage import kinds
from kit.leakage.checks.check_result import CheckResult
from kit.leakage.checks.order import mark_repeats
from kit.leakage.checks.unusable import too_few_rows
from kit.leakage.findings import GRADES, Finding
from kit.leakage.inspection import CHECKS, apply_answers, inspect
from kit.leakage.questions import select_questions, with_scores
from kit.leakage.results import Audit, Check, Verdict
from kit.leakage.scoring import Scoring
from kit.models.evaluation import Effort
from kit.table.roles import Roles
from kit.table.table import Table
from kit.table.target import MOST_CONTRASTS
from kit.wording import format_names


def audit(
    frame: pd.DataFrame,
    *,
    target: str | ArrayLike,
    positive: object = None,
    group: str | None = None,
    ids: Iterable[str] = (),
    source: str | None = None,
    time: str | None = None,
    test: pd.DataFrame | None = None,
    drop: Iterable[str] = (),
    keep: Iterable[str] = (),
    no_groups: bool = False,
    task: str | None = None,
    accept: Iterable[str] = (),
    missing: Iterable[str | float] = (),
    random_state: int = 0,
) -> Audit:
    """Look for data leakage in a table (KDD Cup report, section 2).

    If rows form groups, each test counts a group as one observation. Together the tests raise a
    false alarm on at most about 1% of tables. A finding is a "leak" only if it is both
    statistically significant and large enough to matter.

    Parameters
    ----------
    frame : a pandas, polars or Arrow table with one row per case, in the order of the file
    target : the name of the target column, or the target's values with one for each row
    positive : the positive class, if it does not follow from the values
    group : the column that identifies related rows, such as those of one patient. "name:-1"
        uses each value of the column "name" without its last part, and "name:2" its first two.
    ids : other identifier columns. Columns that are clearly IDs are tested without being named.
    source : the column that says where a row came from, such as a hospital
    time : the column of dates or numbers that says when a row was recorded, or ":rows" if the
        rows are in order of time
    test : the test table, to check the split. It does not need the target.
    drop : columns to ignore
    keep : columns that you confirm to be available at prediction time. ":duplicates" confirms
        that equal rows are separate cases.
    no_groups : whether the rows are independent cases, so that no groups are looked for
    task : "binary", "multiclass" or "regression"; by default inferred from the target's values
    accept : findings that should no longer decide the verdict, each as "kind" or "kind:column"
    missing : codes that mean a missing value, such as -999
    random_state : the seed of the permutations and folds

    Returns
    -------
    An `Audit`, which displays itself in a notebook. Its scores are computed when they are needed.

    Examples
    --------
    >>> table = pd.DataFrame({"id": range(100), "sick": [1] * 30 + [0] * 70})
    >>> result = audit(table.sample(frac=1, random_state=0), target="sick")
    >>> [(found.severity, found.kind, found.columns) for found in result.findings]
    [('leak', 'id-ranges', ['id'])]
    """
    roles = Roles(
        target=target,
        positive=positive,
        group=group,
        ids=ids,
        source=source,
        time=time,
        drop=drop,
        keep=keep,
        no_groups=no_groups,
        task=task,
        accept=accept,
        missing=missing,
    )
    return run_checks(Table.of(frame, roles, test, random_state))


def run_checks(
    given: Table,
    effort: Effort = "sample",
    estimator: Any = None,
    progress: Callable[[str], None] = lambda step: None,
) -> Audit:
    """Audit a table. `effort` and `estimator` affect the scores, but never the verdict."""
    inspection = inspect(given, progress)
    table, results = inspection.table, inspection.results
    progress("Scoring the answers to the questions")
    cache: dict[str, Any] = {}
    scoring = Scoring(inspection, "sample", None, cache)
    findings = select_questions(mark_repeats(inspection.findings, table), scoring)
    checks = [_status(name, results[name], findings) for name in CHECKS]
    if Verdict.of(findings) == Verdict.CLEAR:
        proxy = results["proxy"]
        too_few = too_few_rows(table, proxy.skipped and not proxy.ran_in_part)
        findings += [apply_answers(finding, table.roles) for finding in too_few]
    findings.sort(key=lambda f: (f.check != "carriers", f.kind not in kinds.ON_COLUMNS))
    findings.sort(key=lambda f: GRADES.index(f.grade))
    if effort != "sample" or estimator is not None:
        scoring = Scoring(inspection, effort, estimator, cache)

    source_of_row = None
    if sources := results["source"].sources:
        codes = table.as_given(sources.of_row, -1)
        source_of_row = pd.Categorical.from_codes(codes, sources.values or sources.names)
    is_grouped = table.grouping or table.fold_units.max() + 1 < len(table.y)
    return Audit(
        findings=with_scores(findings, scoring),
        checks=checks,
        rows=len(given.y),
        positives=int(given.y.sum()) if given.target.task == "binary" else None,
        groups=table.n_groups,
        target=table.roles.target,
        notes=_notes(table),
        ids=table.identifiers,
        features=[column.name for column in table.features],
        y=given.as_given(given.target.values, 0),
        real=table.as_given(np.ones(len(table.y), bool), 0),
        patients=table.as_given(table.fold_units, -1) if is_grouped else None,
        sources=source_of_row,
        scoring=scoring,
    )


def _notes(table: Table) -> list[str]:
    """Return the sentences that say how the table was interpreted."""
    units, notes = table.units, list(table.notes)
    if table.grouping and units.mixed and table.target.task == "binary":
        rule = "any of its rows" if units.by_any_row else "a randomly chosen row of it"
        notes.append(
            f"The scores count rows, but the significance tests count {units.noun}, and treat one "
            f"as positive if {rule} is."
        )
    if evident := [name for name in table.ids if name not in table.roles.ids]:
        notes.append(f"Treated as IDs and not as features: {format_names(evident)}.")
    if len(table.target.classes) > MOST_CONTRASTS:
        notes.append(f"Only the {MOST_CONTRASTS} most common classes are tested one by one.")
    return notes


def _status(name: str, result: CheckResult, findings: list[Finding]) -> Check:
    """Return a check's status, with a one-line account of its result."""
    check = Check(name, "skipped" if result.skipped else "passed", result.reason, CHECKS[name])
    sentences = []
    for grade in GRADES:
        if found := [f for f in findings if f.check == name and f.grade == grade]:
            names = format_names(dict.fromkeys(column for f in found for column in f.columns))
            sentences.append(f"See the {grade} on {names}." if names else f"See the {grade}.")
    return replace(check, status="found", reason=" ".join(sentences)) if sentences else check
