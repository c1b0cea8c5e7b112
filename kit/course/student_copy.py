"""Turn a master notebook into a student's copy.

The solutions and hidden tests are removed. Code that only serves the report is removed or folded.
"""

import ast
import base64
import copy
import re
import textwrap
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from nbformat import NotebookNode, v4

from kit.course.questions import call_id, check_calls, without_secrets
from kit.errors import InputError
from kit.lesson.catalogue import HINT, find_exercise
from kit.lesson.exercises import ANY_FORM, LAB_FORM
from kit.lesson.names import LESSON_CELL, digest
from kit.lesson.progress import WRITE_HERE
from kit.notebook.builtin import lessons, notebooks_folder
from kit.notebook.cell_source import parse_cell
from kit.notebook.cells import (
    REPORT_ONLY,
    SOLUTION,
    cut,
    grade_id,
    is_parameters,
    lab_id,
    markers,
    replaced,
    role,
    tags,
)
from kit.notebook.chapters import Chapter, choose, redactor_for, with_values
from kit.notebook.parameter_values import parse_assignments
from kit.notebook.parameters import with_defaults

PRACTICE = "practice"  # A lab's cell with this tag is given to students, to try their functions.
GLOSSARY = "glossary.md"
HOW_TO = """> **How to work in this notebook**
>
> - Press **Shift+Enter** to run a cell and move to the next. Work from the top down.
> - {folded}
> - Write your code in the cells that begin with `# Answer`, and run the check below each.
> - To answer in words, {writing}. Type, and press **Shift+Enter**.
> - When you come back, or after a restart, choose *{run_all}*. It stops at the first error.
> - {glossary}"""
_IN_JUPYTERLAB = {
    "folded": "A single grey line is a folded cell, which prepares data or shows a result. Run it "
    "without opening it. If it opens, click the blue bar on its left to fold it again.",
    "writing": "click the answer's cell once and press **Enter**, so that a cursor blinks in it",
    "run_all": "Run ▸ Run All Cells",
    "glossary": f"Ctrl+S (⌘S on a Mac) saves. The [glossary]({GLOSSARY}) explains the terms.",
}
_IN_COLAB = {
    "folded": "A cell whose code is hidden prepares data or shows a result. Run it like any other.",
    "writing": "double-click the answer's cell, and make sure that a cursor blinks in it",
    "run_all": "Runtime ▸ Run all",
    "glossary": "The glossary at the end of this notebook explains the terms.",
}
PROGRESS = "## Where you are\n\nSave this lesson, then run the cell below."
BANNER = "> **Handout"  # The start of the instructions at the top of a handout.
INSTALL = "# Run this cell first. Where the kit is missing, as on Colab, it installs it."
# JupyterLab shows the first line of a folded cell, so that line says what the cell is for.
SETUP = "# Setup. Run it; there is no need to read it."
RESULT = "# Run this cell to see the result."
WORK = "# Run this cell; there is no need to read it."
FOLD_AGAIN = "# To fold this cell again in JupyterLab, click the blue bar on its left."
DIAGRAM_WIDTH = 528  # In pixels. The files have twice as many, for dense screens.
_DIAGRAM = re.compile(r"!\[(?P<alt>[^][]*)\]\((?P<path>diagrams/\w+\.png)\)")
_DISPLAY_FUNCTIONS = {"say", "show", "claim", "learned"}
_SELF_STUDY_SETUP = """from kit.lesson import show_hint, show_progress, show_solution
from kit.lesson.names import protect_names

protect_names()  # This keeps your variables from breaking the lesson's cells."""
_REPORT_FUNCTIONS = {"record", "attach"}
_LINTER_COMMENTS = re.compile(r"^[ \t]*# fmt: \w+\n|[ \t]+# (fmt: \w+|noqa\b.*)$", re.M)


