"""Generate probes, which are random features that resemble real ones but ignore the target."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from kit.arrays import Ints, Matrix, Seed, number_groups
from kit.errors import InputError
from kit.metrics.feature_scores import as_matrix
from kit.validation import check_count

MIN_STRATUM_SIZE = 10  # Groups are permuted within strata of at least this many of similar size.
N_GROUP_PERMUTATIONS = 32  # The columns of one call share this many permutations of the groups.


def permuted_probes(
    X: Any,
    n_probes: int | None = None,
    *,
    groups: ArrayLike | None = None,
    random_state: Seed = None,
) -> Matrix:
    """Return copies of the features, each with its rows permuted (as in ARCENE and DOROTHEA).

    `X` has the shape (rows, features) and is dense or sparse. The result has the shape (rows,
    probes), is sparse if `X` is, and is seeded by `random_state`. By default, probe j is a copy of
    feature j. With `n_probes`, the features are copied in turn, in a random order.

    With `groups`, whole groups are permuted. Each group receives the values of a group of about the
    same size, in random order, and repeated or truncated to fit. A probe then varies between and
    within groups as its feature does.

    Examples
    --------
    >>> np.sort(permuted_probes([[1, 7], [2, 8], [3, 9]], random_state=0), axis=0).tolist()
    [[1.0, 7.0], [2.0, 8.0], [3.0, 9.0]]
    """
    X, rng = as_matrix(X), np.random.default_rng(random_state)
    if n_probes is not None:
        check_count("n_probes", n_probes, 0)
        X = X[:, np.resize(rng.permutation(X.shape[1]), n_probes)]
    return shuffle_columns(X, rng, groups)


def product_probes(
    X: Any, n_probes: int, *, groups: ArrayLike | None = None, random_state: Seed = None
) -> Matrix:
    """Return products of random pairs of features, with their rows permuted (as in GISETTE).

    The parameters and the result are as for `permuted_probes`.

    Examples
    --------
    >>> product_probes([[2, 3], [2, 3]], 1, random_state=0).tolist()
    [[6.0], [6.0]]
    """
    X, rng = as_matrix(X), np.random.default_rng(random_state)
    check_count("n_probes", n_probes, 0)
    first = rng.integers(X.shape[1], size=n_probes)
    second = (first + rng.integers(1, max(X.shape[1], 2), size=n_probes)) % X.shape[1]
    return shuffle_columns(X[:, first] * X[:, second], rng, groups)


def zipf_probes(
    X: Any, n_probes: int, *, exponent: float = 0.9, random_state: Seed = None
) -> Matrix:
    """Return the counts of synthetic words whose frequencies follow Zipf's law (as in DEXTER).

    A word's frequency is proportional to its rank to the power -`exponent`. The probes are non-zero
    about as often as the features of `X`, and their values are drawn from its non-zero values. The
    other parameters and the result are as for `permuted_probes`.

    Examples
    --------
    >>> zipf_probes(sparse.eye_array(50), 30, random_state=0).shape
    (50, 30)
    """
    X, rng = as_matrix(X), np.random.default_rng(random_state)
    check_count("n_probes", n_probes, 0)
    values = X.data[X.data != 0] if sparse.issparse(X) else X[X != 0]
    n_rows, n_nonzero = X.shape[0], len(values) * n_probes / X.shape[1]
    frequencies = np.arange(1, n_probes + 1) ** -float(exponent)
    # A word counts only once per row, so the rate is raised until there are enough non-zero values.
    rate = n_nonzero / max(n_rows * frequencies.sum(), 1e-300)
    for _ in range(30):
        rate *= n_nonzero / max(n_rows * -np.expm1(-rate * frequencies).sum(), 1e-300)
    counts = rng.binomial(n_rows, -np.expm1(-rate * frequencies))
    probes = _scatter_in_columns(rng.choice(values, counts.sum()), counts, n_rows, rng)
    return probes if sparse.issparse(X) else probes.toarray()


def shuffle_columns(X: Matrix, rng: np.random.Generator, groups: ArrayLike | None = None) -> Matrix:
    """Permute the rows, or whole groups, separately for each column."""
    if groups is not None:
        return _shuffle_groups(X, number_groups(groups)[0], rng)
    if not sparse.issparse(X):
        return rng.permuted(X, axis=0)
    columns = sparse.csc_array(X)
    return _scatter_in_columns(columns.data, np.diff(columns.indptr), X.shape[0], rng)


def shuffle_rows(X: Matrix, rng: np.random.Generator, groups: ArrayLike | None = None) -> Matrix:
    """Shuffle whole rows, or whole groups, so that the columns keep their correlations."""
    if groups is None:
        return X[rng.permutation(X.shape[0])]
    return _shuffle_groups(X, number_groups(groups)[0], rng, n_permutations=1)


def side_by_side(*blocks: Matrix) -> Matrix:
    """Join blocks of columns, as CSR if the first is sparse."""
    return sparse.hstack(blocks, format="csr") if sparse.issparse(blocks[0]) else np.hstack(blocks)


def _scatter_in_columns(
    values: np.ndarray, counts: Ints, n_rows: int, rng: np.random.Generator
) -> Matrix:
    """Return a sparse matrix whose column j holds the next `counts[j]` values in random rows."""
    starts = np.concatenate([[0], np.cumsum(counts)])
    column = np.repeat(np.arange(len(counts)), counts)
    rows = rng.integers(n_rows, size=len(column))
    crowded = counts > n_rows // 8
    for j in np.flatnonzero(crowded):
        rows[starts[j] : starts[j + 1]] = rng.choice(n_rows, counts[j], replace=False)
    # In the other columns few draws collide, and those are drawn again.
    unsettled = np.flatnonzero(~crowded[column])
    while len(unsettled):
        cell = column[unsettled] * n_rows + rows[unsettled]
        order = np.argsort(cell, kind="stable")
        collisions = unsettled[order[1:][np.diff(cell[order]) == 0]]
        rows[collisions] = rng.integers(n_rows, size=len(collisions))
        unsettled = unsettled[np.isin(column[unsettled], column[collisions])]
    entries = (values, rows.astype(np.int32), starts.astype(np.int32))
    return sparse.csc_array(entries, shape=(n_rows, len(counts))).tocsr()


def _shuffle_groups(
    X: Matrix, group: Ints, rng: np.random.Generator, n_permutations: int = N_GROUP_PERMUTATIONS
) -> Matrix:
    """Give each group the values of a random group of similar size.

    The columns are divided into at most `n_permutations` sets, each with its own permutation.
    """
    if len(group) != X.shape[0]:
        raise InputError(f"X has {X.shape[0]:,} rows, but groups has {len(group):,}.")
    if X.shape[1] == 0:
        return X
    sizes = np.bincount(group)
    starts, stratum = np.cumsum(sizes) - sizes, _size_strata(sizes)
    by_stratum = np.argsort(stratum, kind="stable")
    position = np.empty_like(group)  # This is each row's position within its group.
    position[np.argsort(group, kind="stable")] = np.arange(len(group)) - np.repeat(starts, sizes)

    parts = np.array_split(rng.permutation(X.shape[1]), min(n_permutations, X.shape[1]))
    columns = sparse.csc_array(X) if sparse.issparse(X) else X
    blocks = []
    for part in parts:
        donor = np.empty_like(sizes)
        donor[by_stratum] = np.argsort(stratum + rng.random(len(sizes)))
        rows = np.argsort(group + rng.random(len(group)))
        row_donor = donor[group]
        blocks.append(columns[:, part][rows[starts[row_donor] + position % sizes[row_donor]]])
    return side_by_side(*blocks)[:, np.argsort(np.concatenate(parts))]


def _size_strata(sizes: Ints) -> Ints:
    """Return each group's stratum, joining similar sizes until a stratum is large enough."""
    _, size_index, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    numbers, number, members, remaining = [], 0, 0, len(sizes)
    for count in counts:
        if members >= MIN_STRATUM_SIZE and remaining >= MIN_STRATUM_SIZE:
            number, members = number + 1, 0
        numbers.append(number)
        members, remaining = members + count, remaining - count
    return np.array(numbers)[size_index]
