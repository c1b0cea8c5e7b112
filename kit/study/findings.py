"""The audit's findings as the report tells them: in a few words, and with what was done."""

from kit.leakage import Finding, kinds, limits
from kit.study.scores import Scores
from kit.study.wording import names
from kit.table.roles import REPAIRED, Role


def worst_first(study: Scores) -> list[Finding]:
    """Leaks before warnings, and within each those about a column that models would use."""
    return sorted(
        study.audit.findings, key=lambda f: (f.severity != "leak", f.kind not in kinds.ON_COLUMNS)
    )


def tell_findings(study: Scores) -> list[tuple[Finding, str, str]]:
    """Each finding, worst first, with a clause on it and what the study did, as Markdown."""
    return [(found, in_brief(found), _response_to(found, study)) for found in worst_first(study)]


def is_about(finding: Finding, columns: list[str]) -> bool:
    """Whether all that it asks is when these columns are known."""
    return finding.kind in kinds.ON_COLUMNS and set(finding.columns) <= set(columns)


def in_brief(finding: Finding) -> str:
    """A finding as one clause of Markdown."""
    clause = finding.kind.clause.format(names(finding.columns, 2))
    if finding.may_be_proxy:
        return f"{clause}, or is known only after the outcome"
    if (
        finding.kind.form == "ranges"
        and finding.effect
        and finding.effect.value < limits.MATERIAL_AUC
    ):
        return f"{clause} a little"
    return clause


def _response_to(finding: Finding, study: Scores) -> str:
    done = []
    for roles, what in (
        (REPAIRED, "The models do not see {}."),
        ((Role.KEPT,), "The headline uses {}, on your word."),
        ((Role.DOUBTFUL,), "The headline uses {}; the score without is given below."),
    ):
        if columns := [name for name in finding.columns if study.roles.get(name) in roles]:
            done.append(what.format(names(columns)))
    if finding.kind == kinds.ROW_ORDER:
        done.append("The row number is never a feature.")
    if finding.kind in kinds.SPOIL_THE_TEST:
        done.append("The headline does not use the test table.")
    elif finding.split == "group":
        whole = finding.check == "groups" or (study.grouped and not study.audit.groups)
        done.append(
            f"Such rows are {'' if whole else 'not '}kept together when the table is split."
        )
    elif finding.split:
        followed = study.split.kind == {"source": "sources", "time": "time"}[finding.split]
        done.append(f"The table is {'' if followed else 'not '}split by {finding.split}.")
    if finding.check == "source" and study.within_sources:
        done.append(f"The score {study.within_sources.label} is given below.")
    return " ".join(done) or "Nothing is changed for it."
