"""Try right and wrong answers to a lesson's exercises, in a learner's copy and without a kernel.

`solutions/NN.toml` lists the answers. The lesson's own solution and the blank are always tried too.
"""

import time
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
from IPython.utils.capture import capture_output
from joblib import parallel_config

from kit.course.questions import as_master, check_calls
from kit.course.student_copy import for_practice
from kit.lesson.catalogue import exercises_in
from kit.lesson.labs import PASSED, load_lab
from kit.lesson.outputs import payloads
from kit.notebook.cells import grade_id, role
from tests.running import run_code, run_here, starts_a_kernel


@dataclass(frozen=True)
class AttemptResult:
    """The feedback on one attempt. `told` is "right", another status, or the cause from a lab."""

    id: str
    name: str
    expected: list[str]
    told: str
    message: str
    answer: object = None
    seconds: float = 0

    @property
    def is_as_expected(self):
        return self.told in self.expected


def is_lab_step(id):
    """Return whether an exercise is a step of its lesson's lab."""
    return id[2:].startswith("-lab-")


def listed_attempts(path):
    """Return the attempts in a lesson's TOML file, by exercise."""
    file = Path(__file__).with_name("solutions") / f"{path.name[:2]}.toml"
    return tomllib.loads(file.read_text(encoding="utf-8")) if file.exists() else {}


def attempts(path, id, *, with_solution=True):
    """Yield each attempt's name, its acceptable results, and the code to run after the blank."""
    if with_solution:
        yield "the lesson's", ["right"], exercises_in(path)[id].answer
    yield "blank", ["blank"], ""
    for attempt in listed_attempts(path).get(id, []):
        expected = attempt["expect"]
        yield (
            attempt["name"],
            [expected] if isinstance(expected, str) else expected,
            attempt["code"],
        )


def run_learner_copy(path, seed, **values):
    """Run a learner's copy with these parameter values, and return two things.

    The first maps each coded exercise to its blank, its check and the variables at that point. The
    second lists the data that the figures, tables and claims name. The answer cells are skipped, so
    a lesson that depends on one fails here.
    """
    copy = for_practice(as_master(nbformat.read(path, 4), path.stem), {})
    checks = {grade_id(cell): cell.source for cell in copy.cells if role(cell) == "check"}
    found, labels = {}, []

    def show(exhibit, *, data, **_):
        labels.append(data)
        plt.close("all")

    def note(cell, variables):
        variables["show"] = show
        if role(cell) == "solution":
            found[grade_id(cell)] = cell.source, checks[f"{grade_id(cell)}-check"], dict(variables)
        return bool(role(cell)) or starts_a_kernel(cell)

    with capture_output(), parallel_config("sequential"):
        done = run_here(copy, {"seed": seed, "quick": True, **values}, instead=note)
    return found, labels + [claim["data"] for claim in payloads(done.cells, "claim")]


def try_exercise(path, id, blank, check, variables):
    """Yield the result of each attempt at an exercise that is not a lab."""
    for name, expected, code in attempts(path, id):
        with capture_output():
            shown = run_code(f"{blank}\n{code}\n{check}", dict(variables))[-1:]
        (payload,) = payloads([{"outputs": shown}], "answer")
        message = shown[0].data["text/plain"]
        yield AttemptResult(id, name, expected, payload["status"], message, payload["answer"])


def try_lab(path, id, blank, check, variables, seed, *, with_solution=True):
    """Yield the result of each attempt at a lab, on the tables of this seed.

    An attempt may call the solutions of the lab's earlier steps. The measured time does not
    include drawing the tables.
    """
    exercises = exercises_in(path)
    lab = load_lab(id, exercises[id].lab)
    earlier = list(exercises)[: list(exercises).index(id)]
    steps = "\n".join(exercises[step].answer for step in earlier if is_lab_step(step))
    (call,) = check_calls(check)
    drawn = lab.draw(seed)
    lab = replace(lab, draw=lambda _: drawn)
    for name, expected, code in attempts(path, id, with_solution=with_solution):
        namespace, start = dict(variables), time.process_time()
        with capture_output(), parallel_config("sequential"):
            exec(f"{steps}\n{blank}\n{code}", namespace)
            outcome = lab.practise(namespace[call.args[1].id], seed, namespace)
        told = "right" if outcome.cause == PASSED else outcome.cause
        yield AttemptResult(
            id, name, expected, told, outcome.message, seconds=time.process_time() - start
        )
