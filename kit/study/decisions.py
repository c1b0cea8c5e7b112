"""From held-out scores to decisions: are they probabilities, and where should the cut be?"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import confusion_matrix, roc_curve

from kit.arrays import Bools, Floats
from kit.errors import InputError
from kit.metrics import Estimate
from kit.metrics.bootstrap import draw_weights, share
from kit.metrics.estimate import proportion
from kit.study.scores import Scores

Rule = Callable[[Floats, Floats, Floats, float], float]  # from a `_curve` to a threshold


def _shares(study: Scores, pairs: list[tuple[Bools, Bools]]) -> list[Estimate]:
    """For each pair of masks, how many of the second are in the first, resampling groups."""
    tested = np.flatnonzero(study.split.folds >= 0)
    unit = pd.factorize(study.units[tested])[0]
    members = sparse.csr_array(
        (np.ones(len(tested)), (unit, tested)), (unit.max() + 1, study.split.n_rows)
    )
    tops = (members @ np.array([top & bottom for top, bottom in pairs], float).T).T
    bottoms = (members @ np.array([bottom for _, bottom in pairs], float).T).T
    blocks = draw_weights(unit.max() + 1, study.n_draws, np.random.default_rng(study.seed))
    draws = np.hstack([share(tops @ weights, bottoms @ weights) for weights in blocks])
    return list(map(Estimate.from_draws, share(tops.sum(1), bottoms.sum(1)), draws))


def check_two_classes(study: Scores, what: str) -> None:
    if study.audit.task != "binary":
        raise InputError(f"{what} is for two classes. Pick one against the rest with --positive.")


def against_the_truth(study: Scores) -> pd.DataFrame:
    """The held-out predictions beside the label, in counts and bands that show no single row.

    Of many classes: how many rows of each were predicted as each. Of a quantity: in bands of like
    predictions, the mean `predicted` and `observed`, and the `low` and `high` tenth of the latter.
    """
    tested = study.split.folds >= 0
    y, predicted = study.y[tested], study.predictions[tested]
    if classes := study.table.target.classes:
        counts = confusion_matrix(y, predicted.astype(int), labels=range(len(classes)))
        return pd.DataFrame(counts, pd.Index(classes, name="class"), list(classes))
    band = pd.qcut(pd.Series(predicted).rank(method="first"), int(np.clip(len(y) // 15, 2, 10)))
    rows = pd.DataFrame({"predicted": predicted, "observed": y}).groupby(band, observed=True)
    ends = {"low": rows["observed"].quantile(0.1), "high": rows["observed"].quantile(0.9)}
    return rows.mean().assign(**ends).reset_index(drop=True)


def are_probabilities(scores: Floats) -> bool:
    return bool(np.nanmin(scores) >= 0 and np.nanmax(scores) <= 1)


def calibration(study: Scores, scores: Floats) -> pd.DataFrame | None:
    """For bands of equally many test rows: the mean `predicted`, and the share `observed`.

    The interval is the wider of the groups' bootstrap and Wilson's, which a pure band needs.
    Scores that are not between 0 and 1 give None.
    """
    check_two_classes(study, "Calibration")
    if not are_probabilities(scores):
        return None
    y, tested = study.y, study.split.folds >= 0
    n_bands = int(np.clip(min(y[tested].sum(), (~y[tested]).sum()) // 15, 3, 10))
    edges = np.quantile(scores[tested], np.arange(1, n_bands) / n_bands)
    band = np.searchsorted(edges, scores)
    bands = [tested & (band == k) for k in np.unique(band[tested])]
    rows = []
    for inside, seen in zip(bands, _shares(study, [(y, inside) for inside in bands]), strict=True):
        n = int(inside.sum())
        wilson = proportion(y[inside].sum(), n)
        low, high = min(seen.low, wilson.low), max(seen.high, wilson.high)
        rows.append([n, scores[inside].mean(), seen.value, low, high])
    return pd.DataFrame(rows, columns=["rows", "predicted", "observed", "low", "high"])


def _curve(y: Bools, scores: Floats) -> tuple[Floats, Floats, Floats, float]:
    """False-alarm rates, sensitivities, thresholds, and the odds of a positive.

    Scores may be infinite.
    """
    values, ranks = np.unique(scores, return_inverse=True)
    alarms, hits, cuts = roc_curve(y, ranks, drop_intermediate=False)
    return alarms, hits, np.append(np.inf, values[cuts[1:].astype(int)]), y.sum() / (~y).sum()


def _finding(wanted: float) -> Rule:
    def rule(alarms: Floats, hits: Floats, cuts: Floats, odds: float) -> float:
        needed = alarms[np.argmax(hits >= wanted)]
        return cuts[alarms == needed][-1]  # further positives that cost no false alarm are taken

    return rule


def _cheapest(miss_cost: float | None) -> Rule:
    def rule(alarms: Floats, hits: Floats, cuts: Floats, odds: float) -> float:
        weight = 1 if miss_cost is None else miss_cost * odds
        return cuts[np.argmin(alarms + weight * (1 - hits))]

    return rule


def thresholds(study: Scores, scores: Floats, miss_cost: float | None = None) -> pd.DataFrame:
    """What each rule for a threshold does. The first row is the one to start from.

    `threshold` comes from all test rows. The rates are not its own: to judge the rule, each fold
    is cut where the other folds put the threshold, and `folds cut at` is the range of those cuts.
    With a single fold that is not possible, and it is cut in hindsight.
    """
    check_two_classes(study, "A threshold")
    if miss_cost is not None and not 0 < miss_cost < np.inf:
        raise InputError(f"--miss-cost is a number above 0, not {miss_cost:g}.")
    rules = (
        {}
        if miss_cost is None
        else {f"a miss costs {miss_cost:g} false alarms": _cheapest(miss_cost)}
    )
    rules["both classes count alike"] = _cheapest(None)
    rules["fewest errors"] = _cheapest(1)
    rules |= {f"find {wanted:.0%} of positives": _finding(wanted) for wanted in (0.8, 0.95)}

    y, folds = study.y, study.split.folds
    tested, pairs, spans = folds >= 0, [], []
    others = [tested & (folds != k) for k in range(folds.max() + 1)] if folds.max() else [tested]
    whole, *curves = (_curve(y[rows], scores[rows]) for rows in [tested, *others])
    for rule in rules.values():
        cuts = np.array([rule(*curve) for curve in curves])
        flagged = tested & (scores >= cuts[folds])
        spans.append(" to ".join(dict.fromkeys(f"{cut:.3g}" for cut in (min(cuts), max(cuts)))))
        pairs += [(flagged, tested), (flagged, y), (flagged, ~y), (y, flagged)]
    found = np.array(_shares(study, pairs), dtype=object).reshape(len(rules), -1)
    names = ["rows flagged", "positives found", "negatives flagged", "flags that are right"]
    table = pd.DataFrame(found, pd.Index(list(rules), name="rule"), names)
    table.insert(0, "threshold", [rule(*whole) for rule in rules.values()])
    table.insert(1, "folds cut at", spans)
    return table


def trade_off(study: Scores, scores: Floats) -> pd.DataFrame:
    """The share of positives `found` when the top share of each fold's rows is `flagged`."""
    y, folds, flagged = study.y, study.split.folds, np.linspace(0, 1, 201)
    curves = []
    for rows in (folds == k for k in range(folds.max() + 1)):
        alarms, hits, *_ = _curve(y[rows], scores[rows])
        rate = y[rows].mean()
        curves.append(np.interp(flagged, rate * hits + (1 - rate) * alarms, hits))
    return pd.DataFrame({"flagged": flagged, "found": np.mean(curves, axis=0)})
