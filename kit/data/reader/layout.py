"""Find the header and the data rows among the lines of a text file or a worksheet.

Apart from empty lines, three kinds of line are skipped, each with a note:

1. Lines above the header, such as a title.
2. Lines directly below the header that have text where the data has numbers, such as units or
   the question texts of a Qualtrics export.
3. Totals that are labelled as such and agree with the rows above them.

Any other line is data. If it clearly cannot be data, an error names the line and `--skip`.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kit.arrays import Ints
from kit.data.parse_numbers import MISSING_AMONG_NUMBERS, matches
from kit.data.reader import Notes, ReadOptions
from kit.data.type_inference import as_floats
from kit.errors import InputError
from kit.wording import count

Row = list[str]
Statistic = Callable[[Any], Any]

_MAX_TITLE_LINES = 10  # This limits only the titles that are as wide as the table.
_MAX_DESCRIPTION_LINES = 3
_MAX_TOTAL_LINES = 4
_MAX_WORDS_IN_NAME = 6
_NUMERIC = re.compile(r"[\W_]*\d[\W\d_]*([eET][\W\d]+Z?)?|[-+]?inf(inity)?", re.IGNORECASE)
_UNIT = re.compile(r"[(\[].+[)\]]|[kcdmµμun]?(g|l|L|m|s|mol|Hz|V|Pa)(/.+)?|mmHg|%|°.|years|days")
_FOOTNOTE = re.compile(r"^[*#†‡©`(]|\D:(\s|$)")
_TOTAL = r"(sub|grand)?tota+l[es]?|sum(me|ma|a)?|somme|(ins)?gesamt\w*|all|overall|合计|合計|итого"
# For each label of a summary row, the statistics that its numbers may be.
_STATISTICS: dict[str, list[Statistic]] = {
    _TOTAL: [np.sum, len],
    r"mean|average|avg|mittelwert|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde?": [np.mean],
    r"count": [len],
    r"median": [np.median],
    r"sd|std|stdev|deviation": [np.std, lambda values: np.std(values, ddof=len(values) > 1)],
}


@dataclass(frozen=True)
class Grid:
    """The cells of a file as text, padded to one width, before a header has been chosen.

    For each row, `lines` holds the number of its first line in the file, and `widths` holds the
    number of cells that it had before padding.
    """

    table: pa.Table
    lines: Ints
    widths: Ints

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> "Grid":
        return Grid(self.table[rows], self.lines[rows], self.widths[rows])

    def cells(self, row: int) -> Row:
        """Return the cells of one row, without the spaces around them."""
        return [column[row].as_py().strip() for column in self.table.columns]

    def first_rows(self) -> list[Row]:
        """Return up to 100 rows from the top, or fewer of a wide table, without their padding."""
        head = self[: np.clip(5000 // self.table.num_columns, 20, 100)]
        rows = zip(*(column.to_numpy() for column in head.table.columns), strict=True)
        return [
            [cell.strip() for cell in row[:width]]
            for row, width in zip(rows, head.widths, strict=True)
        ]

    def rows_with_only(self, words: list[str]) -> Ints:
        """Return the positions of the rows whose cells are all among these lower-case words."""
        rows, allowed = np.arange(len(self)), pa.array(words)
        for column in self.table.columns:
            if not len(rows):
                break
            cells = column if len(rows) == len(column) else column.take(rows)
            cells = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
            rows = rows[np.flatnonzero(pc.is_in(cells, allowed))]
        return rows

    def without(self, rows: Sequence[int] | Ints) -> "Grid":
        """Return the grid without the rows at these positions."""
        if not len(rows):
            return self
        kept = np.delete(np.arange(len(self)), rows)
        return Grid(self.table.take(kept), self.lines[kept], self.widths[kept])

    def without_empty_rows(self) -> "Grid":
        return self.without(self.rows_with_only([""]))


@dataclass(frozen=True)
class Layout:
    """What the first lines of a grid show about its table."""

    names: Row  # A name is empty where the header has none.
    first_line: int  # This is the line of the first data row.
    first_rows: list[Row]
    numeric: list[int]  # These are the positions of the columns of numbers or dates.


def is_numeric(cell: str) -> bool:
    """Return whether a cell looks like a number, a date or a time, rather than a word."""
    return bool(_NUMERIC.fullmatch(cell))


def most_common(widths: Iterable[int]) -> int:
    """Return the most common width, or the largest of several that are equally common."""
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width))


def skip_advice(lines: Iterable[int]) -> str:
    """Return the end of a message that says how to leave out these lines."""
    return f"delete it from the file or give --skip {','.join(map(str, lines))}."


def find_layout(grid: Grid, options: ReadOptions) -> Layout:
    """Find the column names and the first data row, in a grid that has no empty rows."""
    if not len(grid):
        raise InputError("it is empty. Export the table again.")
    rows = grid.first_rows()
    width = most_common(map(len, rows[len(rows) // 4 :]))
    numeric = _numeric_columns([row for row in rows[len(rows) // 2 :] if len(row) == width])
    if options.header:
        top = _find_header(rows, grid.lines, numeric)
        start = top + 1 + _count_descriptions(rows[top + 1 :], numeric)
        body_start = top + 1
        names = rows[top]
        row_names = {row[0] for row in rows[start:] if len(row) == width and row[-1]}
        if len(names) == width - 1 and len(row_names) == len(rows) - start:
            names = ["", *names]  # R writes no name above its row names.
        names = names + [""] * (width - len(names))
    else:
        top = next(i for i, row in enumerate(rows) if len(row) >= width or is_numeric(row[0]))
        start = body_start = top
        names = [str(number + 1) for number in range(width)]
    if start == len(rows):
        raise InputError("it has a header but no rows. Export the table again.")
    for i in range(top):
        options.notes.add_skipped(grid.lines[i], rows[i], "above the table")
    for i in range(body_start, start):
        options.notes.add_skipped(grid.lines[i], rows[i], "which describes the columns")
    return Layout(names, grid.lines[start], rows[start:], numeric)


def _numeric_columns(rows: list[Row]) -> list[int]:
    """Return the positions of the columns where half or more of the values are numeric."""
    sample = rows[: max(5, 500 // len(rows[0]))] if rows else []
    positions = []
    for position, cells in enumerate(zip(*sample, strict=True)):
        values = [cell for cell in cells if not _is_missing(cell)]
        if values and 2 * sum(map(is_numeric, values)) >= len(values):
            positions.append(position)
    return positions


def _is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_AMONG_NUMBERS


def _is_word(cell: str) -> bool:
    return not (_is_missing(cell) or is_numeric(cell))


def _has_words_for_numbers(row: Row, numeric: list[int]) -> bool:
    """Return whether a row has some words, and no numbers, in the numeric columns."""
    values = [row[i] for i in numeric if i < len(row) and not _is_missing(row[i])]
    return bool(values) and not any(map(is_numeric, values))


def _find_header(rows: list[Row], lines: Ints, numeric: list[int]) -> int:
    """Return the position of the header: the first line that extends as far right as the data."""
    extents = [next(i for i in range(len(row), 0, -1) if row[i - 1]) for row in rows]
    later = sorted(extents[len(rows) // 4 :])
    extent = later[len(later) // 2]
    top = next(i for i in range(len(rows)) if extents[i] >= extent)

    def names_every_column(row: Row) -> bool:
        names = row[:extent]
        is_complete = len(set(filter(_is_word, names))) == extent
        return is_complete and _has_words_for_numbers(row, numeric) and row != rows[top]

    # A title can be as wide as the table. It is then a comment, or an empty line follows it.
    after_gaps = np.flatnonzero(np.diff(lines[: min(_MAX_TITLE_LINES + 1, len(rows))]) > 1) + 1
    for i in range(top + 1, len(rows) - 1):
        follows_comments = all(re.match("#[# ]", row[0]) for row in rows[top:i])
        follows_gap = list(after_gaps[after_gaps > top]) == [i] and (extent == 2 or i == top + 1)
        is_set_apart = follows_gap or (follows_comments and not rows[i][0].startswith("#"))
        if is_set_apart and names_every_column(rows[i]):
            return i
    if top + 2 < len(rows) and _names_column_groups(rows[top], rows[top + 1], numeric):
        if names_every_column(rows[top + 1]):
            return top + 1
        raise InputError(
            f"lines {lines[top]} and {lines[top + 1]} both hold column names. Join them into one "
            f"line, or leave one out with --skip {lines[top]} or --skip {lines[top + 1]}."
        )
    if top and top not in after_gaps and not _has_words_for_numbers(rows[top], numeric):
        # This line is data, if the line above it names most columns but not the last ones.
        above = rows[top - 1]
        if 2 * sum(map(bool, above)) > extent and not any(map(is_numeric, above)):
            return top - 1
    return top


def _names_column_groups(upper: Row, lower: Row, numeric: list[int]) -> bool:
    """Return whether the upper line names groups of columns, and the lower line their members."""
    if len(upper) != len(lower) or not _has_words_for_numbers(lower, numeric):
        return False
    first = next(i for i, name in enumerate(upper) if name)
    has_gaps = any(lower[i] and not upper[i] for i in range(first, len(upper)))
    return has_gaps or 2 * len(set(upper)) <= len(upper)


def _count_descriptions(rows: list[Row], numeric: list[int]) -> int:
    """Return how many of the first rows below the header describe the columns.

    They have words in place of numbers, and none of their words occurs again in its column. A row
    of data such as "Ann, lost, refused" also passes that test. So the rows must have three
    different words in place of numbers, or else hold nothing but units or dashes.
    """
    n_rows, n_certain, words_for_numbers = 0, 0, set()
    for row in rows[: min(_MAX_DESCRIPTION_LINES, len(rows) - 1)]:
        n_rows += 1
        words = {i: cell for i, cell in enumerate(row) if not _is_missing(cell)}
        if not "".join(row).strip("-–—=:+") and (numeric or "---" in row[0]):
            n_certain = n_rows
            continue
        if not _has_words_for_numbers(row, numeric):
            break
        if any(other[i : i + 1] == [words[i]] for other in rows[n_rows:] for i in words):
            break
        words_for_numbers |= {words[i] for i in numeric if i in words}
        units = {i for i, word in words.items() if _UNIT.fullmatch(word)}
        has_only_units = set(words) <= units | set(numeric) and (units & set(numeric) or not row[0])
        if has_only_units or len(words_for_numbers) >= 3:
            n_certain = n_rows
    return n_certain


def data_rows(grid: Grid, layout: Layout, notes: Notes) -> pa.Table:
    """Return the data rows without totals. Raise an error for a line that cannot be data."""
    grid = _without_surplus_columns(grid[np.searchsorted(grid.lines, layout.first_line) :], layout)
    _check_header_is_not_repeated(grid, layout)
    _check_for_footnotes(grid, layout)
    grid = _without_final_totals(_without_subtotals(grid, notes), notes)
    short_lines = grid.lines[grid.widths < len(layout.names)]
    if len(short_lines):
        notes.add(
            f"Missing values complete {count(len(short_lines), 'short line')}, "
            f"from line {short_lines[0]:,} on",
            advice="Leave out a line that is not data with --skip.",
        )
    return grid.table.rename_columns(layout.names)


def _without_surplus_columns(grid: Grid, layout: Layout) -> Grid:
    """Cut the grid to the table's width. Raise an error if a row has a value beyond that."""
    width, n_columns = len(layout.names), grid.table.num_columns
    if n_columns == width:
        return grid
    surplus = Grid(grid.table.select(range(width, n_columns)), grid.lines, grid.widths)
    too_long = surplus.without_empty_rows()
    if len(too_long):
        raise InputError(
            f"line {too_long.lines[0]} has {too_long.widths[0]} cells, but the table has {width} "
            "columns. Put quotes around cells that hold the separator, or give the right "
            f"--separator. If the line is not data, {skip_advice(too_long.lines[:1])}"
        )
    return Grid(grid.table.select(range(width)), grid.lines, grid.widths)


