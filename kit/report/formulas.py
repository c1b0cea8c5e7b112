"""Draw TeX formulas as inline SVG, so that the page needs no script or font for them."""

import re
from html import escape

_FONT_SIZE = 20  # Formulas are drawn at this size, and then sized in em to scale with the text.
# This matches the outline of one glyph. The element of a space is empty.
_SYMBOL = re.compile(r'<symbol id="([^"]+)"[^>]*?(?:/>|>.*?</symbol>)', re.S)


def _braces_pattern(depth: int) -> str:
    """Return a regular expression for a TeX group whose braces nest at most `depth` deep."""
    pattern = "(?!)"  # This matches nothing.
    for _ in range(depth):
        pattern = rf"\{{(?:[^{{}}\\]|\\.|{pattern})*\}}"
    return pattern


_DEFINITION = re.compile(
    rf"\\(?P<command>(?:re)?newcommand|providecommand|def|DeclareMathOperator)\*?\s*"
    rf"\{{?(?P<name>\\[a-zA-Z]+)\}}?(?P<arguments>(?:\[[^\]]*\]|#\d)*)\s*(?P<body>{_braces_pattern(6)})",
    re.S,
)


class Macros:
    """The TeX macros of one notebook. As in Jupyter, a definition holds for all later formulas."""

    def __init__(self) -> None:
        self._defined: dict[str, str] = {}

    def apply(self, tex: str) -> str:
        """Record the definitions in a formula, and return it with the definitions that it needs.

        The result is empty if the formula only defines macros.
        """
        for command, name, arguments, body in _DEFINITION.findall(tex):
            body = rf"{{\operatorname{body}}}" if command == "DeclareMathOperator" else body
            head = rf"\def{name}" if command == "def" else rf"\newcommand{{{name}}}"
            self._defined[name] = head + arguments + body
        rest = _DEFINITION.sub("", tex).strip()
        is_used = any(name in rest for name in self._defined)
        return "".join(self._defined.values()) + rest if is_used else rest


class Formulas:
    """Draws the formulas of one page, which share a single copy of each glyph."""

    def __init__(self) -> None:
        self._glyphs: dict[str, str] = {}
        self._drawn: dict[tuple[str, bool], str] = {}

    def draw(self, tex: str, *, block: bool) -> str:
        """Return the HTML of a formula, on a line of its own if `block` is true."""
        if (tex, block) not in self._drawn:
            try:
                html = self._svg(tex.strip(), block)
            except Exception:  # Invalid TeX raises errors of many types. Show its source instead.
                html = f'<code class="bad-formula">{escape(tex)}</code>'
            self._drawn[tex, block] = f'<span class="formula">{html}</span>' if block else html
        return self._drawn[tex, block]

    def _svg(self, tex: str, block: bool) -> str:
        """Return the SVG of a formula, and move its glyphs to the shared collection."""
        import ziamath

        ziamath.config.precision = 2
        svg = ziamath.Latex(tex, size=_FONT_SIZE, inline=not block).svg()
        head, body = svg.split(">", 1)
        box = re.findall(r'viewBox="([^"]+)"', head)[0]
        _, top, width, height = (float(number) / _FONT_SIZE for number in box.split())
        self._glyphs |= {symbol[1]: symbol[0] for symbol in _SYMBOL.finditer(body)}
        style = f"width:{width:.3f}em;height:{height:.3f}em;vertical-align:{-top - height:.3f}em"
        return (
            f'<svg class="math" role="img" aria-label="{escape(tex)}" viewBox="{box}" '
            f'style="{style}">{_SYMBOL.sub("", body)}'
        )

    def glyphs(self) -> str:
        """Return a hidden SVG with the glyphs of all the formulas, for the page to include."""
        return f'<svg class="glyphs" aria-hidden="true">{"".join(self._glyphs.values())}</svg>'
