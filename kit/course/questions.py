"""Find the questions in a master notebook, which is the version that has the solutions."""

import ast
import copy
import re
from dataclasses import dataclass, replace
from enum import Enum, auto

from nbformat import NotebookNode

from kit.errors import InputError
from kit.notebook.cell_source import parse_cell
from kit.notebook.cells import (
    HIDDEN_TESTS,
    INJECTED,
    MARK_SCHEME,
    SOLUTION,
    cut,
    grade_id,
    lab_id,
    markers,
    only_solution,
    role,
    tags,
    without_markers,
    without_solution,
)

_ID = re.compile(r"[\w.-]{1,56}", re.A)
_HEADING = re.compile(r"^#+ +(?:Exercise\W*)?(.*)$", re.M)
_NBGRADER_DEFAULTS = {"schema_version": 3, "solution": False, "locked": False}
# Cell magics that only measure or hide what a test prints. Grading does without them.
WRAPPER = re.compile(r"\A\s*%%(time|capture)\b.*")


class QuestionKind(Enum):
    """The kinds of answer. `marks.JUDGES` has the function that marks each kind."""

    WRITTEN = auto()
    VALUE = auto()
    TEST = auto()  # A test cell without `check`, which is marked by nbgrader's rules.
    FUNCTION = auto()  # A function, which is marked by its results on the check's inputs.
    LAB = auto()  # A function, which is marked by its result on unseen tables.


@dataclass(frozen=True)
class Question:
    """One graded question, which has one column in the gradebook."""

    id: str
    points: float
    answer_cell: str  # The ID of the cell that the student fills in.
    prompt: str
    model_answer: str
    is_code: bool  # Whether the answer's cell is a code cell, as that of a written one may be.
    kind: QuestionKind = QuestionKind.WRITTEN
    check_cell: str = ""  # The ID of the cell that checks it. A written question has none.
    hint: str = ""
    hidden: bool = False  # Whether its check has hidden tests, which an error might quote.

    @property
    def written(self) -> bool:
        return self.kind is QuestionKind.WRITTEN

    @property
    def title(self) -> str:
        """Return the last heading in the prompt, or the question's ID if there is none."""
        title = (_HEADING.findall(self.prompt) or [""])[-1].strip()
        return title[:1].upper() + title[1:] or self.id

    @property
    def task(self) -> str:
        """Return the prompt's text after its last heading, without the hints."""
        text = _HEADING.split(self.prompt)[-1]
        return re.sub(r"(?s)<details>.*?</details>", "", text).strip()


def is_check(node: ast.AST) -> bool:
    """Return whether a syntax node is a call of the form ``check("id", ...)``."""
    match node:
        case ast.Call(ast.Name("check"), [ast.Constant(str()), *_]):
            return True
    return False


def check_calls(source: str) -> list[ast.Call]:
    """Return the calls of ``check("id", ...)`` that are top-level statements of a cell."""
    values = (line.value for line in parse_cell(source).body if isinstance(line, ast.Expr))
    return [value for value in values if isinstance(value, ast.Call) and is_check(value)]


def call_id(call: ast.Call) -> str:
    """Return the question's ID in a call of `check`."""
    return str(ast.literal_eval(call.args[0]))


def as_master(notebook: NotebookNode, name: str) -> NotebookNode:
    """Return a copy without outputs, in which the cells of each exercise have nbgrader's metadata.

    An instructor may leave that metadata out, because the solution markers and the calls of `check`
    are enough. Raise `InputError` if the notebook could reveal a solution or has invalid IDs.
    `name` is the notebook's name, for messages and default IDs.
    """
    master = copy.deepcopy(notebook)
    master.metadata = {
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
        "language_info": {"name": "python"},
    }
    master.cells = [c for c in master.cells if INJECTED not in tags(c)]
    stem = re.sub(r"[^\w-]+", "-", name, flags=re.A)[:40]  # The default IDs begin with it.
    n_answers = n_checks = 0
    for number, cell in enumerate(master.cells, 1):
        where = f"{name}, cell {number}"
        _require_closed_regions(cell.source, where)
        cell.metadata = {k: v for k, v in cell.metadata.items() if k in ("tags", "nbgrader")}
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
        calls = check_calls(cell.source) if cell.cell_type == "code" else []
        is_answer = role(cell) == "solution" or markers(SOLUTION).search(cell.source)
        if is_answer and calls:
            raise InputError(f"{where} holds a solution and its check. Give each its own cell.")
        if lab_id(cell) and (is_answer or calls):
            raise InputError(
                f"{where}: students never get the cell that defines a lab. Move the solution or "
                "the check to another cell."
            )
        given = cell.metadata.get("nbgrader", {})
        if not re.fullmatch(r"\d*\.?\d+", str(given.get("points", 1))):
            raise InputError(f"{where}: its points must be a number from 0 up.")
        # Without an id of its own, a cell is named after its exercise: hw-2, then hw-2-test.
        if is_answer:
            n_answers, n_checks, suffix = n_answers + 1, 0, ""
            is_written = cell.cell_type != "code" or given.get("grade", False)
            flags = {"solution": True, "grade": is_written}
        elif calls or role(cell) or markers(HIDDEN_TESTS).search(cell.source):
            n_checks += 1
            suffix = f"-test{n_checks}" if n_checks > 1 else "-test"
            flags = {"grade": cell.cell_type == "code"}
        else:
            continue
        id = given.get("grade_id") or f"{stem}-{n_answers}{suffix}"
        cell.metadata.nbgrader = _NBGRADER_DEFAULTS | given | {"grade_id": id} | flags
    _require_valid_ids(master, name)
    return master


