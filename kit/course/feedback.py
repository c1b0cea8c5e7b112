"""What grading leaves to read: a page for each student, and one of written answers to mark."""

import re
from collections.abc import Sequence
from pathlib import Path

from kit.course.gradebook import GradebookRow
from kit.course.handout import name_folders
from kit.course.key import Key
from kit.course.questions import Question
from kit.files import write_text
from kit.report.page import render_template

FEEDBACK, WRITTEN = "feedback", "written.html"
_TEMPLATES = Path(__file__).with_name("templates")
_HEADING = re.compile(r"^#+ +(?:Exercise\W*)?(.*)$", re.M)


def write_feedback(folder: Path, key: Key, rows: Sequence[GradebookRow]) -> None:
    """No page for a student holds a reference value, a solution, or another student's name."""
    questions = key.questions
    titles = {question.id: _title(question) for question in questions}
    students = key.students or name_folders([row.sheet.student for row in rows], {})
    files = {student: name for name, student in students.items()}
    for row in rows:
        if row.sheet.student in files:
            page = render_template(
                _TEMPLATES / "feedback.html.j2", row=row, questions=questions, titles=titles
            )
            write_text(folder / FEEDBACK / f"{files[row.sheet.student]}.html", page)
    if written := [question for question in questions if question.written]:
        prompts = {question.id: _prompt(question) for question in written}
        values = {"rows": rows, "questions": written, "titles": titles, "prompts": prompts}
        write_text(folder / WRITTEN, render_template(_TEMPLATES / "written.html.j2", **values))


def _title(question: Question) -> str:
    title = (_HEADING.findall(question.prompt) or [""])[-1].strip()
    return title[:1].upper() + title[1:]


def _prompt(question: Question) -> str:
    """The question's own words: after the last heading, and without the hint."""
    text = _HEADING.split(question.prompt)[-1]
    return re.sub(r"(?s)<details>.*?</details>", "", text).strip()
