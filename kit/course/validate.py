"""Check that an instructor's notebook is safe to hand out and can be graded.

`require_exact_markers` and `require_gradable` read the source. `validate_by_running` runs the
solutions and the blank handout.
"""

import ast
import re
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from kit.course.answers import RunResult, run_solution, run_submission
from kit.course.assignment import Assignment, positions_of
from kit.course.key import Key, draw_lab_data
from kit.course.marks import Attempt, is_credit, questions_with_points
from kit.course.process import RunLimits
from kit.course.questions import WRAPPER, Question, QuestionKind, check_calls, is_check
from kit.errors import InputError
from kit.lesson.exercises import form_of, same_answer
from kit.lesson.labs import PASSED
from kit.notebook.cell_source import parse_cell
from kit.notebook.cells import HIDDEN_TESTS, MARK_SCHEME, SOLUTION, markers, role
from kit.notebook.chapters import Chapter
from kit.notebook.scheduling import in_parallel

_REGIONS = (SOLUTION, HIDDEN_TESTS, MARK_SCHEME)
_SIDES = {"begin": "BEGIN", "start": "BEGIN", "end": "END", "stop": "END"}
_SIDE = f"(?P<side>{'|'.join(_SIDES)})s?"
# These match the words of a misspelled marker: "begin solution", "solution begins", or a marker
# that is followed by a remark.
_NEAR = (
    re.compile(rf"{_SIDE} ?(?:of )?(?:the )?(?P<region>.+)"),
    re.compile(rf"(?P<region>.+?) ?{_SIDE}"),
    re.compile(r"(?P<side>begin|end) (?P<region>solution|hidden tests?|mark scheme)\b.*"),
)


def require_exact_markers(notebook: NotebookNode, name: str) -> None:
    """Raise an error for a misspelled marker, which would reveal what it was meant to hide."""
    for number, cell in enumerate(notebook.cells, 1):
        for line in cell.source.splitlines():
            is_code = cell.cell_type == "code" and not line.lstrip().startswith("#")
            meant = "" if is_code else _intended_marker(line)
            if meant:
                raise InputError(
                    f"{name}, cell {number}: {line.strip()!r} is not a valid marker, so students "
                    f"would get what it should hide. Write ### {meant}."
                )


def _intended_marker(line: str) -> str:
    """Return the marker that a line misspells, or "" if it is a valid marker or none at all.

    >>> lines = ["### Begin Solution", "# hidden_test_end", "## The solution"]
    >>> [_intended_marker(line) for line in lines]
    ['BEGIN SOLUTION', 'END HIDDEN TESTS', '']
    """
    if any(markers(region).match(line) for region in _REGIONS):
        return ""
    words = " ".join(re.findall(r"[a-z]+", line.casefold()))
    for near in filter(None, (pattern.fullmatch(words) for pattern in _NEAR)):
        for region in get_close_matches(near["region"].upper(), _REGIONS, 1, cutoff=0.85):
            return f"{_SIDES[near['side']]} {region}"
    return ""


def require_gradable(master: NotebookNode, name: str) -> None:
    """Raise an error that names the cell if a test would not be graded as it was meant."""
    for number, cell in enumerate(master.cells, 1):
        if cell.cell_type == "code" and (problem := _grading_problem(cell)):
            raise InputError(f"{name}, cell {number}: {problem}")


def _grading_problem(cell: NotebookNode) -> str:
    """Return why a code cell cannot be graded as it is written, or "" if it can."""
    source = WRAPPER.sub("", cell.source)
    if re.search(r"(?m)^\s*#.*\bAUTOTEST\b", source):
        return "nbgrader's AUTOTEST is not supported. Write an assert, or call check()."
    calls_check = re.search(r"""(?m)^[^#\n]*(?<![\w.])check\(\s*["']""", source)
    magic = re.match(r"\s*(%%\w+)", source)
    if magic and (role(cell) == "check" or calls_check):
        return f"a test cannot begin with the cell magic {magic[1]}. Take it out."
    if magic := re.search(r"""(?m)^\s*(%\w+).*(?<![\w.])check\(\s*["']""", source):
        return f"a check behind the magic {magic[1]} would not be graded. Take the magic out."
    if sum(map(is_check, ast.walk(parse_cell(source)))) > len(check_calls(source)):
        return "a check inside another statement would not be graded. Give it a line of its own."
    return ""


class FailedLabError(InputError):
    """The notebook's own solution fails a lab on the tables drawn from this key's secret."""


