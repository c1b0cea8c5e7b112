"""Convert the Markdown and HTML of a chapter to sanitized HTML for the report's page.

The page is shared by all the chapters and loads no other file. Headings therefore get unique IDs,
links point within the page, images are embedded, and scripts are removed.
"""

import base64
import itertools
import mimetypes
import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from html import escape, unescape
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

import mistune
import nh3
from bs4 import BeautifulSoup, Tag
from markupsafe import Markup
from nbconvert.filters.markdown_mistune import IPythonRenderer

from kit.lesson.prose import DOLLAR
from kit.report.formulas import Formulas, Macros
from kit.report.wide_tables import fit_table

# As in Pandoc, a formula has no space just inside its dollar signs and no digit after them, so
# "$5 and $10" is text.
_INLINE_MATH = (
    r"\$\$(?P<display>[\s\S]+?)\$\$"
    r"|\$(?![\s$])(?P<tex>(?:[^$\\`]|\\[\s\S])+?)(?<!\s)\$(?!\d)"
)
_BLOCK_MATH = (
    r"^ {0,3}(?:\$\$(?P<lines>(?:(?!\$\$)[\s\S])+)\$\$"
    r"|(?P<environment>\\begin\{(?P<name>\w+\*?)\}[\s\S]+?\\end\{(?P=name)\}))[ \t]*$"
)
_PLACEHOLDER = re.compile(r'<span class="tex-(inline|block)">(.*?)</span>([.,;:)]*)', re.S)
_DOLLAR_STAND_IN, _BAR_STAND_IN = "\ue024", "\ue07c"  # private-use characters, which parsers ignore
_INTERACTIVE_TAG = re.compile(r"<(script|iframe|frame|object|embed)[\s/>]", re.IGNORECASE)
_ADAPTED_TAG = re.compile(r"<(style|img|video|audio|a|h[1-6]|table)\b")

# The sanitizer keeps nh3's default tags and attributes, and these: more HTML, SVG and MathML.
_EXTRA_TAGS = """
    address audio big font input label meter progress section style tfoot video
    circle clipPath defs ellipse g image line linearGradient marker mask path pattern polygon
    polyline radialGradient rect stop svg symbol text textPath title tspan use
    math menclose merror mfenced mfrac mi mmultiscripts mn mo mover mpadded mphantom mroot mrow ms
    mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover semantics
"""
_EXTRA_ATTRIBUTES = """
    align alt bgcolor border checked class color controls dir disabled face for height hidden href
    id lang loop max min name open role size src style title type valign value width
    clip-path clip-rule cx cy d display dominant-baseline dx dy fill gradientTransform gradientUnits
    markerHeight markerUnits markerWidth mask mathvariant offset opacity orient patternUnits points
    preserveAspectRatio r refX refY rx ry text-anchor transform viewBox visibility x x1 x2 y y1 y2
"""
_ATTRIBUTE_PREFIXES = {"aria-", "data-", "fill-", "font-", "marker-", "stop-", "stroke"}
_CSS_DECLARATION = re.compile(r"(?:\([^()]*\)|[^;{}])+;?")
# CSS that can load a file. The last alternative is a function whose name contains an escape.
_CSS_LOAD = re.compile(
    r"""url\((?!\s*["']?(?:#|data:))|image-set\(|@import|\\\w+ ?[\w-]*\(""", re.IGNORECASE
)
OMITTED = Markup(
    '<p class="omitted">Not included: an interactive figure, widget or embedded page. For a static '
    "one, show an image: Plotly's <code>fig.show(\"png\")</code>, Altair's "
    '<code>alt.renderers.enable("png")</code> or Bokeh\'s <code>export_png</code>.</p>'
)


def slug(text: str) -> str:
    """Return text in lower case with dashes between its words, for use as an ID or a class."""
    return re.sub(r"[\W_]+", "-", text.casefold()).strip("-") or "section"


