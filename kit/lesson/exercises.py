"""Check a learner's answer by comparing it with the solution, run on the learner's own data."""

import ast
import copy
import math
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from contextvars import ContextVar
from html import escape
from typing import Any

from IPython.utils.capture import capture_output

from kit.lesson.catalogue import Exercise, find_exercise, unknown_exercise
from kit.lesson.formatting import BAD, GOOD, OPEN, box, with_minus_signs
from kit.lesson.labs import find_lab, lab_seed
from kit.lesson.names import lesson_names, student_names
from kit.lesson.outputs import emit, to_json
from kit.lesson.progress import remember_result
from kit.lesson.tracebacks import NOTHING_RETURNED, describe_error, student_line, summarize_error
from kit.notebook.cell_source import to_python

TOLERANCE = 1e-6
CLOSE = 0.05  # An answer that was rounded to two digits is within this relative error.
_HEADINGS = {
    "right": ("✓ Right.", GOOD),
    "wrong": ("✗ Not yet.", BAD),
    "raised": ("✗ It stopped with an error.", BAD),
    "blank": ("Not answered yet.", OPEN),
    "unchecked": ("Could not check.", OPEN),
    "received": ("Answer received.", OPEN),
    "misshapen": ("✗ Not the right form.", BAD),
}
ANY_FORM, LAB_FORM = "any", "a function"
# While a solution runs for reference, `check` puts its answer and hint here instead of judging.
_collected: ContextVar[dict[str, tuple[Any, str]] | None] = ContextVar("collected", default=None)


class _NoAnswerError(Exception):
    """The answer is blank or unusable. The arguments are a status and a message."""


def check(
    id: str,
    answer: Any,
    *,
    hint: str = "",
    inputs: Iterable[Any] | None = None,
    tolerance: float = TOLERANCE,
    form: str = "",
) -> None:
    """Show whether an answer is right, wrong or missing.

    A wrong answer raises an error only while nbgrader is grading the notebook.

    Parameters
    ----------
    id
        The ID of the exercise or lab. If the kit does not know it, the answer is not judged.
    answer
        A number, text, list, dict or table; for a lab or with `inputs`, a function.
        `...` and None count as no answer.
    hint
        The text to show beside a wrong answer.
    inputs
        The function is called on each of these. A tuple is several arguments.
    tolerance
        The relative error that is allowed in numbers.
    form
        In a graded handout, the kind of answer that is expected, such as "a number". Then only
        that is checked.

    Examples
    --------
    >>> check("my-rate", 3 / 12)  # doctest: +ELLIPSIS
    {...'status': 'received', 'answer': 0.25, 'tolerance': 1e-06}}
    """
    variables, collected = sys._getframe(1).f_globals, _collected.get()
    payload: dict[str, Any] = {"id": id, "status": "", "answer": None, "tolerance": tolerance}
    if form == LAB_FORM:
        status, note = _confirm_lab(answer)
    elif not form and (lab := find_lab(id, variables)):
        outcome = lab.practise(answer, lab_seed(id, variables.get("seed")), variables)
        status, note, payload["cause"] = outcome.status, outcome.message, outcome.cause
        if status != "raised":  # The message about an error quotes the learner's code.
            note = with_minus_signs(note)
    else:
        try:
            given = _as_data(answer, inputs, variables)
            payload["answer"] = given
        except _NoAnswerError as reason:
            status, note = reason.args
        else:
            if collected is not None:
                collected[id] = given, hint
                return
            if form:
                status, note = _confirm(given, form, is_function=inputs is not None)
            else:
                status, note = _judge(id, given, tolerance, hint, variables)

    is_self_study = "show_hint" in variables
    _show_result(payload | {"status": status}, note, has_hints=is_self_study)
    if is_self_study and status not in ("unchecked", "received"):
        remember_result(id, is_right=status == "right")
    # nbgrader gives the points to any cell that doesn't raise.
    if status != ("received" if form else "right") and os.environ.get("NBGRADER_EXECUTION"):
        raise AssertionError(f"{id}: {_HEADINGS[status][0]} {note}")


