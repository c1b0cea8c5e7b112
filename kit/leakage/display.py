"""An audit as text for a terminal and as HTML for a notebook."""

from __future__ import annotations

import textwrap
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kit.wording import count

if TYPE_CHECKING:
    from kit.leakage.results import Audit, Finding

MOST_ROWS = 12
MOST_COLUMNS = 20
_COLOURS = {"leak": "#B3261E", "warning": "#9A6700"}
_NO_MATH = 'class="tex2jax_ignore mathjax_ignore"'  # a "$" in a column's name is no formula


def headline(audit: Audit) -> str:
    leaks = len(audit.leaks)
    found = count(leaks, "leak") if leaks else "No leak found"
    if warnings := len(audit.findings) - leaks:
        found += f", {count(warnings, 'warning')}"
    skipped = sum(check.status == "skipped" for check in audit.checks)
    groups = "" if audit.groups is None else f" in {count(audit.groups, 'group')}"
    return (
        f"{found}. {count(audit.rows, 'row')} ({audit.positives:,} positive){groups}; "
        f"{len(audit.checks) - skipped} of {len(audit.checks)} checks ran."
    )


def _title(finding: Finding) -> str:
    more = f" and {len(finding.columns) - 4:,} more" if len(finding.columns) > 4 else ""
    return f"{finding.check}{': ' * bool(finding.columns)}{', '.join(finding.columns[:4])}{more}"


def _paragraphs(finding: Finding) -> dict[str, str]:
    if finding.same_as is not None:
        return {"What to do": finding.remedy}
    size = format(finding.effect, ".1%" if finding.measure.startswith("share") else ".3f")
    test = ""
    if finding.p_value is not None:
        p = "p < 1e-12" if finding.p_value < 1e-12 else f"p = {finding.p_value:.2g}"
        test = f"; {p}, against a threshold of {finding.threshold:.2g}"
    return {
        "Evidence": f"{finding.measure[0].upper()}{finding.measure[1:]}: {size}{test}.",
        "Why it matters": finding.consequence,
        "What to do": finding.remedy,
    }


def leading_rows(finding: Finding) -> pd.DataFrame:
    """The evidence, of which a long list of columns or levels keeps only the strongest."""
    frame = finding.evidence
    if finding.check not in ("proxy", "missingness") or len(frame) <= MOST_COLUMNS:
        return frame
    # Levels end with "all rows", which they are compared with.
    last = len(frame) - 1 if "count" in frame else MOST_COLUMNS - 1
    return frame.iloc[[*range(MOST_COLUMNS - 1), last]]


def _cells(finding: Finding) -> tuple[list[list[str]], list[float], str]:
    """The evidence as rows of text under a header, the lengths of its bars, and what was cut."""
    frame, shown = finding.evidence, leading_rows(finding)
    if finding.check not in ("proxy", "missingness"):
        # Of many rows, those spread evenly over the evidence show its shape best.
        shown = frame.iloc[np.unique(np.linspace(0, len(frame) - 1, MOST_ROWS).round().astype(int))]
    columns = {"": list(shown["label"])}
    if "first" in shown:
        columns |= {"from": list(shown["first"]), "to": list(shown["last"])}
    if "count" in shown:
        counts = zip(shown["count"], shown["total"], strict=True)
        columns[finding.axis] = [f"{part:,} of {total:,}" for part, total in counts]
        columns["share"] = [f"{share:.1%}" for share in shown["value"]]
    else:
        columns[finding.axis] = [f"{value:.3f}" for value in shown["value"]]
    if "auc" in shown:
        columns["recognised, AUC"] = ["" if np.isnan(v) else f"{v:.2f}" for v in shown["auc"]]
    rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
    cut = f"({len(shown)} of {len(frame)} are shown.)" if len(shown) < len(frame) else ""
    if finding.axis == "AUC alone" and len(frame) > len(finding.columns):
        cut = "(Below the first row are other columns, for comparison.)"
    return rows, list(shown["value"]), cut


