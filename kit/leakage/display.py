"""Render findings as text for a terminal and as HTML for a notebook."""

import textwrap
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader
from rich.text import Text

from kit.leakage import kinds, thresholds

if TYPE_CHECKING:
    from kit.leakage.findings import Finding

MOST_RANGES, MOST_RANKED = 12, 20
RANKED = ("areas", "levels")
_STYLES = {
    "leak": "bold red",
    "incomplete": "bold magenta",
    "question": "bold yellow",
    "warning": "bold",
    "clear": "bold green",
}
_fill = partial(textwrap.fill, break_on_hyphens=False)  # Never break an option such as --no-groups.


@dataclass(frozen=True)
class Screen:
    """The summary that opens an audit: the verdict, the scores and the next steps."""

    verdict: str
    lead: str
    scores: list[tuple[str, str, str]]  # a heading, and then each evaluation, score and remark
    items: list[tuple[str, list[tuple[str, str]]]]  # each item, with its answers and their commands
    scope: str


@dataclass(frozen=True)
class Card:
    """The content of one finding, ready to render.

    `table` holds the evidence as text, and `bars` a value from 0 to 1 for each of its rows.
    """

    severity: str
    title: str
    summary: str
    paragraphs: dict[str, str]
    table: pd.DataFrame | None = None
    bars: tuple[float, ...] = ()
    footnote: str = ""


def finding_card(finding: "Finding") -> Card:
    """Return the card that shows a finding."""
    head = finding.grade, _title(finding), finding.summary
    if finding.same_as is not None:
        return Card(*head, {"What to do": finding.remedy})
    kind, worth = finding.kind, finding.worth
    paragraphs = {}
    if finding.effect:
        paragraphs["Evidence"] = _describe_effect(finding)
    paragraphs["Why it matters"] = finding.consequence
    has_scores = kind.form == "scores"  # A second pair of scores, of another model, would confuse.
    if worth and worth.is_visible and not has_scores:
        if finding.doubtful:  # nothing is known to be wrong yet
            change = worth.describe("with the columns in question", "without them")
        else:
            change = worth.describe("with this problem", "once it is corrected")
        paragraphs["Why it matters"] += f" {change}"
    elif (finding.inflation or 0) >= thresholds.MATERIAL_GAIN and not has_scores:
        gain = f"{finding.inflation:.2f}"
        paragraphs["Why it matters"] += f" This raises the score of a random forest by {gain}."
    paragraphs["What to do"] = finding.remedy
    if finding.evidence.empty:
        return Card(*head, paragraphs)
    table = _evidence_table(finding.evidence, kind.form, finding.axis)
    ranks_columns = kind.form == "areas" and kind in kinds.ON_COLUMNS
    if ranks_columns and len(finding.evidence) > len(finding.columns):
        table["footnote"] = "(Below the first row are other columns, for comparison.)"
    return Card(*head, paragraphs, **table)


def _title(finding: "Finding") -> str:
    """Return the finding's topic, followed by its place in a notebook or its columns."""
    if finding.line:
        cell = f"cell {finding.cell}, " if finding.cell else ""  # a script has no cells
        where = f"{cell}line {finding.line}"
    else:
        where = ", ".join(finding.columns[:4])
        if len(finding.columns) > 4:
            where += f" and {len(finding.columns) - 4:,} more"
    if not finding.clause:  # It is about a notebook's code.
        return f"{finding.check}: {where}" if where else finding.check
    title = f"{finding.kind.heading}: {where}" if where else finding.kind.heading
    return f"{title} [{finding.kind}]"  # --accept takes the kind.


def _describe_effect(finding: "Finding") -> str:
    """Return a sentence with the finding's effect size and, if it has one, its p-value."""
    size = format(finding.effect, ".1%" if finding.kind.form in ("shares", "levels") else ".3f")
    if finding.p_value is not None:
        p = "p < 1e-12" if finding.p_value < 1e-12 else f"p = {finding.p_value:.2g}"
        size += f"; {p}, where significance needs p < {finding.threshold:.2g}"
    return f"{finding.measure[:1].upper()}{finding.measure[1:]}: {size}."


def leading_rows(evidence: pd.DataFrame, form: str) -> pd.DataFrame:
    """Return the evidence, with a long ranking of columns or levels cut to the strongest."""
    if form not in RANKED or len(evidence) <= MOST_RANKED:
        return evidence
    # A list of levels ends with the row "all rows", which is kept for comparison.
    last = len(evidence) - 1 if form == "levels" else MOST_RANKED - 1
    return evidence.iloc[[*range(MOST_RANKED - 1), last]]