def _show_result(payload: dict[str, Any], note: str, *, has_hints: bool) -> None:
    """Display the result of a check, and store the answer for the grader and the report."""
    heading, colour = _HEADINGS[payload["status"]]
    html = f"<b>{heading}</b> {escape(note)}"
    if payload["status"] == "raised" or "cause" in payload:
        payload["message"] = note  # The feedback page and the report show it.
    if has_hints and payload["status"] in ("wrong", "blank", "raised"):
        call = f'show_hint("{escape(payload["id"])}")'
        html += f"<br><small>Stuck? Run <code>{call}</code> in a new cell.</small>"
    shown = {"text/html": box(html, colour), "text/plain": f"{heading} {note}".strip()}
    emit("answer", payload, shown)


def same_answer(given: Any, expected: Any, tolerance: float = TOLERANCE) -> bool:
    """Return whether two answers, given as JSON data, agree.

    Text is compared without case or outer spaces, and labelled values match the same values in a
    list. Whole numbers, such as counts and IDs, must be equal unless the tolerance is wider than
    the default.

    >>> same_answer([0.3, "Yes"], [0.1 + 0.2, "yes"]), same_answer(4_870_001, 4_870_002)
    (True, False)
    """
    if isinstance(given, dict) and isinstance(expected, dict):
        return given.keys() == expected.keys() and all(
            same_answer(given[key], expected[key], tolerance) for key in expected
        )
    if isinstance(given, list | dict) and isinstance(expected, list | dict):
        given_items, expected_items = (
            list(v.values()) if isinstance(v, dict) else v for v in (given, expected)
        )
        return len(given_items) == len(expected_items) and all(
            same_answer(a, b, tolerance) for a, b in zip(given_items, expected_items, strict=True)
        )
    if isinstance(given, str) and isinstance(expected, str):
        return given.strip().casefold() == expected.strip().casefold()
    if isinstance(given, int) and isinstance(expected, int) and tolerance <= TOLERANCE:
        return given == expected
    if isinstance(given, int | float) and isinstance(expected, int | float):
        with suppress(OverflowError):
            return math.isclose(given, expected, rel_tol=tolerance, abs_tol=1e-12)
    return bool(given == expected)


def form_of(answer: Any, *, is_function: bool = False) -> str:
    """Describe the type of an answer in words that do not reveal its value.

    >>> form_of(3), form_of([[1, 2], [3]], is_function=True)
    ('a number', 'several values')
    """
    if is_function:
        forms = set(map(form_of, answer))
        return forms.pop() if len(forms) == 1 else ANY_FORM
    kinds = {bool: "True or False", int: "a number", float: "a number", str: "text"}
    return kinds.get(type(answer), ANY_FORM if answer is None else "several values")


def _confirm(given: Any, form: str, *, is_function: bool) -> tuple[str, str]:
    """Return the status and message for an answer of which only the form is checked."""
    if form in (ANY_FORM, form_of(given, is_function=is_function)):
        return "received", "It has the right form. Whether it is right is judged after you hand in."
    return "misshapen", f"{'Your function should return' if is_function else 'Give'} {form}."


def _confirm_lab(answer: Any) -> tuple[str, str]:
    """Return the status and message for a secret lab, whose answer must be a function."""
    if callable(answer):
        return "received", "The function is tried on new tables after you hand in."
    return "misshapen", f"Give {LAB_FORM}."


def _is_blank(answer: Any) -> bool:
    """Return whether an answer is None, or is or contains the placeholder `...`."""
    if isinstance(answer, dict):
        answer = list(answer.values())
    if isinstance(answer, list | tuple) and answer:
        return any(item is ... for item in answer) or all(map(_is_blank, answer))
    return answer is ... or answer is None


def _as_data(answer: Any, inputs: Iterable[Any] | None, variables: dict[str, Any]) -> Any:
    """Return an answer as JSON data. With `inputs`, return the function's result on each.

    Raise `_NoAnswerError` if the answer is blank, raises an error or cannot be converted.
    """
    if inputs is not None and not _is_blank(answer):
        if not callable(answer):
            raise _NoAnswerError("misshapen", "The answer should be a function.")
        cases = [case if isinstance(case, tuple) else (case,) for case in inputs]
        try:
            with student_names():
                answer = [answer(*copy.deepcopy(case)) for case in cases]
        except NotImplementedError:
            answer = None
        except Exception as error:
            raise _NoAnswerError(
                "raised", describe_error(error, student_line(error, variables))
            ) from None
        if _is_blank(answer):
            raise _NoAnswerError("blank", NOTHING_RETURNED)
    if _is_blank(answer):
        raise _NoAnswerError("blank", "")
    try:
        return to_json(answer)
    except (TypeError, ValueError, RecursionError) as error:
        raise _NoAnswerError("misshapen", f"The check cannot read this answer: {error}.") from None


