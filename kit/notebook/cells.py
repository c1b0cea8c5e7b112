"""What a cell is for, by its tags and nbgrader's metadata, and the regions marked in its source."""

import ast
import re
from collections.abc import Mapping
from typing import Any

Cell = Mapping[str, Any]  # nbformat's, or plain JSON: a lesson's `check` does without nbformat
PARAMETERS, INJECTED = "parameters", "injected-parameters"  # papermill's tags
REPORT_ONLY = "report-only"  # the tag of a cell that learners do not get
SOLUTION, HIDDEN_TESTS, MARK_SCHEME = "SOLUTION", "HIDDEN TESTS", "MARK SCHEME"


def tags(cell: Cell) -> set[str]:
    """The cell's tags, spelled with dashes."""
    return {str(tag).replace("_", "-") for tag in cell["metadata"].get("tags", [])}


def is_parameters(cell: Cell) -> bool:
    return PARAMETERS in tags(cell)


def role(cell: Cell) -> str | None:
    """By nbgrader's metadata: "solution" (code or written), "check", or None for other cells."""
    grading = cell["metadata"].get("nbgrader", {})
    if grading.get("solution"):
        return "solution"
    return "check" if grading.get("grade") and cell["cell_type"] == "code" else None


def grade_id(cell: Cell) -> str:
    return str(cell["metadata"]["nbgrader"]["grade_id"])


def lab_id(cell: Cell) -> str:
    """The id of the lab that the cell defines; nothing for any other cell."""
    call = re.search(r"""\bdefine_lab\(\s*(?:id *= *)?["']([^"']+)""", cell["source"])
    return call[1] if call and cell["cell_type"] == "code" else ""


def markers(region: str) -> re.Pattern[str]:
    """Matches a line that opens or closes such a region, as nbgrader would."""
    return re.compile(rf"^(?P<indent>[ \t]*).*\b(?P<side>BEGIN|END) {region}\b.*\n?", re.M)


def _regions(source: str, region: str) -> list[tuple[re.Match[str], re.Match[str]]]:
    """The opening and the closing line of each region."""
    lines = list(markers(region).finditer(source))
    return list(zip(lines[::2], lines[1::2], strict=False))


def cut(source: str, region: str, filler: str = "") -> str:
    r"""The source with a line of `filler`, or nothing, in place of each region.

    >>> cut("def f():\n    # BEGIN SOLUTION\n    return 1\n    # END SOLUTION", SOLUTION, "...")
    'def f():\n    ...'
    """
    for begin, end in reversed(_regions(source, region)):
        stub = f"{begin['indent']}{filler}\n" if filler else ""
        source = source[: begin.start()] + stub + source[end.end() :]
    return source.strip("\n")


def without_solution(source: str) -> str:
    """What the learner starts from: a cell's source less the lines between the markers."""
    return cut(source, SOLUTION)


def without_markers(source: str) -> str:
    """A cell's source with its solution and its hidden tests, but without their markers."""
    for region in (SOLUTION, HIDDEN_TESTS):
        source = markers(region).sub("", source)
    return source.strip("\n")


def only_solution(source: str) -> str:
    """The lines between the markers; the whole source if those make no sense alone."""
    match _regions(source, SOLUTION):
        case [(begin, end)] if not begin["indent"]:
            return source[begin.end() : end.start()].strip("\n")
    return without_markers(source)


def replaced(source: str, node: ast.expr, text: str) -> str:
    """The source with `text` in place of one of its expressions, and its comments as they were."""
    lines = source.encode().splitlines(keepends=True)  # the parser counts columns in bytes
    before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
    last = node.end_lineno or node.lineno
    after = lines[last - 1][node.end_col_offset :] + b"".join(lines[last:])
    return before.decode() + text + after.decode()