def _check_header_is_not_repeated(grid: Grid, layout: Layout) -> None:
    """Raise an error if the header occurs again, as it does where files were joined."""
    names = [name.lower() for name in layout.names]
    if len(set(names)) < 2 or not any(name[:2].isalpha() for name in names):
        return
    repeats = []
    for row in grid.rows_with_only(names):
        cells = [cell.lower() for cell in grid.cells(row)]
        if cells == names:
            repeats.append(grid.lines[row])
        elif layout.numeric and sorted(cells) == sorted(names):
            raise InputError(
                f"line {grid.lines[row]} is the header again, in another order. Put the columns "
                "of all the joined tables in the same order."
            )
    if repeats:
        raise InputError(f"line {repeats[0]} repeats the header. Either {skip_advice(repeats)}")


def _check_for_footnotes(grid: Grid, layout: Layout) -> None:
    """Raise an error if the last lines are text about the table."""
    end = len(grid)
    while end > 1 and _is_footnote(grid.cells(end - 1), grid.widths[end - 1], layout, end - 1):
        end -= 1
    if end < len(grid):
        text = " ".join(filter(None, grid.cells(end)))[:60]
        raise InputError(
            f"line {grid.lines[end]} ({text!r}) does not look like a row of the table. If it is "
            f"one, fill in its other cells. Otherwise {skip_advice(grid.lines[end:])}"
        )


