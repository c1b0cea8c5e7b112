"""The sentences that summarize an audit: the verdict, and what to do or to answer."""

from kit.leakage import thresholds
from kit.leakage.findings import Answer, Finding
from kit.leakage.statistics import detectable_auc
from kit.table.table import Table
from kit.wording import count

MOST_LEAKS = 3  # Further leaks are listed only among the findings.
VERDICT_SENTENCES = {
    "leak": "A score from a random split of this whole table will not hold on new data.",
    "question": "Whether the score will hold on new data depends on something that only you know.",
    "clear": "No leak was found that you need to act on.",
}


def items(findings: list[Finding]) -> list[tuple[str, list[Answer]]]:
    """Return the things to do, and then the questions with their answers."""

    def sentence(finding: Finding) -> str:
        clause = finding.in_brief()
        return f"{clause[0].upper()}{clause[1:]}."

    leaks = [(f"{sentence(f)} {f.remedy}", f) for f in findings if f.severity == "leak"]
    listed = [(text, f.answers) for text, f in leaks if f.same_as is None][:MOST_LEAKS]
    questions: dict[str, list[Finding]] = {}  # Findings with the same answers are one question.
    for finding in findings:
        if finding.asks:
            questions.setdefault(repr(finding.answers), []).append(finding)
    for alike in questions.values():
        listed.append((" ".join([*map(sentence, alike[:3]), alike[0].question]), alike[0].answers))
    return listed


def could_hide(table: Table) -> str:
    """Return sentences on the leaks that the audit could have missed."""
    late = "A column that is recorded too late can go unnoticed if its effect is modest, so check "
    late += "when each one is recorded."
    area = detectable_auc(table.units.positive)
    if area <= thresholds.MATERIAL_AUC:
        return late
    size = "strong" if area >= thresholds.ALMOST_PROXY_AUC else "moderate"
    among = count(len(table.units), table.units.noun.removesuffix("s"))
    return (
        f"{late} With only {among}, the audit can also miss a {size} leak through an ID or a "
        "source (such as a hospital), so keep those out of your features."
    )
