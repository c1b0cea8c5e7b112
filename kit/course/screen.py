"""Clearing a learner's screen of the code that only talks to the report."""

import ast
import re
import textwrap
from collections.abc import Sequence

from nbformat import NotebookNode

from kit.lesson.names import digest
from kit.notebook.cells import REPORT_ONLY, is_parameters, role, tags

# JupyterLab shows a folded cell's first line, so that says what the cell is for.
SETUP, RESULT, WORK = (
    "# Setup. Run it; there is no need to read it.",
    "# Run this cell to see the result.",
    "# Run this cell; there is no need to read it.",
)
_SHOWING = {"say", "show", "claim", "learned"}
_SILENT = {"record", "attach"}
_FOR_TOOLS = re.compile(r"^[ \t]*# fmt: \w+\n|[ \t]+# (fmt: \w+|noqa\b.*)$", re.M)


def tidied(cells: Sequence[NotebookNode]) -> list[NotebookNode]:
    """The cells less what only the report reads, with what presents a result folded."""
    kept: list[NotebookNode] = []
    for cell in cells:
        if REPORT_ONLY in tags(cell):
            continue
        if cell.cell_type == "code":
            cell.source = _FOR_TOOLS.sub("", cell.source)
        if cell.cell_type == "code" and not role(cell) and not is_parameters(cell):
            if not (source := _without_silent_calls(cell.source)) and cell.source.strip():
                continue
            cell.source = source
            if _calls(source) & _SHOWING:
                fold(cell, RESULT)
            elif "hide-input" in tags(cell):
                fold(cell, SETUP if kept and is_parameters(kept[-1]) else WORK)
        kept.append(cell)
    return kept


def fold(cell: NotebookNode, label: str) -> None:
    cell.source = f"{label}\n{cell.source}"
    cell.metadata["jupyter"] = {"source_hidden": True}


def protect(cells: Sequence[NotebookNode], *, imports: str = "") -> None:
    """Have a lesson's setup cell keep her variables from its own (`kit.lesson.names`)."""
    code = [cell for cell in cells if cell.cell_type == "code" and role(cell) != "solution"]
    setup, *others = (cell for cell in code if not is_parameters(cell))
    known = [setup.id, *(name for cell in others for name in (cell.id, digest(cell.source)))]
    listed = textwrap.fill(" ".join(dict.fromkeys(known)), 100, break_on_hyphens=False)
    call = f'from kit.lesson.names import protect_names\n\nprotect_names("""\n{listed}\n""")'
    setup.source = "\n\n".join(filter(None, [setup.source, imports, call]))


def _parsed(source: str) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError:  # IPython's magics
        return ast.parse("")


def _calls(source: str) -> set[str]:
    calls = (node.func for node in ast.walk(_parsed(source)) if isinstance(node, ast.Call))
    return {called.id for called in calls if isinstance(called, ast.Name)}


def _without_silent_calls(source: str) -> str:
    lines = source.split("\n")
    for statement in reversed(_parsed(source).body):
        match statement:
            case ast.Expr(ast.Call(ast.Name(name))) if name in _SILENT:
                span = slice(statement.lineno - 1, statement.end_lineno)
                if "\n".join(lines[span]) == ast.get_source_segment(source, statement):
                    del lines[span]
    return "\n".join(lines).strip("\n")
