"""Getting the answers out of a notebook, by running it in a scratch folder.

The notebook only yields answers. Nothing in its process knows the reference.
"""

import ast
import re
import shutil
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nbformat import NotebookNode, v4

from kit.course.blanks import confirming, for_grading
from kit.course.finding import defaults, is_cell, sets_parameters
from kit.course.questions import QuestionKind, call_id, check_calls, questions
from kit.lesson.names import GIVEN
from kit.lesson.outputs import payloads
from kit.notebook.cells import REPORT_ONLY, grade_id, lab_id, replaced, role, tags
from kit.notebook.kernel import MB, Kernel, Limits, size_of
from kit.notebook.running import run_notebook

ATTEMPTS = 3  # a cell that hangs or crashes is taken out, so that later answers still count
CHECK = "kit-check"
# Nobody sees these runs, and drawing is a good part of a lesson's time.
NO_PICTURES = """
import sys, kit.lesson
def discard(*args, **options):
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
kit.lesson.show = discard
"""


@dataclass(frozen=True)
class Bench:
    """The conditions of every run."""

    files: Path  # a folder that is copied beside the notebook, if it exists
    timeout: float
    limits: Limits | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    labs: Path | None = None  # the folder that `draw_trials` filled; without it no lab is run


@dataclass(frozen=True)
class Yield:
    """What `check` emitted, by question, and what went wrong on the way."""

    answers: dict[str, dict[str, Any]]
    problems: list[str]


def solve(master: NotebookNode, values: Mapping[str, Any], bench: Bench) -> Yield:
    """The reference: the answers of the notebook with its solutions."""
    cells = [v4.new_raw_cell() if lab_id(c) or REPORT_ONLY in tags(c) else c for c in master.cells]
    return _run(_with_checks(cells, master, values, bench.labs), bench, attempts=1)


def collect(
    cells: Sequence[NotebookNode], master: NotebookNode, values: Mapping[str, Any], bench: Bench
) -> Yield:
    """A student's answers: her own cells, run with the key's parameters and the key's checks."""
    blanks = {grade_id(c): c.source for c in for_grading(master, values, {}).cells if role(c)}
    kept = list(cells)
    for id in {question.answer_cell for question in questions(master)} & set(blanks):
        copies = [cell for cell in cells if is_cell(cell, id)]
        untouched = [cell for cell in copies if cell.source.strip() == blanks[id]]
        if len(untouched) < len(copies):  # a blank duplicate would undo her answer
            kept = [cell for cell in kept if not any(cell is other for other in untouched)]
    return _run(_with_checks(kept, master, values, bench.labs), bench, ATTEMPTS)


def _with_checks(
    cells: Sequence[NotebookNode],
    master: NotebookNode,
    values: Mapping[str, Any],
    labs: Path | None,
) -> list[NotebookNode]:
    """The code as far as the last check. Each check follows her copy of it, or her answer."""
    code = [(n, cell) for n, cell in enumerate(cells, 1) if cell.cell_type == "code"]
    after: dict[int, list[NotebookNode]] = {}
    checks = {grade_id(cell): cell.source for cell in master.cells if role(cell) == "check"}
    lab_ids = {q.id for q in questions(master) if q.kind is QuestionKind.LAB}
    for id, source in checks.items():
        asked = [question for question in questions(master) if question.check_cell == id]
        if not labs and {question.id for question in asked} <= lab_ids:
            continue  # so the run can stop sooner
        called = "|".join(re.escape(question.id) for question in asked)
        call = re.compile(rf"""\bcheck\(\s*["']({called})["']""")
        related = [
            place
            for place, (_, cell) in enumerate(code)
            if is_cell(cell, id) or is_cell(cell, asked[0].answer_cell) or call.search(cell.source)
        ]
        source = _handing_in(_trusted(source, id), lab_ids, labs)
        trusted = _cell(source, **{CHECK: [question.id for question in asked]})
        after.setdefault(max(related, default=len(code) - 1), []).append(trusted)

    settings = "\n".join(f"{name} = {value!r}" for name, value in values.items())
    provided = {cell.source for cell in master.cells}
    result = [_cell(f"{defaults(master)}\n{settings}"), *after.get(-1, [])]
    for place, (number, cell) in enumerate(code[: max(after, default=-1) + 1]):
        result.append(_cell(cell.source, number=number))
        if sets_parameters(cell, master):
            result.append(_cell(f"{defaults(master)}\n{settings}"))
        elif "seed" in values and cell.source not in provided:
            result[-1].source = re.sub(
                r"(?m)^seed *(: *int *)?= *\d+", f"seed = {values['seed']}", cell.source
            )
        result[-1].source = _handing_in(result[-1].source, lab_ids, None)  # spares her practice
        result += after.get(place, [])
    return result