def _judge(
    id: str, given: Any, tolerance: float, hint: str, variables: dict[str, Any]
) -> tuple[str, str]:
    """Compare an answer with the solution's, and return a status and a message."""
    if not (exercise := find_exercise(id)):
        if re.match(r"\d\d-", id):
            return "unchecked", unknown_exercise(id)
        return "received", "It was not judged: there is no solution here to compare it with."
    if not exercise.check:
        return "unchecked", "This question is answered in words."
    try:
        expected, usual_mistake = _run_solution(exercise, variables | lesson_names())[id]
    except Exception as error:
        problem = summarize_error(error)
        return "unchecked", f"Run the cells above again. The solution raised {problem}"
    if same_answer(given, expected, tolerance):
        return "right", ""
    if mistake := describe_unit_mistake(given, expected):
        return "wrong", mistake
    observed = ""
    if tolerance > CLOSE and form_of(expected) == "a number":
        # A wide tolerance marks an estimate, and the direction of its error points to the cause.
        observed = f"Your estimate is too {'high' if given > expected else 'low'}."
    elif same_answer(given, expected, CLOSE) and _is_rounded(given, expected):
        observed = "It is close, so if you rounded it, give all the digits."
    return "wrong", f"{observed} {hint or usual_mistake}".strip()


def _is_rounded(given: Any, expected: Any) -> bool:
    """Return whether rounding can turn the expected answer into a given one of the same shape.

    >>> [_is_rounded(given, 0.9714) for given in (0.97, 0.971, 0.957, 0.96, 0.9712)]
    [True, True, False, False, False]
    >>> _is_rounded([0.33, "a"], [1 / 3, "a"]), _is_rounded({"a": 0.34}, {"a": 1 / 3})
    (True, False)
    """
    if isinstance(given, dict) and isinstance(expected, dict):
        return all(_is_rounded(given[key], expected[key]) for key in expected)
    if isinstance(given, list | dict):
        items = (v.values() if isinstance(v, dict) else v for v in (given, expected))
        return all(map(_is_rounded, *items))
    if isinstance(expected, float) and any(given == round(expected, n) for n in range(16)):
        return True
    return same_answer(given, expected)


def describe_unit_mistake(given: Any, expected: Any) -> str:
    """Return a message if an answer has the wrong type or unit, and otherwise "".

    A hint about the method would not help with such a mistake.

    >>> describe_unit_mistake(83, 0.8305)
    'That looks like a percentage. Give a share from 0 to 1: 0.5 for 50%.'
    """
    if form_of(expected) not in (ANY_FORM, form_of(given)):
        return f"Give {form_of(expected)}."
    if same_answer(given, _scaled(expected, 100), CLOSE):
        return "That looks like a percentage. Give a share from 0 to 1: 0.5 for 50%."
    if same_answer(_scaled(given, 100), expected, CLOSE):
        return "That is about a hundred times too small. Is a percentage wanted?"
    return ""


def _scaled(answer: Any, factor: int) -> Any:
    """Multiply the numbers in an answer by a factor. Other values become None."""
    if isinstance(answer, list | dict):
        items = answer.values() if isinstance(answer, dict) else answer
        return [_scaled(item, factor) for item in items]
    return answer * factor if type(answer) in (int, float) else None


def _run_solution(exercise: Exercise, variables: dict[str, Any]) -> dict[str, tuple[Any, str]]:
    """Run a solution and its check, and return the answer and hint of each question by ID.

    The learner's variables, figures and outputs are left unchanged.
    """
    tree = ast.parse(to_python(f"{exercise.answer}\n{exercise.check}"))
    scratch = {**variables, "check": check}
    # The solution may change in place whatever it names, so it gets copies of those.
    for name in {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} & set(scratch):
        with suppress(Exception):  # Modules and open files cannot be copied.
            scratch[name] = copy.deepcopy(scratch[name])
    pyplot = sys.modules.get("matplotlib.pyplot")
    figures = set(pyplot.get_fignums()) if pyplot else set()
    answers: dict[str, tuple[Any, str]] = {}
    token = _collected.set(answers)
    try:
        with capture_output():
            exec(compile(tree, "<solution>", "exec"), scratch)
    finally:
        _collected.reset(token)
        if pyplot:
            for figure in set(pyplot.get_fignums()) - figures:
                pyplot.close(figure)
    return answers