def _math_plugin(md: mistune.Markdown) -> None:
    """Teach a mistune parser to recognise inline and displayed formulas."""

    def inline(parser: Any, found: re.Match[str], state: Any) -> int:
        kind = "block_math" if found["display"] else "inline_math"
        state.append_token({"type": kind, "raw": found["display"] or found["tex"]})
        return found.end()

    def block(parser: Any, found: re.Match[str], state: Any) -> int:
        state.append_token({"type": "block_math", "raw": found["lines"] or found["environment"]})
        return found.end() + 1

    md.inline.register("math", _INLINE_MATH, inline, before="link")
    md.block.register("block_math", _BLOCK_MATH, block, before="list")


@cache
def _sanitizer() -> nh3.Cleaner:
    """Return the cleaner that closes open tags, and removes scripts and remote styles."""
    return nh3.Cleaner(
        tags=nh3.ALLOWED_TAGS | set(_EXTRA_TAGS.split()),
        clean_content_tags={"script", "noscript", "iframe", "object", "form", "annotation"},
        attributes={**nh3.ALLOWED_ATTRIBUTES, "*": set(_EXTRA_ATTRIBUTES.split())},
        generic_attribute_prefixes=_ATTRIBUTE_PREFIXES,
        attribute_filter=_filter_attribute,
        url_schemes={"http", "https", "mailto", "data", "attachment"},
        link_rel=None,
    )


def _filter_attribute(tag: str, name: str, value: str) -> str | None:
    """Return the value to keep for an attribute, or None if the attribute would load a file."""
    if (tag, name) in (("a", "href"), ("img", "src")):
        return value  # `ChapterMarkup` rewrites links and embeds images afterwards.
    if name in ("href", "src"):
        return value if value.startswith(("#", "data:")) else None
    if name in ("style", "fill", "stroke", "mask", "clip-path") or name.startswith("marker-"):
        return _remove_css_loads(value) or None
    return value


def _remove_css_loads(css: str) -> str:
    """Return CSS without the declarations that load a file.

    >>> _remove_css_loads("background: url(map.png); color: red")
    ' color: red'
    """
    return _CSS_DECLARATION.sub(lambda found: "" if _CSS_LOAD.search(found[0]) else found[0], css)


def _scope_css(css: str) -> str:
    """Limit a style sheet to its parent element. Return "" if a stray brace would end the scope."""
    depths = itertools.accumulate({"{": 1, "}": -1}.get(char, 0) for char in css)
    return f"@scope {{{css}}}" if min(depths, default=0) >= 0 else ""


def _protect_symbols(text: str) -> str:
    """Replace literal dollar signs, and bars inside formulas, so that the parser ignores them.

    Otherwise a dollar sign could start a formula, and the bars of $|x|$ would split a table cell.
    """
    text = text.replace(DOLLAR, _DOLLAR_STAND_IN)
    return re.sub(_INLINE_MATH, lambda found: found[0].replace("|", _BAR_STAND_IN), text)


