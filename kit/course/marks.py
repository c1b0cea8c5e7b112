"""Decide the mark for each question from the answers of a submission and of the solution."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from kit.course.answers import RunResult
from kit.course.assignment import Assignment, Cells
from kit.course.cell_runner import GENERATORS
from kit.course.key import LabJudge
from kit.course.pasted_images import with_pictures
from kit.course.questions import Question, QuestionKind
from kit.lesson.exercises import describe_unit_mistake, same_answer
from kit.lesson.labs import BLANK, PASSED, RAISED
from kit.lesson.tracebacks import NOTHING_RETURNED
from kit.notebook.cell_source import parse_cell

FAILED = "The test did not pass."
OTHER_VERSION = "\n\n[In another version:]\n"  # It separates one student's written answers.


@dataclass(frozen=True)
class Mark:
    """The result for one question. `points` is None if the instructor must decide."""

    outcome: str
    points: float | None = None
    text: str = ""  # A written answer, or the feedback on a coded one.
    cause: str = ""  # A short key for why the student's code failed.
    pictures: tuple[str, ...] = ()  # The pictures in a written answer, as data URLs.
    # Only the instructor sees these two. A `review_note` also flags the row for review.
    remark: str = ""
    review_note: str = ""


@dataclass(frozen=True)
class Attempt:
    """All that is needed to mark one notebook."""

    cells: Cells
    assignment: Assignment
    student_run: RunResult
    reference: RunResult  # The solution's answers on the same data.
    lab_judges: Mapping[str, LabJudge]

    def is_untouched(self, question: Question) -> bool:
        """Return whether the student left a question's answer cell as it was handed out."""
        return self.assignment.is_untouched(self.cells, question.answer_cell)


def mark_question(question: Question, attempt: Attempt) -> Mark:
    """Return the mark for one question, with the advice for the student if it is not right."""
    mark = _judge(question, attempt)
    if question.written or mark.outcome not in ("wrong", "blank", "not found"):
        return mark
    if error := attempt.student_run.errors.get(question.answer_cell):
        return replace(mark, outcome="error", text=error, cause=RAISED)
    if mark.outcome != "wrong":
        return mark
    observed = "" if mark.cause == RAISED else _unused_argument(question, attempt)
    return replace(mark, text=f"{observed} {mark.text or question.hint}".strip())


def _unused_argument(question: Question, attempt: Attempt) -> str:
    """Return a sentence if the student's function ignores an argument that the solution uses.

    The usual advice is about the method, and would mislead a student who has only this fault.
    """
    code = attempt.assignment.coded_answer(attempt.cells, question.answer_cell)
    in_solution = _arguments_used(question.model_answer)
    for (function, argument), is_used in _arguments_used(code).items():
        if not is_used and in_solution.get((function, argument)):
            return f"Your function {function} never uses its argument {argument}. Fix that first."
    return ""


def _arguments_used(source: str) -> dict[tuple[str, str], bool]:
    """Return whether each argument of a cell's functions is read, by function and argument.

    >>> _arguments_used("def f(a, b): return a")
    {('f', 'a'): True, ('f', 'b'): False}
    """
    used: dict[tuple[str, str], bool] = {}
    for function in parse_cell(source).body:
        if isinstance(function, ast.FunctionDef):
            names = (node for node in ast.walk(function) if isinstance(node, ast.Name))
            read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
            used |= {(function.name, each.arg): each.arg in read for each in function.args.args}
    return used


def _judge(question: Question, attempt: Attempt) -> Mark:
    """Judge an answer by the rule for its kind of question.

    A wrong answer is left to the instructor if it started from other data than the solution did,
    because its method may still be right.
    """
    id = question.id
    if not question.written and id not in attempt.student_run.answers:
        return _not_found(id)
    has_reference = attempt.reference.answers.get(id, {}).get("status") == "received"
    if not (has_reference or question.written or question.kind is QuestionKind.LAB):
        why = " ".join(attempt.reference.problems[:1])
        review_note = f"The solution of {id} fails on this student's data. {why}"
        return Mark("no reference", review_note=review_note)
    mark = JUDGES[question.kind](question, attempt)
    if mark.outcome not in ("wrong", "partly right"):
        return mark
    if not mark.points and attempt.is_untouched(question):
        return Mark("blank", 0)
    given, expected = attempt.student_run.inputs.get(id, {}), attempt.reference.inputs.get(id, {})
    changed = [name for name in given if name in expected and given[name] != expected[name]]
    if not changed and not _drew_other_numbers(id, attempt):
        return mark
    review_note = (
        f"{id} differs from the solution, but so did {', '.join(changed) or GENERATORS} before it: "
        "an earlier cell of the student's changed that, or drew random numbers. Mark the method."
    )
    return Mark("other data", review_note=review_note)


def _drew_other_numbers(id: str, attempt: Attempt) -> bool:
    """Whether the solution uses the global random generators, and the student used them otherwise.

    A model without a ``random_state`` does so, and its result then depends on every earlier draw.
    """
    start, before, after = attempt.reference.random_states(id)
    _, student_before, student_after = attempt.student_run.random_states(id)
    if None in (after, student_after) or after == start:
        return False
    return student_before != before or student_after not in (after, before)


