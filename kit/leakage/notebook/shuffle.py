"""`shuffle_test`: detect leakage in a function by running it on shuffled labels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import t as student

from kit.arrays import Floats
from kit.data.columns import as_frame, find_column
from kit.errors import InputError
from kit.leakage.notebook.skill import ABOVE_GUESSING, FALSE_ALARMS
from kit.leakage.results import Verdict
from kit.table.target import Target, labelled_rows


def shuffled(column: pd.Series, seed: int) -> pd.Series:
    """Return the column in random order. Missing values stay in place."""
    order, filled = np.arange(len(column)), np.flatnonzero(column.notna())
    order[filled] = np.random.default_rng(seed).permutation(filled)
    return column.iloc[order].set_axis(column.index)


@dataclass(frozen=True, eq=False, repr=False)
class ShuffleTest:
    """The result of `shuffle_test`.

    Attributes
    ----------
    verdict
        "leak" if the shuffled scores are above chance; "question" if that depends on the metric.
    score, shuffled, chance
        The score on the true labels; those on shuffled ones; and what guessing gives.

    Examples
    --------
    >>> table = pd.DataFrame({"y": [0, 1] * 10})
    >>> shuffle_test(lambda rows: 0.9, table, target="y", n_shuffles=3).shuffled
    array([0.9, 0.9, 0.9])
    """

    verdict: Verdict
    score: float
    shuffled: Floats
    chance: float

    def __repr__(self) -> str:
        meaning = {
            "leak": "So it uses the labels of the rows that it is tested on. Correct it to learn "
            "how much that inflates the score.",
            "question": "Whether that is above chance depends on the metric. Pass the score of "
            "guessing as chance=.",
            "clear": "This test cannot detect a leaking column, or duplicates and groups on both "
            "sides of a split.",
        }
        return (
            f"Verdict: {self.verdict}. The procedure scores {self.score:.2f}, and "
            f"{self.shuffled.mean():.2f} on random labels, where guessing gives {self.chance:.2f}."
            f"\n{meaning[self.verdict]}"
        )


def shuffle_test(
    procedure: Callable[[pd.DataFrame], float],
    frame: pd.DataFrame,
    *,
    target: str,
    chance: float | None = None,
    n_shuffles: int = 20,
    random_state: int = 0,
) -> ShuffleTest:
    """Run a whole procedure on shuffled labels, where an honest one can only guess.

    The excess over chance proves a leak, but is not its size: never subtract it from the score.

    Parameters
    ----------
    procedure : takes a copy of the table, and returns a held-out score, of which higher is better
    frame, target : the table, and the label's column
    chance : what guessing scores. By default that of an AUC or an accuracy; for a quantity, of R².
    n_shuffles, random_state : how many shuffles, and their seed

    Returns
    -------
    A `ShuffleTest`.

    Examples
    --------
    >>> from sklearn.metrics import roc_auc_score
    >>> def by_ward(rows):  # a ward's rate includes the row's own label
    ...     return roc_auc_score(rows["y"], rows.groupby("ward")["y"].transform("mean"))
    >>> table = pd.DataFrame({"ward": np.arange(200) // 4, "y": [0, 1] * 100})
    >>> str(shuffle_test(by_ward, table, target="y").verdict)
    'leak'
    """
    if n_shuffles < 3:
        raise InputError(f"n_shuffles must be at least 3, not {n_shuffles}.")
    frame = as_frame(frame).rename(columns=str)
    name = find_column(frame, target)

    def run(rows: pd.DataFrame) -> float:
        result = procedure(rows)
        if not isinstance(result, int | float | np.number) or not np.isfinite(result):
            raise InputError(f"The procedure must return one number, not {result!r:.60}.")
        return float(result)

    score = run(frame.copy())
    seeds = np.random.default_rng(random_state).integers(2**32, size=n_shuffles)
    scores = np.array([run(frame.assign(**{name: shuffled(frame[name], s)}).copy()) for s in seeds])
    if chance is None and scores.max() > 1:
        raise InputError("The score is above 1, so it is no AUC, accuracy or R². Give chance=.")
    levels = [chance] if chance is not None else _guessing(frame[name])
    mean, error = scores.mean(), scores.std(ddof=1) / np.sqrt(n_shuffles)
    margin = max(student.isf(FALSE_ALARMS, n_shuffles - 1) * error, ABOVE_GUESSING)
    nearest = min(levels, key=lambda level: abs(level - mean))
    verdict = Verdict.LEAK if mean > max(levels) + margin else Verdict.QUESTION
    if mean <= min(levels) + margin or abs(mean - nearest) <= margin:
        verdict = Verdict.CLEAR
    return ShuffleTest(verdict, score, scores, nearest)


def _guessing(labels: pd.Series) -> list[float]:
    """Return the scores that guessing gives with the usual metrics."""
    target = Target.of(labels.iloc[labelled_rows(labels)])
    if target.task == "regression":
        return [0.0]
    shares = np.bincount(target.strata) / len(target.strata)
    return [0.5, 1 / len(shares), float(shares.max())]
