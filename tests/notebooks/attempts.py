"""A lesson's exercises on any seed: the solution, a blank and a plausible wrong answer."""

import re
import tomllib
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import sklearn
from IPython.utils.capture import capture_output

from kit.lesson import check, exercises
from kit.lesson.library import role, without_solution


def wrong_answers(name):
    path = Path(__file__).with_name("wrong_answers") / f"{name[:2]}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def with_wrong_answer(source, wrong):
    """The wrong answer stands in for the solution, or redefines a function around it."""
    above, *below = re.split(r"(?ms)^### BEGIN SOLUTION.*^### END SOLUTION", source)
    return "\n".join([above, wrong, *below] if below else [without_solution(source), wrong])


def try_exercises(path, seed, *, to_the_end=True):
    """What `check` emits for each (exercise, attempt). No kernel and no pictures, to be quick."""
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    while not (to_the_end or role(cells[-1])):
        cells.pop()
    checks = {c.metadata.nbgrader.grade_id: c.source for c in cells if role(c) == "check"}
    namespace, emitted, outcomes = {"__name__": "__main__"}, [], {}
    emit, exercises.emit = exercises.emit, lambda kind, payload, shown: emitted.append(payload)
    try:
        with capture_output(), sklearn.config_context(), plt.rc_context({"backend": "agg"}):
            for cell in cells:
                if role(cell) == "solution":
                    id = cell.metadata.nbgrader.grade_id
                    attempts = {
                        "blank": without_solution(cell.source),
                        "wrong": with_wrong_answer(cell.source, wrong_answers(path.name)[id]),
                        "right": cell.source,
                    }
                    for name, source in attempts.items():
                        exec(f"{source}\n{checks[f'{id}-check']}", namespace | {"check": check})
                        outcomes[id, name] = emitted.pop()
                elif not role(cell):
                    exec(cell.source, namespace)
                    namespace["show"] = lambda *_, **__: plt.close("all")
                    if "parameters" in cell.metadata.get("tags", []):
                        namespace |= {"seed": seed, "quick": True}
    finally:
        exercises.emit = emit
        plt.close("all")
    return outcomes