def _trusted(source: str, id: str) -> str:
    """The key's check cell. One that only asserts yields True if it gets to its end."""
    if not check_calls(source):
        source += f"\ncheck({id!r}, True)"
    imports = "from kit.lesson import check\nfrom kit.lesson.labs import hand_in"
    return f"{GIVEN}\n{imports}\n{confirming(source, {})}"


def _handing_in(source: str, lab_ids: set[str], labs: Path | None) -> str:
    """A cell whose checks of labs use the inputs in `labs`. Without any, they do nothing."""
    for call in reversed(check_calls(source)):
        if call_id(call) in lab_ids:
            handing = ast.Call(ast.Name("hand_in"), [*call.args, ast.Constant(str(labs))], [])
            source = replaced(source, call, ast.unparse(handing) if labs else "None")
    return source


def _cell(source: str, **metadata: Any) -> NotebookNode:
    return v4.new_code_cell(source, metadata={"tags": ["raises-exception"], **metadata})


def _run(cells: list[NotebookNode], bench: Bench, attempts: int) -> Yield:
    answers: dict[str, dict[str, Any]] = {}
    stops: list[str] = []
    for _ in range(attempts):
        with tempfile.TemporaryDirectory(prefix="kit-", ignore_cleanup_errors=True) as scratch:
            if bench.files.is_dir():
                shutil.copytree(bench.files, scratch, dirs_exist_ok=True)
            limits = bench.limits and replace(
                bench.limits, output=bench.limits.output + size_of(Path(scratch)) / MB
            )
            with Kernel(Path(scratch)) as kernel:
                run = run_notebook(
                    v4.new_notebook(cells=cells),
                    {},
                    kernel,
                    timeout=bench.timeout,
                    startup=NO_PICTURES,
                    limits=limits,
                    stop=bench.stop,
                )
        errors = []
        for cell in run.notebook.cells:
            ids = cell.metadata.get(CHECK, [])
            answers |= {p["id"]: p for p in payloads([cell], "answer") if p.get("id") in ids}
            for error in (output for output in cell.outputs if output.output_type == "error"):
                if ids and error.ename == "AssertionError":  # a test that fails is a wrong answer
                    answers |= {id: {"status": "failed"} for id in ids if id not in answers}
                elif "'ellipsis'" in error.evalue:  # a test met the placeholder of a blank answer
                    answers |= {id: {"status": "blank"} for id in ids if id not in answers}
                elif error.ename != "AssertionError":
                    message = re.sub(r"\(\d+\.py, ", "(", error.evalue[:150]).rstrip(".")
                    errors.append(f"{_where(cell)}: {error.ename}: {message}")
        if not run.failure or bench.stop.is_set():
            break
        if not run.failure.cell:
            stops.append(f"It could not be run: {run.failure.cause}")
            continue
        culprit = cells[run.failure.cell - 1]
        stops.append(f"{_where(culprit)} was stopped: {run.failure.cause}")
        cells = [cell for cell in cells if cell is not culprit]
    return Yield(answers, stops + errors)


def _where(cell: NotebookNode) -> str:
    if CHECK in cell.metadata:
        return f"The check of {', '.join(cell.metadata[CHECK])}"
    return f"Cell {cell.metadata['number']}" if "number" in cell.metadata else "The parameters"
