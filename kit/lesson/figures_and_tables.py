"""Show a figure or a table, with a caption that says which data it was made from."""

import base64
import io
from collections.abc import Callable, Mapping
from html import escape
from numbers import Integral, Real
from typing import Any

from jinja2 import Template

from kit.errors import InputError, did_you_mean
from kit.lesson.formatting import (
    BLANK,
    ESTIMATE,
    NO_MATH,
    NUMBER,
    caption_line,
    common_format,
    number,
    with_minus_signs,
)
from kit.lesson.outputs import checked_label, emit, flat_name, has_row_labels

Format = str | Callable[[Any], str]
# Figures are displayed at this resolution, and drawn at twice it for dense screens and print.
PIXELS_PER_INCH = 96
MAX_ROWS = 200
_TABLE = Template(
    f'<table {NO_MATH} style="margin-left:0">'
    """<thead><tr>
    {%- for name in names -%}
      <th scope="col" style="text-align:{{ sides[loop.index0] }}">{{ name }}</th>
    {%- endfor -%}
    </tr></thead><tbody>
    {%- for row in rows %}<tr>
      {%- for text in row[:n_labels] -%}
        <th scope="row" style="text-align:left">{{ text }}</th>
      {%- endfor -%}
      {%- for text in row[n_labels:] -%}
        <td style="text-align:{{ sides[n_labels + loop.index0] }}">{{ text }}</td>
      {%- endfor -%}
    </tr>{% endfor -%}
    </tbody></table>""",
    autoescape=True,
)


def show(
    exhibit: Any,
    *,
    data: str,
    alt: str = "",
    caption: str = "",
    formats: Mapping[Any, Format] | Format | None = None,
) -> None:
    """Show a figure or a table, with a line that names its data.

    Parameters
    ----------
    exhibit
        A figure, its axes, a seaborn grid, a frame or a series. At most 200 rows are shown.
    data
        What it was made from. It starts with "simulated", "real" or "made-up".
    alt
        What a figure shows, for a reader who cannot see it. A figure needs it.
    caption
        The caption. Like all text here, it is shown literally and never as HTML.
    formats
        For each of a table's columns, a format such as ".1%" or a function. A single one serves
        every column of floats.

    Examples
    --------
    >>> import pandas as pd
    >>> show(pd.DataFrame({"area": [0.08]}), data="made-up scores")  # doctest: +ELLIPSIS
    {'text/html': ...0.08</td>...Data: made-up scores...}
    """
    about = {"caption": caption, "data": checked_label(data)}
    if hasattr(exhibit, "iloc"):
        _show_table(exhibit.to_frame() if exhibit.ndim == 1 else exhibit, about, formats or {})
    else:
        _show_figure(exhibit, about, alt)