def _require_valid_ids(master: NotebookNode, name: str) -> None:
    """Raise an error for a repeated or malformed ID, and for a lab that is never checked."""
    cell_ids = [grade_id(cell) for cell in master.cells if role(cell)]
    question_ids = [question.id for question in questions(master)]
    for ids in (cell_ids, question_ids):
        for id in ids:
            if ids.count(id) > 1 or not _ID.fullmatch(id):
                raise InputError(
                    f"{name}: the id {id!r} must be unique, and made of letters, digits, . _ or -."
                )
    for id in filter(None, map(lab_id, master.cells)):
        if id not in question_ids:
            raise InputError(f"{name} defines the lab {id!r}, but never calls check({id!r}, ...).")


def questions(master: NotebookNode) -> list[Question]:
    """Return a question for each written answer, each call of `check` and each other test cell."""
    found, preceding_text = [], ""
    exercise = Question("", 0, "", "", "", is_code=True)  # The checks below an answer cell copy it.
    labs = set(map(lab_id, master.cells))
    for cell in master.cells:
        if not role(cell):
            if cell.cell_type == "markdown":
                preceding_text = without_secrets(cell.source)
            continue
        id, points = grade_id(cell), float(cell.metadata.nbgrader.get("points", 1))
        if role(cell) == "solution":
            exercise, preceding_text = _exercise(cell, points, preceding_text), ""
            if cell.metadata.nbgrader.grade:
                found.append(exercise)
            continue
        hidden = bool(markers(HIDDEN_TESTS).search(cell.source))
        checked = replace(exercise, check_cell=id, hidden=hidden, is_code=True)
        if not (calls := check_calls(cell.source)):
            found.append(replace(checked, id=id, points=points, kind=QuestionKind.TEST))
        for call in calls:
            options = {option.arg: option.value for option in call.keywords}
            # Only a literal is used: a computed hint could hold the answer.
            hint = options.get("hint")
            text = str(hint.value) if isinstance(hint, ast.Constant) else ""
            kind = QuestionKind.FUNCTION if "inputs" in options else QuestionKind.VALUE
            kind = QuestionKind.LAB if call_id(call) in labs else kind
            share = points / len(calls)
            found.append(replace(checked, id=call_id(call), points=share, kind=kind, hint=text))
    return found


def _exercise(cell: NotebookNode, points: float, prompt: str) -> Question:
    """Return an answer cell as a written question. `prompt` is the text cell above it."""
    # A text cell without markers is all answer, so none of it belongs to the prompt.
    if cell.cell_type == "markdown" and markers(SOLUTION).search(cell.source):
        prompt += f"\n\n{without_solution(without_secrets(cell.source))}"
    id, is_code = grade_id(cell), cell.cell_type == "code"
    model_answer = without_markers(cell.source) if is_code else only_solution(cell.source)
    return Question(id, points, id, prompt.strip(), model_answer, is_code)


def without_secrets(source: str) -> str:
    """Return a cell's source without its hidden tests and mark schemes."""
    return cut(cut(source, HIDDEN_TESTS), MARK_SCHEME)


def _require_closed_regions(source: str, where: str) -> None:
    """Raise an error for an unpaired marker, which would let students see a solution."""
    for region in (SOLUTION, HIDDEN_TESTS, MARK_SCHEME):
        words = [line["side"] for line in markers(region).finditer(source)]
        if words != ["BEGIN", "END"] * (len(words) // 2):
            raise InputError(f"{where}: every BEGIN {region} needs its own END {region} after it.")
