"""The self-check of an exercise. Its reference is the solution, run on the learner's own data."""

import ast
import copy
import math
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from contextvars import ContextVar
from html import escape
from typing import Any

from IPython.utils.capture import capture_output

from kit.lesson.looks import BAD, GOOD, OPEN, box
from kit.lesson.outputs import emit, to_json
from kit.notebook.library import find_exercise

TOLERANCE = 1e-6
CLOSE = 0.05  # rounding to two digits stays within this
_HEADINGS = {
    "right": ("✓ Right.", GOOD),
    "wrong": ("✗ Not yet.", BAD),
    "blank": ("Not answered yet.", OPEN),
    "unchecked": ("Could not check.", OPEN),
    "received": ("Answer received.", OPEN),
    "misshapen": ("✗ Not the right form.", BAD),
}
ANY_FORM = "any"
# While a solution runs for reference, `check` puts its answer here instead of judging it.
_collected: ContextVar[dict[str, Any] | None] = ContextVar("collected", default=None)


class _NoAnswerError(Exception):
    """There is nothing to compare. The message, if any, says why."""


def check(
    id: str,
    answer: Any,
    *,
    hint: str = "",
    inputs: Iterable[Any] | None = None,
    tolerance: float = TOLERANCE,
    form: str = "",
) -> None:
    """Show whether an answer is right, not yet right, or missing. Returns nothing.

    It raises only while nbgrader grades.

    Parameters
    ----------
    id
        The exercise. Where the kit knows no solution for it, the answer is only confirmed.
    answer
        A number, text, list, dict or table; with `inputs`, a function. `...` and None are blank.
    hint
        Shown beside a wrong answer.
    inputs
        The function is called on each of these. A tuple is several arguments.
    tolerance
        How far numbers may be off, as a share of their size.
    form
        In a graded handout, the kind of answer that is expected, such as "a number". Then only
        that is checked.

    Examples
    --------
    >>> check("my-rate", 3 / 12)  # doctest: +ELLIPSIS
    {...'status': 'received', 'answer': 0.25, 'tolerance': 1e-06}}
    """
    collected = _collected.get()
    try:
        given = _as_data(answer, inputs)
    except _NoAnswerError as reason:
        given, status, note = None, "blank", str(reason)
    else:
        if collected is not None:
            collected[id] = given
            return
        if form:
            status, note = _confirm(given, form, is_function=inputs is not None)
        else:
            status, note = _judge(id, given, tolerance, hint, sys._getframe(1).f_globals)

    heading, colour = _HEADINGS[status]
    message = f"{heading} {note}".strip()
    emit(
        "answer",
        {"id": id, "status": status, "answer": given, "tolerance": tolerance},
        {"text/html": box(f"<b>{heading}</b> {escape(note)}", colour), "text/plain": message},
    )
    # nbgrader gives the points to any cell that doesn't raise.
    if status not in ("right", "received") and os.environ.get("NBGRADER_EXECUTION"):
        raise AssertionError(f"{id}: {message}")


def same_answer(given: Any, expected: Any, tolerance: float = TOLERANCE) -> bool:
    """Whether two answers, as JSON data, agree.

    Text is compared without case or outer spaces, and labelled values match the same values in a
    list. Whole numbers (counts, IDs) must be equal unless the tolerance is wider than the default.

    >>> same_answer([0.3, "Yes"], [0.1 + 0.2, "yes"]), same_answer(4_870_001, 4_870_002)
    (True, False)
    """
    if isinstance(given, dict) and isinstance(expected, dict):
        return given.keys() == expected.keys() and all(
            same_answer(given[key], expected[key], tolerance) for key in expected
        )
    if isinstance(given, list | dict) and isinstance(expected, list | dict):
        ours, theirs = (list(v.values()) if isinstance(v, dict) else v for v in (given, expected))
        return len(ours) == len(theirs) and all(
            same_answer(a, b, tolerance) for a, b in zip(ours, theirs, strict=True)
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
    """What kind of thing an answer is, in words that do not give it away.

    >>> form_of(3), form_of([[1, 2], [3]], is_function=True)
    ('a number', 'several values')
    """
    if is_function:
        forms = set(map(form_of, answer))
        return forms.pop() if len(forms) == 1 else ANY_FORM
    kinds = {bool: "True or False", int: "a number", float: "a number", str: "text"}
    return kinds.get(type(answer), ANY_FORM if answer is None else "several values")


def _confirm(given: Any, form: str, *, is_function: bool) -> tuple[str, str]:
    if form in (ANY_FORM, form_of(given, is_function=is_function)):
        return "received", "It has the right form. Whether it is right is judged after you hand in."
    return "misshapen", f"{'Your function should return' if is_function else 'Give'} {form}."


def _is_blank(answer: Any) -> bool:
    if isinstance(answer, dict):
        answer = list(answer.values())
    if isinstance(answer, list | tuple) and answer:
        return any(item is ... for item in answer) or all(map(_is_blank, answer))
    return answer is ... or answer is None


def _as_data(answer: Any, inputs: Iterable[Any] | None) -> Any:
    if inputs is not None and not _is_blank(answer):
        if not callable(answer):
            raise _NoAnswerError("The answer should be a function.")
        cases = [case if isinstance(case, tuple) else (case,) for case in inputs]
        try:
            answer = [answer(*copy.deepcopy(case)) for case in cases]
        except NotImplementedError:
            raise _NoAnswerError from None
        except Exception as error:
            raise _NoAnswerError(f"Your function raised {type(error).__name__}: {error}") from None
    if _is_blank(answer):
        raise _NoAnswerError
    try:
        return to_json(answer)
    except (TypeError, ValueError, RecursionError) as error:
        raise _NoAnswerError(f"The check cannot read this answer: {error}.") from None


def _judge(
    id: str, given: Any, tolerance: float, hint: str, namespace: dict[str, Any]
) -> tuple[str, str]:
    sources = find_exercise(id)
    if sources is None:
        return "received", "There is no solution here to compare it with."
    try:
        expected = _run_solution(sources, namespace)[id]
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        return "unchecked", f"Run the cells above again: the solution met {cause}."
    if same_answer(given, expected, tolerance):
        return "right", ""
    if form_of(expected) not in (ANY_FORM, form_of(given)):
        hint = f"Give {form_of(expected)}. {hint}"
    elif "." in repr(given) and same_answer(given, expected, CLOSE):
        hint = f"It is close, so if you rounded it, give all the digits. {hint}"
    return "wrong", hint.strip()


def _run_solution(sources: Iterable[str], namespace: dict[str, Any]) -> dict[str, Any]:
    """The answers that the solution gives, leaving no trace in the learner's notebook."""
    tree = ast.parse("\n".join(sources))
    scratch = {**namespace, "check": check}
    # The solution may change in place whatever it names, so it gets copies of those.
    for name in {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} & set(scratch):
        with suppress(Exception):  # modules and open files can't be copied
            scratch[name] = copy.deepcopy(scratch[name])
    pyplot = sys.modules.get("matplotlib.pyplot")
    figures = set(pyplot.get_fignums()) if pyplot else set()
    answers: dict[str, Any] = {}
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
