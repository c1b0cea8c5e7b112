"""Whose a handed-in file is, and which notebook of the handout."""

import re
from pathlib import PurePosixPath

from kit.course.inbox import HandedIn
from kit.course.key import Key
from kit.course.roster import Student, words


def find_assignment(file: HandedIn, key: Key) -> str | None:
    """By the exercises that it names; failing that, by its file name."""

    def likeness(name: str) -> tuple[int, bool]:
        asked = key.assignments[name].questions
        ids = {cell.metadata.nbgrader.grade_id for cell in file.cells if cell.metadata.nbgrader}
        named = sum(q.id in file.text or q.answer_cell in ids for q in asked)
        return named, " ".join(words(name)) in " ".join(words(file.path))

    best = max(key.assignments, key=likeness)
    return best if any(likeness(best)) or len(key.assignments) == 1 else None


def find_student(
    file: HandedIn, key: Key, *, shared_folder: str = ""
) -> tuple[Student | None, str]:
    """The student, and a doubt if there is one.

    The path comes first: a learning platform writes there who uploaded the file, whoever's
    handout it began as.
    """
    path = file.path.removeprefix(shared_folder)
    for title in key.assignments:  # "01" in a lesson's name is nobody's ID
        path = re.sub(re.escape(title), "", path, flags=re.I)
    parts = [re.sub(r"(?i)\.(ipynb|zip).*| *\(\d+\)", "", part) for part in path.split("/")]
    if not key.students:
        name = next((part.strip(" _-") for part in parts if words(part)), "")
        doubt = "" if name else "Its path names no student."
        return Student(name or PurePosixPath(file.path).stem), doubt

    inside = _inside(file, key)
    for part in parts:
        strengths = {
            student: _fit(part, folder, student) for folder, student in key.students.items()
        }
        best = max(strengths.values())
        named = [student for student, strength in strengths.items() if strength == best > 0]
        if inside in named:
            return inside, ""
        if len(named) == 1:
            doubt = f"It began as the handout of {inside}, but was graded on her own data."
            return named[0], doubt if inside else ""
    return inside, ""


def _inside(file: HandedIn, key: Key) -> Student | None:
    """Whose handout the notebook is, by its metadata or else by its seed."""
    numbers = set(re.findall(r"\d+", file.text))
    for student in key.students.values():
        if student.id == file.student:
            return student
    for student in key.students.values():
        if any(str(key.values(name, student).get("seed")) in numbers for name in key.assignments):
            return student
    return None


def _fit(part: str, folder: str, student: Student) -> int:
    """How surely a file's or folder's name means this student; 0 is not at all."""
    found, id, name = words(part), words(student.id), words(student.name)
    if part.casefold() in (folder, student.id.casefold()):
        return 1000
    # Platforms add numbers of their own, so a short ID alone proves nothing.
    has_id = found == id or (
        len("".join(id)) >= 3 and f" {' '.join(id)} " in f" {' '.join(found)} "
    )
    run_together = {"".join(name[turn:] + name[:turn]) for turn in range(len(name))}
    has_name = bool(name) and (set(name) <= set(found) or not run_together.isdisjoint(found))
    # The longer match wins, so that "Ann Lee" does not claim the file of "Ann Lee Smith".
    return bool(id) * has_id * len("".join(id)) + has_name * len("".join(name))
