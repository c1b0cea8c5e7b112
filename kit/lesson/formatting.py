"""Format numbers, captions and coloured boxes for the outputs of a notebook."""

import math
import re
from collections.abc import Iterable
from html import escape

# These RGB colours are drawn translucent, to suit both light and dark themes.
GOOD, BAD, OPEN = "0,140,110", "213,94,0", "128,128,128"
# These classes keep MathJax from reading dollar signs in users' text as formulas.
NO_MATH = 'class="tex2jax_ignore mathjax_ignore"'
BLANK = "–"
NUMBER = re.compile(r"[+-]?\d[\d.,]*%?")
# This matches a formatted Estimate, such as "+0.12 (-0.03 to +0.27)".
ESTIMATE = re.compile(rf"{NUMBER.pattern} \({NUMBER.pattern} to {NUMBER.pattern}\)")
_DECIMAL = r"(?<![^\s(*])[+-]\d[\d,]*\.\d+(?!\w)"  # This matches a signed decimal as a word.
_CODE_OR_FORMULA = r"(?P<fence>`+|\$+).*?(?P=fence)"
_NUMBERS_IN_TEXT = re.compile(
    rf"{_CODE_OR_FORMULA}|(?<![^\s(*]){ESTIMATE.pattern}|{_DECIMAL}", re.S
)


def box(body: str, colour: str) -> str:
    """Wrap HTML in a box with a coloured bar at its side."""
    style = (
        f"border-left:4px solid rgb({colour});background:rgba({colour},0.1);"
        "padding:0.5em 0.9em;margin:0.3em 0;max-width:48em;line-height:1.5"
    )
    return f'<div {NO_MATH} style="{style}">{body}</div>'


def caption_line(caption: str, data: str) -> str:
    """Return the HTML for a caption, followed by the description of the data."""
    style = "margin:0.4em 0;max-width:48em;text-align:left"
    source = f'<span style="opacity:0.75">Data: {escape(data.rstrip("."))}.</span>'
    return f'<div {NO_MATH} style="{style}">{escape(sentence(caption))} {source}</div>'


def sentence(text: str) -> str:
    """Add a full stop to the text, unless it is empty or already ends a sentence."""
    return text if not text or text.endswith((".", "?", "!")) else text + "."


def common_format(values: Iterable[float]) -> str:
    """Return one format for a set of numbers, which shows at least three digits of the largest."""
    sizes = [abs(value) for value in values if math.isfinite(value) and value]
    if all(size == round(size) for size in sizes):
        return ",.0f" if max(sizes, default=0) < 1e15 else ".3g"
    if max(sizes) < 1e-4:
        return ".2e"
    largest, smallest = (math.floor(math.log10(size)) for size in (max(sizes), min(sizes)))
    decimals = max(2 - largest, min(1 - smallest, 4), 0)
    needed = (d for d in range(decimals) if all(abs(round(s, d) - s) < 1e-12 for s in sizes))
    return f",.{next(needed, decimals)}f"


def with_minus_signs(text: str) -> str:
    """Give a text's decimal numbers and intervals true minus signs, except in code and formulas.

    >>> with_minus_signs("k-fold: -1 (-3 to +1), then -0.25 and -0.00 for `x = -0.5`")
    'k-fold: −1 (−3 to +1), then −0.25 and 0.00 for `x = -0.5`'
    """

    def replace(found: re.Match[str]) -> str:
        return found[0] if found["fence"] else NUMBER.sub(lambda n: _signed(n[0]), found[0])

    return _NUMBERS_IN_TEXT.sub(replace, text)


def _signed(text: str) -> str:
    """Give a formatted number a true minus sign, or no sign if it was rounded to zero."""
    if re.fullmatch(r"[+-]0(\.0*)?%?", text):
        return text[1:]
    return "−" + text[1:] if text.startswith("-") else text


def number(value: float | None, spec: str = "g") -> str:
    """Format a number with a true minus sign. NaN and None give a dash."""
    if value is None or value != value:
        return BLANK
    return _signed(format(value, spec).replace("inf", "∞"))
