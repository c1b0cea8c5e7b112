"""Render the index of a batch, which compares its reports in an HTML page and a CSV file."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

from kit.files import escape_formula
from kit.lesson.formatting import common_format, number
from kit.report.batch_file import ParameterSet, format_value, varying_parameters
from kit.report.page import TEMPLATES, render_template
from kit.wording import count

INDEX_FILES = ("index.html", "index.csv")
_COLUMNS_PER_TABLE = 4
_LONGEST_TEXT = 80
_ESTIMATE_KEYS = ("value", "low", "high")


@dataclass(frozen=True)
class IndexEntry:
    """One report in the index. It has `results`, or an `error`, or neither if it has not run."""

    row: ParameterSet
    results: Mapping[str, Any] | None = None
    error: str = ""
    pdf: bool = False
    featured: Sequence[str] = ()  # the records that belong in the first table

    @property
    def status(self) -> str:
        """The state of the report: "done", "failed" or "not run"."""
        if self.results:
            return "done"
        return "failed" if self.error else "not run"


@dataclass(frozen=True)
class _Measure:
    """A column of the index: one recorded value or claim, across the reports that have it."""

    notebook: str
    title: str
    name: str
    cells: dict[str, dict[str, Any]] = field(default_factory=dict)  # by the report's folder

    @property
    def label(self) -> str:
        """The column's heading, which is the claim's statement or the record's name."""
        first = next(iter(self.cells.values()))
        return str(first.get("statement", self.name.replace("_", " ")))

    @cached_property
    def spec(self) -> str:
        """The number format that all the cells of the column share."""
        values = [cell.get(part) for cell in self.cells.values() for part in _ESTIMATE_KEYS]
        return common_format(value for value in values if isinstance(value, int | float))

    def text(self, value: Any) -> str:
        """Return the text for a value in this column."""
        if isinstance(value, bool):
            return "yes" if value else "no"
        return number(value, self.spec) if isinstance(value, int | float | None) else str(value)


def _cells(notebook: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the name and the table cell of each claim, estimate and short value of a notebook.

    Timings are left out.
    """
    for claim in notebook["claims"]:
        low, high = claim["interval"]
        cell = {"value": claim["effect"], "low": low, "high": high, "verdict": claim["verdict"]}
        yield claim["id"], {**cell, "statement": claim["statement"]}
    for name, value in notebook["records"].items():
        is_short = not isinstance(value, dict | list) and len(str(value)) <= _LONGEST_TEXT
        if isinstance(value, dict) and tuple(value) == _ESTIMATE_KEYS:
            yield name, value
        elif is_short and not name.endswith("seconds"):
            yield name, {"value": value}


def _measures(entries: Sequence[IndexEntry]) -> list[_Measure]:
    """Return the columns of the index, grouped by notebook."""
    found: dict[str, dict[str, _Measure]] = {}
    for entry in entries:
        for key, notebook in (entry.results or {}).get("notebooks", {}).items():
            measures = found.setdefault(key, {})
            for name, cell in _cells(notebook):
                measure = measures.setdefault(name, _Measure(key, notebook["title"], name))
                measure.cells[entry.row.folder] = cell
    return [measure for measures in found.values() for measure in measures.values()]


def render_index(entries: Sequence[IndexEntry], title: str, author: str) -> dict[str, bytes]:
    """Return the contents of index.html and index.csv, by file name."""
    measures = _measures(entries)
    varying = varying_parameters([entry.row.values for entry in entries])
    featured = {name for entry in entries for name in entry.featured}
    sections = []
    for _, group in groupby((m for m in measures if m.name not in featured), lambda m: m.notebook):
        of_notebook = list(group)
        starts = range(0, len(of_notebook), _COLUMNS_PER_TABLE)
        sections.append(
            (of_notebook[0].title, [of_notebook[at : at + _COLUMNS_PER_TABLE] for at in starts])
        )
    page = render_template(
        TEMPLATES / "index.html.j2",
        title=title or f"{count(len(entries), 'report')} compared",
        author=author,
        entries=entries,
        varying=varying,
        format_value=format_value,
        featured=[measure for measure in measures if measure.name in featured],
        sections=sections,
    )
    table = _as_csv(entries, varying, measures)
    contents = page.encode(errors="replace"), table.encode("utf-8-sig", errors="replace")
    return dict(zip(INDEX_FILES, contents, strict=True))


def _as_csv(entries: Sequence[IndexEntry], varying: list[str], measures: list[_Measure]) -> str:
    """Return the index as CSV text, with a row for each report.

    An estimate or a claim has a column for each of its parts. Text is escaped so that a spreadsheet
    does not run it as a formula.
    """
    parts = [
        (measure, part)
        for measure in measures
        for part in (*_ESTIMATE_KEYS, "verdict")
        if any(part in cell for cell in measure.cells.values())
    ]
    headings = [
        f"{m.notebook}.{m.name}" + ("" if part == "value" else f".{part}") for m, part in parts
    ]
    lines: list[list[Any]] = [["name", "folder", "status", "error", *varying, *headings]]
    for entry in entries:
        row = entry.row
        given = [format_value(row.values.get(name, "")) for name in varying]
        found = [measure.cells.get(row.folder, {}).get(part) for measure, part in parts]
        lines.append([row.name, row.folder, entry.status, entry.error, *given, *found])
    text = io.StringIO()
    csv.writer(text).writerows(
        [escape_formula(c) if isinstance(c, str) else c for c in line] for line in lines
    )
    return text.getvalue()
