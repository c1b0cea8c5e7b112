"""Render the report as one HTML page.

nbconvert renders each chapter with chapter.html.j2. The template page.html.j2 then joins the
chapters, and adds the main findings, the table of contents, the table of claims and the glossary.
"""

import base64
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from nbconvert.exporters.templateexporter import TemplateExporter
from nbconvert.filters import strip_ansi
from nbformat import NotebookNode, v4
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from kit import __version__
from kit.lesson import Claim
from kit.lesson.formatting import number, sentence
from kit.lesson.outputs import MIME
from kit.notebook.builtin import is_appendix, lessons
from kit.notebook.cells import role, tags
from kit.notebook.chapters import Chapter, redactor_for
from kit.notebook.run_result import Run
from kit.report.formulas import Formulas
from kit.report.glossary import GLOSSARY_FILE, Term, find_terms, read_glossary
from kit.report.markup import OMITTED, ChapterMarkup, slug
from kit.report.passages import code_listing, solution_parts, split_passages
from kit.report.request import PageOptions

TEMPLATES = Path(__file__).with_name("templates")
_COURSE_TITLE = "Lessons from two data mining contests"
_COURSE_SUBTITLE = "A course on how to tell whether a machine learning model really works"
MAX_HIGHLIGHTS = 8  # About this many findings fit on one screen.


@dataclass(frozen=True)
class Picture:
    """A figure on the page, with its anchor, its name (such as "Figure 2.1") and its HTML."""

    anchor: str
    name: str
    image: Markup
    caption: str
    data: str


@dataclass(frozen=True)
class Highlight:
    """A finding that a notebook stated with `kit.lesson.learned`, and its position on the page."""

    text: str
    data: str
    key: bool
    anchor: str
    chapter: str  # such as "Lesson 2"
    in_appendix: bool
    picture: Picture | None

    @property
    def parts(self) -> tuple[str, str]:
        """The conclusion, which is the first of several sentences, and the text that follows it."""
        first, *rest = re.split(r"(?<=[.?!]) (?=[A-Z])", self.text, maxsplit=1)
        return (first, rest[0]) if rest else ("", first)


def choose_highlights(
    by_chapter: Sequence[Sequence[Highlight]],
) -> tuple[list[Highlight], Picture | None]:
    """Return the findings that open the report, in the page's order, and a picture for them.

    Key findings are preferred, and every chapter's first finding ranks above any chapter's second.
    Ties go to lessons over appendices, and then to real data over simulations. The picture is that
    of the best finding that has one.
    """
    ranks = {}
    for findings in by_chapter:
        for rank, found in enumerate(sorted(findings, key=lambda found: not found.key)):
            is_real = found.data.casefold().startswith("real")
            ranks[found] = (not found.key, rank, found.in_appendix, not is_real)
    best = sorted(ranks, key=ranks.__getitem__)
    chosen = [f for findings in by_chapter for f in findings if f in best[:MAX_HIGHLIGHTS]]
    return chosen, next((found.picture for found in best if found.picture), None)


class _ChapterView:
    """The state of one chapter while it is rendered.

    The chapter's template adds figures, claims and findings as it reaches them. The page's template
    then reads them, together with the rendered `summary` and `body`.
    """

    def __init__(self, chapter: Chapter, position: int, markup: ChapterMarkup) -> None:
        self.name, self.number, self.markup = chapter.name, position, markup
        self.anchor = markup.anchor
        self.title = markup.line(re.sub(r"^(\d+)([.)])", r"\1\\\2", chapter.title))
        self.kind = "Chapter"
        if _lesson_number(chapter) is not None:
            self.kind = "Appendix" if is_appendix(chapter.path) else "Lesson"
        self.claims: list[tuple[str, Claim]] = []
        self.findings: list[Highlight] = []
        self._picture: Picture | None = None  # the last one shown
        self.summary = self.body = Markup()
        self._counts: Counter[str] = Counter()

    def count(self, kind: str) -> str:
        """Return the next number for a figure, table, claim or finding, such as "2.1"."""
        self._counts[kind] += 1
        return f"{self.number}.{self._counts[kind]}"

    def add_claim(self, payload: dict[str, Any]) -> tuple[str, Claim]:
        """Record a claim for the table of claims, and return its number and the claim."""
        self.claims.append((self.count("claim"), Claim.from_json(payload)))
        return self.claims[-1]

    def add_figure(self, payload: dict[str, Any], image: Markup) -> Picture:
        """Number a figure, and keep it as the picture that the next finding may use."""
        number = self.count("Figure")
        about = payload["caption"], payload["data"]
        self._picture = Picture(f"figure-{number}", f"Figure {number}", image, *about)
        return self._picture

    def add_finding(self, payload: dict[str, Any]) -> Highlight:
        """Record a finding as a candidate for the opening of the report, and return it."""
        found = Highlight(
            text=payload["text"],
            data=payload["data"],
            key=payload["key"],
            anchor=f"finding-{self.count('finding')}",
            chapter=f"{self.kind} {self.number}",
            in_appendix=self.kind == "Appendix",
            picture=self._picture if payload["picture"] else None,
        )
        self.findings.append(found)
        return found