def _printable(text: str) -> str:
    """A name must not move the cursor or start a line."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _evidence_lines(finding: Finding) -> list[str]:
    rows, _, cut = _cells(finding)
    rows = [[_printable(cell)[:44] for cell in row] for row in rows]
    first, *sizes = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = [
        "  ".join([label.ljust(first), *map(str.rjust, rest, sizes)]).rstrip()
        for label, *rest in rows
    ]
    return [*lines, cut] if cut else lines


def finding_text(finding: Finding, width: int = 100) -> str:
    def wrapped(text: str) -> list[str]:
        return textwrap.wrap(text, width, initial_indent="  ", subsequent_indent="  ")

    lines = [
        f"{finding.severity.upper()}  {_printable(_title(finding))}",
        *wrapped(finding.summary),
    ]
    if finding.same_as is None:
        lines += ["", *(f"    {line}" for line in _evidence_lines(finding)), ""]
    for lead, text in _paragraphs(finding).items():
        lines += wrapped(f"{lead}. {text}")
    return "\n".join(lines)


def audit_text(audit: Audit, width: int = 100) -> str:
    checks = [
        textwrap.fill(f"{c.check:<13}{c.status:<9}{c.reason}", width, subsequent_indent=" " * 22)
        for c in audit.checks
    ]
    findings = [finding_text(finding, width) for finding in audit.findings]
    return "\n\n".join([textwrap.fill(headline(audit), width), *findings, "\n".join(checks)])


def _table(rows: list[list[str]], left: int = 1) -> str:
    """Cells that are HTML already, under a header; the first `left` columns align left."""
    lines = (
        "".join(
            f'<{tag} style="text-align:{"left" if place < left else "right"}">{cell}</{tag}>'
            for place, cell in enumerate(row)
        )
        for row, tag in zip(rows, ["th"] + ["td"] * (len(rows) - 1), strict=True)
    )
    head, *body = (f"<tr>{line}</tr>" for line in lines)
    return (
        f'<div style="overflow-x:auto"><table style="margin-left:0"><thead>{head}</thead>'
        f"<tbody>{''.join(body)}</tbody></table></div>"
    )


def finding_html(finding: Finding) -> str:
    colour = _COLOURS[finding.severity]
    rows, values, cut = _cells(finding)
    bars = [""] + [
        f'<div style="width:5em;margin-top:.35em;background:#8882">'
        f'<div style="height:.7em;background:{colour};'
        f'width:{max(value, 0):.0%}"></div></div>'
        for value in values
    ]
    place = len(rows[0]) - ("auc" in finding.evidence)
    cells = [[escape(cell) for cell in row] for row in rows]
    table = _table([[*r[:place], bar, *r[place:]] for r, bar in zip(cells, bars, strict=True)])
    paragraphs = (f"<p><b>{k}.</b> {escape(text)}</p>" for k, text in _paragraphs(finding).items())
    return (
        f'<div {_NO_MATH} style="border-left:4px solid {colour};padding:.1em .9em;margin:1em 0">'
        f'<p><b><span style="color:{colour}">{finding.severity.capitalize()}</span> · '
        f"{escape(_title(finding))}</b></p><p>{escape(finding.summary)}</p>"
        f"{table + cut if finding.same_as is None else ''}{''.join(paragraphs)}</div>"
    )


def audit_html(audit: Audit) -> str:
    status = {"found": "<b>found</b>", "passed": "passed", "skipped": "<i>skipped</i>"}
    checks = [[c.check, status[c.status], escape(c.reason)] for c in audit.checks]
    return (
        f"<div {_NO_MATH}><p><b>{headline(audit)}</b> {escape(' '.join(audit.notes))}</p>"
        f"{''.join(map(finding_html, audit.findings))}"
        f"{_table([['check', 'status', ''], *checks], left=3)}</div>"
    )
