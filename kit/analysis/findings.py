"""The audit's findings as the report tells them: in a few words, and with what was done."""

from kit.analysis.study import Study
from kit.analysis.table import REPAIRED, Role
from kit.analysis.wording import names
from kit.leakage import Finding

_ON_COLUMNS = ("proxy", "missingness")
_SLIGHT_AUC = 0.6


def worst_first(study: Study) -> list[Finding]:
    """Leaks before warnings, and within each those about a column that models would use."""
    return sorted(
        study.table.audit.findings, key=lambda f: (f.severity != "leak", f.check not in _ON_COLUMNS)
    )


def is_settled(finding: Finding, study: Study) -> bool:
    """Whether the user has vouched for every column that it asks about."""
    return is_about(finding, study.table.named(Role.KEPT))


def spoils_test_table(finding: Finding) -> bool:
    return finding.check == "overlap" or finding.measure.startswith("share of test rows")


def is_unnamed_source(finding: Finding) -> bool:
    """Whether it only suspects a source, because the groups with a positive row stand out."""
    return finding.check == "source" and "count" not in finding.evidence


def is_about(finding: Finding, columns: list[str]) -> bool:
    """Whether all that it asks is when these columns are known."""
    return finding.check in _ON_COLUMNS and set(finding.columns) <= set(columns)


def is_followed_grouping(finding: Finding, study: Study) -> bool:
    """Whether these are the groups that the split follows, though the user declared none."""
    audit = study.table.audit
    first = next((other for other in audit.findings if other.check == "groups"), None)
    return finding is first and bool(audit.groups) and not study.options.group


def grouped_by(finding: Finding) -> str:
    """What a finding on groups says that they come from."""
    return "a prefix of " * finding.summary.startswith("A prefix") + names(finding.columns)


def in_brief(finding: Finding) -> str:
    """A finding as one clause of Markdown."""
    who, is_leak = names(finding.columns, 2), finding.severity == "leak"
    a_little = " a little" * (finding.effect.value < _SLIGHT_AUC)
    on_test = spoils_test_table(finding)
    match finding.check:
        case "identifier":
            return f"ranges of {who} predict the label{a_little}"
        case "order":
            return f"the order of the rows predicts the label{a_little}"
        case "source" if is_unnamed_source(finding):
            return (
                f"groups that are ever positive differ from the rest{f' in {who}' * bool(who)} "
                "(often just honest risk factors, unless they were collected elsewhere)"
            )
        case "source":
            where = f"with {who}" if who else "between stretches of the file"
            betrayed = ", and other columns reveal which is which" * bool(finding.features)
            return f"the share of positives differs {where}{betrayed}"
        case "proxy" if is_leak:
            return f"{who} all but gives the label"
        case "proxy":
            return f"{who} may be known only after the outcome"
        case "missingness" if is_leak:
            return f"blanks in {who} all but give the label"
        case "missingness":
            return f"blanks in {who} may follow from the outcome"
        case "overlap":
            return f"the test table shares values of {who} with this one"
        case "duplicates":
            return "test rows repeat training rows" if on_test else "some rows are copies"
        case "groups":
            or_proxy = ", or is known only after the outcome" * finding.may_be_proxy
            return f"{grouped_by(finding)} ties rows into groups{or_proxy}"
        case _ if on_test:
            return "test rows come before training rows"
        case _:
            return f"the share of positives moves with {who}"


def response_to(finding: Finding, study: Study) -> str:
    """What the report did about a finding."""
    table, done = study.table, []
    for roles, what in (
        (REPAIRED, "The models do not see {}."),
        ((Role.KEPT,), "The headline uses {}, on your word."),
        ((Role.DOUBTFUL,), "The headline uses {}; the score without is given below."),
    ):
        if columns := [name for name in finding.columns if table.roles.get(name) in roles]:
            done.append(what.format(names(columns)))
    if finding.check == "order":
        done.append("The row number is never a feature.")
    if spoils_test_table(finding):
        done.append("The headline does not use the test table.")
    elif finding.split == "group":
        by_copies = finding.check == "duplicates" and table.grouped and not table.audit.groups
        whole = by_copies or is_followed_grouping(finding, study)
        done.append(f"Such rows are {'not ' * (not whole)}kept together when the table is split.")
    elif finding.split:
        followed = study.split.kind == {"source": "sources", "time": "time"}[finding.split]
        done.append(f"The table is {'not ' * (not followed)}split by {finding.split}.")
    if finding.check == "source" and study.within_sources:
        done.append(f"The score {study.within_sources.label} is given below.")
    return " ".join(done) or "Nothing is changed for it."