def _show_figure(exhibit: Any, about: dict[str, str], alt: str) -> None:
    """Display a figure as a PNG image with alternative text, and close it."""
    import matplotlib.pyplot as plt
    from PIL import Image

    figure = exhibit.flat[0] if hasattr(exhibit, "flat") else exhibit  # It may be an array of axes.
    # Two steps are needed for axes in a subfigure. scikit-learn's displays use `figure_`.
    for _ in range(2):
        figure = getattr(figure, "figure", getattr(figure, "figure_", None))
    if not hasattr(figure, "savefig"):
        raise InputError(f"show takes a figure, axes or a frame, not a {type(exhibit).__name__}.")
    if not alt.strip():
        raise InputError("A figure needs alt=, a sentence that says what it shows.")

    drawn, small = io.BytesIO(), io.BytesIO()
    figure.savefig(
        drawn,
        format="png",
        dpi=2 * PIXELS_PER_INCH,
        bbox_inches="tight",
        facecolor="white",
        pil_kwargs={"compress_level": 0},
    )
    plt.close(figure)  # Otherwise Jupyter would show it again when the cell ends.
    # A palette makes the file a third of the size, but would show as bands in a colour scale.
    image = Image.open(drawn).convert("RGB")
    if not figure.findobj(_uses_colour_scale):
        image = image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    image.save(small, "png")
    png, width = base64.b64encode(small.getvalue()).decode(), image.width // 2
    html = (
        f'<img src="data:image/png;base64,{png}" alt="{escape(alt)}" width="{width}" '
        f'style="max-width:100%;height:auto">{caption_line(**about)}'
    )
    shown = {"text/html": html, "image/png": png, "text/plain": alt}
    size = {"width": width, "height": image.height // 2}
    emit("figure", {**about, "alt": alt}, shown, **{"image/png": size})


def _uses_colour_scale(artist: Any) -> bool:
    """Return whether a matplotlib artist maps an array of values to colours."""
    return hasattr(artist, "get_array") and artist.get_array() is not None


def _show_table(frame: Any, about: dict[str, str], formats: Mapping[Any, Format] | Format) -> None:
    """Display a frame as an HTML table, with its numbers formatted and aligned."""
    if not isinstance(formats, Mapping):
        formats = {name: formats for name, dtype in frame.dtypes.items() if dtype.kind == "f"}
    for name in formats:
        if name not in frame.columns and name not in frame.index.names:
            hint = did_you_mean(str(name), map(str, frame.columns))
            raise InputError(f"formats= names {name!r}, which is not a column.{hint}")
    if len(frame) > MAX_ROWS:
        cut = f"(The first {MAX_ROWS} of {len(frame):,} rows.)"
        about = {**about, "caption": f"{about['caption']} {cut}".strip()}
        frame = frame.head(MAX_ROWS)

    levels = range(frame.index.nlevels if has_row_labels(frame) else 0)
    labels = [frame.index.get_level_values(level) for level in levels]
    columns = [*labels, *(frame.iloc[:, place] for place in range(frame.shape[1]))]
    cells = [_column_texts(column, formats.get(column.name)) for column in columns]
    values = cells[len(labels) :]
    table = _TABLE.render(
        names=["" if column.name is None else flat_name(column.name) for column in columns],
        sides=["left"] * len(labels) + ["right" if numeric else "left" for _, numeric in values],
        rows=zip(*(texts for texts, _ in cells), strict=True),
        n_labels=len(labels),
    )
    shown = {"text/html": table + caption_line(**about), "text/plain": frame.to_string()}
    emit("table", {**about, "html": table}, shown)


def _column_texts(column: Any, chosen: Format | None) -> tuple[list[str], bool]:
    """Return a column's cells as text, and whether they are all numbers."""
    values, blanks = column.tolist(), list(column.isna())
    numbers = [v for v in values if isinstance(v, Real) and not isinstance(v, bool)]
    usual = common_format(float(v) for v in numbers)
    # Separators help in counts, but not in years and IDs.
    is_label = {"id", "year", "seed"} & set(str(column.name).casefold().replace("_", " ").split())

    def text(value: Any) -> str:
        if callable(chosen):
            return str(chosen(value))
        if chosen and "{" in chosen:
            return chosen.format(value)
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, Integral) and not chosen:
            return number(int(value), "d" if is_label else ",d")
        if isinstance(value, Real):
            return number(value, chosen or usual)  # type: ignore[arg-type]
        if isinstance(value, tuple | list):
            spec = chosen or common_format(v for v in value if isinstance(v, float))
            return ", ".join(number(v, spec) if isinstance(v, float) else str(v) for v in value)
        return str(value).removesuffix(" 00:00:00") if hasattr(value, "isoformat") else str(value)

    texts = [BLANK if blank else text(v) for v, blank in zip(values, blanks, strict=True)]
    if any(map(ESTIMATE.fullmatch, texts)):
        return list(map(with_minus_signs, texts)), True
    # Numbers that were formatted beforehand line up like any others.
    formatted = [v for v in values if isinstance(v, str) and "." in v and NUMBER.fullmatch(v)]
    return texts, len(numbers) + len(formatted) >= len(values) - sum(blanks)