def render_page(
    chapters: Sequence[Chapter],
    runs: Mapping[str, Run],
    results: Mapping[str, Any],
    layout: PageOptions,
) -> str:
    """Return the whole report as HTML that needs no other file."""
    formulas = Formulas()
    # Lessons keep their own numbers, and other notebooks are numbered after the last lesson.
    numbers = [_lesson_number(chapter) for chapter in chapters]
    free = itertools.count(max((n for n in numbers if n is not None), default=0) + 1)
    numbered = [(next(free) if n is None else n, c) for n, c in zip(numbers, chapters, strict=True)]
    anchors = {chapter.path.name: f"chapter-{position}" for position, chapter in numbered}
    has_lessons = any(number is not None for number in numbers)
    if has_lessons:
        anchors[GLOSSARY_FILE] = "glossary"

    views = []
    for position, chapter in numbered:
        markup = ChapterMarkup(f"chapter-{position}", chapter.path.parent, anchors, formulas)
        view = _ChapterView(chapter, position, markup)
        shown = _shown_cells(runs[chapter.name].notebook)
        markup.collect_footnotes(cell.source for cell in shown if cell.cell_type == "markdown")
        summary = [cell for cell in shown if "summary" in tags(cell)]
        body = [cell for cell in shown if "summary" not in tags(cell)]
        view.summary = _export(summary, view, code=False)
        markup.sections.clear()  # The table of contents omits the headings of the summary.
        view.body = _export(body, view, code=layout.code)
        views.append(view)

    is_course = None not in numbers
    default_title = _COURSE_TITLE if is_course else "Report"
    if len(views) == 1 and not is_course:
        default_title = views[0].title.striptags()
    findings, picture = choose_highlights([view.findings for view in views])
    glossary = _glossary_entries(formulas) if has_lessons else {}
    used = {term for found in findings if glossary for term, _ in find_terms(found.text)}
    return render_template(
        TEMPLATES / "page.html.j2",
        title=layout.title or default_title,
        subtitle=_COURSE_SUBTITLE if is_course else "",
        layout=layout,
        chapters=views,
        findings=findings,
        picture=picture,
        is_course=is_course,
        glossary=glossary.items(),
        opening_terms=[(t, glossary[t]) for t in glossary if t in used and not t.is_everyday_word],
        quick=any(chapter.values.get("quick") is True for chapter in chapters),
        parameters=_parameter_rows(numbered, defaults=layout.defaults),
        results=results,
        datasets={chapter.name: _datasets_loaded(chapter) for chapter in chapters},
        glyphs=Markup(formulas.glyphs()),
    )


def _glossary_entries(formulas: Formulas) -> dict[Term, Markup]:
    """Return the meaning of each term of the glossary as HTML."""
    markup = ChapterMarkup("glossary", TEMPLATES, {}, formulas)
    return {term: markup.line(term.meaning) for term in read_glossary()}


def render_template(template: Path, /, **context: Any) -> str:
    """Render a Jinja template, which may include the report's head and style sheet.

    Values in `context` are HTML-escaped unless they are `Markup`.
    """
    today = date.today()
    about = {"date": f"{today.day} {today:%B %Y}", "version": __version__}
    return _environment(template.parent).get_template(template.name).render(**about, **context)


@cache
def _environment(folder: Path) -> Environment:
    """Return the Jinja environment for a folder. It is cached so that templates compile once."""
    loader = FileSystemLoader([folder, TEMPLATES])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.globals["number"] = number
    environment.filters |= {"slug": slug, "sentence": sentence}
    return environment


def _lesson_number(chapter: Chapter) -> int | None:
    """Return the number of a built-in lesson, or None for any other notebook."""
    return int(chapter.name[:2]) if chapter.path in lessons() else None


