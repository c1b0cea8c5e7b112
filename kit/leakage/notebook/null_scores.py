"""Test whether a notebook's held-out scores fall to chance when the labels are shuffled."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import norm

from kit.data.columns import name_key
from kit.leakage.findings import Finding
from kit.leakage.notebook import advice
from kit.leakage.notebook.score_findings import Scores, held_out
from kit.leakage.notebook.skill import ABOVE_GUESSING, FALSE_ALARMS
from kit.leakage.notebook.source import Place
from kit.leakage.notebook.trace import Score

NO_POWER = 0.95  # a test that can only detect an AUC above this says nothing
BORDERLINE = 0.01  # a p-value below this, but above `FALSE_ALARMS`, raises a question
FEWEST_COMMON_ROWS = 10
WORTH_MORE_SHUFFLES = 0.2  # a p-value
MOST_VALUES = 50  # distinct labels, which are enough to recognize a column
DETECTABLE = 4  # standard errors above chance that the test finds about four times in five
RUN_ON_RANDOM_LABELS = "Make the notebook run on random labels too, and audit it again."


@dataclass(frozen=True)
class NullTest:
    """One score, or all the scores of a loop, together with its values on shuffled labels.

    `skill` is the mean AUC or balanced accuracy of those values, and `error` its standard error.
    """

    score: Score
    shuffled: list[Score]
    skill: float
    error: float
    has_other_labels: bool  # whether the scored labels stayed as they were, despite the shuffle

    @property
    def z(self) -> float:
        return (self.skill - 0.5) / self.error


def collect(run: Scores, nulls: list[Scores]) -> list[NullTest]:
    """Match each held-out score with the same score in at least two runs on shuffled labels."""
    places: dict[Place, list] = {}
    for key in held_out(run):
        places.setdefault(key[0], []).append(key)
    singles = [[key] for keys in places.values() for key in keys]
    loops = [keys for keys in places.values() if len(keys) > 1]
    tests, nulls = [], [held_out(null) for null in nulls]
    for keys in singles + loops:
        seen = [[null[key] for key in keys] for null in nulls if null.keys() >= set(keys)]
        if len(seen) < 2:
            continue
        shuffled = [score for scores in seen for score in scores]
        skill, error = np.mean([(score.skill, score.error) for score in shuffled], axis=0)
        # The folds of a loop train on one another, so they count as fewer independent tests.
        folds = len({score.prediction.rows.tobytes() for score in seen[0] if score.prediction})
        error /= np.sqrt(len(seen) * np.clip(folds / 2, 1, 2.5))
        other = _has_other_labels(seen[0][0], seen[1][0])
        tests.append(NullTest(run[keys[0]], shuffled, float(skill), float(error), other))
    return tests


def _has_other_labels(one: Score, other: Score) -> bool:
    """Whether the same score in two shuffled runs compares predictions with unshuffled labels.

    Two things must both hold. The labels are in the same order, before any split, in both runs;
    that alone also happens when the notebook sorts by class. And equal rows keep their labels;
    that alone also happens when a feature is made from the target.
    """
    orders = [score.split.all_labels if score.split else score.truth for score in (one, other)]
    if not np.array_equal(orders[0], orders[1]):
        return False
    labels = [pd.Series(s.truth, s.prediction.rows if s.prediction else None) for s in (one, other)]
    if labels[0].equals(labels[1]):
        return True
    first, second = (each[~each.index.duplicated(keep=False)] for each in labels)
    first, second = first.align(second, join="inner")
    if len(first) < FEWEST_COMMON_ROWS or first.nunique() < 2 or second.nunique() < 2:
        return False
    return bool(first.corr(second, method="spearman") * np.sqrt(len(first)) > 3)


def _worst(tests: list[NullTest], alpha: float) -> NullTest | None:
    """Return the test that is furthest above chance, if any is significant at level `alpha`."""
    critical = norm.isf(alpha / max(len(tests), 1))
    significant = [
        test
        for test in tests
        if test.z > critical and test.skill >= 0.5 + ABOVE_GUESSING and not test.has_other_labels
    ]
    return max(significant, key=lambda test: test.z, default=None)


def detectable(tests: list[NullTest]) -> dict[Place, float]:
    """Return, for each place that was tested, the lowest AUC that would be found there."""
    lowest: dict[Place, float] = {}
    for test in tests:
        if not test.has_other_labels:
            area = 0.5 + DETECTABLE * test.error
            lowest[test.score.place] = min(area, lowest.get(test.score.place, np.inf))
    return lowest


def in_doubt(tests: list[NullTest]) -> bool:
    """Whether more shuffles could change the result."""
    if _worst(tests, FALSE_ALARMS):
        return False
    too_weak = any(area >= NO_POWER for area in detectable(tests).values())
    return too_weak or _worst(tests, WORTH_MORE_SHUFFLES) is not None


def above_chance(tests: list[NullTest]) -> Iterator[Finding]:
    """Report the score that stays furthest above chance on shuffled labels, if any does."""
    certain = _worst(tests, FALSE_ALARMS)
    test = certain or _worst(tests, BORDERLINE)
    if test is None:
        return
    score = test.score
    value, chance = np.mean([(each.value, each.chance) for each in test.shuffled], axis=0)
    if np.isnan(chance):
        value, chance = test.skill, 0.5
        score = replace(score, metric=score.measure, value=score.skill)
    question = ""
    if not score.is_traced:
        question = f"Is the score in {score.place} a training score? If it is not: "
    elif not certain:
        question = "Does any step before the split use the labels? The shuffled runs suggest so. "
    yield advice.ABOVE_CHANCE.finding(
        "shuffle",
        "question" if question else "leak",
        score.suspect[1] if score.suspect else score.place,
        score=score,
        shuffled=value,
        chance=chance,
        question=question,
    )


def other_column(score: Score, tables: list[pd.DataFrame], target: str) -> str | None:
    """Return the column from which a score's labels were taken, if that cannot be the target."""
    if score.split is None:
        return None
    wanted = Counter(score.split.all_labels.tolist()).most_common(MOST_VALUES)
    sources = [
        str(name)
        for table in tables
        for name, column in table.items()
        if all(count <= (column == value).sum() for value, count in wanted)
    ]
    is_target = name_key(target) in map(name_key, sources)
    return sources[0] if sources and not is_target else None


def untested(scores: Scores, tests: list[NullTest]) -> Iterator[Finding]:
    """Report each cell with one of these scores about which the shuffled runs say nothing."""
    lowest, matched = detectable(tests), {test.score.place for test in tests}
    reported = set()
    for score in scores.values():
        place = score.place
        if place.cell in reported or lowest.get(place, 1) < NO_POWER:
            continue
        reported.add(place.cell)
        if place in lowest:
            summary = f"There are too few rows of some class to test {score} for a leak."
            remedy = "Score on more rows, for example with cross_val_score."
        elif place in matched:
            summary = f"The labels behind {score} stayed the same when the target was shuffled."
            remedy = "If it is a score for another column, audit again with that as --target."
        else:
            summary = f"With shuffled labels, {score} was not computed."
            remedy = RUN_ON_RANDOM_LABELS
        yield advice.unchecked("shuffle", summary, remedy, place)