def chapters_to_copy(
    wanted: list[str], assignments: list[str] | None, quick: bool, *, as_typed: bool = False
) -> list[Chapter]:
    """Load the wanted notebooks, with the parameter values that their copies will hold.

    `assignments` are the ``NAME=VALUE`` words of the command line. A value that looks like a secret
    is refused. Paths are made absolute, unless they are to be kept `as_typed` because the copies
    will be used on other machines.
    """
    chapters = choose(wanted)
    typed: dict[str, Any] = parse_assignments(assignments or [])
    if quick and any("quick" in chapter.parameters for chapter in chapters):
        typed |= {"quick": True}
    chapters = with_values(chapters, typed)
    hide = redactor_for(chapters).hide
    for chapter in chapters:
        for name, value in chapter.given.items():
            if hide(value) != value:
                raise InputError(
                    f"The parameter {name} looks like a secret, and its value would be written "
                    "into every copy. Let the notebook read it from an environment variable."
                )
            if as_typed and isinstance(value, str):
                chapter.given[name] = typed[name]
            elif name in chapter.paths and value:
                chapter.given[name] = str(Path(value).resolve())
    return chapters


def install_cell(spec: str) -> NotebookNode:
    """Return a cell that installs `spec`, a wheel or a git URL, if the kit is missing."""
    source = f"""{INSTALL}
import importlib.util

if not importlib.util.find_spec("kit"):
    import subprocess
    import sys

    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", {spec!r}], check=True)
    importlib.invalidate_caches()"""
    return v4.new_code_cell(source, id="install", metadata={"cellView": "form"})


def label(cell_id: str, cell_type: str) -> str:
    """Return an answer cell's first line, which identifies it even if an editor drops metadata."""
    return f"# Answer {cell_id}" if cell_type == "code" else f"**Answer {cell_id}**"


def for_practice(
    master: NotebookNode, values: Mapping[str, Any], *, install: str | None = None
) -> NotebookNode:
    """Return a copy for self-study, whose checks say whether each answer is right.

    Hints and solutions are not in the copy. `show_hint` and `show_solution` read them from the kit.
    With `install`, the copy is meant for Colab: it installs the kit, and needs no file beside it.
    """
    notebook, cells = _blanked(master, values), []
    for cell in notebook.cells:
        if not lab_id(cell):
            cells.append(cell)
        if role(cell) == "check":
            cell.source = with_forms(cell.source, {}, default="")
        elif cell.cell_type == "markdown":
            cell.source = HINT.sub("", cell.source)
        if role(cell) == "solution" and cell.cell_type == "markdown":
            offer = f'*For a model answer, run `show_solution("{grade_id(cell)}")` in a new cell.*'
            cells.append(v4.new_markdown_cell(offer, id=f"{cell.id[:55]}-solution"))
    how_to = HOW_TO.format(**(_IN_COLAB if install else _IN_JUPYTERLAB))
    cells.insert(1, v4.new_markdown_cell(how_to, id="how-to"))
    if install:
        glossary = (notebooks_folder() / GLOSSARY).read_text(encoding="utf-8")
        cells.append(v4.new_markdown_cell(f"#{glossary}", id="glossary"))
        _remove_course_links(cells)
    else:
        progress = v4.new_code_cell("show_progress()", id="progress")
        fold(progress, "# Run this cell to see what is done, and what is next.")
        cells += [v4.new_markdown_cell(PROGRESS, id="where-you-are"), progress]
    provided = _provided_code(cells)
    for cell in provided:
        cell.id = f"{LESSON_CELL}{cell.id}"[:64]
    provided[0].source += f"\n\n{_SELF_STUDY_SETUP}"
    notebook.cells = [install_cell(install), *cells] if install else cells
    return notebook


