"""The audit's findings as the report tells them: in a few words, and with what was done."""

from kit.leakage import Finding, kinds
from kit.lesson import literal
from kit.study.scores import Scores
from kit.study.wording import names
from kit.table.roles import REPAIRED, Role


def tell_findings(study: Scores) -> list[tuple[Finding, str, str]]:
    """Each finding, worst first, with a clause on it and what the study did, as Markdown."""
    return [(f, literal(f.in_brief()), _response_to(f, study)) for f in study.audit.findings]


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
    elif finding.kind == kinds.INTERPOLATED or (finding.check, finding.severity) == (
        "duplicates",
        "leak",
    ):
        done.append("No model learns from such rows, or is tested on them.")
    elif finding.split == "group":
        done.append("Such rows are kept together when the table is split.")
    elif finding.split:
        followed = study.split.kind == {"source": "sources", "time": "time"}[finding.split]
        done.append(f"The table is {'' if followed else 'not '}split by {finding.split}.")
    if finding.check == "source" and study.within_sources:
        done.append(f"The score {study.within_sources.label} is given below.")
    return " ".join(done) or "Nothing is changed for it."
