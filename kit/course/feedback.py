"""Write the files that accompany the gradebook: HTML pages, and uploads for the platform."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kit.course.gradebook import GradebookRow
from kit.course.handout import zipped
from kit.course.key import Key
from kit.course.mark_store import STORE
from kit.course.marking_page import AnswerRenderer, marking_page
from kit.course.migration import is_kit_page, open_output
from kit.course.questions import Question
from kit.course.roster import Student, name_folders
from kit.course.submissions import StudentRecord
from kit.course.upload import UPLOAD, MarksColumn, upload_text
from kit.lesson.labs import FORM, RAISED
from kit.report.output_folder import OutputFolder
from kit.report.page import render_template

FEEDBACK, WRITTEN, CLASS, RETURNS = "feedback", "written.html", "class.html", "feedback.zip"
_TEMPLATES = Path(__file__).with_name("templates")
_CAUSES = {
    "": "The result differs from the solution's",
    RAISED: "The code stopped with an error",
    FORM: "The function returned something that the lab could not use",
    "test": "A test did not pass",
}
# A mean over the few answers that are marked first, such as the blank ones, would mislead.
_MARKED_FOR_A_MEAN = 0.9


def output_folder(path: Path) -> OutputFolder:
    """Open the folder of a gradebook.

    A folder with a store of format 1 may hold generated pages but no list of them.
    """
    pages = [*path.glob(f"{FEEDBACK}/*.html"), path / WRITTEN] if (path / STORE).exists() else []
    return open_output(path, ".kit-feedback", list(filter(is_kit_page, pages)))


def reserve(folder: OutputFolder, key: Key, records: Sequence[StudentRecord]) -> None:
    """Raise an error, before any notebook runs, if an output would overwrite a user's file."""
    names = [*_pages(key, records).values(), CLASS, WRITTEN]
    if key.roster.rows:
        names.append(UPLOAD)
    if any(record.returned_as for record in records):
        names.append(RETURNS)
    folder.reserve(names)


def _pages(key: Key, records: Sequence[StudentRecord]) -> dict[Student, str]:
    """Return the path of each student's feedback page, relative to the output folder."""
    students = key.students or name_folders([record.student for record in records], {})
    return {student: f"{FEEDBACK}/{name}.html" for name, student in students.items()}


def write_feedback(
    folder: OutputFolder,
    key: Key,
    rows: Sequence[GradebookRow],
    column: MarksColumn,
    page_edits: Sequence[str],
) -> list[str]:
    """Write all the files or none of them, and return their names.

    `page_edits` are the IDs of the edits from the marking page that the gradebook already has. A
    student's page never contains a reference value, a solution or a name from the roster other
    than the student's own.
    """
    pages, assignment = _pages(key, [row.record for row in rows]), _title(key)

    def page(name: str, **values: Any) -> bytes:
        text = render_template(_TEMPLATES / f"{name}.html.j2", assignment=assignment, **values)
        return text.encode(errors="replace")

    files, returns, statuses = {}, {}, defaultdict(list)
    students = [row for row in rows if row.student in pages]
    for row in students:
        record = row.record
        statuses[row.status].append(row.student)
        shown = {mark.text + "." for mark in record.marks.values() if mark.outcome == "error"}
        problems = [text for text in record.problems if not text.endswith(tuple(shown))]
        renderer = AnswerRenderer()
        content = page("feedback", row=row, column=column, problems=problems, renderer=renderer)
        files[pages[record.student]] = content
        if row.is_final and record.returned_as:
            returns[record.returned_as] = content
    files[WRITTEN] = page("written", **marking_page(key, rows, page_edits))
    handed_in = [row for row in students if row.record.handed_in]
    results = [_summarize(question, handed_in) for question in key.questions]
    files[CLASS] = page("class", statuses=statuses, results=results)
    if key.roster.rows:
        files[UPLOAD] = upload_text(key.roster, rows, column).encode()
    if returns:
        files[RETURNS] = zipped(returns)
    folder.write(files, remove_others=True)
    return list(files)


def _title(key: Key) -> str:
    """Return the assignment's name: the main heading of each notebook, or its file name."""
    titles = []
    for name, assignment in key.assignments.items():
        texts = [cell.source for cell in assignment.blank if cell.cell_type == "markdown"]
        heading = re.search(r"(?m)^# +(.+)", texts[0] if texts else "")
        titles.append(heading[1].strip() if heading else name)
    return "; ".join(titles)


@dataclass(frozen=True)
class QuestionSummary:
    """The class's marks on one question. `share` is None until nearly all of them are given."""

    question: Question
    counts: Counter[str]
    share: float | None
    # The students whose answers failed, each with the advice given. The commonest cause is first.
    failures: dict[str, dict[str, str]]


def _summarize(question: Question, rows: Sequence[GradebookRow]) -> QuestionSummary:
    """Count the marks on one question, and group the failed answers by their cause."""
    counts: Counter[str] = Counter()
    failures: dict[str, dict[str, str]] = defaultdict(dict)
    given = []
    for row in rows:
        mark, points = row.record.marks[question.id], row.points[question.id]
        if mark.outcome in ("wrong", "error") and (points or 0) < question.points:
            failures[_in_words(mark.cause)][str(row.student)] = mark.text
        if points is None:
            counts["open"] += 1
            continue
        given.append(points)
        if points >= question.points:
            counts["full"] += 1
        elif points > 0:
            counts["part"] += 1
        else:
            counts["blank" if mark.outcome == "blank" else "wrong"] += 1
    share = None
    if given and question.points and len(given) >= _MARKED_FOR_A_MEAN * len(rows):
        share = sum(given) / len(given) / question.points
    commonest_first = sorted(failures.items(), key=lambda item: -len(item[1]))
    return QuestionSummary(question, counts, share, dict(commonest_first))


def _in_words(cause: str) -> str:
    """Return the name of a cause. A lab's own key, such as "no-baseline", is spelled out."""
    words = re.sub(r"[-_]", " ", cause)
    return _CAUSES.get(cause, words[:1].upper() + words[1:])