def for_grading(
    master: NotebookNode, values: Mapping[str, Any], forms: Mapping[str, str]
) -> NotebookNode:
    """Return a copy to be handed in, whose checks confirm only the form of each answer.

    `forms` gives the expected form, such as "a number", by question ID. A lab that is built in or
    tagged for practice is not secret, so its check still gives full feedback.
    """
    notebook, forms = _blanked(master, values), dict(forms)
    for cell in master.cells:
        if id := lab_id(cell):
            known = find_exercise(id)
            is_open = PRACTICE in tags(cell) or (known and known.lab == cell.source)
            forms[id] = "" if is_open else LAB_FORM
    notebook.cells = [c for c in notebook.cells if not lab_id(c) or PRACTICE in tags(c)]
    for cell in notebook.cells:
        if role(cell) == "check":
            cell.source = with_forms(cell.source, forms)
        elif lab_id(cell):
            fold(cell, WORK)
    _remove_course_links(notebook.cells)
    return notebook


def with_forms(source: str, forms: Mapping[str, str], default: str = ANY_FORM) -> str:
    """Rewrite a check cell so that its calls give no hint, and confirm only the answer's form.

    `forms` gives the form by question ID. Where the form is "", the call judges the answer itself.
    """
    for call in reversed(check_calls(source)):
        options = [option for option in call.keywords if option.arg not in ("hint", "form")]
        if form := forms.get(call_id(call), default):
            options.append(ast.keyword("form", ast.Constant(form)))
        source = replaced(source, call, ast.unparse(ast.Call(call.func, call.args, options)))
    return source


def _blanked(master: NotebookNode, values: Mapping[str, Any]) -> NotebookNode:
    """Return a copy with these parameter values, and without solutions or hidden tests."""
    notebook = copy.deepcopy(master)
    notebook.cells = simplify_cells(notebook.cells)
    for cell in notebook.cells:
        cell.source = without_secrets(cell.source)
        if cell.cell_type == "markdown":
            cell.source = _DIAGRAM.sub(_embedded_diagram, cell.source)
        if role(cell) == "solution":
            if cell.cell_type == "code":
                start = f"\n{_code_stub(cell.source)}"
            elif markers(SOLUTION).search(cell.source):
                start = f"\n\n{cut(cell.source, SOLUTION, WRITE_HERE)}"
            else:
                start = f"\n\n{WRITE_HERE}"
            cell.source = label(grade_id(cell), cell.cell_type) + start
        elif role(cell) == "check" and not cell.source.strip():
            cell.source = "# This answer is checked after you hand in."
        elif is_parameters(cell):
            cell.source = with_defaults(cell.source, values)
        # Remove the pictures that only the solution or the mark scheme showed.
        shown = re.findall(r"""attachment:([^)>"'\n]+)""", cell.source)
        for name in cell.get("attachments", {}).keys() - {unquote(n.strip()) for n in shown}:
            del cell.attachments[name]
    return notebook


def _embedded_diagram(image: re.Match[str]) -> str:
    """Return the HTML for one of the course's diagrams, with the picture inside it.

    Colab shows neither attachments nor SVG in a text cell, so the picture is a PNG in a data URL.
    """
    path = notebooks_folder() / image["path"]
    if not path.is_file():
        return image[0]
    png, alt = base64.b64encode(path.read_bytes()).decode(), escape(" ".join(image["alt"].split()))
    return f'<img alt="{alt}" width="{DIAGRAM_WIDTH}" src="data:image/png;base64,{png}">'


def _remove_course_links(cells: Sequence[NotebookNode]) -> None:
    """Turn links to the lessons and the glossary into text, for a copy that travels alone."""
    names = "|".join(map(re.escape, [GLOSSARY, *(path.name for path in lessons())]))
    for cell in cells:
        if cell.cell_type == "markdown":
            cell.source = re.sub(rf"\[([^][]*)\]\((?:{names})(?:#[^)]*)?\)", r"\1", cell.source)


