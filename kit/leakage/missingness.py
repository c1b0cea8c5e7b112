"""`missingness`: being blank all but gives the label."""

from kit.leakage import giveaways
from kit.leakage.strength import Strengths
from kit.leakage.table import Outcome

WORDING = giveaways.Wording(
    check="missingness",
    blank=True,
    subject="Being blank in {}",
    cause="Fields are often filled in only for one outcome, and imputing them does not hide that.",
    # A blank says more about the paperwork than about the patient, so the question comes sooner.
    question_auc=0.7,
)


def check(strengths: Strengths) -> Outcome:
    columns = strengths.table.columns.values()
    n_columns = sum(bool(column.blank(column.values).any()) for column in columns)
    if not n_columns:
        return Outcome("No cell is blank.")
    reason = (
        f"The blanks of {n_columns:,} column{'s' * (n_columns > 1)} do not give the label away."
    )
    return Outcome(reason, giveaways.find(strengths, WORDING))
