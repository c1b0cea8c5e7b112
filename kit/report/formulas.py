"""Formulas for a page that loads nothing."""

import re
from functools import reduce
from html import escape

_SIZE = 20  # drawn at this font size, then measured in em to follow the text
_SYMBOL = re.compile(r'<symbol id="([^"]+)"[^>]*?(?:/>|>.*?</symbol>)', re.S)  # a space is empty
_BRACED = reduce(lambda inner, _: rf"\{{(?:[^{{}}\\]|\\.|{inner})*\}}", range(6), "(?!)")
_DEFINITION = re.compile(
    rf"\\(?P<how>(?:re)?newcommand|providecommand|def|DeclareMathOperator)\*?\s*"
    rf"\{{?(?P<name>\\[a-zA-Z]+)\}}?(?P<arguments>(?:\[[^\]]*\]|#\d)*)\s*(?P<body>{_BRACED})",
    re.S,
)


class Macros:
    """A definition holds for the rest of its notebook, as in Jupyter."""

    def __init__(self) -> None:
        self._defined: dict[str, str] = {}

    def applied(self, tex: str) -> str:
        """The formula after all definitions so far; or nothing, if it only defines."""
        for how, name, arguments, body in _DEFINITION.findall(tex):
            body = rf"{{\operatorname{body}}}" if how == "DeclareMathOperator" else body
            head = rf"\def{name}" if how == "def" else rf"\newcommand{{{name}}}"
            self._defined[name] = head + arguments + body
        rest = _DEFINITION.sub("", tex).strip()
        is_used = any(name in rest for name in self._defined)
        return "".join(self._defined.values()) + rest if is_used else rest


class Formulas:
    """TeX as inline SVG, which needs no script or font. A page's formulas share their `glyphs`."""

    def __init__(self) -> None:
        self._glyphs: dict[str, str] = {}
        self._drawn: dict[tuple[str, bool], str] = {}

    def draw(self, tex: str, *, block: bool) -> str:
        if (tex, block) not in self._drawn:
            try:
                html = self._svg(tex.strip(), block)
            except Exception:  # bad TeX raises errors of every kind; the reader gets the source
                html = f'<code class="bad-formula">{escape(tex)}</code>'
            self._drawn[tex, block] = f'<span class="formula">{html}</span>' if block else html
        return self._drawn[tex, block]

    def _svg(self, tex: str, block: bool) -> str:
        import ziamath

        ziamath.config.precision = 2
        svg = ziamath.Latex(tex, size=_SIZE, inline=not block).svg()
        head, body = svg.split(">", 1)
        box = re.findall(r'viewBox="([^"]+)"', head)[0]
        _, top, width, height = (float(number) / _SIZE for number in box.split())
        self._glyphs |= {symbol[1]: symbol[0] for symbol in _SYMBOL.finditer(body)}
        style = f"width:{width:.3f}em;height:{height:.3f}em;vertical-align:{-top - height:.3f}em"
        if block:  # on a narrow screen it shrinks this far, and then scrolls
            style += f";min-width:{0.75 * width:.3f}em"
        return (
            f'<svg class="math" role="img" aria-label="{escape(tex)}" viewBox="{box}" '
            f'style="{style}">{_SYMBOL.sub("", body)}'
        )

    def glyphs(self) -> str:
        return f'<svg class="glyphs" aria-hidden="true">{"".join(self._glyphs.values())}</svg>'