class _MarkdownRenderer(IPythonRenderer):
    """nbconvert's Markdown renderer, adapted to a page that has no scripts.

    Formulas become placeholders, which `ChapterMarkup` draws after sanitizing. Footnotes are
    numbered on from the `n_footnotes` that the chapter at `anchor` already has.
    """

    def __init__(self, anchor: str, n_footnotes: int, *, computed: bool) -> None:
        super().__init__(
            escape=computed, allow_harmful_protocols=not computed, exclude_anchor_links=True
        )
        self._anchor, self._n_footnotes = anchor, n_footnotes

    def inline_math(self, body: str) -> str:
        return f'<span class="tex-inline">{escape(body)}</span>'

    def block_math(self, body: str) -> str:
        return f'<span class="tex-block">{escape(body)}</span>'

    def block_mermaidjs(self, code: str) -> str:
        """Render a Mermaid diagram as a note that it was not drawn, followed by its source."""
        return (
            '<p class="omitted">This Mermaid diagram was not drawn, because the page runs no '
            "scripts. Its source follows. To show the diagram, save it as an image and include "
            f"that image.</p><pre><code>{escape(code.strip())}</code></pre>\n"
        )

    def image(self, text: str, url: str, title: str | None = None) -> str:
        """Render a plain `img` tag. `ChapterMarkup.html` embeds the image afterwards."""
        return mistune.HTMLRenderer.image(self, text, url, title)

    def footnote_ref(self, key: str, index: int) -> str:
        """Render the raised number that links to a footnote."""
        number = self._n_footnotes + index
        return f'<sup><a href="#footnote-{number}">{number}</a></sup>'

    def footnote_item(self, text: str, key: str, index: int) -> str:
        """Render the text of one footnote."""
        return f'<li id="{self._anchor}--footnote-{self._n_footnotes + index}">{text}</li>\n'

    def footnotes(self, text: str) -> str:
        """Render the list of footnotes that follows a cell."""
        return f'<ol class="footnotes" start="{self._n_footnotes + 1}">\n{text}</ol>\n'


