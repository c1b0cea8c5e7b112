"""Run a submission or the instructor's solution, and collect the answers that it gives.

The notebook runs in a separate process and a scratch folder. That process only reports answers. It
never sees the reference answers, with which `kit.course.marks` compares them later.
"""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nbformat import NotebookNode, v4

from kit.course.assignment import Assignment, Cells, is_cell, positions_of
from kit.course.cell_dependencies import defined_variables, mentioned_names, skip_unneeded_cells
from kit.course.cell_runner import GENERATORS, CellToRun
from kit.course.key import Key
from kit.course.process import CRASH, RunLimits, preload, run
from kit.course.questions import WRAPPER, Question, QuestionKind, call_id, check_calls
from kit.course.shared_notebook import SEED_CALL, is_seed_cell
from kit.course.student_copy import with_forms
from kit.lesson.names import GIVEN
from kit.notebook.cell_source import imported_modules
from kit.notebook.cells import REPORT_ONLY, grade_id, is_parameters, lab_id, replaced, role, tags
from kit.notebook.parameters import to_source, with_defaults

# A cell that hangs or crashes is removed and the notebook is run again, so that later answers still
# count. This is the largest number of runs.
ATTEMPTS = 3
# These errors depend on the machine, so a run that meets one is not cached.
_ENVIRONMENT_ERRORS = ("Import", "ModuleNotFound", "Memory", "OS", "FileNotFound", "Permission")
# The state of the global random generators is recorded under these labels. They contain a space, so
# they cannot clash with a question's ID.
_AT_START, _BEFORE, _AFTER = "at start", "before {}", "after {}"


