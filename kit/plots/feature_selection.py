"""Plots for feature selection and for the NIPS 2003 challenge."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from kit.arrays import Matrix
from kit.data import ChallengeData
from kit.errors import InputError
from kit.metrics import Ranking
from kit.plots.style import BENIGN, INK, MALIGNANT, PALETTE, plain
from kit.selection import ProbeTest, weston_score
from kit.simulate.stand_in_data import IMAGE_SIZE

_CRITERION_MARKERS = {
    "BER": ("s", PALETTE[0]),
    "features": ("o", PALETTE[1]),
    "probes": ("^", PALETTE[2]),
}


def plot_probe_test(test: ProbeTest, *, ax: Axes | None = None) -> Axes:
    """Plot the features' and probes' scores in a `test` by rank on `ax`, and return the axes.

    The dashed line is the probes' median score at each rank, and the band is their range. A
    vertical line follows the last feature that is kept.

    Examples
    --------
    >>> from kit.selection import probe_test
    >>> X = np.random.default_rng(0).normal(size=(200, 10))
    >>> plot_probe_test(probe_test(X, X[:, 3] > 0, fdr=0.02)).get_legend_handles_labels()[1]
    ['features', 'probes', 'threshold: 1 kept']
    """
    ax = ax or plt.subplots()[1]
    rank, kept = np.arange(1, len(test.scores) + 1), int(test.support.sum())
    probes = np.sort(test.probe_scores, axis=1)[:, ::-1]
    ax.plot(rank, np.sort(test.scores)[::-1], ".-", color=PALETTE[0], lw=1, ms=4, label="features")
    ax.plot(rank, np.median(probes, axis=0), "--", color=INK, lw=1, label="probes")
    ax.fill_between(rank, probes.min(axis=0), probes.max(axis=0), color=BENIGN, alpha=0.4, lw=0)
    if kept:
        ax.axvline(kept + 0.5, color=PALETTE[1], lw=1, ls=":", label=f"threshold: {kept:,} kept")
    ax.set(xscale="log", xlabel="Rank", ylabel="Score")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.set_minor_formatter("")
    ax.legend(loc="upper right")
    return ax


def plot_duels(ranking: Ranking, name: str, *, top: int = 12, ax: Axes | None = None) -> Axes:
    """Draw the pairwise wins among the `top` entries of a `ranking` on `ax`, and return the axes.

    `name` selects the data set. A marker means that the row's entry beats the column's, and its
    shape shows which criterion decided the comparison.

    Examples
    --------
    >>> from kit.data import Entry
    >>> from kit.metrics import rank_entries
    >>> data = ChallengeData("tiny", "synthetic", X_test=np.eye(2), y_test=np.array([1, -1]))
    >>> ranking = rank_entries({"Ann": {"tiny": Entry({"test": data.y_test})}}, [data])
    >>> plot_duels(ranking, "tiny").get_yticklabels()[0].get_text()
    '1. Ann (0.0%)'
    """
    ax = ax or plt.subplots(figsize=(6.8, 4.2))[1]
    results = ranking.results[ranking.results["data"] == name]
    entries = results.sort_values(["score", "BER"], ascending=[False, True]).head(top)
    names, positions = list(entries["entry"]), range(len(entries))
    won = ranking.duels[name].loc[names, names].to_numpy() > 0
    deciders = ranking.deciders[name].loc[names, names].to_numpy()
    for decider, (marker, colour) in _CRITERION_MARKERS.items():
        rows, columns = np.nonzero(won & (deciders == decider))
        ax.scatter(columns, rows, marker=marker, color=colour, s=45, zorder=2)
    labels = [
        f"{place + 1}. {plain(entry)} ({error:.1%})"
        for place, entry, error in zip(positions, names, entries["BER"], strict=True)
    ]
    ax.set_yticks(positions, labels)
    ax.set_xticks(positions, [str(place + 1) for place in positions])
    ax.set(xlim=(-0.6, len(names) - 0.4), ylim=(len(names) - 0.4, -0.6), xlabel="Beaten rival")
    ax.grid()
    marks = [Line2D([], [], marker=m, color=c, ls="") for m, c in _CRITERION_MARKERS.values()]
    ax.legend(
        marks, list(_CRITERION_MARKERS), title="Won on", loc="upper left", bbox_to_anchor=(1, 1)
    )
    return ax


def plot_stand_in(data: ChallengeData, *, ax: Axes | None = None) -> Axes:
    """Illustrate the training rows of `data` from `make_stand_in` on `ax`, and return the axes.

    The probes are removed, and the real features are put back in their original order. For the
    documents, the plot shows how many texts of each class contain each word. For the molecules, it
    shows the 80 features with the highest `weston_score`.

    Examples
    --------
    >>> from kit.simulate import make_stand_in
    >>> plot_stand_in(make_stand_in("hypercube", rows=0.05, random_state=0)).get_xlabel()
    'One useful feature'
    """
    views = {
        "spectra": _draw_spectra,
        "documents": _draw_documents,
        "molecules": _draw_molecules,
        "digits": _draw_digits,
        "hypercube": _draw_hypercube,
    }
    if data.name not in views or data.columns is None:
        raise InputError("plot_stand_in can only draw data that make_stand_in returned.")
    ax = ax or plt.subplots()[1]
    X, y = data.split("train")
    real = np.argsort(data.columns)[np.sum(data.columns < 0) :]
    views[data.name](ax, X[:, real], y > 0, data.columns[real])
    ax.set_title(data.name.capitalize())
    return ax


def _draw_spectra(ax: Axes, X: Matrix, positive: np.ndarray, positions: np.ndarray) -> None:
    """Draw the first fifth of one positive spectrum, and of one negative spectrum upside down."""
    shown = slice(len(positions) // 5)
    ax.plot(positions[shown], X[positive][0, shown], color=MALIGNANT, lw=0.5)
    ax.plot(positions[shown], -X[~positive][0, shown], color=INK, lw=0.5)
    ax.set(xlabel="Mass channel", ylabel="Control, mirrored | cancer", yticks=[])


def _draw_documents(ax: Axes, X: Matrix, positive: np.ndarray, positions: np.ndarray) -> None:
    """Plot how many positive texts contain each word against how many negative texts do."""
    negatives, positives = ((X[rows] > 0).sum(axis=0) + 1 for rows in (~positive, positive))
    ax.loglog(negatives, positives, ".", color=PALETTE[0], ms=3, alpha=0.5)
    ax.set(xlabel="Other texts with a word, + 1", ylabel="Acquisition texts, + 1")


def _draw_molecules(ax: Axes, X: Matrix, positive: np.ndarray, positions: np.ndarray) -> None:
    """Draw the 80 best binary features of the positive rows and of as many negative rows."""
    n = positive.sum()
    rows = np.r_[np.flatnonzero(positive), np.flatnonzero(~positive)[:n]]
    best = np.argsort(-weston_score(X, positive, penalty=1))[:80]
    ax.imshow(X[rows][:, best].toarray(), cmap="Greys", aspect="auto", interpolation="nearest")
    ax.axhline(n - 0.5, color=MALIGNANT, lw=1)
    ax.set_yticks([n / 2, 1.5 * n], ["binds", "does not"], rotation=90, va="center")
    ax.set_xlabel("The 80 best features")


def _draw_digits(ax: Axes, X: Matrix, positive: np.ndarray, positions: np.ndarray) -> None:
    """Draw three digits of each class, using only the pixels that are among the features."""
    images, is_pixel = np.zeros((2, 3, IMAGE_SIZE**2)), positions < IMAGE_SIZE**2
    images[:, :, positions[is_pixel]] = [X[rows][:3, is_pixel] for rows in (positive, ~positive)]
    tiles = np.block([[image.reshape(IMAGE_SIZE, -1) for image in row] for row in images])
    ax.imshow(tiles, cmap="Greys", aspect="auto")
    ax.set(xticks=[], xlabel="The pixels among the features")
    ax.set_yticks([IMAGE_SIZE / 2, 1.5 * IMAGE_SIZE], ["4", "9"])


def _draw_hypercube(ax: Axes, X: Matrix, positive: np.ndarray, positions: np.ndarray) -> None:
    """Draw a scatter plot of the first two features for up to 300 rows of each class."""
    ax.plot(*X[positive][:300, :2].T, "x", color=MALIGNANT, ms=3, mew=0.7)
    ax.plot(*X[~positive][:300, :2].T, ".", color=PALETTE[0], ms=3)
    ax.set(xlabel="One useful feature", ylabel="Another")
