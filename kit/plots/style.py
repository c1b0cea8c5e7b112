"""The colours, line styles and matplotlib settings that all figures share."""

import seaborn as sns
from matplotlib import font_manager

# The Okabe-Ito palette, whose colours colour-blind readers can tell apart.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333"]
MALIGNANT, BENIGN = PALETTE[1], "#A6A6A6"
INK = "#333333"
DASHES = ["-", "--", "-.", ":"]  # These tell lines apart when a figure is printed without colour.
# The first font comes with matplotlib. The others, if installed, add East Asian letters.
FONTS = ["DejaVu Sans", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS"]


def use_style() -> None:
    """Change matplotlib's settings so that all later figures use the kit's style.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> with plt.rc_context():
    ...     use_style()
    ...     plt.rcParams["axes.titlelocation"]
    'left'
    """
    installed = font_manager.get_font_names()
    sns.set_theme(
        style="ticks",
        palette=PALETTE,
        rc={
            "figure.figsize": (6.8, 3.8),
            "figure.constrained_layout.use": True,
            "font.family": [name for name in FONTS if name in installed],
            "font.size": 10,
            "axes.labelsize": 10,
            "axes.titlesize": 11,
            "axes.titleweight": "bold",
            "axes.titlelocation": "left",
            "axes.titlepad": 9,
            "axes.linewidth": 0.8,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "figure.titlesize": 11,
            "figure.titleweight": "bold",
            "grid.color": "#E6E6E6",
            "legend.fontsize": 9,
            "legend.title_fontsize": 9,
            "legend.frameon": False,
            "xtick.labelsize": 9,
            "ytick.labelsize": 9,
            "xtick.major.size": 3.5,
            "ytick.major.size": 3.5,
            "xtick.major.width": 0.8,
            "ytick.major.width": 0.8,
        },
    )


def plain(text: object) -> str:
    r"""Return `text` with its dollar signs escaped, so that matplotlib draws it literally.

    matplotlib would otherwise read `$...$` as a formula.

    >>> print(plain("$5 to $10"))
    \$5 to \$10
    """
    return str(text).replace("$", r"\$")
