"""From handed-in files to each student's marks."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from nbformat import NotebookNode

from kit.course.answers import Bench, Yield, collect, solve
from kit.course.finding import added_beside, written_answer
from kit.course.inbox import HandedIn
from kit.course.key import Key
from kit.course.owners import find_assignment, find_student
from kit.course.questions import Question, QuestionKind
from kit.course.roster import Student
from kit.course.trials import Trial, draw_trials
from kit.errors import InputError
from kit.files import write_text
from kit.lesson.exercises import same_answer, slip_in
from kit.lesson.labs import BLANK, PASSED
from kit.notebook.scheduling import in_parallel
from kit.report.provenance import kit_digest, path_digest


@dataclass(frozen=True)
class Mark:
    """`points` is None where a person must decide."""

    outcome: str
    points: float | None = None
    text: str = ""  # a written answer, or what the student is told about a coded one


@dataclass
class Sheet:
    """One row of the gradebook. `doubts` are for the instructor, `problems` for the student too."""

    student: Student
    marks: dict[str, Mark] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    needs_a_look: bool = False
    handed_in: bool = False

    def doubt(self, text: str) -> None:
        self.doubts.append(text)
        self.needs_a_look = True


@dataclass(frozen=True)
class _Job:
    student: Student
    assignment: str
    files: list[HandedIn]


def grade(
    key: Key, files: Sequence[HandedIn], bench: Bench, *, cache: Path, workers: int | None = None
) -> list[Sheet]:
    """A sheet for every student of the roster, and one for every notebook that is nobody's."""
    sheets, jobs = _sort(files, key)

    def grade_job(job: _Job) -> Sheet:
        tries = [_grade_file(file, job, key, runs) for file in job.files]
        points = [sum(mark.points or 0 for mark in sheet.marks.values()) for sheet in tries]
        best = points.index(max(points))
        if len(tries) > 1:
            names = ", ".join(file.path for file in job.files)
            tries[best].doubt(f"Several versions: {names}. {job.files[best].path} scored best.")
        return tries[best]

    with tempfile.TemporaryDirectory(prefix="kit-") as labs:
        runs = _Runs(key, replace(bench, labs=Path(labs)), cache, draw_trials(key, Path(labs)))
        done = in_parallel(grade_job, jobs, stop=bench.stop, workers=workers, title="Grading")
    for part in done:
        sheet = sheets[part.student]
        sheet.marks |= part.marks
        sheet.problems += part.problems
        sheet.doubts += part.doubts
        sheet.needs_a_look |= part.needs_a_look
    for sheet in sheets.values():
        for name, assignment in key.assignments.items():
            if not any(job.student == sheet.student and job.assignment == name for job in jobs):
                sheet.marks |= {q.id: Mark("not handed in") for q in assignment.questions}
                if sheet.handed_in:
                    sheet.problems.append(f"No readable notebook for {name} was found.")
                    sheet.needs_a_look = True
    return list(sheets.values())


def _sort(files: Sequence[HandedIn], key: Key) -> tuple[dict[Student, Sheet], list[_Job]]:
    sheets = {student: Sheet(student) for student in key.students.values()}
    jobs: dict[tuple[Student, str], _Job] = {}
    # Without a roster the first folder names the student, unless everything lies in that one.
    tops = {file.path.partition("/")[0] for file in files}
    several = sum(bool(file.cells) for file in files) > len(key.assignments)
    shared = f"{tops.pop()}/" if len(tops) == 1 and several and not key.students else ""
    for file in files:
        student, doubt = find_student(file, key, shared_folder=shared)
        if not (file.cells or file.problem or student in sheets):
            continue  # such as a platform's index page
        sheet = sheets.setdefault(
            student or Student(file.path), Sheet(student or Student(file.path))
        )
        sheet.handed_in = True
        assignment = find_assignment(file, key)
        if student is None:
            sheet.doubt("No student matches this file. Put her ID in its name, and grade again.")
        elif file.problem:
            sheet.doubt(f"{file.path}: {file.problem}.")
        elif file.cells and assignment is None:
            sheet.doubt(f"{file.path} is none of the handout's notebooks.")
        elif file.cells and assignment:
            job = jobs.setdefault((student, assignment), _Job(student, assignment, []))
            if all(file.text != other.text for other in job.files):
                job.files.append(file)
            if doubt:
                sheet.doubt(f"{file.path}: {doubt}")
    return sheets, list(jobs.values())