def _is_footnote(row: Row, width: int, layout: Layout, n_rows_above: int) -> bool:
    """Return whether a line is text that has no separators, or is unlike the cells above it."""
    column, text = next((i, cell) for i, cell in enumerate(row) if cell)
    rows_above = layout.first_rows[:n_rows_above]
    above = [other[column] for other in rows_above if any(other[column + 1 :])]
    if is_numeric(text) or not any(above) or any(any(other[:column]) for other in rows_above):
        return False
    if width == 1:
        return True
    if width >= len(row) and any(row[column + 1 :]):
        return False
    n_words = len(text.split())
    is_marked = _FOOTNOTE.search(text) and not any(map(_FOOTNOTE.search, above))
    is_sentence = n_words > max(_MAX_WORDS_IN_NAME, 2 + max(len(cell.split()) for cell in above))
    is_under_numbers = n_words > 1 and all(map(is_numeric, filter(None, above)))
    return bool(is_marked or is_sentence or is_under_numbers)


def _without_subtotals(grid: Grid, notes: Notes) -> Grid:
    """Remove subtotals, if each adds up the rows since the previous one, to the table's end."""
    label = rf"(?i)\b({_TOTAL})\b"
    # If there are subtotals, the last one is near the end. Looking there first saves time.
    if not matches(grid.table[0][-_MAX_TOTAL_LINES - 1 :], label).any():
        return grid
    is_labelled = matches(grid.table[0], label)
    subtotals, start = [], 0
    for row in np.flatnonzero(is_labelled).tolist():
        if row == start or not _is_total(grid.cells(row), grid.table[start:row]):
            break
        subtotals.append(row)
        start = row + 1
    if len(subtotals) < 2 or len(grid) - start > _MAX_TOTAL_LINES:
        return grid
    for row in subtotals:
        notes.add_skipped(grid.lines[row], grid.cells(row), "which is a subtotal")
    return grid.without(subtotals)


