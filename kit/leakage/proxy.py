"""`proxy`: one column, or one level of it, all but gives the label."""

from kit.leakage import giveaways
from kit.leakage.strength import Strengths
from kit.leakage.table import Outcome

WORDING = giveaways.Wording(
    check="proxy",
    blank=False,
    subject="The column {}",
    cause="Treatments, durations and closing codes often follow from the outcome.",
    question_auc=0.8,
)


def check(strengths: Strengths) -> Outcome:
    findings = giveaways.find(strengths, WORDING)
    ranked = [s for s in strengths.ranked if s.column.name in strengths.features]
    if not ranked:
        return Outcome("No feature varies.", findings, skipped=True)
    by_value = [strength for strength in ranked if not strength.by_blank]
    reason = "No column's values give the label away."
    table = strengths.table
    if table.grouping and not table.grouping.is_prefix and table.group is None:
        reason = (
            f"{table.grouping.column.name!r} is judged under groups. No other column's values "
            "give the label away."
        )
    if by_value:
        reason += (
            f" The strongest, {by_value[0].column.name!r}, has an AUC of {by_value[0].auc:.2f}."
        )
    return Outcome(reason, findings)
