"""`order`: a row's position in the file predicts its label."""

import numpy as np

from kit.leakage.identifier import told_once
from kit.leakage.results import Finding
from kit.leakage.statistics import ALPHA, can_be_significant
from kit.leakage.table import Outcome, Sources, Table
from kit.leakage.trends import find_trend, is_only_runs


def check(table: Table) -> Outcome:
    patients, rng = table.patients, table.rng("order")
    if not can_be_significant(patients.sick):
        return Outcome(patients.too_few, skipped=True)
    passed = f"The position of {len(patients):,} {patients.noun} does not predict their label."
    trend = find_trend(patients.rows + 1, patients.sick, patients.strata, ALPHA, rng, spell=str)
    if trend is None:
        return Outcome(passed)

    doubt = "" if trend.material else "The effect is too small to count as a leak."
    remedy = (
        "Make no feature of the row number, and shuffle before you share the file. Ask what it "
        "was sorted by: if by the label or an honest feature, shuffled folds are enough; if by "
        "time or by source, split by that, with --time or --source."
    )
    in_file_order = patients.sick[np.argsort(patients.rows)]
    if table.grouping is None and is_only_runs(in_file_order, ALPHA, rng):
        doubt = "But labels only come in short runs, as if neighbouring rows were one patient's."
        remedy = (
            "Find out what neighbouring rows share, add it as a column, and give it as --group."
        )
    elif trend.material and table.sources is None:
        of_row = np.searchsorted(trend.starts, np.arange(len(table.y)) + 1, "right")
        names = list(trend.ranges["label"])
        table.sources = Sources([], "the stretches of the file", of_row, names, can_leak=False)
    finding = Finding(
        check="order",
        severity="warning" if doubt else "leak",
        columns=[],
        summary=(
            f"The position in the file predicts the label: over {len(trend.ranges)} ranges of "
            f"rows, the share of positive {patients.noun} runs {trend.spread}. {doubt}"
        ).strip(),
        consequence=(
            f"The row number alone reaches an AUC of {trend.effect.value:.2f}, and any column that "
            "follows it passes some of that on. Shuffled and unshuffled folds will disagree."
        ),
        remedy=remedy,
        measure=f"cross-validated AUC of the position, over {patients.noun}",
        effect=trend.effect,
        p_value=trend.p_value,
        threshold=ALPHA,
        evidence=trend.ranges,
        axis=f"positive {patients.noun}",
    )
    return Outcome(passed, [told_once(finding, table, "The position in the file", doubt)])
