"""Stratified train/test splits that keep all the rows of a group, such as a patient, together.

A group is positive if any of its rows is positive. The argument `units` numbers each row's group.
"""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length

from kit.arrays import Bools, Ints, Seed, as_binary, check_lengths, number_groups
from kit.errors import InputError
from kit.validation import check_count

__all__ = ["PatientKFold", "patient_split"]

N_FOLDS = 5
LARGEST_PIECE = 10  # the largest mean size of groups that a sample keeps whole


class PatientKFold(BaseCrossValidator):
    """K-fold cross-validation by group, stratified by whether a group has a positive row.

    The folds' counts of positive groups differ by at most one, and so do their counts of negative
    groups and of all groups. scikit-learn's `StratifiedGroupKFold` balances positive *rows*
    instead, which can leave a fold short of the positive *groups* that FROC counts. Pass each row's
    group, such as its patient ID, as `groups`. The folds do not depend on the order of the rows.

    Parameters
    ----------
    n_splits : int
        The number of folds.
    shuffle : bool
        Whether to assign the groups to folds in a random order.
    random_state : int, generator or None
        The seed of that order. Giving a seed also turns shuffling on.

    Examples
    --------
    >>> y, patients = [1, 1, 1, 0, 0, 0], ["A", "A", "B", "B", "C", "D"]
    >>> [test.tolist() for _, test in PatientKFold(2).split(y, y, groups=patients)]
    [[0, 1, 4], [2, 3, 5]]
    """

    # Request `groups` by default when scikit-learn's metadata routing is enabled.
    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(self, n_splits: int = 5, *, shuffle: bool = False, random_state: Seed = None):
        check_count("n_splits", n_splits, 2)
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds. The arguments are ignored."""
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """Yield the positions of the training rows and of the test rows for each fold."""
        if y is None or groups is None:
            raise InputError("PatientKFold needs the labels as y and the patients as groups.")
        shuffled = self.shuffle or self.random_state is not None
        rng = np.random.default_rng(self.random_state) if shuffled else None
        group, positives, negatives = _groups_by_class(y, groups, rng)
        check_consistent_length(X, group)
        if len(positives) < self.n_splits:
            raise InputError(
                f"Each of the {self.n_splits} folds needs a group with a positive row, but the "
                f"data has only {len(positives)}. Use fewer folds."
            )
        # Assign the groups to the folds in rotation: first the positive ones, then the negative.
        fold = np.argsort(np.concatenate([positives, negatives])) % self.n_splits
        for number in range(self.n_splits):
            yield np.flatnonzero(fold[group] != number), np.flatnonzero(fold[group] == number)


def patient_split(
    y: ArrayLike, patients: ArrayLike, *, test_size: float = 0.5, random_state: Seed = None
) -> tuple[Ints, Ints]:
    """Split the rows once into a training set and a test set, keeping each group on one side.

    The split is stratified by whether a group has a positive row (KDD report, section 3.2).

    Parameters
    ----------
    y, patients : arrays of shape (rows,)
        Each row's binary label, and the ID of its group.
    test_size : float
        The fraction of the positive groups, and of the negative groups, that goes to the test set.
    random_state : int, generator or None
        The seed of the split.

    Returns
    -------
    train, test : arrays of row positions

    Examples
    --------
    >>> train, test = patient_split([1, 1, 0, 0], ["A", "B", "C", "D"], random_state=0)
    >>> len(train), len(test)
    (2, 2)
    """
    if not 0 < test_size < 1:
        raise InputError(f"test_size must be a fraction between 0 and 1, not {test_size}.")
    group, positives, negatives = _groups_by_class(y, patients, np.random.default_rng(random_state))
    if len(positives) < 2:
        raise InputError(
            "A split needs a group with a positive row on each side, "
            f"but the data has only {len(positives)}."
        )
    n_test_positives = min(max(round(test_size * len(positives)), 1), len(positives) - 1)
    chosen = np.concatenate(
        [positives[:n_test_positives], negatives[: round(test_size * len(negatives))]]
    )
    in_test = np.isin(group, chosen)
    return np.flatnonzero(~in_test), np.flatnonzero(in_test)


def _groups_by_class(
    y: ArrayLike, patients: ArrayLike, rng: np.random.Generator | None
) -> tuple[Ints, Ints, Ints]:
    """Return each row's group number, the positive groups' numbers and the negative groups'.

    The groups are listed in the order of their IDs, or in a random order if `rng` is given.
    """
    positive = as_binary(y)
    group, ids = number_groups(patients)
    check_lengths(y=positive, patients=group)
    order = np.arange(len(ids)) if rng is None else rng.permutation(len(ids))
    is_positive = np.isin(order, group[positive])
    return group, order[is_positive], order[~is_positive]


def stratified_folds(
    kinds: Ints | Bools, rng: np.random.Generator, n_folds: int | None = None
) -> Ints:
    """Assign each item to a random fold, so that every class in `kinds` is spread evenly.

    By default there are as many folds as the rarest class has items, but at least 2 and at most 5.
    """
    if n_folds is None:
        n_folds = int(np.clip(np.bincount(kinds, minlength=2).min(), 2, N_FOLDS))
    folds = np.empty(len(kinds), np.intp)
    folds[np.argsort(kinds + rng.random(len(kinds)))] = np.arange(len(kinds)) % n_folds
    return folds


def group_folds(
    kinds: Ints, units: Ints, rng: np.random.Generator, n_folds: int = N_FOLDS
) -> list[tuple[Ints, Ints]]:
    """Return the training and test rows of stratified folds that keep each group together.

    `kinds` holds each row's class. A group with several classes is stratified by the rarest one.
    """
    group_rarity = _rarity(kinds).groupby(units).max()
    fold_of_group = stratified_folds(group_rarity.to_numpy(), rng, n_folds)
    folds = fold_of_group[group_rarity.index.get_indexer(units)]
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]


def _rarity(classes: Ints) -> pd.Series:
    """Return the rank of each row's class, which is 0 for the most common class."""
    return pd.Series(np.argsort(np.argsort(-np.bincount(classes), kind="stable"))[classes])