def _datasets_loaded(chapter: Chapter) -> list[str]:
    """Return the names of the kit's real data sets that a chapter's code loads."""
    code = "\n".join(cell.source for cell in chapter.notebook.cells if cell.cell_type == "code")
    return list(dict.fromkeys(re.findall(r"""\bload_dataset\(["'](\w+)["']\)""", code)))


def _shown_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """Return the cells to render, without the notebook's title, which the template adds."""
    shown = [c for c in notebook.cells if c.cell_type != "raw" and "remove-cell" not in tags(c)]
    for position, cell in enumerate(shown):
        if cell.cell_type == "markdown":
            shown[position] = NotebookNode(
                {**cell, "source": re.sub(r"\A\s*# .+", "", cell.source)}
            )
            break
    return shown


def _join_streams(outputs: list[NotebookNode]) -> Iterator[NotebookNode]:
    """Yield the outputs with consecutive pieces of the same stream joined into one.

    nbconvert's CoalesceStreamsPreprocessor is not used, because it is very slow on a long line.
    """
    for name, pieces in itertools.groupby(outputs, lambda output: output.get("name")):
        if name:
            yield v4.new_output("stream", name=name, text="".join(piece.text for piece in pieces))
        else:
            yield from pieces


def _terminal_text(text: str) -> str:
    """Return text without colour codes, and with only the last state of a redrawn line."""
    lines = strip_ansi(text).rstrip().split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


def _shorten_warnings(text: str) -> str:
    """Remove the installation's paths from Python's warnings, and sum up those about fonts."""
    text = re.sub(r"(?m)^.+:\d+: (\w*Warning: .*)(\n  .*)?", r"\1", text)
    text, n_missing = re.subn(r"(?m)^UserWarning: Glyph \d+ .*\n?", "", text)
    note = "The figure's font lacks some letters, which appear as boxes."
    return text + note if n_missing else text


def _keep_first_note(html: Markup) -> Markup:
    """Remove repeated notes about omitted output, since one figure may send several scripts."""
    before, note, after = html.partition(OMITTED)
    return before + note + after.replace(OMITTED, "")


@cache
def _exporter() -> TemplateExporter:
    """Return an nbconvert exporter with the chapter template and the filters that it uses."""
    lexer, formatter = PythonLexer(), HtmlFormatter(nowrap=True)
    filters = {
        "code": lambda source: Markup(highlight(source, lexer, formatter).rstrip()),
        "listing": code_listing,
        "passages": split_passages,
        "solution_parts": solution_parts,
        "tags": tags,
        "role": role,
        "sentence": sentence,
        "slug": slug,
        "terminal": _terminal_text,
        "warnings": _shorten_warnings,
        "whole": _join_streams,
        "once": _keep_first_note,
        "base64": lambda text: base64.b64encode(text.encode()).decode(),
    }
    template = (TEMPLATES / "chapter.html.j2").read_text(encoding="utf-8")
    return TemplateExporter(
        raw_template=template,
        extra_template_paths=[str(TEMPLATES)],
        filters=filters,
        default_preprocessors=[],
    )


def _export(shown: list[NotebookNode], view: _ChapterView, *, code: bool) -> Markup:
    """Render cells of a chapter as HTML. `code` says whether their code is shown."""
    if not shown:
        return Markup()
    notebook = v4.new_notebook()
    notebook.cells = shown
    # nbconvert deep-copies its resources. A function lets the template update the original view.
    resources = {"chapter": lambda: view, "code": code, "mime": MIME, "omitted": OMITTED}
    return Markup(_exporter().from_notebook_node(notebook, resources)[0].strip())


def _parameter_rows(
    numbered: Sequence[tuple[int, Chapter]], *, defaults: bool
) -> list[dict[str, Any]]:
    """Return the table of parameters: a row for each name and value, with the chapters using it.

    Unless `defaults` is true, parameters left at their defaults are omitted, except for the seed.
    """
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    hide = redactor_for([chapter for _, chapter in numbered]).hide
    for position, chapter in numbered:
        for name, value in chapter.values.items():
            if not defaults and name != "seed" and value == chapter.parameters[name].default:
                continue
            text = json.dumps(hide(value), ensure_ascii=False, default=str)
            row = {"name": name, "value": text, "meaning": chapter.parameters[name].meaning}
            rows.setdefault((name, text), {**row, "chapters": []})["chapters"].append(position)
    return list(rows.values())
