"""Adapt wide HTML tables to paper and to phones."""

import copy
from collections.abc import Sequence

from bs4 import BeautifulSoup, Tag

_PAGE_WIDTH = 100  # characters across a page
_LONGEST_WORD = 28  # A longer word may be broken across lines.
_PADDING = 3  # characters between two columns
_PHONE_WIDTH = 42  # characters of a table that fit across a phone
_COMPACT_WIDTH = 50  # the same in a smaller font, with one character between two columns
_MAX_STACKED_ROWS = 30  # A longer table is easier to scroll sideways than to read as a list.


def fit_table(table: Tag, soup: BeautifulSoup) -> None:
    """Let a table scroll sideways, and adapt it to paper and to phones if it is wide."""
    wrapper = soup.new_tag("div", attrs={"class": "scroll", "tabindex": "0"})
    table.wrap(wrapper)
    rows = [row.find_all(["th", "td"], recursive=False) for row in table.find_all("tr")]
    if parts := _split_for_print(table, rows):
        paper = soup.new_tag("div", attrs={"class": "on-paper"})
        paper.extend(parts)
        wrapper.insert_after(paper)
    _fit_for_phone(table, rows)


def _split_for_print(table: Tag, rows: Sequence[Sequence[Tag]]) -> list[Tag]:
    """Return tables that divide the columns of a wide table, or none if it fits on a page."""
    lengths = [[max(map(len, cell.get_text().split() or [""])) for cell in row] for row in rows]
    for row, longest in zip(rows, lengths, strict=True):
        for cell, length in zip(row, longest, strict=True):
            if length > _LONGEST_WORD:
                cell["class"] = " ".join([*cell.get_attribute_list("class", []), "long"])  # type: ignore[arg-type]
    if len({len(row) for row in rows}) != 1 or table.find(["table"]) or _has_spans(table):
        return []  # An irregular table cannot be split, so the style sheet shrinks it.
    widths = [min(max(column), _LONGEST_WORD) + _PADDING for column in zip(*lengths, strict=True)]
    if sum(widths) <= _PAGE_WIDTH:
        return []

    parts: list[list[int]] = [[0]]  # Each part repeats the first column.
    for column in range(1, len(widths)):
        if sum(widths[k] for k in parts[-1]) + widths[column] > _PAGE_WIDTH:
            parts.append([0])
        parts[-1].append(column)
    copies = [copy.copy(table) for _ in parts]
    for part, columns in zip(copies, parts, strict=True):
        for line in part.find_all("tr"):
            for index, cell in enumerate(line.find_all(["th", "td"], recursive=False)):
                if index not in columns:
                    cell.extract()
    return copies


def _has_spans(table: Tag) -> bool:
    """Return whether any cell of the table spans several rows or columns."""
    return any(c.get("colspan", "1") != "1" or c.get("rowspan", "1") != "1" for c in table(True))


def _fit_for_phone(table: Tag, rows: Sequence[Sequence[Tag]]) -> None:
    """Mark a wide table so that the style sheet shrinks it, or shows it as a list, on a phone.

    Each cell gets its column's heading as an attribute, which the list uses as a label.
    """
    if not table.thead or len(set(map(len, rows))) != 1:
        return

    def width(cell: Tag) -> int:
        """Estimate a cell's width in characters. Text may wrap, but a number does not."""
        text = cell.get_text().strip()
        if cell.name == "td" and "right" in str(cell.get("style")):  # Numbers are aligned right.
            return len(text)
        return max([min(len(text) // 3, 16), *map(len, text.split())])

    columns = list(zip(*rows, strict=True))
    text_width = sum(max(map(width, column)) for column in columns)
    if text_width + 2 * len(columns) <= _PHONE_WIDTH:
        return
    is_compact = text_width + len(columns) <= _COMPACT_WIDTH or len(rows) > _MAX_STACKED_ROWS
    layout = "compact" if is_compact else "stacked"
    table["class"] = " ".join([*table.get_attribute_list("class"), layout])
    if not is_compact:
        # pandas writes the name of the index in a second row of headings.
        n_headings = len(table.thead.find_all("tr"))
        for column in columns:
            heading = " ".join(cell.get_text() for cell in column[:n_headings]).strip()
            for cell in column[n_headings:]:
                cell["data-heading"] = heading
