"""Load a notebook or a script as numbered cells of code, and name places in it."""

import ast
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from kit.errors import InputError
from kit.notebook.cell_source import to_python

if TYPE_CHECKING:
    from kit.notebook.chapters import Chapter

SCRIPT = 0  # the number of a script's only cell
MOST_BAD_LINES = 50


class Place(NamedTuple):
    """A line of a cell. All cells of a notebook count, from 1."""

    cell: int
    line: int

    def __str__(self) -> str:
        return f"line {self.line}" if self.cell == SCRIPT else f"cell {self.cell}, line {self.line}"


@dataclass(frozen=True)
class Cell:
    """A code cell with its syntax tree, and the text that it showed when it was saved.

    `bad_line` is the first line with a syntax error. The tree leaves out such lines.
    """

    number: int
    source: str
    tree: ast.Module
    bad_line: int | None
    saved_output: str


def load(path: Path) -> tuple["Chapter", list[Cell]]:
    """Return a notebook or a script in the form that can be run, and its code cells."""
    # The kernel imports this module too, and nbformat would nearly double its start-up time.
    from nbformat import v4

    from kit.notebook.chapters import Chapter, choose

    path = path.expanduser()
    if not path.is_file():
        raise InputError(f"There is no notebook {path}.")
    if path.suffix.lower() == ".py":
        code = v4.new_code_cell(path.read_text("utf-8-sig", errors="replace"))
        path = path.resolve()
        chapter = Chapter(path.stem, path, v4.new_notebook(cells=[code]), {}, path.parent)
        return chapter, [_parse(SCRIPT, code)]
    (chapter,) = choose([path])
    numbered = enumerate(chapter.notebook.cells, start=1)
    return chapter, [_parse(number, cell) for number, cell in numbered if cell.cell_type == "code"]


def _parse(number: int, cell: Any) -> Cell:
    """Parse a cell, skipping the lines that this Python cannot read, such as `print "text"`."""
    saved = "\n".join(
        output.get("text") or output.get("data", {}).get("text/plain", "")
        for output in cell.outputs
        if output.get("name") != "stderr"
    )
    lines, bad_line = to_python(cell.source).split("\n"), None
    for _ in range(MOST_BAD_LINES):
        try:
            return Cell(number, cell.source, ast.parse("\n".join(lines)), bad_line, saved)
        except (SyntaxError, ValueError) as error:
            index = min(getattr(error, "lineno", None) or 1, len(lines)) - 1
            bad_line = bad_line or index + 1
            indentation = lines[index].removesuffix(lines[index].lstrip())
            lines[index] = "" if lines[index].strip() == "pass" else f"{indentation}pass"
    return Cell(number, cell.source, ast.Module([], []), bad_line, saved)
