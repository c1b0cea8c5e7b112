"""Tables on paper, where there is no scrolling: a wide one is printed in several parts."""

import copy

from bs4 import BeautifulSoup, Tag

_LINE = 100  # characters across a page
_LONGEST_WORD = 28  # a longer one is broken
_PADDING = 3


def fit_for_print(table: Tag, soup: BeautifulSoup) -> None:
    """Make sure that no cell of `table`, which stands in a wrapper, runs off the page."""
    rows = [row.find_all(["th", "td"], recursive=False) for row in table.find_all("tr")]
    lengths = [[max(map(len, cell.get_text().split() or [""])) for cell in row] for row in rows]
    for row, longest in zip(rows, lengths, strict=True):
        for cell, length in zip(row, longest, strict=True):
            if length > _LONGEST_WORD:
                cell["class"] = " ".join([*cell.get_attribute_list("class", []), "long"])  # type: ignore[arg-type]
    if len({len(row) for row in rows}) != 1 or table.find(["table"]) or _has_spans(table):
        return  # the style sheet squeezes these
    widths = [min(max(column), _LONGEST_WORD) + _PADDING for column in zip(*lengths, strict=True)]
    if sum(widths) <= _LINE or table.parent is None:
        return

    parts: list[list[int]] = [[0]]  # each repeats the first column
    for column in range(1, len(widths)):
        if sum(widths[k] for k in parts[-1]) + widths[column] > _LINE:
            parts.append([0])
        parts[-1].append(column)
    paper = soup.new_tag("div", attrs={"class": "on-paper"})
    for columns in parts:
        part = copy.copy(table)
        for line in part.find_all("tr"):
            for place, cell in enumerate(line.find_all(["th", "td"], recursive=False)):
                if place not in columns:
                    cell.extract()
        paper.append(part)
    table.parent.insert_after(paper)


def _has_spans(table: Tag) -> bool:
    return any(c.get("colspan", "1") != "1" or c.get("rowspan", "1") != "1" for c in table(True))
