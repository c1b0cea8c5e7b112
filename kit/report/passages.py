"""What a reader sees of each cell: prose, code, exhibits, and exercises set apart."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from nbformat import NotebookNode, v4

from kit.lesson.outputs import payloads
from kit.notebook.cells import (
    INJECTED,
    is_parameters,
    lab_id,
    only_solution,
    role,
    tags,
    without_markers,
    without_solution,
)

_EXERCISE = re.compile(r"^#{2,6} +(Exercise\b|Lab:)", re.M | re.I)
_HEADING = re.compile(r"^#{1,6} ", re.M)
_PRESENTING = {"say", "record", "attach", "show", "claim", "learned"}
_DRAWING = re.compile(r"([\w, ()]+ = )?(plt\.subplots|sns\.\w+|plot_\w+)\(")


@dataclass
class Passage:
    """Cells that are set together: an exercise, or the text between two."""

    is_exercise: bool
    cells: list[NotebookNode] = field(default_factory=list)

    @property
    def needs_code(self) -> bool:
        return self.is_exercise and any(role(c) and c.cell_type == "code" for c in self.cells)


def passages(cells: Sequence[NotebookNode]) -> list[Passage]:
    """An exercise runs from its heading to the last solution or check before the next heading."""
    cells = list(_split_at_exercises(cells))
    found = [Passage(False)]
    end = -1
    for place, cell in enumerate(cells):
        if place > end and (role(cell) == "solution" or _has(_EXERCISE, cell)):
            end = _end_of_exercise(cells, place)
            found.append(Passage(True))
        elif place > end and found[-1].is_exercise:
            found.append(Passage(False))
        found[-1].cells.append(cell)
    return found


def _has(heading: re.Pattern[str], cell: NotebookNode) -> bool:
    return cell.cell_type == "markdown" and not role(cell) and bool(heading.search(cell.source))


def _split_at_exercises(cells: Sequence[NotebookNode]) -> Iterator[NotebookNode]:
    for cell in cells:
        start = _EXERCISE.search(cell.source) if _has(_EXERCISE, cell) else None
        if start and start.start():
            for part in (cell.source[: start.start()], cell.source[start.start() :]):
                yield v4.new_markdown_cell(part, attachments=cell.get("attachments", {}))
        else:
            yield cell


def _end_of_exercise(cells: Sequence[NotebookNode], start: int) -> int:
    end = start
    for place in range(start + 1, len(cells)):
        if _has(_HEADING, cells[place]):
            break
        if role(cells[place]):
            end = place
    return end


@dataclass(frozen=True)
class Listing:
    """A cell's code as the page prints it. Plumbing starts folded."""

    source: str
    label: str = "Code"
    folded: bool = False


def listing(cell: NotebookNode, in_lesson: bool = False) -> Listing | None:
    """The code, less the calls whose whole effect the reader sees anyway; None if that is all.

    A lesson keeps what it presents in cells of their own, which fold as in a learner's copy.
    """
    try:
        statements = ast.parse(cell.source).body
    except SyntaxError:  # IPython's magics
        statements = []
    lines = cell.source.split("\n")
    for statement in reversed(statements):
        shares_a_line = any(
            other is not statement
            and {other.lineno, other.end_lineno} & {statement.lineno, statement.end_lineno}
            for other in statements
        )
        if _only_presents(statement) and not shares_a_line:
            del lines[statement.lineno - 1 : statement.end_lineno]
    source = "\n".join(lines).strip("\n")
    if not source.strip() or "remove-input" in tags(cell):
        return None

    if lab_id(cell):
        return Listing(source, "How the lab is judged", folded=True)
    if INJECTED in tags(cell):
        return Listing(source, "Parameters of this run", folded=True)
    if is_parameters(cell):
        return Listing(source, "Parameters and their defaults", folded=True)
    calls = {_called(statement) for statement in statements}
    imports = [isinstance(statement, ast.Import | ast.ImportFrom) for statement in statements]
    if "use_style" in calls or (imports and all(imports)):
        return Listing(source, "Setup", folded=True)
    if _DRAWING.match(source) and ".fit" not in source:
        return Listing(source, "Code of the figure", folded=True)
    hidden = "hide-input" in tags(cell) or cell.metadata.get("jupyter", {}).get("source_hidden")
    hidden = hidden or (in_lesson and calls & _PRESENTING - {"record", "attach"})
    others = [statement for statement in statements if _called(statement) not in _PRESENTING]
    # Beside a `say`, code that calls nothing only chooses the words.
    is_wording = "say" in calls and not any(map(_count_calls, others))
    return Listing(source, folded=bool(hidden or is_wording or (statements and not others)))


def _called(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Expr(ast.Call(ast.Name(name))):
            return name
    return None


def _count_calls(statement: ast.stmt) -> int:
    return sum(isinstance(node, ast.Call) for node in ast.walk(statement))


def _only_presents(statement: ast.stmt) -> bool:
    """Prose and records always; a figure, table or claim unless its arguments compute it."""
    name = _called(statement)
    return name in ("say", "record", "learned") or (
        name in _PRESENTING and _count_calls(statement) == 1
    )


def solution_parts(cell: NotebookNode, exercise: Passage) -> dict[str, str]:
    """What the learner starts from, the solution, and the answer if it is short."""
    if cell.cell_type != "code":
        return {"solution": without_markers(cell.source)}
    start = without_solution(cell.source)
    name = cell.metadata.nbgrader.get("grade_id")
    told = [p for p in payloads(exercise.cells, "answer") if p["id"] == name]
    answers = [p["answer"] for p in told if p["answer"] is not None]  # a lab has none
    answer = json.dumps(_rounded(answers[0]), ensure_ascii=False) if answers else ""
    is_function = any("inputs=" in c.source for c in exercise.cells if role(c) == "check")
    return {
        "start": "" if start == cell.source.strip("\n") else start,
        "solution": only_solution(cell.source),
        "answer": "" if is_function or len(answer) > 100 else answer,
        "judgement": "".join(p.get("message", "") for p in told),
    }


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    if isinstance(value, float):
        return round(value, 1) if abs(value) >= 1000 else float(f"{value:.4g}")
    return value
