"""Running the nine checks."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from kit.errors import InputError
from kit.leakage import (
    duplicates,
    groups,
    identifier,
    missingness,
    order,
    overlap,
    proxy,
    source,
    time,
)
from kit.leakage.results import Audit, Check
from kit.leakage.statistics import can_be_significant
from kit.leakage.strength import Strengths
from kit.leakage.table import Outcome, Table, prepare
from kit.wording import listed

CHECKS = (
    *("identifier", "order", "source", "proxy", "missingness"),
    *("overlap", "duplicates", "groups", "time"),
)


def audit(
    frame: pd.DataFrame,
    *,
    target: str,
    positive: object = None,
    group: str | None = None,
    ids: Iterable[str] = (),
    source: str | None = None,
    time: str | None = None,
    test: pd.DataFrame | None = None,
    drop: Iterable[str] = (),
    random_state: int = 0,
) -> Audit:
    """Look for leakage in a table with a two-class target (KDD report, section 2).

    Every test takes the patient as its unit, and together they raise a false alarm in at most
    about 1% of tables. A "leak" is both significant and large enough to matter.

    Parameters
    ----------
    frame : one row per case, in the order of the file
    target, positive : the label's column, and its positive value if no convention names one
    group : the column that names the patient, if one can have several rows
    ids : other columns that name things. Evident ones are tested anyway.
    source : the column that says where a row came from, such as a hospital
    time : the column of dates, or numbers, that says when
    test : the test table, to check the split. It needs no labels.
    drop : columns to ignore
    random_state : the seed of permutations and folds

    Examples
    --------
    >>> table = pd.DataFrame({"id": range(100), "sick": [1] * 30 + [0] * 70})
    >>> result = audit(table.sample(frac=1, random_state=0), target="sick")
    >>> [(found.severity, found.check, found.columns) for found in result.findings]
    [('leak', 'identifier', ['id'])]
    """
    if not isinstance(random_state, int | np.integer) or random_state < 0:
        raise InputError(f"The seed is a whole number from 0 up, not {random_state!r}.")
    table = prepare(
        frame,
        target=target,
        positive=positive,
        group=group,
        ids=ids,
        source=source,
        time=time,
        test=test,
        drop=drop,
        seed=int(random_state),
    )
    outcomes = _run(table)
    findings = [finding for name in CHECKS for finding in outcomes[name].findings]
    patients, grouping, sources = table.patients, table.grouping, table.sources
    if patients.mixed and patients.noun != "distinct rows":
        rule = "any of its rows" if patients.by_any_row else "a row drawn from it"
        table.notes.append(
            f"The audit's tests count {patients.noun}; one is positive if {rule} is."
        )
    if evident := [name for name in table.ids if name not in table.declared_ids]:
        table.notes.append(f"Taken for IDs, not features: {listed(evident)}.")
    named_group = [grouping.column.name] if grouping and grouping.certain else []
    return Audit(
        findings=sorted(findings, key=lambda finding: finding.severity != "leak"),
        checks=[_status(name, outcomes[name]) for name in CHECKS],
        rows=len(table.y),
        positives=int(table.y.sum()),
        groups=len(patients) if grouping and patients.noun != "distinct rows" else None,
        target=table.target,
        notes=table.notes,
        ids=list(dict.fromkeys([*named_group, *table.ids])),
        features=[column.name for column in table.features],
        y=table.y,
        patients=patients.of_row if patients.grouped or grouping else None,
        sources=sources and pd.Categorical.from_codes(sources.of_row, sources.names),
    )


def _run(table: Table) -> dict[str, Outcome]:
    # Groups and copies settle the unit of the other tests; IDs and the order suggest sources.
    in_turn = (groups, duplicates, identifier, order, source, overlap, time)
    outcomes = {module.__name__.rpartition(".")[2]: module.check(table) for module in in_turn}
    if can_be_significant(table.patients.sick) or (
        table.patients.mixed and can_be_significant(table.y)
    ):
        strengths = Strengths(table)
        outcomes["proxy"] = proxy.check(strengths)
        outcomes["missingness"] = missingness.check(strengths)
    else:
        outcomes["proxy"] = outcomes["missingness"] = Outcome(table.patients.too_few, skipped=True)
    return outcomes


def _status(name: str, outcome: Outcome) -> Check:
    if not outcome.findings:
        return Check(name, "skipped" if outcome.skipped else "passed", outcome.reason)
    by_severity = {
        severity: [finding for finding in outcome.findings if finding.severity == severity]
        for severity in ("leak", "warning")
    }
    sentences = [
        f"A {severity}{' on ' if names else ''}{listed(names)}."
        for severity, findings in by_severity.items()
        if findings
        for names in [dict.fromkeys(column for finding in findings for column in finding.columns)]
    ]
    return Check(name, "found", " ".join(sentences))
