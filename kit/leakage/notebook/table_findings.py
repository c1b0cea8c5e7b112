"""Decide which of the faults of a notebook's table affect the notebook's scores."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from kit.data.columns import find_column
from kit.leakage import kinds
from kit.leakage.findings import Finding, ScoreChange
from kit.leakage.notebook import advice
from kit.leakage.notebook.events import RunRecord
from kit.leakage.notebook.runner import Runner
from kit.leakage.notebook.score_findings import Scores, held_out, largest_fall
from kit.leakage.notebook.trace import ObservedSplit, Score
from kit.leakage.results import Audit
from kit.wording import format_names

MATERIAL_FALL = 0.01  # of the AUC, when a column is shuffled
MOST_SINGLE_RUNS = 5  # to find out which of several suspected columns the model uses
# The target's correlation between neighbouring rows. Without --time it must be far more obvious.
AUTOCORRELATED, OBVIOUSLY_AUTOCORRELATED = 0.3, 0.8
FEWEST_CHANGES = 10  # of direction in the target; a file that is sorted by the target has none


def table_findings(runner: Runner, first: RunRecord, table: Audit) -> Iterator[Finding]:
    """Yield the table's findings as they apply to this notebook, and those on its split."""
    tests = list(held_out(first.scores).values())
    found = [finding for finding in table.findings if finding.grade != "warning"]
    if not tests:
        yield from (_resolved(f, "no held-out score was computed.") for f in found)
        return
    yield from _on_columns(runner, first, table, [f for f in found if f.drop or f.doubtful])

    by_row = [s.split for s in tests if s.split and not ObservedSplit.keeps_groups(s.split.name)]
    divided = [s for s in by_row if table.groups and len(s.all_labels) > 1.2 * table.groups]
    keeps_groups = not divided and bool(first.group_splits or (table.groups and by_row))
    for finding in (f for f in found if not (f.drop or f.doubtful)):
        if finding.kind == kinds.COPIES:
            yield _on_duplicates(finding, tests)
        elif finding.kind in (kinds.TIME_SERIES, kinds.NEIGHBOURS) and not by_row:
            yield _resolved(finding, "the notebook does not split the rows at random.")
        elif finding.check in ("groups", "order") and keeps_groups:
            yield _resolved(finding, "the notebook keeps these rows together.")
        else:
            yield finding
    roles = table.table.roles
    classes_in_runs = table.task != "regression" and any(f.check == "order" for f in found)
    if divided and roles.group:
        facts = {"name": roles.group, "rows": len(divided[0].all_labels), "groups": table.groups}
        finding = advice.SPLIT_BY_ROW.finding("table", "leak", divided[0].place, **facts)
        yield replace(finding, columns=[roles.group])
    elif by_row and (roles.time or not (table.groups or classes_in_runs)):
        yield from _on_time(max(first.tables, key=len), table.target, roles.time, by_row)


def _resolved(finding: Finding, reason: str) -> Finding:
    """Return a finding as a warning that needs no action, for this reason."""
    remedy = f"This does not count towards the verdict, because {reason}"
    return replace(finding, severity="warning", asks=False, doubtful=[], worth=None, remedy=remedy)


def _on_duplicates(finding: Finding, tests: list[Score]) -> Finding:
    """Blame the split if a score is clearly lower on the test rows that have no duplicate."""
    for score in tests:
        if score.gains_from_duplicates:
            place = score.split.place if score.split else score.place
            return replace(finding, cell=place.cell or None, line=place.line)
    return _resolved(finding, "the notebook scores as well on test rows that have no duplicate.")


def _fall(before: Scores, after: Scores) -> float:
    """Return the largest loss of AUC between two runs, or infinity if they cannot be compared."""
    pair = largest_fall(before, after)
    if pair is None or abs(len(pair[0].truth) - len(pair[1].truth)) > 0.05 * len(pair[0].truth):
        return np.inf
    return pair[0].skill - pair[1].skill