def validate_by_running(
    key: Key, chapters: Sequence[Chapter], files: Path, *, is_new: bool
) -> dict[str, str]:
    """Run the solutions, and return the form of each answer, such as "a number", by question ID.

    `files` is the folder of included files. If the solutions are new, also check that they
    reproducibly earn all the points, and that the blank handout earns none.
    """

    def forms_of(chapter: Chapter) -> dict[str, str]:
        name, assignment = chapter.name, key.assignments[chapter.name]
        quick = {"quick": True} if chapter.builtin else {}  # A quick run gives the same forms.
        values, started = key.values(name, None) | quick, time.monotonic()
        solved = run_solution(assignment, values, limits)
        if solved.problems:
            raise InputError(
                f"{name} does not run with its own solutions. {solved.problems[0]}. "
                "It runs in an empty folder: name the files that it reads with --include."
            )
        forms = {}
        for question in (question for question in assignment.questions if not question.written):
            id, answer = question.id, solved.answers.get(question.id, {})
            if problem := _solution_problem(question, answer, is_new):
                raise InputError(f"{name}, {_cell_of(question, assignment)}: {problem}")
            if question.kind is QuestionKind.LAB:
                if (outcome := judges[id](answer["answer"])).cause != PASSED:
                    raise FailedLabError(f"{name}: its own solution fails {id}. {outcome.message}")
            elif question.kind is not QuestionKind.TEST:
                is_function = question.kind is QuestionKind.FUNCTION
                forms[id] = form_of(answer["answer"], is_function=is_function)
        if not is_new:
            return forms
        if forms and not assignment.packaged:
            _require_reproducible(name, assignment, solved, values, limits)
        # A blank answer may loop for ever, which counts as failing.
        time_limited = replace(limits, timeout=30 + 3 * (time.monotonic() - started))
        blank = run_submission(assignment.blank, assignment, values, time_limited)
        attempt = Attempt(assignment.blank, assignment, blank, solved, judges)
        if free := questions_with_points(attempt):
            cells = ", ".join(f"{_cell_of(q, assignment)} ({q.id})" for q in free)
            raise InputError(
                f"{name}: the untouched handout would earn points in {cells}. "
                "Make each fail on a blank answer: with an assert, or with check()."
            )
        return forms

    with tempfile.TemporaryDirectory(prefix="kit-") as labs:
        judges, limits = draw_lab_data(key, Path(labs)), RunLimits(files, labs=Path(labs))
        found = in_parallel(forms_of, chapters, stop=limits.stop, title="Trying the solutions")
    return {id: form for forms in found for id, form in forms.items()}


def _require_reproducible(
    name: str,
    assignment: Assignment,
    first: RunResult,
    values: Mapping[str, Any],
    limits: RunLimits,
) -> None:
    """Refuse a solution that gives another answer when it is run again on the same data."""
    second = run_solution(assignment, values, replace(limits, labs=None))
    for question in assignment.questions:
        if question.kind in (QuestionKind.VALUE, QuestionKind.FUNCTION):
            expected, again = first.answers[question.id], second.answers.get(question.id, {})
            if not same_answer(again.get("answer"), expected["answer"], expected["tolerance"]):
                raise InputError(
                    f"{name}, {_cell_of(question, assignment)}: the solution of {question.id} is "
                    "not reproducible, so a right answer would get no points. Give each random "
                    "generator and each model the notebook's seed."
                )


def _solution_problem(question: Question, answer: Mapping[str, Any], is_new: bool) -> str:
    """Return why the solution would not earn a question's points, or "" if it would."""
    if answer.get("status") != "received":
        why = answer.get("error") or answer.get("message") or "It gives no answer"
        return f"its own solution fails {question.id}. {why.rstrip('.')}."
    if not is_new:  # Grading drops a rule below that the solution itself breaks.
        return ""
    if answer.get("stderr"):
        return (
            f"with its own solution the test writes {answer['stderr'][:80]!r} to standard error, "
            "which is 0 points, as in nbgrader. Silence a warning; in place of unittest, assert."
        )
    value = answer.get("value")
    if value is False or (is_credit(value) and not same_answer(value, question.points)):
        return (
            f"a test's last value is its mark, as in nbgrader, and the solution gets {value} of "
            f"{question.points:g}. Change the points, or end the cell with an assert."
        )
    return ""


def _cell_of(question: Question, assignment: Assignment) -> str:
    """Return the location of a question's check for a message, such as "cell 4"."""
    return f"cell {positions_of(assignment.master.cells, question.check_cell)[0] + 1}"
