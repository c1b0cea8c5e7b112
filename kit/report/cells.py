"""What a reader sees of each cell: prose, code, exhibits, and exercises set apart."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from nbformat import NotebookNode, v4

from kit.lesson.library import only_solution, role, without_markers, without_solution
from kit.lesson.outputs import payloads

_EXERCISE = re.compile(r"^#{2,6} +Exercise\b", re.M | re.I)
_HEADING = re.compile(r"^#{1,6} ", re.M)
_WORDS_ONLY = {"say", "record"}
_PLUMBING = _WORDS_ONLY | {"show", "claim", "use_style", "import"}


@dataclass
class Passage:
    """Cells that are set together: an exercise, or the text between two."""

    is_exercise: bool
    cells: list[NotebookNode] = field(default_factory=list)

    @property
    def needs_code(self) -> bool:
        return self.is_exercise and any(role(c) and c.cell_type == "code" for c in self.cells)


def tags(cell: NotebookNode) -> set[str]:
    return {tag.replace("_", "-") for tag in cell.metadata.get("tags", [])}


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


def code_view(cell: NotebookNode) -> str:
    """How a cell's code starts out: "open", "folded" (plumbing), or "none" (it is only prose)."""
    actions = _actions(cell.source)
    if actions <= _WORDS_ONLY or "remove-input" in tags(cell):
        return "none"
    hidden = cell.metadata.get("jupyter", {}).get("source_hidden")
    plumbing = tags(cell) & {"hide-input", "parameters", "injected-parameters"}
    return "folded" if hidden or plumbing or actions <= _PLUMBING else "open"


def code_label(cell: NotebookNode) -> str:
    if "injected-parameters" in tags(cell):
        return "Parameters of this run"
    if "parameters" in tags(cell):
        return "Parameters and their defaults"
    return "Imports" if _actions(cell.source) <= {"import", "use_style"} else "Code"


def _actions(source: str) -> set[str]:
    """For each statement: the function that it calls, "import", or "other"."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:  # IPython's magics
        return {"other"}
    actions = set()
    for statement in statements:
        match statement:
            case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name))):
                actions.add(name)
            case ast.Import() | ast.ImportFrom():
                actions.add("import")
            case _:
                actions.add("other")
    return actions


def solution_parts(cell: NotebookNode, exercise: Passage) -> dict[str, str]:
    """What the learner starts from, the solution, and the answer if it is short."""
    if cell.cell_type != "code":
        return {"solution": without_markers(cell.source)}
    start = without_solution(cell.source)
    name = cell.metadata.nbgrader.get("grade_id")
    answers = [p["answer"] for p in payloads(exercise.cells, "answer") if p["id"] == name]
    answer = json.dumps(_rounded(answers[0]), ensure_ascii=False) if answers else ""
    is_function = any("inputs=" in c.source for c in exercise.cells if role(c) == "check")
    return {
        "start": "" if start == cell.source.strip("\n") else start,
        "solution": only_solution(cell.source),
        "answer": "" if is_function or len(answer) > 100 else answer,
    }


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    if isinstance(value, float):
        return round(value, 1) if abs(value) >= 1000 else float(f"{value:.4g}")
    return value