class ChapterMarkup:
    """Renders the Markdown and HTML of one chapter, and collects its section headings.

    `anchor` is the chapter's ID on the page, and `anchors` has the ID of every chapter by its
    notebook's file name. Images are read from `folder`.
    """

    def __init__(
        self, anchor: str, folder: Path, anchors: Mapping[str, str], formulas: Formulas
    ) -> None:
        self.anchor, self._folder, self._anchors, self._formulas = anchor, folder, anchors, formulas
        self.sections: list[tuple[str, str]] = []  # each section's id and title
        self._ids: set[str] = set()
        self._macros = Macros()
        self._footnote_texts: dict[str, str] = {}
        self._n_footnotes = 0

    def collect_footnotes(self, sources: Iterable[str]) -> None:
        """Read the footnotes that these Markdown cells define, so that any cell can cite them."""
        parser = mistune.create_markdown(renderer=None, plugins=["footnotes"])
        for source in sources:
            if "[^" in source:
                _, state = parser.parse(_protect_symbols(source))
                self._footnote_texts |= state.env.get("ref_footnotes", {})

    def markdown(self, text: str, attachments: Any = None, *, computed: bool = False) -> Markup:
        """Render Markdown, with its formulas and footnotes, as sanitized HTML.

        Pass `computed=True` for text that a cell has output. Such text may contain the user's
        data, so HTML in it is escaped and no image file is read for it.
        """

        def add_footnotes_of_other_cells(_: mistune.Markdown, state: mistune.BlockState) -> None:
            state.env["ref_footnotes"] = self._footnote_texts | state.env.get("ref_footnotes", {})

        parser = mistune.create_markdown(
            renderer=_MarkdownRenderer(self.anchor, self._n_footnotes, computed=computed),
            plugins=["table", "strikethrough", "footnotes", _math_plugin],
        )
        if not computed:
            parser.before_render_hooks.append(add_footnotes_of_other_cells)
        rendered, state = parser.parse(_protect_symbols(text))
        self._n_footnotes += len(state.env.get("footnotes", []))
        html = str(rendered).replace(_DOLLAR_STAND_IN, "$").replace(_BAR_STAND_IN, "|")
        safe = self.html(html, embed=not computed, attachments=attachments)
        return Markup(_PLACEHOLDER.sub(self._draw_formula, str(safe)))

    def _draw_formula(self, found: re.Match[str]) -> str:
        """Return the drawn formula for a placeholder, with the punctuation that follows it."""
        kind, tex, punctuation = found.groups()
        if not (tex := self._macros.apply(unescape(tex))):
            return punctuation
        drawn = self._formulas.draw(tex, block=kind == "block") + punctuation
        # A browser may break the line after an SVG, and start the next line with the punctuation.
        return f'<span class="unbroken">{drawn}</span>' if punctuation else drawn

    def line(self, text: str) -> Markup:
        """Render one line of Markdown, such as a title, without a paragraph around it."""
        html = str(self.markdown(text, computed=True)).strip()
        return Markup(html.removeprefix("<p>").removesuffix("</p>"))

    def html(self, html: str, *, embed: bool = False, attachments: Any = None) -> Markup:
        """Return sanitized HTML, with its headings, links and tables adapted to the page.

        If `embed` is true, images from the cell's `attachments` and from the notebook's folder are
        embedded. A note replaces any other image file, and any interactive output.
        """
        clean = _sanitizer().clean(html)
        # A table is complete without its script. Any other output needed the script to draw it.
        note = OMITTED if _INTERACTIVE_TAG.search(html) and "<table" not in clean else ""
        if not _ADAPTED_TAG.search(clean):  # Most text has no such tag, and parsing it is slow.
            return Markup(clean) + note
        soup = BeautifulSoup(f"<div>{clean}</div>", "html.parser")
        styles = soup.find_all("style")
        for style in styles:
            style.string = _scope_css(_remove_css_loads(style.get_text()))
        for image in soup.find_all(["img", "video", "audio"]):
            image["alt"] = image.get("alt") or "An image without a description"
            if embed and image.name == "img":
                if str(image.get("src")).startswith("diagrams/"):
                    image["class"] = "diagram"
                image["src"] = self._data_url(str(image.get("src", "")), attachments or {})
            if not str(image.get("src", "")).startswith("data:"):
                image.replace_with(f"[Not included: {image['alt']}]")
        for link in soup.find_all("a", href=True):
            self._rewrite_link(link)
        for heading in soup.find_all(re.compile(r"^h[1-6]$")):
            self._place_heading(heading)
        for table in soup.find_all("table"):
            fit_table(table, soup)
        if soup.div and not styles:
            soup.div.unwrap()
        return Markup(str(soup)) + note

    def _data_url(self, source: str, attachments: Mapping[str, Mapping[str, str]]) -> str:
        """Return a data URL for an image that is attached or is inside the notebook's folder.

        For any other image, return `source` unchanged.
        """
        for name in (source, unquote(source)):
            for kind, content in attachments.get(name.removeprefix("attachment:"), {}).items():
                return f"data:{kind};base64,{content}"
        folder = self._folder.absolute()
        path = Path(os.path.normpath(folder / unquote(source)))
        if source.startswith("data:") or not path.is_relative_to(folder):
            return source
        try:
            content = base64.b64encode(path.read_bytes()).decode()
        except (OSError, ValueError):
            return source
        return f"data:{mimetypes.guess_type(path)[0]};base64,{content}"

    def _rewrite_link(self, link: Tag) -> None:
        """Point a link to a notebook at its chapter. Keep web links, and turn others into text."""
        try:
            target = urlsplit(str(link["href"]))
        except ValueError:
            link.unwrap()
            return
        if target.scheme in ("http", "https", "mailto"):
            return
        name = PurePosixPath(unquote(target.path)).name
        anchor = self._anchors.get(name) if target.path else self.anchor
        if anchor and not target.scheme:
            section = f"--{slug(unquote(target.fragment))}" if target.fragment else ""
            link["href"] = f"#{anchor}{section}"
        else:
            link.unwrap()  # The linked file is not part of the page.

    def _place_heading(self, heading: Tag) -> None:
        """Give a heading a unique ID and its level on the page, and list it if it is a section.

        The page's title is h1 and chapter titles are h2, so a notebook's headings start at h3.
        """
        level, text = int(heading.name[1]), heading.get_text()
        name = f"{self.anchor}--{slug(text)}"
        while name in self._ids:
            name += "-again"
        self._ids.add(name)
        heading.name, heading["id"] = f"h{min(max(level + 1, 3), 6)}", name
        if level <= 2:
            self.sections.append((name, text))