def _without_final_totals(grid: Grid, notes: Notes) -> Grid:
    """Remove the totals at the end, or add a note if the last row only resembles one."""
    if len(grid) <= 2:
        return grid
    last_row, last_line = grid.cells(len(grid) - 1), grid.lines[-1]
    if _labelled_statistics(last_row):
        for end in range(max(len(grid) - _MAX_TOTAL_LINES, 2), len(grid)):
            rows = range(end, len(grid))
            if all(_is_total(grid.cells(row), grid.table[:end]) for row in rows):
                for row in rows:
                    notes.add_skipped(grid.lines[row], grid.cells(row), "which sums up the rows")
                return grid[:end]
        reason = "it does not add up"
    elif _is_unlabelled_sum(last_row, grid.table[: len(grid) - 1]):
        reason = "it adds up the rows above but has no label"
    else:
        return grid
    advice = f"If it is a total, {skip_advice([last_line])}"
    notes.add(f"Line {last_line:,} is kept as a row, since {reason}", advice=advice)
    return grid


def _labelled_statistics(row: Row) -> list[Statistic]:
    """Return the statistics that a row's label names. The label must be its only word cell."""
    words = list(filter(_is_word, row))
    if len(words) != 1:
        return []
    statistics = []
    for label, functions in _STATISTICS.items():
        if re.search(rf"\b({label})\b", words[0].lower()):
            statistics += functions
    return statistics


def _is_total(row: Row, above: pa.Table) -> bool:
    """Return whether a row is labelled as a summary and agrees with the rows above it.

    Either all its numbers must agree, or one must be a sum that is too large to be a value.
    """
    statistics = _labelled_statistics(row)
    results = list(_compare_numbers(row, above, statistics)) if statistics else []
    all_agree = bool(results) and all(agrees for agrees, _ in results)
    return all_agree or any(is_large_sum for _, is_large_sum in results)


def _is_unlabelled_sum(row: Row, above: pa.Table) -> bool:
    """Return whether all numbers in a row are column sums, and one is too large to be a value."""
    has_large_sum = False
    for agrees, is_large_sum in _compare_numbers(row, above, [np.sum]):
        if not agrees:
            return False
        has_large_sum |= is_large_sum
    return has_large_sum


def _compare_numbers(
    row: Row, above: pa.Table, statistics: list[Statistic]
) -> Iterator[tuple[bool, bool]]:
    """Compare each number in a row with the column above it, allowing for rounding.

    Yield whether the number equals one of the statistics, and whether it is the column's sum and
    more than twice as large as any value.
    """
    for column, cell in zip(above.columns, row, strict=True):
        if not is_numeric(cell):
            continue
        if not np.isfinite(as_floats(pa.chunked_array([[cell]]))[0]):  # The cell is a date.
            yield False, False
            continue
        numbers = as_floats(pa.chunked_array([*column.chunks, [cell]], pa.string()))
        values, number = numbers[:-1][np.isfinite(numbers[:-1])], numbers[-1]
        if not len(values) or (np.diff(numbers) == 1).all():  # In 1, 2, 3, the 3 is no sum.
            yield False, False
            continue
        decimals = re.search(r"[.,](\d+)\D*$", cell)
        n_decimals = len(decimals[1]) if decimals else 0
        tolerance = 0.501 * 10.0**-n_decimals + 1e-9 * abs(number)
        agrees = any(abs(statistic(values) - number) <= tolerance for statistic in statistics)
        is_sum = abs(values.sum() - number) <= tolerance
        yield agrees, bool(is_sum and abs(number) > 2 * np.abs(values).max())
