"""Student notebooks, and the private key that grades them."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import nbformat
from nbformat import v4

from kit.course.answers import Bench, solve
from kit.course.blanks import for_grading
from kit.course.key import FILES, KEY, PRIVATE, STUDENTS, Assignment, Key, load_key
from kit.course.questions import as_master
from kit.course.roster import Student, words
from kit.errors import InputError
from kit.files import free_name, write_text
from kit.lesson import literal
from kit.lesson.exercises import form_of
from kit.notebook.chapters import Chapter
from kit.notebook.scheduling import in_parallel


def make_handout(
    chapters: Sequence[Chapter],
    folder: Path,
    *,
    roster: Sequence[Student] = (),
    include: Sequence[Path] = (),
    timeout: float = 1800,
    note: Callable[[str], None] = lambda text: None,
) -> list[Path]:
    """Write `students/` and `private/`, and return the notebooks that were new.

    Run again on the same folder, it only adds what is missing, such as a late student's copy.
    """
    private = folder / PRIVATE
    assignments = _assignments(chapters, roster, note)
    key = _extended(load_key(private), assignments, roster) if (private / KEY).exists() else None
    if key is None:
        if taken := [path for path in (folder / STUDENTS, private) if path.exists()]:
            raise InputError(f"{taken[0]} exists, but holds no handout. Choose another with -o.")
        key = Key(secrets.token_hex(16), assignments, name_folders(roster, {}))

    with tempfile.TemporaryDirectory(prefix="kit-") as scratch:
        files = Path(scratch, FILES)
        _copy_missing([*(private / FILES).glob("*"), *_checked(include)], files)
        forms = _forms(key, chapters, Bench(files, timeout))
        key.save(private)
        _copy_missing(list(files.glob("*")), private / FILES)

    written = []
    receivers: Mapping[str, Student | None] = key.students or {"": None}
    for name, student in receivers.items():
        hers = folder / STUDENTS / name
        _copy_missing(list((private / FILES).glob("*")), hers)
        for title in key.assignments:
            if not os.path.lexists(path := hers / f"{title}.ipynb"):
                write_text(path, _copy_for(key, title, student, forms) + "\n")
                written.append(path)
    return written


def name_folders(students: Sequence[Student], taken: Mapping[str, Student]) -> dict[str, Student]:
    """`taken`, and for each new student a file name of her own that is safe on any system."""
    named = dict(taken)
    for student in students:
        if student.id not in {known.id for known in taken.values()}:
            name = "-".join(dict.fromkeys(words(f"{student.id} {student.name}")))[:60] or "student"
            named[free_name(name, named)] = student
    return named


def _assignments(
    chapters: Sequence[Chapter], roster: Sequence[Student], note: Callable[[str], None]
) -> dict[str, Assignment]:
    assignments = {}
    owners: dict[str, str] = {}
    for chapter in chapters:
        if roster and "seed" in chapter.given:
            raise InputError("With --roster each student gets a seed of her own. Drop -p seed.")
        if roster and "seed" not in chapter.parameters:
            note(f"{chapter.name} has no parameter 'seed', so all students get the same data.")
        seeded = "seed" in chapter.parameters and "seed" not in chapter.given
        assignment = Assignment(as_master(chapter.notebook, chapter.name), chapter.given, seeded)
        if not assignment.questions:
            raise InputError(
                f"{chapter.name} has no exercise: put a solution between ### BEGIN SOLUTION and "
                "### END SOLUTION, and call check() in the next cell."
            )
        for question in assignment.questions:
            if owners.setdefault(question.id, chapter.name) != chapter.name:
                first = owners[question.id]
                raise InputError(
                    f"{first} and {chapter.name} both ask {question.id!r}. Rename one."
                )
        assignments[chapter.name] = assignment
    return assignments


def _extended(key: Key, assignments: dict[str, Assignment], roster: Sequence[Student]) -> Key:
    def contents(each: Mapping[str, Assignment]) -> object:
        return {name: ([c.source for c in a.master.cells], a.values) for name, a in each.items()}

    if contents(key.assignments) != contents(assignments) or bool(key.students) != bool(roster):
        raise InputError(
            "This folder holds another handout, whose key is needed to grade it. "
            "Choose a new folder with -o."
        )
    return Key(key.secret, key.assignments, name_folders(roster, key.students))


def _checked(include: Sequence[Path]) -> Sequence[Path]:
    for path in include:
        if not path.exists():
            raise InputError(f"There is no {path} to include.")
        for file in path.rglob("*") if path.is_dir() else [path]:
            if file.suffix == ".ipynb" or (file.name, file.parent.name) == (KEY, PRIVATE):
                raise InputError(f"{file} may hold solutions. Include only data and modules.")
    return include


def _copy_missing(paths: Sequence[Path], folder: Path) -> None:
    for path in paths:
        if not (target := folder / path.resolve().name).exists():
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copytree(path, target) if path.is_dir() else shutil.copyfile(path, target)


def _forms(key: Key, chapters: Sequence[Chapter], bench: Bench) -> dict[str, str]:
    """Run each notebook once, to prove that it can be graded and to learn its answers' forms."""

    def forms_of(chapter: Chapter) -> dict[str, str]:
        assignment = key.assignments[chapter.name]
        quick = {"quick": True} if chapter.packaged else {}  # the forms are the same
        solved = solve(assignment.master, key.values(chapter.name, None) | quick, bench)
        forms = {}
        for question in (question for question in assignment.questions if not question.written):
            answer = solved.answers.get(question.id, {})
            if solved.problems or answer.get("status") != "received":
                why = solved.problems[0] if solved.problems else f"{question.id} gets no answer"
                raise InputError(
                    f"{chapter.name} does not run with its own solutions. {why}. "
                    "It runs in an empty folder: name the files that it reads with --include."
                )
            forms[question.id] = form_of(answer["answer"], is_function=question.is_function)
        return forms

    found = in_parallel(forms_of, chapters, stop=bench.stop, title="Trying the solutions")
    return {id: form for forms in found for id, form in forms.items()}


def _copy_for(key: Key, title: str, student: Student | None, forms: Mapping[str, str]) -> str:
    notebook = for_grading(key.assignments[title].master, key.values(title, student), forms)
    notebook.metadata["kit"] = {"student": student.id if student else ""}
    whose = f"Handout for {literal(student)}" if student else "Handout"
    name = "" if student else " Put your name or ID in the file's name."
    banner = (
        f"> **{whose}.** Write your answers in the cells that begin with *Answer*. The checks "
        "confirm only an answer's form. Do not round numbers unless asked. "
        "Your notebook is graded by running it from the top with "
        f"the parameters that it came with, so leave those as they are.{name}"
    )
    notebook.cells.insert(0, v4.new_markdown_cell(banner, id="handout"))
    return str(nbformat.writes(notebook))
