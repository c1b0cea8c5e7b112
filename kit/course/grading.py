"""Run each student's notebooks, in parallel and with a cache, and fill in the marks."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path, PurePosixPath

from kit.course.answers import RunResult, preload_libraries, run_solution, run_submission
from kit.course.assignment import Assignment, Cells
from kit.course.inbox import MAX_CODE, SubmittedFile, content_digest
from kit.course.key import Key, LabJudge, draw_lab_data
from kit.course.mark_store import NO_ANSWER, digest
from kit.course.marks import OTHER_VERSION, Attempt, Mark, mark_question, questions_with_points
from kit.course.platforms import without_copy_number
from kit.course.process import RunLimits
from kit.course.questions import Question, QuestionKind
from kit.course.roster import Student
from kit.course.submissions import StudentRecord
from kit.errors import InputError
from kit.files import write_text
from kit.notebook.scheduling import in_parallel
from kit.report.provenance import json_digest, kit_digest, path_digest

MAX_PROBLEMS = 10  # For one notebook. Each exercise still shows its own error.


def grade(
    key: Key,
    records: Sequence[StudentRecord],
    limits: RunLimits,
    *,
    cache: Path,
    workers: int | None = None,
) -> None:
    """Run the notebooks of each student record, and fill in its marks and notes in place.

    Finished runs are kept in the folder `cache`. `workers` is the number of students who are graded
    at once.
    """

    def grade_student(record: StudentRecord) -> None:
        for name, assignment in key.assignments.items():
            if files := record.versions.get(name):
                graded = [grader.grade_file(file, name, record) for file in files]
                record.counted[name] = _take_best(record, files, graded, assignment)
            else:
                _fill_in_missing(record, name, assignment)
        if record.versions:
            _flag_edited_files(record, included)

    included = _included_files(limits.files)
    preload_libraries(key)
    with tempfile.TemporaryDirectory(prefix="kit-") as labs:
        judges = draw_lab_data(key, Path(labs))
        grader = _Grader(key, replace(limits, labs=Path(labs)), cache, judges)
        in_parallel(grade_student, records, stop=limits.stop, workers=workers, title="Grading")


def _fill_in_missing(record: StudentRecord, name: str, assignment: Assignment) -> None:
    """Record that a notebook is absent. A mark that is typed for it is tied to the other files."""
    contents = sorted({file.content or file.text for file in record.files})
    for question in assignment.questions:
        record.marks[question.id] = Mark("not handed in")
        record.answers[question.id] = digest(contents) if contents else NO_ANSWER
    if record.handed_in:
        record.problems.append(f"No readable notebook for {name} was found.")
        record.needs_review = True


def _take_best(
    record: StudentRecord,
    files: Sequence[SubmittedFile],
    graded: Sequence[StudentRecord],
    assignment: Assignment,
) -> SubmittedFile:
    """Copy the marks of the best of the graded files to the record, and return that file.

    The record gets the written answers of all the files.
    """
    points = [sum(mark.points or 0 for mark in each.marks.values()) for each in graded]
    best = points.index(max(points))
    record.marks |= graded[best].marks
    record.problems += graded[best].problems
    record.review_notes += graded[best].review_notes
    record.remarks += graded[best].remarks
    record.needs_review |= graded[best].needs_review
    if len(graded) > 1:
        paths = ", ".join(sorted(file.path for file in files))
        record.flag_for_review(
            f"Several versions: {paths}. {files[best].path} counts, because no other scored more. "
            "Its written answers are shown first."
        )
    for question in assignment.questions:
        id = question.id
        if not question.written:
            code = {assignment.coded_answer(file.cells, question.answer_cell) for file in files}
            record.answers[id] = digest(sorted(code))
            continue
        marks = [each.marks[id] for each in graded]
        written = sorted({(mark.text, mark.pictures) for mark in marks if mark.text})
        record.answers[id] = digest(written)
        if written:
            written.sort(key=lambda answer: answer[0] != marks[best].text)
            text = OTHER_VERSION.join(text for text, _ in written)
            pictures = tuple(picture for _, each in written for picture in each)
            record.marks[id] = Mark("to mark", None, text, pictures=pictures)
            if not question.points:  # The instructor has dropped it, so it waits for no mark.
                record.marks[id] = Mark("not counted", 0, text, pictures=pictures)
    return files[best]


def _included_files(folder: Path) -> dict[str, set[str]]:
    """Return the digests of the files that were handed out with the notebooks, by name."""
    digests: dict[str, set[str]] = {}
    for path in filter(Path.is_file, folder.rglob("*")):
        if path.suffix != ".pyc":
            with path.open("rb") as file:
                digests.setdefault(path.name, set()).add(content_digest(file.read(MAX_CODE)))
    return digests


def _flag_edited_files(record: StudentRecord, included: Mapping[str, set[str]]) -> None:
    """Ask for a review if a student lost points and also edited one of the included files."""
    if all(mark.outcome in ("right", "to mark", "not counted") for mark in record.marks.values()):
        return
    for file in record.files:
        name = f"_{PurePosixPath(file.path).name}"  # A platform puts its own fields before it.
        spellings = (name, without_copy_number(name))
        names = [n for n in included if any(s.endswith(f"_{n}") for s in spellings)]
        if file.content and names and not any(file.content in included[n] for n in names):
            record.flag_for_review(
                f"{file.path} was edited, but the notebook was run with the original."
            )


class _Grader:
    """Grades single notebooks. Each run is stored, so that interrupted grading can be resumed."""

    def __init__(
        self, key: Key, limits: RunLimits, cache: Path, judges: Mapping[str, LabJudge]
    ) -> None:
        self.key, self.limits, self.cache, self.judges = key, limits, cache, judges
        files = path_digest(limits.files, cache) if limits.files.is_dir() else ""
        self.environment = [kit_digest(), files]
        self.free: list[Question] = []  # The questions that the untouched handout passes.
        for name, assignment in key.assignments.items():
            if not assignment.blank_fails:  # The key does not say that its blank earns nothing.
                self.free += questions_with_points(self._attempt(name, None, assignment.blank))

    def grade_file(self, file: SubmittedFile, name: str, owner: StudentRecord) -> StudentRecord:
        """Return a new record with the marks and notes of one notebook of an assignment."""
        assignment, record = self.key.assignments[name], StudentRecord(owner.student)
        try:
            attempt = self._attempt(name, owner.data_of.get(file.text, owner.student), file.cells)
        except InputError:
            raise
        except Exception as error:  # One broken submission must not stop the grading of the others.
            record.flag_for_review(f"{file.path} could not be run: {error!r}.")
            attempt = Attempt(file.cells, assignment, RunResult(), RunResult(), self.judges)
        is_blank = assignment.is_blank_copy(file.cells)
        for question in assignment.questions:
            id, mark = question.id, mark_question(question, attempt)
            if mark.points and (is_blank or question in self.free):
                note = f"The untouched handout passes {id} too, so it proves nothing."
                mark = Mark("no test", review_note=f"{note} Mark it by hand.")
                if attempt.is_untouched(question):
                    mark = Mark("blank", 0)
            is_empty = mark.outcome == "blank" and not question.written
            if is_empty and assignment.added_beside(file.cells, question.answer_cell):
                record.flag_for_review(f"{id} is blank, but a cell was added beside it.")
            elif is_empty and assignment.text_around(file.cells, question.answer_cell):
                record.flag_for_review(f"{id} is blank, but the text around it was edited.")
            if mark.remark:
                record.remarks.append(mark.remark)
            if mark.review_note:
                record.flag_for_review(mark.review_note)
            record.marks[id] = mark

        where = f"{name}: " if len(self.key.assignments) > 1 else ""
        problems = list(dict.fromkeys(attempt.student_run.problems))[:MAX_PROBLEMS]
        record.problems = [f"{where}{problem}." for problem in problems]
        coded = (record.marks[q.id] for q in assignment.questions if not q.written)
        if record.problems and any(mark.outcome != "right" for mark in coded):
            record.needs_review = True
        return record

    def _attempt(self, name: str, student: Student | None, cells: Cells) -> Attempt:
        """Return the answers of these cells, and of the solution, on this student's data."""
        assignment = self.key.assignments[name]
        kinds = {question.kind for question in assignment.questions} - {QuestionKind.WRITTEN}
        student_run = self._run(name, student, cells) if kinds else RunResult()
        reference = self._run(name, student, None) if kinds - {QuestionKind.LAB} else RunResult()
        return Attempt(cells, assignment, student_run, reference, self.judges)

    def _run(self, name: str, student: Student | None, cells: Cells | None) -> RunResult:
        """Run the cells, or the solution if `cells` is None, unless the result is in the cache.

        A cached run that was stopped is used only if the limits are still the same.
        """
        assignment, values = self.key.assignments[name], self.key.values(name, student)
        inputs = [self.environment, assignment.master, values, cells]
        file, limits = self.cache / f"{json_digest(inputs)}.json", self.limits
        current_limits = [limits.timeout, limits.memory, limits.output]
        with suppress(OSError, ValueError):
            stored = json.loads(file.read_text(encoding="utf-8"))
            if stored.pop("limits") == current_limits or not stored["was_stopped"]:
                return RunResult(**stored)
        if cells is not None:
            result = run_submission(cells, assignment, values, limits)
        else:
            # The limits apply only to students. Labs are left out, since they need no reference.
            timeout = max(limits.timeout, RunLimits.timeout)
            relaxed = RunLimits(limits.files, timeout, stop=limits.stop)
            result = run_solution(assignment, values, relaxed)
        if not result.may_differ and not limits.stop.is_set():
            write_text(file, json.dumps(asdict(result) | {"limits": current_limits}))
        return result
