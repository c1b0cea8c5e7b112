"""FROC curves."""

from collections.abc import Mapping
from itertools import cycle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from kit.metrics.froc import WINDOW, FrocCurve, Window
from kit.plots.style import DASHES, plain


def plot_froc(
    curves: FrocCurve | Mapping[str, FrocCurve],
    *,
    band: pd.DataFrame | None = None,
    window: Window | None = WINDOW,
    max_rate: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one curve, or several by name, and shade the window that is scored.

    `band` is a result of `froc_band` for the first curve. The axis ends at `max_rate`, by default
    twice the window's upper edge.
    """
    ax = ax or plt.subplots()[1]
    named = curves if isinstance(curves, Mapping) else {"": curves}
    max_rate = max_rate or 2 * (window or WINDOW)[1]
    lines = []
    for curve, dash in zip(named.values(), cycle(DASHES)):
        rate = np.append(curve.rate, max(max_rate, curve.rate[-1]))  # flat past the last corner
        lines += ax.plot(rate, np.append(curve.sensitivity, curve.sensitivity[-1]), linestyle=dash)
    if band is not None:
        colour = lines[0].get_color()
        ax.fill_between(band["rate"], band["low"], band["high"], color=colour, alpha=0.18, lw=0)
    if window is not None:
        ax.axvspan(*window, color="0.92", zorder=0)
        where = ax.get_xaxis_transform()
        ax.text(sum(window) / 2, 0.02, "scored", transform=where, ha="center", size=8, color="0.35")
    ax.set(xlim=(-max_rate / 100, max_rate), ylim=(-0.01, 1.02))
    ax.set(xlabel="False alarms per image", ylabel="Sensitivity")
    if isinstance(curves, Mapping):
        ax.legend(lines, [plain(name) for name in named], loc="lower right")
    return ax