def _code_stub(source: str) -> str:
    """Return the code that a student starts from in an answer cell.

    It must run, and define the names that the check uses.
    """
    stub = "# Your code here"
    if markers(SOLUTION).search(source):
        # Inside a block, a comment alone would be a syntax error.
        stub = re.sub(
            r"(?m)^([ \t]+)(# Your code here)$", r"\1...  \2", cut(source, SOLUTION, stub)
        )
    if _placeholders(stub):
        return stub
    # If the whole cell is the solution, the last name that it defines is taken to be the answer.
    return "\n".join([*_placeholders(source)[-1:], stub])


def _placeholders(source: str) -> list[str]:
    """Return a placeholder, such as ``x = ...``, for each name that a cell defines."""
    found = []
    for statement in parse_cell(source).body:
        match statement:
            case ast.Assign([ast.Name() | ast.Tuple() as target]) | ast.AnnAssign(target):
                names = [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]
                found.append(" = ".join([*names, "..."]))
            case ast.FunctionDef(name, arguments):
                found.append(f"def {name}({ast.unparse(arguments)}):\n    ...")
    return found


def simplify_cells(cells: Sequence[NotebookNode]) -> list[NotebookNode]:
    """Remove the code that only the report needs, and fold the cells that present results."""
    kept: list[NotebookNode] = []
    for cell in cells:
        if REPORT_ONLY in tags(cell):
            continue
        if cell.cell_type == "code":
            cell.source = _LINTER_COMMENTS.sub("", cell.source)
        if cell.cell_type == "code" and not role(cell) and not is_parameters(cell):
            source = _without_report_calls(cell.source)
            if cell.source.strip() and not source:
                continue
            cell.source = source
            if _called_functions(source) & _DISPLAY_FUNCTIONS:
                fold(cell, RESULT)
            elif "hide-input" in tags(cell):
                fold(cell, SETUP if kept and is_parameters(kept[-1]) else WORK)
        kept.append(cell)
    return kept


def fold(cell: NotebookNode, label: str) -> None:
    """Hide a cell's source in JupyterLab and Colab. JupyterLab still shows the line `label`."""
    cell.source = f"{label}\n{FOLD_AGAIN}\n{cell.source}"
    cell.metadata["jupyter"] = {"source_hidden": True}
    cell.metadata["cellView"] = "form"


def _provided_code(cells: Sequence[NotebookNode]) -> list[NotebookNode]:
    """Return a lesson's code cells other than its parameters and answers. The setup comes first."""
    code = (cell for cell in cells if cell.cell_type == "code" and role(cell) != "solution")
    return [cell for cell in code if not is_parameters(cell)]


def add_name_protection(cells: Sequence[NotebookNode]) -> None:
    """Append a call of `protect_names` to the setup cell of a lesson's handout.

    The call keeps a student's variables from breaking the lesson's cells (see `kit.lesson.names`).
    """
    setup, *others = _provided_code(cells)
    known = [setup.id, *(name for cell in others for name in (cell.id, digest(cell.source)))]
    listed = textwrap.fill(" ".join(dict.fromkeys(known)), 100, break_on_hyphens=False)
    setup.source += (
        "\n\nfrom kit.lesson.names import protect_names\n\n"
        "# These codes identify the lesson's cells, so that your variables cannot break them.\n"
        f'protect_names("""\n{listed}\n""")'
    )


def _called_functions(source: str) -> set[str]:
    """Return the names of the functions that a cell calls, not counting methods."""
    calls = (node.func for node in ast.walk(parse_cell(source)) if isinstance(node, ast.Call))
    return {called.id for called in calls if isinstance(called, ast.Name)}


def _without_report_calls(source: str) -> str:
    """Remove the calls of `record` and `attach` that stand on lines of their own."""
    lines = source.split("\n")
    for statement in reversed(parse_cell(source).body):
        match statement:
            case ast.Expr(ast.Call(ast.Name(name))) if name in _REPORT_FUNCTIONS:
                span = slice(statement.lineno - 1, statement.end_lineno)
                if "\n".join(lines[span]) == ast.get_source_segment(source, statement):
                    del lines[span]
    return "\n".join(lines).strip("\n")
