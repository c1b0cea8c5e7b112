"""Figures. Each function draws a result on `ax`, or on a new figure, and returns the axes.

No score or interval is computed here; `plot_stand_in` alone picks what to show from raw data.
`PALETTE` lists the figures' colours, and `MALIGNANT` and `BENIGN` are those of the two classes.
`DASHES` lists line styles, for print.
"""

from kit.plots.candidates import plot_froc, plot_locations, plot_rule_out
from kit.plots.estimates import plot_comparison, plot_estimates
from kit.plots.feature_selection import plot_duels, plot_probe_test, plot_stand_in
from kit.plots.leakage import plot_finding
from kit.plots.style import BENIGN, DASHES, MALIGNANT, PALETTE, plain, use_style

__all__ = [
    "BENIGN",
    "DASHES",
    "MALIGNANT",
    "PALETTE",
    "plain",
    "plot_comparison",
    "plot_duels",
    "plot_estimates",
    "plot_finding",
    "plot_froc",
    "plot_locations",
    "plot_probe_test",
    "plot_rule_out",
    "plot_stand_in",
    "use_style",
]