def _evidence_table(evidence: pd.DataFrame, form: str, axis: str) -> dict[str, Any]:
    """Return a card's `table`, `bars` and `footnote` for this evidence."""
    shown = leading_rows(evidence, form)
    if form not in RANKED:  # Evenly spaced rows show the shape of a long sequence best.
        places = np.linspace(0, len(evidence) - 1, MOST_RANGES).round().astype(int)
        shown = evidence.iloc[np.unique(places)]
    cells: dict[str, list[str]] = {}
    if form == "ranges":
        cells |= {"from": list(shown["first"]), "to": list(shown["last"])}
    if "exact" in shown:
        cells["exact value"] = list(shown["exact"].fillna(""))
    if form == "sources":
        areas = ["too few rows" if np.isnan(area) else f"{area:.2f}" for area in shown["auc"]]
        cells["AUC against the others"] = areas
    if form in ("areas", "scores"):
        cells[axis] = [f"{value:.3f}" for value in shown["value"]]
    else:
        counts = zip(shown["count"], shown["total"], strict=True)
        cells[axis] = [f"{part:,} of {total:,}" for part, total in counts]
        cells["share"] = [f"{share:.1%}" for share in shown["value"]]
    footnote = f"({len(shown)} of {len(evidence)} are shown.)" if len(shown) < len(evidence) else ""
    table = pd.DataFrame(cells, list(shown["label"]))
    return {"table": table, "bars": tuple(shown["value"].clip(0, 1)), "footnote": footnote}


def _printable(text: str) -> str:
    """Escape control characters, so that a column's name cannot disturb the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def card_text(card: Card, width: int = 100) -> Text:
    """Render one card as styled text, wrapped to `width` characters."""

    def wrapped(text: str) -> str:
        return "\n" + _fill(text, width, initial_indent="  ", subsequent_indent="  ")

    def cell(text: str) -> str:
        return _printable(text)[:44]

    text = Text()
    text.append(f"{card.severity.upper()}  {_printable(card.title)}", _STYLES[card.severity])
    text.append(wrapped(card.summary))
    if card.table is not None:
        table = card.table.map(cell).rename(index=cell).add_prefix(" ")  # Keep headings apart.
        lines = f"{table.to_string()}\n{card.footnote}".rstrip()
        text.append(f"\n\n{textwrap.indent(lines, '    ')}\n")
    for lead, words in card.paragraphs.items():
        start = len(text)
        text.append(wrapped(f"{lead}. {words}"))
        text.stylize("bold", start, start + len(f"\n  {lead}."))
    return text


def audit_text(
    screen: Screen, cards: list[Card], checks: list[tuple[str, str, str]], width: int = 100
) -> Text:
    """Render a whole audit as styled text. `checks` holds (name, status, reason) tuples."""
    lines = [
        Text(
            _fill(f"{name:<13}{status:<9}{reason}", width, subsequent_indent=" " * 22),
            "dim" if status == "skipped" else "",
        )
        for name, status, reason in checks
    ]
    parts = [
        Text(_fill(f"Verdict: {screen.verdict}. {screen.lead}", width), _STYLES[screen.verdict])
    ]
    if screen.scores:
        left, middle = (max(len(row[k]) for row in screen.scores) for k in (0, 1))
        rows = (f"{a:<{left}}  {b:>{middle}}  {remark}".rstrip() for a, b, remark in screen.scores)
        parts.append(Text("\n".join(rows)))
    for number, (item, answers) in enumerate(screen.items, start=1):
        parts.append(Text(_fill(f"{number}. {item}", width, subsequent_indent="   ")))
        for answer, command in answers:  # A command is never wrapped, so that it can be copied.
            parts[-1].append(f"\n   - {answer}").append(f"\n       {_printable(command)}", "cyan")
    parts += [Text(_fill(screen.scope, width)), *(card_text(card, width) for card in cards)]
    return Text("\n\n").join([*parts, Text("\n").join(lines)])


@cache
def html() -> Any:
    """Return the template's macros `card` and `audit`, which escape their arguments."""
    templates = Environment(loader=PackageLoader("kit.leakage"), autoescape=True)
    return templates.get_template("audit.html.j2").module