def count_minority_units(y: Bools | Ints, units: Ints) -> int:
    """Return the number of groups that have a row of the minority class.

    With more than two classes, use the class that occurs in the second largest number of groups.
    """
    counts = sorted(len(np.unique(units[y == label])) for label in np.unique(y))
    return counts[-2] if len(counts) > 1 else 0


def held_out(tested: Bools, units: Ints, may_train: Bools | bool = True) -> tuple[Ints, Ints]:
    """Return the training and test rows for the test mask `tested`.

    The training rows are those that `may_train` allows and whose group has no row in the test set.
    """
    return np.flatnonzero(may_train & ~np.isin(units, units[tested])), np.flatnonzero(tested)


def scorable_sources(sources: Ints, y: Bools | Ints, units: Ints, fewest: int) -> Ints:
    """Renumber the sources that are large enough to be scored, and return each row's new number.

    A row gets -1 if its source has fewer than `fewest` groups of the minority class.
    """
    parts = pd.Series(sources).groupby(sources).indices
    enough = [
        source
        for source, rows in parts.items()
        if source >= 0 and count_minority_units(y[rows], units[rows]) >= fewest
    ]
    return pd.Index(enough, dtype=int).get_indexer(sources)


def within(sources: Ints, folds: Ints) -> Ints:
    """Return a number for each row's combination of source and fold, or -1 if either is -1.

    A model that is scored within these parts gains nothing from telling the sources apart.
    """
    return np.where((sources < 0) | (folds < 0), -1, sources * (folds.max() + 1) + folds)


def merge_groups(first: Ints, second: Ints) -> Ints:
    """Return group numbers that two rows share if either of the given numberings links them."""
    first, second = pd.factorize(first)[0], pd.factorize(second)[0]
    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), (size, size))
    return pd.factorize(connected_components(links, directed=False)[1][first])[0]


def sample_rows(classes: Ints, pieces: Ints, most: int) -> Ints:
    """Return a fixed random sample of about `most` rows, in which rare classes are kept whole.

    Rows with the same number in `pieces` are sampled together, unless the pieces are so large that
    the sample would hold only a few of them.
    """
    if len(classes) <= most:
        return np.arange(len(classes))
    pieces = pd.factorize(pieces)[0]
    if len(pieces) > LARGEST_PIECE * (pieces.max() + 1):
        pieces = np.arange(len(pieces))
    table = _rarity(classes).groupby(pieces).agg(["max", "size"])
    table = table.sample(frac=1, random_state=0)
    # The classes take turns, so a rare class is used up before a common one.
    turn = table.groupby("max")["size"].cumsum().sort_values(kind="stable")
    taken = table["size"][turn.index].cumsum()
    return np.flatnonzero(np.isin(pieces, taken.index[taken <= max(most, taken.iloc[0])]))
