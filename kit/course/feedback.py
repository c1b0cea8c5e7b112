"""What grading leaves to read: a page for each student, and one of written answers to mark."""

import re
from collections.abc import Sequence
from pathlib import Path

from kit.course.gradebook import Row
from kit.course.handout import name_folders
from kit.course.key import Key
from kit.course.pages import write_page
from kit.course.questions import Question

FEEDBACK, WRITTEN = "feedback", "written.html"


def write_feedback(folder: Path, key: Key, rows: Sequence[Row]) -> None:
    """No page for a student holds a reference value, a solution, or another student's name."""
    questions = key.questions
    titles = {question.id: _title(question) for question in questions}
    students = key.students or name_folders([row.sheet.student for row in rows], {})
    files = {student: name for name, student in students.items()}
    for row in rows:
        if row.sheet.student in files:
            page = folder / FEEDBACK / f"{files[row.sheet.student]}.html"
            write_page(page, "feedback", row=row, questions=questions, titles=titles)
    if written := [question for question in questions if question.written]:
        prompts = {question.id: _prompt(question) for question in written}
        values = {"rows": rows, "questions": written, "titles": titles, "prompts": prompts}
        write_page(folder / WRITTEN, "written", **values)


_HEADING = re.compile(r"^#+ +(?:Exercise\W*)?(.*)$", re.M)


def _title(question: Question) -> str:
    title = (_HEADING.findall(question.prompt) or [""])[-1].strip()
    return title[:1].upper() + title[1:]


def _prompt(question: Question) -> str:
    """The question's own words: after the last heading, and without the hint."""
    text = _HEADING.split(question.prompt)[-1]
    return re.sub(r"(?s)<details>.*?</details>", "", text).strip()
