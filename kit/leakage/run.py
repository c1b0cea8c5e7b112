"""The list of checks, and running them on a table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pandas as pd

from kit.leakage import limits
from kit.leakage.checks import copies, giveaways, groups, identifier, order, overlap, source, time
from kit.leakage.checks.outcome import Earlier, Outcome
from kit.leakage.results import Audit, Check
from kit.table.roles import Roles
from kit.table.table import Table
from kit.wording import listed


@dataclass(frozen=True)
class Inquiry:
    """One check. `share` is its part of the false alarms, and a lower `turn` runs sooner."""

    name: str
    question: str
    run: Callable[[Table, float, Earlier], Outcome]
    share: float = 1
    turn: int = 0


# In the order in which they are shown. Groups and copies settle the unit of the others.
CHECKS = [
    Inquiry("identifier", "Does an ID predict the label?", identifier.check),
    Inquiry("order", "Does the order of the rows?", order.check),
    Inquiry("source", "Do sources differ?", source.check),
    Inquiry("proxy", "Does one column give the label?", giveaways.check_values),
    Inquiry("missingness", "Do blanks?", giveaways.check_blanks),
    Inquiry(
        "overlap", "Are test groups also in training?", overlap.check, share=0
    ),  # it only counts
    Inquiry("duplicates", "Are rows repeated?", copies.check, turn=-1),
    Inquiry("groups", "Do rows belong together?", groups.check, turn=-2),
    Inquiry("time", "Does time matter?", time.check),
]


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

    Returns
    -------
    An `Audit`, which shows itself in a notebook.

    Examples
    --------
    >>> table = pd.DataFrame({"id": range(100), "sick": [1] * 30 + [0] * 70})
    >>> result = audit(table.sample(frac=1, random_state=0), target="sick")
    >>> [(found.severity, found.kind, found.columns) for found in result.findings]
    [('leak', 'id-ranges', ['id'])]
    """
    roles = Roles(
        target=target, positive=positive, group=group, ids=ids, source=source, time=time, drop=drop
    )
    return run_checks(Table.of(frame, roles, test, random_state))


def run_checks(table: Table) -> Audit:
    """Run every check, each on the table as the earlier ones have settled it."""
    outcomes: dict[str, Outcome] = {}
    alpha = limits.FALSE_ALARMS / sum(check.share for check in CHECKS)
    for check in sorted(CHECKS, key=lambda check: check.turn):
        outcomes[check.name] = check.run(table, alpha * check.share, outcomes)
        table = outcomes[check.name].settled or table

    findings = [finding for check in CHECKS for finding in outcomes[check.name].findings]
    units, grouping, sources = table.units, table.grouping, outcomes["source"].sources
    notes = list(table.notes)
    if grouping and units.mixed:
        rule = "any of its rows" if units.by_any_row else "a row drawn from it"
        notes.append(f"The audit's tests count {units.noun}; one is positive if {rule} is.")
    if evident := [name for name in table.ids if name not in table.roles.ids]:
        notes.append(f"Taken for IDs, not features: {listed(evident)}.")
    named_group = [grouping.column.name] if grouping and grouping.certain else []
    return Audit(
        findings=sorted(findings, key=lambda finding: finding.severity != "leak"),
        checks=[_status(check, outcomes[check.name]) for check in CHECKS],
        rows=len(table.y),
        positives=int(table.y.sum()),
        groups=len(units) if grouping else None,
        target=table.roles.target,
        notes=notes,
        ids=list(dict.fromkeys([*named_group, *table.ids])),
        features=[column.name for column in table.features],
        y=table.y,
        patients=units.of_row if units.grouped or grouping else None,
        sources=sources and pd.Categorical.from_codes(sources.of_row, sources.names),
        table=table,
    )


def _status(check: Inquiry, outcome: Outcome) -> Check:
    if not outcome.findings:
        return Check(
            check.name, "skipped" if outcome.skipped else "passed", outcome.reason, check.question
        )
    sentences = []
    for severity in ("leak", "warning"):
        if found := [finding for finding in outcome.findings if finding.severity == severity]:
            names = listed(dict.fromkeys(name for finding in found for name in finding.columns))
            sentences.append(f"A {severity} on {names}." if names else f"A {severity}.")
    return Check(check.name, "found", " ".join(sentences), check.question)
