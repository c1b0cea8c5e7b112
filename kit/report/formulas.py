"""TeX as inline SVG, so that formulas need no script, font or network."""

import re
from html import escape

_SIZE = 20  # drawn at this font size, then measured in em to follow the text
_SYMBOL = re.compile(r'<symbol id="([^"]+)"[^>]*?(?:/>|>.*?</symbol>)', re.S)  # a space is empty


class Formulas:
    """Draws a page's formulas. They share one copy of each glyph, which `glyphs` returns."""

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
        return (
            f'<svg class="math" role="img" aria-label="{escape(tex)}" viewBox="{box}" '
            f'style="{style}">{_SYMBOL.sub("", body)}'
        )

    def glyphs(self) -> str:
        return f'<svg class="glyphs" aria-hidden="true">{"".join(self._glyphs.values())}</svg>'
