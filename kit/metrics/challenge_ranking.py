"""Score and rank entries by the rule of the NIPS 2003 challenge (NIPS slides, part II)."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from kit.data.challenge_data import ChallengeData
from kit.data.contests.nips_entries import Entry
from kit.errors import InputError
from kit.metrics.balanced_error_rate import (
    balanced_error,
    balanced_error_bar,
    mcnemar_of_mistakes,
    mistakes,
)

SIGNIFICANCE_LEVEL = 0.05  # The significance level of McNemar's test.
# Feature counts must differ by more than 1/20 of the larger one to decide a duel.
FEATURE_GAP_DIVISOR = 20
MEASURES = ["BER", "error bar", "AUC", "features", "feature fraction", "probe fraction"]


@dataclass(frozen=True, eq=False)
class Ranking:
    """The leaderboard that `rank_entries` returns, with the pairwise comparisons behind it.

    Attributes
    ----------
    board : DataFrame with one row per ranked entry, best first
        The entry's rank, its score from -1 to 1, and its metrics averaged over the data sets.
    results : DataFrame with one row per entry and data set
        The entry's metrics and score on that data set.
    duels : mapping from data set name to a square DataFrame
        A cell is +1 if the row's entry beats the column's, -1 if it loses, and 0 otherwise.
    deciders : mapping from data set name to a square DataFrame
        The criterion that decided each comparison: "BER", "features", "probes" or "tie".
    unranked : mapping from entry name to text
        The reason why each remaining entry could not be ranked.

    Examples
    --------
    >>> data = ChallengeData("tiny", "synthetic", X_test=np.eye(2), y_test=np.array([1, -1]))
    >>> ranking = rank_entries({"Ann": {"tiny": Entry({"test": data.y_test})}, "Bo": {}}, [data])
    >>> list(ranking.board.index), ranking.unranked
    (['Ann'], {'Bo': 'It has no results for tiny.'})
    """

    board: pd.DataFrame
    results: pd.DataFrame
    duels: Mapping[str, pd.DataFrame]
    deciders: Mapping[str, pd.DataFrame]
    unranked: Mapping[str, str]

    def stability(
        self, *, top: int = 5, keep: float = 0.5, n_draws: int = 1000, random_state: int | None = 0
    ) -> pd.DataFrame:
        """Return the ranks of the `top` entries when other entries are removed at random.

        Each other entry is kept with probability `keep`. The result has one row per draw and one
        column per top entry. A score depends on all the other entries, so the order of the top
        entries can change even though the comparisons between them do not.
        """
        if not 0 <= keep <= 1 or top < 1 or n_draws < 1:
            raise InputError(
                "keep must be between 0 and 1, and top and n_draws must be at least 1."
            )
        names = self.board.index
        points = sum(duels.loc[names, names].to_numpy() for duels in self.duels.values())
        is_kept = np.random.default_rng(random_state).random((n_draws, len(names))) < keep
        is_kept[:, :top] = True
        totals = np.where(is_kept, is_kept @ np.transpose(points), -np.inf)
        ranks = stats.rankdata(-totals, method="min", axis=1).astype(int)
        return pd.DataFrame(ranks[:, :top], columns=names[:top]).rename_axis("draw")

    def to_frame(self) -> pd.DataFrame:
        """Return a copy of `board`."""
        return self.board.copy()

    def _repr_html_(self) -> str:
        return self.board.to_html(float_format="{:.3f}".format)


def score_entry(entry: Entry, data: ChallengeData, *, split: str = "test") -> pd.Series:
    """Score an `entry` on one `split` of `data`: "train", "valid" or "test".

    Return a Series with the BER, its error bar, the AUC, the number of features used, their
    fraction of all features, and the fraction of them that are probes. The last value is NaN if
    `data` does not say which features are probes.

    Examples
    --------
    >>> data = ChallengeData("tiny", "synthetic", X_test=np.eye(4), y_test=np.array([1, 1, -1, -1]))
    >>> entry = Entry.from_scores({"test": [2, -1, -2, -3]}, features=[0])
    >>> score_entry(entry, data)[["BER", "AUC", "feature fraction"]].tolist()
    [0.25, 1.0, 0.25]
    """
    # Imported here so that users of the FROC functions do not wait for scikit-learn to load.
    from sklearn.metrics import roc_auc_score

    y = data.split(split)[1]
    entry.check(data, required=[split])
    used = np.arange(data.n_features) if entry.features is None else np.asarray(entry.features)
    measures = [
        balanced_error(y, entry.predictions[split]),
        balanced_error_bar(y, entry.predictions[split], groups=(data.groups or {}).get(split)),
        roc_auc_score(y, entry.scores(split)),
        len(used),
        len(used) / data.n_features,
        np.nan if data.is_probe is None else data.is_probe[used.astype(int)].mean(),
    ]
    return pd.Series(measures, index=MEASURES, dtype=float)


def rank_entries(
    entries: Mapping[str, Mapping[str, Entry]],
    datasets: Iterable[ChallengeData],
    *,
    split: str = "test",
) -> Ranking:
    """Return a `Ranking` from pairwise comparisons of the entries on every data set.

    In each comparison, or duel, the entry with the lower BER wins if McNemar's test is significant
    at the 5% level. Otherwise the entry with fewer features wins, if the counts differ by more than
    5% of the larger one. Otherwise the entry with the lower probe fraction wins, if the probes are
    known (NIPS slides, part II). If a data set has `groups`, the test counts each group as one
    observation.

    An entry's score is its wins minus its losses, divided by the number of other entries and
    averaged over the data sets. Equal scores share a rank.

    Parameters
    ----------
    entries : mapping from entrant name to a mapping from data set name to `Entry`
        An entrant whose results for a data set are missing or invalid is left unranked.
    datasets : iterable of `ChallengeData`
        The data sets, which must have distinct names.
    split : "train", "valid" or "test"
        The rows on which the entries are scored.

    Examples
    --------
    >>> y = np.array([1, -1] * 5)
    >>> data = ChallengeData("tiny", "synthetic", X_test=np.eye(10), y_test=y)
    >>> entries = {
    ...     "wrong": {"tiny": Entry({"test": -y})},
    ...     "right": {"tiny": Entry({"test": y})},
    ...     "right and lean": {"tiny": Entry({"test": y}, features=np.arange(3))},
    ... }
    >>> rank_entries(entries, [data]).board["score"].to_dict()
    {'right and lean': 1.0, 'right': 0.0, 'wrong': -1.0}
    """
    datasets = list(datasets)
    if not datasets or len({data.name for data in datasets}) < len(datasets):
        raise InputError("A ranking needs one or more data sets, each with a name of its own.")
    # Validate the true labels first, so that an organiser's error is not blamed on the entries.
    for data in datasets:
        mistakes(data.split(split)[1], data.y[split])
    measured, unranked = {}, {}
    spelling = {data.name.casefold(): data.name for data in datasets}  # Ignore letter case.
    entries = {
        name: {spelling.get(key.casefold(), key): entry for key, entry in parts.items()}
        for name, parts in entries.items()
    }
    for name, parts in entries.items():
        try:
            absent = [data.name for data in datasets if data.name not in parts]
            if absent:
                raise InputError(f"It has no results for {', '.join(absent)}.")
            measured[name] = [score_entry(parts[d.name], d, split=split) for d in datasets]
        except InputError as reason:
            unranked[name] = str(reason)

    names = pd.Index(list(measured), name="entry")
    rivals = max(len(names) - 1, 1)
    duels, deciders, tables = {}, {}, []
    for position, data in enumerate(datasets):
        table = pd.DataFrame([measured[name][position] for name in names], names, MEASURES, float)
        predictions = [entries[name][data.name].predictions[split] for name in names]
        duels[data.name], deciders[data.name] = _duels(data, split, predictions, table)
        table = table.assign(score=duels[data.name].sum(axis=1) / rivals)
        tables.append(table.astype({"features": int}).assign(data=data.name).reset_index())
    results = pd.concat(tables, ignore_index=True)[["entry", "data", "score", *MEASURES]]

    points = pd.concat([wins.sum(axis=1) for wins in duels.values()], axis=1).sum(axis=1)
    by_entry = results.groupby("entry", sort=False)
    board = by_entry[["BER", "AUC", "feature fraction", "probe fraction"]].mean()
    board.insert(0, "rank", points.rank(method="min", ascending=False).astype(int))
    board.insert(1, "score", points / (rivals * len(datasets)))
    variance = (results["error bar"] ** 2).groupby(results["entry"]).sum()
    board.insert(3, "error bar", np.sqrt(variance) / len(datasets))
    return Ranking(board.sort_values(["rank", "BER", "entry"]), results, duels, deciders, unranked)


def _duels(
    data: ChallengeData, split: str, predictions: list, table: pd.DataFrame
) -> tuple[pd.DataFrame, ...]:
    """Compare all pairs of entries on one data set, and return the outcomes and their criteria."""
    y, groups = data.y[split], (data.groups or {}).get(split)
    wrong = [mistakes(y, predicted)[1] for predicted in predictions]
    features, probes = table["features"].to_numpy(), table["probe fraction"].to_numpy()
    wins = np.zeros((len(table), len(table)), dtype=int)
    deciders = np.full(wins.shape, "", dtype=object)
    for a, b in combinations(range(len(table)), 2):
        test = mcnemar_of_mistakes(y > 0, wrong[a], wrong[b], groups)
        if test.pvalue <= SIGNIFICANCE_LEVEL:
            advantage, decider = -test.difference, "BER"
        elif FEATURE_GAP_DIVISOR * abs(features[a] - features[b]) > max(features[a], features[b]):
            advantage, decider = features[b] - features[a], "features"
        elif abs(probes[a] - probes[b]) > 0:  # This is false for NaN, when probes are unknown.
            advantage, decider = probes[b] - probes[a], "probes"
        else:
            advantage, decider = 0, "tie"
        wins[a, b], wins[b, a] = np.sign(advantage), -np.sign(advantage)
        deciders[a, b] = deciders[b, a] = decider
    rivals = table.index.rename("rival")
    return tuple(pd.DataFrame(square, table.index, rivals) for square in (wins, deciders))