class _Runs:
    """Runs notebooks, and remembers those that ran to their end, so that a regrade is quick."""

    def __init__(self, key: Key, bench: Bench, cache: Path, trials: Mapping[str, Trial]) -> None:
        self.key, self.bench, self.cache, self.trials = key, bench, cache, trials
        self._setting = [kit_digest(), bench.files.is_dir() and path_digest(bench.files, cache)]

    def answers(self, job: _Job, file: HandedIn | None) -> Yield:
        """The file's answers, or without a file the reference, on this student's data."""
        master = self.key.assignments[job.assignment].master
        values = self.key.values(job.assignment, job.student)
        inputs = json.dumps([self._setting, master, values, file and file.cells], sort_keys=True)
        stored = self.cache / f"{hashlib.sha256(inputs.encode()).hexdigest()}.json"
        with suppress(OSError, ValueError):
            return Yield(json.loads(stored.read_text(encoding="utf-8")), [])
        if file:
            result = collect(file.cells, master, values, self.bench)
        else:
            # The limits are for students: the solution must get its time. A lab needs no reference.
            timeout = max(self.bench.timeout, 1800)
            trusting = replace(self.bench, limits=None, timeout=timeout, labs=None)
            result = solve(master, values, trusting)
        if not result.problems and not self.bench.stop.is_set():
            write_text(stored, json.dumps(result.answers))
        return result


def _grade_file(file: HandedIn, job: _Job, key: Key, runs: _Runs) -> Sheet:
    assignment, sheet = key.assignments[job.assignment], Sheet(job.student)
    coded = [question for question in assignment.questions if not question.written]
    hers = reference = Yield({}, [])
    try:
        if coded:
            hers = runs.answers(job, file)
        if any(question.kind is not QuestionKind.LAB for question in coded):
            reference = runs.answers(job, None)
    except InputError:
        raise
    except Exception as error:  # whatever one submission does, the others are graded
        sheet.doubt(f"{file.path} could not be run: {error!r}.")
    work = _Work(file.cells, assignment.master, hers, reference, runs.trials)
    for question in assignment.questions:
        sheet.marks[question.id] = JUDGES[question.kind](question, work)
    for question in coded:
        is_blank = sheet.marks[question.id].outcome == "blank"
        if is_blank and added_beside(file.cells, question.answer_cell, assignment.master):
            sheet.doubt(f"{question.id} is blank, but she added a cell beside it.")

    sheet.problems = [f"{job.assignment}: {problem}." for problem in hers.problems[:3]]
    lost_points = any(sheet.marks[question.id].outcome != "right" for question in coded)
    sheet.needs_a_look |= bool(hers.problems) and lost_points
    for id, mark in sheet.marks.items():
        if mark.outcome == "not found":
            sheet.doubt(f"No answer to {id} could be got from the notebook.")
        elif mark.outcome == "no reference":
            sheet.doubt(
                f"The solution of {id} fails on her data. {' '.join(reference.problems[:1])}"
            )
    return sheet


@dataclass(frozen=True)
class _Work:
    """What a judge may look at: her cells and their answers, the key's notebook and its answers."""

    cells: Sequence[NotebookNode]
    master: NotebookNode
    hers: Yield
    reference: Yield
    trials: Mapping[str, Trial]


def _judge_words(question: Question, work: _Work) -> Mark:
    text = written_answer(work.cells, question, work.master)
    if text is None:
        return Mark("not found")
    return Mark("to mark", text=text) if text else Mark("blank", 0)


def _judge_by_reference(question: Question, work: _Work) -> Mark:
    given = work.hers.answers.get(question.id)
    expected = work.reference.answers.get(question.id, {})
    if given is None:
        return Mark("not found")
    if expected.get("status") != "received":
        return Mark("no reference")
    if given.get("status") == "blank":
        return Mark("blank", 0)
    if given.get("status") == "raised":
        return Mark("wrong", 0, str(given.get("message", "")))
    # The tolerance is the reference's: a submission could claim any.
    is_same = same_answer(given.get("answer"), expected["answer"], expected["tolerance"])
    if given.get("status") == "received" and is_same:
        return Mark("right", question.points)
    if given.get("answer") is None:
        return Mark("wrong", 0)
    return Mark("wrong", 0, slip_in(given["answer"], expected["answer"]))


def _judge_lab(question: Question, work: _Work) -> Mark:
    if question.id not in work.hers.answers:
        return Mark("not found")
    outcome = work.trials[question.id].outcome(work.hers.answers[question.id])
    if outcome.cause == PASSED:
        return Mark("right", question.points, outcome.message)
    return Mark("blank" if outcome.cause == BLANK else "wrong", 0, outcome.message)


JUDGES: dict[QuestionKind, Callable[[Question, _Work], Mark]] = {
    QuestionKind.WRITTEN: _judge_words,
    QuestionKind.VALUE: _judge_by_reference,
    QuestionKind.FUNCTION: _judge_by_reference,
    QuestionKind.LAB: _judge_lab,
}
