"""The notebook that a learner gets: answers blanked, and nothing hidden left in it."""

import ast
import copy
import re
from collections.abc import Mapping
from typing import Any

from nbformat import NotebookNode, v4

from kit.course.questions import call_id, check_calls, grade_id, markers
from kit.lesson.exercises import ANY_FORM
from kit.lesson.library import only_solution, role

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
        source = _replaced(source, call, ast.unparse(ast.Call(call.func, call.args, [*kept, form])))
    return source


def _blanked(master: NotebookNode, values: Mapping[str, Any]) -> NotebookNode:
    notebook = copy.deepcopy(master)
    for cell in notebook.cells:
        for region in ("HIDDEN TESTS", "MARK SCHEME"):
            cell.source = _cut(cell.source, region, "")
        if role(cell) == "solution":
            cell.pop("attachments", None)
            is_code = cell.cell_type == "code"
            start = (
                _code_stub(cell.source) if is_code else _cut(cell.source, "SOLUTION", WRITE_HERE)
            )
            if not markers("SOLUTION").search(cell.source) and not is_code:
                start = WRITE_HERE
            gap = "\n" if is_code else "\n\n"
            cell.source = f"{label(grade_id(cell), cell.cell_type)}{gap}{start}"
        elif role(cell) == "check" and not cell.source.strip():
            cell.source = "# This answer is checked after you hand in."
        elif "parameters" in cell.metadata.get("tags", []):
            cell.source = _with_values(cell.source, values)
    return notebook


def _cut(source: str, region: str, filler: str) -> str:
    lines = list(markers(region).finditer(source))
    for begin, end in reversed(list(zip(lines[::2], lines[1::2], strict=True))):
        stub = filler and f"{begin[1]}{filler}\n"
        source = source[: begin.start()] + stub + source[end.end() :]
    return source.strip("\n")


def _code_stub(source: str) -> str:
    """The code around the solution. It must run, and leave no name undefined for the check."""
    stub = "# Your code here"
    if markers("SOLUTION").search(source):
        # Inside a block, a comment alone would be a syntax error.
        stub = re.sub(
            r"(?m)^([ \t]+)(# Your code here)$", r"\1...  \2", _cut(source, "SOLUTION", stub)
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


def _with_values(source: str, values: Mapping[str, Any]) -> str:
    """A parameters cell with other defaults, and its comments as they were."""
    without_magics = re.sub(r"(?m)^[%!]", "#", source)
    for statement in reversed(ast.parse(without_magics).body):
        match statement:
            case ast.AnnAssign(ast.Name(name), _, ast.expr() as old) | ast.Assign(
                [ast.Name(name)], old
            ) if name in values:
                source = _replaced(source, old, repr(values[name]))
    return source


def _replaced(source: str, node: ast.expr, text: str) -> str:
    lines = source.encode().splitlines(keepends=True)  # the parser counts columns in bytes
    before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
    last = node.end_lineno or node.lineno
    after = lines[last - 1][node.end_col_offset :] + b"".join(lines[last:])
    return before.decode() + text + after.decode()