@dataclass
class RunResult:
    """The answers from one run of a notebook, and the problems that occurred.

    `answers` holds the output of each check or test, by question ID. `inputs` holds, by question
    ID, a checksum of each variable that the answer starts from.
    """

    answers: dict[str, dict[str, Any]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # They never quote a hidden test.
    inputs: dict[str, dict[str, int]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)  # The first problem, by answer cell.
    was_stopped: bool = False  # A cell crashed or exceeded a limit.
    # Another run may give another result, because this one crashed or lacked a library or file.
    may_differ: bool = False

    def add_problem(self, step: CellToRun, text: str) -> None:
        """Record what went wrong in a step, also under the step's exercise if it has one."""
        self.problems.append(text)
        if step.answer_cell:
            self.errors.setdefault(step.answer_cell, text)

    def is_echo(self, step: CellToRun) -> bool:
        """Return whether an error in this step is explained by an earlier error or blank answer."""
        if step.asked:
            return step.answer_cell in self.errors
        is_any_blank = any(answer.get("status") == "blank" for answer in self.answers.values())
        return step.echoes and (bool(self.problems) or is_any_blank)

    def random_states(self, id: str) -> list[int | None]:
        """Return the generators' checksums at the start, before an answer, and after it."""
        points = (_AT_START, _BEFORE.format(id), _AFTER.format(id))
        return [self.inputs.get(point, {}).get(GENERATORS) for point in points]


def preload_libraries(key: Key) -> None:
    """Import the libraries that the handout's notebooks use, once for all runs."""
    cells = [c for each in key.assignments.values() for c in each.master.cells]
    preload({name for c in cells if c.cell_type == "code" for name in imported_modules(c.source)})


def run_solution(assignment: Assignment, values: Mapping[str, Any], limits: RunLimits) -> RunResult:
    """Run the notebook with its solutions and these parameter values, and return the answers."""
    cells = [
        v4.new_raw_cell() if lab_id(cell) or REPORT_ONLY in tags(cell) else cell
        for cell in assignment.master.cells
    ]
    steps = _plan_steps(cells, assignment, values, limits.labs)
    return _run_with_retries(steps, assignment, limits, attempts=1)


def run_submission(
    cells: Cells, assignment: Assignment, values: Mapping[str, Any], limits: RunLimits
) -> RunResult:
    """Run a student's cells with the key's parameters and checks, and return the answers."""
    for id in {question.answer_cell for question in assignment.questions}:
        if not assignment.is_untouched(cells, id):  # A blank duplicate would undo the answer.
            cells = [cell for cell in cells if not assignment.is_untouched([cell], id)]
    steps = _plan_steps(cells, assignment, values, limits.labs)
    return _run_with_retries(steps, assignment, limits, ATTEMPTS)


def _plan_steps(
    cells: Cells, assignment: Assignment, values: Mapping[str, Any], labs: Path | None
) -> list[CellToRun]:
    """Return the code to run: the notebook up to its last check, with the key's checks added.

    The key's parameters are set at the start, and again after the notebook's own parameters cell.
    Labs are run only if `labs`, the folder with their inputs, is given.
    """
    numbers = [number for number, cell in enumerate(cells, 1) if cell.cell_type == "code"]
    code = [cells[number - 1] for number in numbers]
    lab_ids = {q.id for q in assignment.questions if q.kind is QuestionKind.LAB}
    checks = _place_checks(code, assignment, lab_ids, labs)

    # The values come first, since the rest may need an import from an earlier cell.
    settings = [f"{name} = {to_source(value)}" for name, value in values.items()]
    source = "\n".join([*settings, with_defaults(assignment.defaults, values)])
    parameters = CellToRun(source, "The parameters")
    steps = [_generator_snapshot(_AT_START), replace(parameters, name="")]
    steps += checks.after.get(-1, [])
    provided = {cell.source for cell in [*assignment.master.cells, *assignment.handed_out]}
    last_check, exercise = max(checks.after, default=-1), ""
    for position, cell in enumerate(code[: last_check + 1]):
        source = cell.source.replace(SEED_CALL, str(values.get("seed")))
        if "seed" in values and source not in provided:
            source = re.sub(r"(?m)^seed *(: *int *)?= *\d+", f"seed = {values['seed']}", source)
        step = CellToRun(
            _with_lab_inputs(source, lab_ids, None),  # Practice runs of a lab are skipped.
            f"Cell {numbers[position]}" + (f" (after exercise {exercise})" if exercise else ""),
            watch=tuple(checks.watch.get(position, ())),
            echoes=cell.source in provided or bool(check_calls(cell.source)),
        )
        if answered := [q for q in assignment.questions if is_cell(cell, q.answer_cell)]:
            exercise = f"“{answered[0].title}”"
            name, id = f"Exercise {exercise}", answered[0].answer_cell
            step = replace(step, name=name, answer_cell=id, echoes=False)
        if position not in checks.replaced and not is_seed_cell(cell):
            steps.append(step)
        if assignment.sets_parameters(cell):
            steps.append(parameters)
        steps += checks.after.get(position, [])
    if not assignment.packaged:
        return steps
    # After its setup cell, a lesson's cells affect later ones only through the names they mention.
    versions = (assignment.master.cells, assignment.blank)
    return skip_unneeded_cells(steps, {s for each in versions for s in _provided_sources(each)[1:]})


@dataclass
class _CheckPlacement:
    """Where the key's checks go in a notebook. Positions count only its code cells."""

    # The steps to run after the cell at each position.
    after: dict[int, list[CellToRun]] = field(default_factory=dict)
    # The pairs of a question and a variable to record before the cell at each position.
    watch: dict[int, list[tuple[str, str]]] = field(default_factory=dict)
    # The notebook's own copies of the checks. They are not run, since they might change the data.
    replaced: set[int] = field(default_factory=set)


def _place_checks(
    code: Cells, assignment: Assignment, lab_ids: set[str], labs: Path | None
) -> _CheckPlacement:
    """Place each of the key's checks after the answer cell and the notebook's copy of the check."""
    placement = _CheckPlacement()
    for check in (cell for cell in assignment.master.cells if role(cell) == "check"):
        check_id = grade_id(check)
        asked = [question for question in assignment.questions if question.check_cell == check_id]
        ids = tuple(question.id for question in asked)
        if not labs and set(ids) <= lab_ids:
            continue  # Without this check, the run may end sooner.
        call = re.compile(rf"""\bcheck\(\s*["']({"|".join(map(re.escape, ids))})["']""")
        answers = positions_of(code, asked[0].answer_cell)
        copies = [i for i, c in enumerate(code) if is_cell(c, check_id) or call.search(c.source)]

        # A handout's calls also name the form of the answer, which this comparison ignores.
        originals = [check, *(cell for cell in assignment.handed_out if is_cell(cell, check_id))]
        unedited = {with_forms(cell.source, {}) for cell in originals}
        placement.replaced |= {i for i in copies if with_forms(code[i].source, {}) in unedited}

        source = _with_lab_inputs(_trusted_check(check.source), lab_ids, labs)
        following = placement.after.setdefault(max(answers + copies, default=len(code) - 1), [])
        name = f"The check of exercise “{asked[0].title}”"
        following.append(CellToRun(source, name, ids, answer_cell=asked[0].answer_cell))
        for question in asked:
            if not answers or question.id in lab_ids:
                continue
            watch = placement.watch.setdefault(answers[0], [])
            watch += [(question.id, name) for name in _input_variables(question, assignment.master)]
            if not assignment.packaged:  # The lessons give every generator a seed of its own.
                watch.append((_BEFORE.format(question.id), GENERATORS))
                following.append(_generator_snapshot(_AFTER.format(question.id)))
    return placement


def _generator_snapshot(point: str) -> CellToRun:
    """Return an empty step that records the state of the global random generators."""
    return CellToRun("", "The notebook", watch=((point, GENERATORS),))


def _provided_sources(cells: Cells) -> list[str]:
    """Return the sources of the code cells, except exercises, checks, labs and parameters."""
    code = (cell for cell in cells if cell.cell_type == "code")
    return [c.source for c in code if not (role(c) or is_parameters(c) or lab_id(c))]


def _input_variables(question: Question, master: NotebookNode) -> list[str]:
    """Return the variables that the notebook provides and a question's solution or check uses."""
    own = (question.answer_cell, question.check_cell)
    sources = [cell.source for cell in master.cells if role(cell) and grade_id(cell) in own]
    provided = set().union(*map(defined_variables, _provided_sources(master.cells)))
    return sorted(set().union(*map(mentioned_names, sources)) & provided)


def _trusted_check(source: str) -> str:
    """Return one of the key's check cells in the form in which it runs inside a submission."""
    source = WRAPPER.sub("", source)
    imports = "from kit.lesson import check\nfrom kit.lesson.labs import hand_in"
    return f"{GIVEN}\n{imports}\n{with_forms(source, {})}" if check_calls(source) else source


def _with_lab_inputs(source: str, lab_ids: set[str], labs: Path | None) -> str:
    """Rewrite the checks of labs so that they use the inputs in the folder `labs`.

    If `labs` is None, those checks do nothing.
    """
    for call in reversed(check_calls(source)):
        if call_id(call) in lab_ids:
            handing = ast.Call(ast.Name("hand_in"), [*call.args, ast.Constant(str(labs))], [])
            source = replaced(source, call, ast.unparse(handing) if labs else "None")
    return source


def _run_with_retries(
    steps: list[CellToRun], assignment: Assignment, limits: RunLimits, attempts: int
) -> RunResult:
    """Run the steps at most `attempts` times, removing each step that hangs or crashes."""
    questions = {question.id: question for question in assignment.questions}
    found, stops, causes = RunResult(), RunResult(), set()
    for _ in range(attempts):
        results, cause = run(steps, limits)
        found = RunResult(found.answers, list(stops.problems), errors=dict(stops.errors))
        for step, result in zip(steps, results, strict=False):
            _record_step(step, result, [questions[id] for id in step.asked], found)
        if not cause or limits.stop.is_set():
            break
        causes.add(cause)
        stopped = steps[len(results)]
        for each in (stops, found):
            each.add_problem(stopped, f"{stopped.name} was stopped: {cause}")
        steps = steps[: len(results)] + steps[len(results) + 1 :]
    return replace(found, was_stopped=bool(causes), may_differ=found.may_differ or CRASH in causes)


def _record_step(
    step: CellToRun, result: dict[str, Any], asked: list[Question], found: RunResult
) -> None:
    """Add the answers, checksums and errors of one step to `found`."""
    for id, name, fingerprint in result["inputs"]:
        found.inputs.setdefault(id, {})[name] = fingerprint
    answers = {a["id"]: a for a in result["answers"] if a.get("id") in step.asked}
    is_test = any(question.kind is QuestionKind.TEST for question in asked)
    if result["error"] and step.name:  # A step without a name is allowed to fail.
        kind, message = result["error"]
        short = re.sub(r"\((?:\d+\.py|<[^>]*>), ", "(", message)[:150].rstrip(".")
        error = f"{kind}: {short}".removesuffix(": ")
        found.may_differ |= kind.removesuffix("Error") in _ENVIRONMENT_ERRORS
        unanswered = [id for id in step.asked if id not in answers]
        if "'ellipsis'" in message:  # The check met the `...` of a blank answer.
            answers |= {id: {"status": "blank"} for id in unanswered}
        elif asked and (is_test or kind == "AssertionError" or asked[0].hidden):
            answers |= {id: {"status": "failed", "error": error} for id in unanswered or step.asked}
        # A student's copy of a test only repeats the key's failure.
        elif (kind != "AssertionError" or step.answer_cell) and not found.is_echo(step):
            line = f", in the line: {result['line'][:120]}" if result["line"] else ""
            found.add_problem(step, f"{step.name}: {error}{line}")
    elif is_test:
        ending = {"value": result["value"], "stderr": result["stderr"]}
        answers = {step.asked[0]: {"status": "received", **ending}}
    found.answers |= answers
