"""A lesson's exercises on any seed: the solution, a blank and a plausible wrong answer."""

import re
import tomllib
from pathlib import Path

import nbformat
from IPython.utils.capture import capture_output

from kit.lesson import check
from kit.lesson.outputs import payloads
from kit.notebook.cells import grade_id, role, without_solution
from tests.running import run_code, run_here


def wrong_answers(name):
    path = Path(__file__).with_name("wrong_answers") / f"{name[:2]}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def with_wrong_answer(source, wrong):
    """The wrong answer stands in for the solution, or redefines a function around it."""
    above, *below = re.split(r"(?ms)^### BEGIN SOLUTION.*^### END SOLUTION", source)
    return "\n".join([above, wrong, *below] if below else [without_solution(source), wrong])


def try_exercises(path, seed, *, to_the_end=True):
    """What `check` emits for each (exercise, attempt). No kernel and no pictures, to be quick."""
    notebook, outcomes = nbformat.read(path, 4), {}
    while not (to_the_end or role(notebook.cells[-1]) == "check"):
        notebook.cells.pop()
    checks = {grade_id(cell): cell.source for cell in notebook.cells if role(cell) == "check"}

    def attempt(cell, variables):
        """On copies of the variables, so that the lesson goes on without the exercise."""
        if role(cell) == "solution":
            id = grade_id(cell)
            attempts = {
                "blank": without_solution(cell.source),
                "wrong": with_wrong_answer(cell.source, wrong_answers(path.name)[id]),
                "right": cell.source,
            }
            for name, source in attempts.items():
                shown = run_code(f"{source}\n{checks[f'{id}-check']}", variables | {"check": check})
                outcomes[id, name] = payloads([{"outputs": shown}], "answer")[-1]
        return bool(role(cell))

    with capture_output():
        run_here(notebook, {"seed": seed, "quick": True}, pictures=False, instead=attempt)
    return outcomes
