"""The notebook that a learner gets: answers blanked, and nothing hidden left in it."""

import ast
import copy
import re
from collections.abc import Mapping
from typing import Any

from nbformat import NotebookNode, v4

from kit.course.questions import call_id, check_calls
from kit.lesson.exercises import ANY_FORM
from kit.notebook.cells import (
    HIDDEN_TESTS,
    MARK_SCHEME,
    SOLUTION,
    cut,
    grade_id,
    is_parameters,
    markers,
    only_solution,
    replaced,
    role,
)
from kit.notebook.parameters import with_defaults

WRITE_HERE = "*Double-click here, and replace this line with your answer.*"


def label(cell_id: str, cell_type: str) -> str:
    """An answer cell's first line. It names the cell even after an editor drops the metadata."""
    return f"# Answer {cell_id}" if cell_type == "code" else f"**Answer {cell_id}**"


def for_practice(master: NotebookNode, values: Mapping[str, Any]) -> NotebookNode:
    """With checks that say right or not yet, and each solution folded away below its check."""
    notebook, cells, pending = _blanked(master, values), [], ""
    for original, cell in zip(master.cells, notebook.cells, strict=True):
        cells.append(cell)
        if role(original) == "solution":
            pending = only_solution(original.source)
        is_written = role(original) == "solution" and original.cell_type != "code"
        if pending and (is_written or role(original) == "check"):
            title = "Model answer" if is_written else "Solution"
            body = pending if is_written else f"```python\n{pending}\n```"
            fold = f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
            cells.append(v4.new_markdown_cell(fold, id=f"{cell.id[:55]}-solution"))
            pending = ""
    notebook.cells = cells
    return notebook


def for_grading(
    master: NotebookNode, values: Mapping[str, Any], forms: Mapping[str, str]
) -> NotebookNode:
    """With checks that only confirm an answer's form."""
    notebook = _blanked(master, values)
    for cell in notebook.cells:
        if role(cell) == "check":
            cell.source = confirming(cell.source, forms)
    return notebook


def confirming(source: str, forms: Mapping[str, str]) -> str:
    """A check cell whose calls neither judge nor hint."""
    for call in reversed(check_calls(source)):
        form = ast.keyword("form", ast.Constant(forms.get(call_id(call), ANY_FORM)))
        kept = [option for option in call.keywords if option.arg not in ("hint", "form")]
        source = replaced(source, call, ast.unparse(ast.Call(call.func, call.args, [*kept, form])))
    return source


def _blanked(master: NotebookNode, values: Mapping[str, Any]) -> NotebookNode:
    notebook = copy.deepcopy(master)
    for cell in notebook.cells:
        for region in (HIDDEN_TESTS, MARK_SCHEME):
            cell.source = cut(cell.source, region)
        if role(cell) == "solution":
            cell.pop("attachments", None)
            is_code = cell.cell_type == "code"
            start = _code_stub(cell.source) if is_code else cut(cell.source, SOLUTION, WRITE_HERE)
            if not markers(SOLUTION).search(cell.source) and not is_code:
                start = WRITE_HERE
            gap = "\n" if is_code else "\n\n"
            cell.source = f"{label(grade_id(cell), cell.cell_type)}{gap}{start}"
        elif role(cell) == "check" and not cell.source.strip():
            cell.source = "# This answer is checked after you hand in."
        elif is_parameters(cell):
            cell.source = with_defaults(cell.source, values)
    return notebook


def _code_stub(source: str) -> str:
    """The code around the solution. It must run, and leave no name undefined for the check."""
    stub = "# Your code here"
    if markers(SOLUTION).search(source):
        # Inside a block, a comment alone would be a syntax error.
        stub = re.sub(
            r"(?m)^([ \t]+)(# Your code here)$", r"\1...  \2", cut(source, SOLUTION, stub)
        )
    if _defined(stub):
        return stub
    # A cell that is all solution: its last result is taken to be the answer.
    return "\n".join([*_defined(source)[-1:], stub])


def _defined(source: str) -> list[str]:
    """A placeholder for each thing that a cell defines."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        return []
    found = []
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name() | ast.Tuple() as target]) | ast.AnnAssign(target):
                names = [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]
                found.append(" = ".join([*names, "..."]))
            case ast.FunctionDef(name, arguments):
                found.append(f"def {name}({ast.unparse(arguments)}):\n    ...")
    return found