def _not_found(id: str) -> Mark:
    return Mark("not found", review_note=f"The notebook gave no answer to {id}.")


def _failed(id: str, given: Mapping[str, Any]) -> Mark:
    """Return the mark for a failed test.

    The error may quote a hidden test, and with it the answer, so only the instructor sees it.
    """
    error = given.get("error", "")
    return Mark("wrong", 0, FAILED, "test", remark=f"{id}: {error}." if ": " in error else "")


def _judge_written(question: Question, attempt: Attempt) -> Mark:
    """Collect a written answer and its pictures for the instructor to mark."""
    id, review_note = question.id, ""
    text = attempt.assignment.written_answer(attempt.cells, id)
    if text is None:
        return _not_found(id)
    if not text and (text := attempt.assignment.text_around(attempt.cells, id)):
        review_note = f"The answer cell of {id} is blank, but the text around it was edited."
    text, pictures, lost = with_pictures(text, attempt.cells)
    remark = f"{id} has a picture that cannot be shown: {', '.join(lost)}." if lost else ""
    if not text:
        return Mark("blank", 0)
    return Mark("to mark", None, text, pictures=pictures, remark=remark, review_note=review_note)


def _judge_by_reference(question: Question, attempt: Attempt) -> Mark:
    """Mark a value, or a function's results, by comparing it with the solution's."""
    given = attempt.student_run.answers[question.id]
    expected = attempt.reference.answers[question.id]
    if given.get("status") == "blank":
        was_tried = question.kind is QuestionKind.FUNCTION and not attempt.is_untouched(question)
        return Mark("blank", 0, NOTHING_RETURNED if was_tried else "")
    if given.get("status") == "failed":
        return replace(_failed(question.id, given), text=f"{FAILED} {question.hint}".strip())
    if given.get("status") == "raised":
        message = str(given.get("message", ""))
        if question.hidden:
            return _failed(question.id, {"error": message.rstrip(".")})
        return Mark("wrong", 0, message, RAISED)
    # The tolerance comes from the reference, since a submission could claim any value.
    is_same = same_answer(given.get("answer"), expected["answer"], expected["tolerance"])
    if given.get("status") == "received" and is_same:
        return Mark("right", question.points)
    if given.get("answer") is None:
        return Mark("wrong", 0)
    return Mark("wrong", 0, describe_unit_mistake(given["answer"], expected["answer"]))


def _judge_test(question: Question, attempt: Attempt) -> Mark:
    """Mark a test cell by nbgrader's rules.

    An error, or any text on standard error, gives 0 points. If the cell's last value is a number,
    that number is the mark. A rule that the solution itself breaks on this student's data is not
    applied.
    """
    id, maximum = question.id, question.points
    given, expected = attempt.student_run.answers[id], attempt.reference.answers[id]
    if given["status"] != "received":
        return Mark("blank", 0) if given["status"] == "blank" else _failed(id, given)
    if given["stderr"] and not expected["stderr"]:
        stderr = " ".join(given["stderr"].split())[:150]
        message = f"{FAILED} A warning, or any other text on standard error, fails it too."
        return Mark("wrong", 0, message, "test", remark=f"{id} wrote to standard error: {stderr}")
    value, expected_value = given["value"], expected["value"]
    if value is False and expected_value is not False:
        return Mark("wrong", 0, FAILED, "test")
    counts = is_credit(value) and (
        not is_credit(expected_value) or same_answer(expected_value, maximum)
    )
    if not counts or same_answer(value, maximum):
        return Mark("right", maximum)
    if not 0 <= value < maximum:
        review_note = f"The test {id} gave {value:g}, outside 0 to {maximum:g}."
        return Mark("odd value", review_note=review_note)
    return Mark("partly right", value) if value else Mark("wrong", 0, FAILED, "test")


def is_credit(value: Any) -> bool:
    """Whether a test cell's last value is a number of points."""
    return type(value) in (int, float)


def _judge_lab(question: Question, attempt: Attempt) -> Mark:
    """Mark a lab by the verdict of its own `judge` function."""
    given = attempt.student_run.answers[question.id]
    if given.get("status") == "failed":
        return _failed(question.id, given)
    returned = given.get("answer")  # A submission may emit anything in place of `hand_in`.
    outcome = attempt.lab_judges[question.id](returned if isinstance(returned, dict) else {})
    if outcome.cause == PASSED:
        return Mark("right", question.points, outcome.message)
    return Mark("blank" if outcome.cause == BLANK else "wrong", 0, outcome.message, outcome.cause)


JUDGES: dict[QuestionKind, Callable[[Question, Attempt], Mark]] = {
    QuestionKind.WRITTEN: _judge_written,
    QuestionKind.VALUE: _judge_by_reference,
    QuestionKind.FUNCTION: _judge_by_reference,
    QuestionKind.TEST: _judge_test,
    QuestionKind.LAB: _judge_lab,
}


def questions_with_points(attempt: Attempt) -> list[Question]:
    """Return the programming questions on which an attempt earns any points."""
    coded = (question for question in attempt.assignment.questions if not question.written)
    return [question for question in coded if mark_question(question, attempt).points]