def _on_columns(
    runner: Runner, first: RunRecord, table: Audit, found: list[Finding]
) -> Iterator[Finding]:
    """Shuffle the suspected columns, to learn whether the notebook's scores depend on them."""
    runs: dict[frozenset[str], Scores] = {frozenset(): first.scores}

    def without(names: list[str]) -> Scores:
        if frozenset(names) not in runs:
            purpose = f"Running it with {format_names(names)} shuffled"
            runs[frozenset(names)] = runner.run(purpose, shuffle=tuple(names)).scores
        return runs[frozenset(names)]

    # Each set stays shuffled while the next is tried, or one could stand in for another.
    shuffled = list(table.table.roles.drop)
    pair = largest_fall(first.scores, without(shuffled))
    if pair and pair[0].skill - pair[1].skill >= MATERIAL_FALL:
        grade = "leak" if _same_rows(*pair) else "question"
        facts = {"name": format_names(shuffled), "score": pair[0]}
        finding = advice.USES_DROPPED.finding("table", grade, pair[0].place, **facts)
        yield replace(finding, columns=list(shuffled), worth=_change(*pair))
    for grade in ("leak", "question"):
        these = [finding for finding in found if finding.grade == grade]
        names = list(dict.fromkeys(name for f in these for name in f.drop or f.doubtful))
        before, after = without(shuffled), without(shuffled + names)
        used = names if _fall(before, after) >= MATERIAL_FALL else []
        if 1 < len(used) <= MOST_SINGLE_RUNS:
            used = [name for name in used if _differ(before, without([*shuffled, name]))]
        for finding in these:
            yield _as_used(finding, used, largest_fall(before, after))
        shuffled = shuffled + names


def _differ(scores: Scores, other: Scores) -> bool:
    """Whether shuffling a column changed any score, which shows that the notebook uses it."""
    return any(
        key not in other or other[key].skill != s.skill for key, s in held_out(scores).items()
    )


def _as_used(finding: Finding, used: list[str], pair: tuple[Score, Score] | None) -> Finding:
    """Narrow a finding to the columns that the notebook uses, with the change in its own score."""
    suspected = finding.drop or finding.doubtful
    if not set(suspected) & set(used):
        return _resolved(
            finding, f"the notebook's scores do not depend on {format_names(suspected)}."
        )
    finding = replace(finding, doubtful=[name for name in finding.doubtful if name in used])
    if pair and _same_rows(*pair):
        return replace(finding, worth=_change(*pair))
    # The column may only serve to join, sort or group the rows.
    return replace(finding, severity="warning", asks=True)


def _same_rows(score: Score, other: Score) -> bool:
    """Whether two runs scored about the same rows, judging by their number."""
    return abs(len(score.truth) - len(other.truth)) <= 0.05 * len(score.truth) and (
        len(score.truth) != len(other.truth) or np.array_equal(score.truth, other.truth)
    )


def _change(before: Score, after: Score) -> ScoreChange:
    return ScoreChange(before.metric, before.value, after.value, whose="The notebook's")


def _on_time(
    frame: pd.DataFrame, target: str, time: str | None, splits: list[ObservedSplit]
) -> Iterator[Finding]:
    """Report a random split of rows whose target changes slowly over time, or down the file."""
    frame = frame.rename(columns=str).reset_index(drop=True)
    if time:
        times = frame[find_column(frame, time)]
        if not pd.api.types.is_numeric_dtype(times):
            times = pd.to_datetime(times, errors="coerce", format="mixed")
        frame = frame.loc[times.sort_values(kind="stable").index]
    ranks = pd.Series(pd.factorize(frame[target], sort=True)[0])
    steps = np.sign(ranks.diff().dropna())
    changes = np.count_nonzero(np.diff(steps[steps != 0]))
    correlation = ranks.autocorr()
    least = max(AUTOCORRELATED if time else OBVIOUSLY_AUTOCORRELATED, 4 / np.sqrt(len(frame)))
    if not correlation >= least or (changes < FEWEST_CHANGES and not time):
        return
    order = frame.index.to_numpy()
    for split in splits:
        in_test, in_train = np.isin(order, split.test), np.isin(order, split.train)
        followed_by_training = in_train[1:][in_test[:-1]]
        if len(followed_by_training) and followed_by_training.mean() > 0.25:
            yield advice.SPLIT_IN_TIME.finding(
                "table",
                "leak" if time else "question",
                split.place,
                name=repr(time) if time else "the file",
                correlation=correlation,
                question="" if time else "Are the rows in order of time? If so, give --time. ",
            )
            return
