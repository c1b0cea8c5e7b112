"""`duplicates`: rows repeated, within a table or across the split, more than chance explains."""

import numpy as np
from scipy.stats import poisson

from kit.arrays import Bools, Ints
from kit.leakage import kinds, limits
from kit.leakage.checks.matches import chance_of_match, first_copy
from kit.leakage.checks.outcome import Earlier, Outcome
from kit.leakage.results import Finding
from kit.leakage.statistics import shares
from kit.metrics.estimate import proportion
from kit.table.columns import Column
from kit.table.table import Table
from kit.wording import percent


def check(table: Table, alpha: float, earlier: Earlier) -> Outcome:
    # Copies often get new IDs, so only the features and the time are compared.
    columns = [*table.features, *([table.columns[table.roles.time]] if table.roles.time else [])]
    if not columns:
        return Outcome("There are no features to compare.", skipped=True)
    y, findings, alpha = table.y, [], alpha / (1 if table.test is None else 2)
    first = first_copy([column.values for column in columns])
    original = first == np.arange(len(y))
    repeated, patient = ~original, table.units.of_row
    later_rows = len(y) - len(table.units)
    if table.units.grouped and repeated.sum() >= limits.DESCRIBES_THE_GROUP * later_rows:
        repeated &= patient != patient[first]  # the features describe the patient, not the row
    reason, natural = "No row repeats another.", 0.0
    if repeated.any():
        reason = f"Repeated rows ({repeated.sum():,}) are too few to matter, or due to chance."
        chance = chance_of_match(columns, first, table.rng("duplicates"))
        unlikely = chance <= limits.UNLIKELY
        copies, expected = repeated & unlikely, chance[original & unlikely].sum() / 2
        at_odds = (copies & (y != y[first])).sum()
        margin = limits.MARGIN if at_odds <= copies.sum() * y.var() / 2 else limits.WIDE_MARGIN
        p = _excess_p(first[copies], margin * expected)
        if p > alpha:
            natural = 2 * copies.mean()
        elif copies.mean() >= limits.MATERIAL_COPIES:
            findings.append(_within(table, first, copies, expected, p, alpha))
            if table.grouping is None:
                table = table.in_units(np.where(unlikely, first, -1), "distinct rows")

    both = [
        Column(column.name, column.kind, np.concatenate([column.values, column.test]))
        for column in columns
        if column.test is not None
    ]
    if both:
        first = first_copy([column.values for column in both])
        seen = first[len(y) :] < len(y)
        if not seen.any():
            return Outcome(f"{reason} No test row equals a training row.", findings, settled=table)
        reason += f" Chance can explain the test rows that equal a training row ({seen.sum():,})."
        chance = chance_of_match(both, first, table.rng("duplicates"))[len(y) :]
        unlikely = chance <= limits.UNLIKELY
        # Test rows match training rows by chance as often as these match one another.
        expected = max(chance[unlikely].sum() * len(y) / len(first), natural * len(seen))
        copies = seen & unlikely
        if (p := _excess_p(first[len(y) :][copies], limits.MARGIN * expected)) <= alpha:
            findings.append(_across(int(copies.sum()), len(seen), expected, p, alpha))
    return Outcome(reason, findings, settled=table)


def _excess_p(originals: Ints, expected: float) -> float:
    # A row with many copies counts once: it is one accident.
    return float(poisson.sf(len(np.unique(originals)) - 1, expected + 1e-9))


def _within(
    table: Table, first: Ints, copies: Bools, expected: float, p: float, alpha: float
) -> Finding:
    y, count = table.y, int(copies.sum())
    at_odds = int((copies & (y != y[first])).sum())
    return Finding(
        check="duplicates",
        kind=kinds.COPIES,
        severity="warning",
        columns=[],
        summary=(
            f"{count:,} of {len(y):,} rows ({percent(copies.mean())}) repeat an earlier row in "
            f"every feature; chance explains {_about(expected)}."
            + (f" {at_odds:,} of them differ from it in the label." if at_odds else "")
        ),
        consequence=(
            "A split by row puts copies on both sides, where a flexible model scores by memory."
        ),
        remedy=(
            "Remove the copies, or keep each row with its copies when you split. If they come from "
            "oversampling, do that inside the training folds."
        ),
        measure="share of rows that are copies",
        effect=proportion(count, len(y)),
        p_value=p,
        threshold=alpha,
        evidence=shares(
            ["positive rows", "negative rows"],
            [int((copies & y).sum()), int((copies & ~y).sum())],
            [int(y.sum()), int((~y).sum())],
        ),
        axis="copies",
        split="group",
    )


def _across(count: int, n_test: int, expected: float, p: float, alpha: float) -> Finding:
    return Finding(
        check="duplicates",
        kind=kinds.COPIES_IN_TEST,
        severity="leak" if count / n_test >= limits.MATERIAL_COPIES else "warning",
        columns=[],
        summary=(
            f"{count:,} of {n_test:,} test rows ({percent(count / n_test)}) equal a training row "
            f"in every feature; chance explains {_about(expected)}."
        ),
        consequence="On those rows the test measures memory, so a flexible model looks too good.",
        remedy="Remove them from the test table, or remove all copies first and split again.",
        measure="share of test rows that are copies",
        effect=proportion(count, n_test),
        p_value=p,
        threshold=alpha,
        evidence=shares(["found", "expected by chance"], [count, round(expected)], [n_test] * 2),
        axis="test rows",
        split="group",
    )


def _about(expected: float) -> str:
    return "less than one" if expected < 1 else f"about {expected:,.0f}"
