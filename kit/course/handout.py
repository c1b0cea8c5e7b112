"""Write a handout: the students' copies of the notebooks, and the private key that grades them.

`kit.course.validate` checks the instructor's notebooks before anything is written.
"""

import filecmp
import io
import secrets
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import nbformat
from nbformat import v4

from kit.course.answers import preload_libraries
from kit.course.assignment import Assignment
from kit.course.key import FILES, KEY, PRIVATE, STUDENTS, Key, load_key
from kit.course.key_update import with_notebooks, with_students
from kit.course.questions import as_master
from kit.course.roster import Roster, Student, name_folders
from kit.course.shared_notebook import SEED_CALL, accepted_ids, id_cell, seed_cell
from kit.course.student_copy import BANNER, add_name_protection, for_grading, install_cell
from kit.course.validate import (
    FailedLabError,
    require_exact_markers,
    require_gradable,
    validate_by_running,
)
from kit.errors import InputError
from kit.files import atomic_write
from kit.lesson import literal
from kit.notebook.cells import is_parameters
from kit.notebook.chapters import Chapter
from kit.report.output_folder import OutputFolder

# A correct solution fails on about one in twenty draws of a lab's tables, so several secrets are
# tried.
SECRETS_TRIED = 3
ARCHIVE = "students.zip"  # It holds a shared handout that has several files.


def make_handout(
    chapters: Sequence[Chapter],
    folder: Path,
    *,
    roster: Roster,
    include: Sequence[Path],
    install: str | None,
    shared: bool,
    update: bool,
    note: Callable[[str], None],
) -> list[Path]:
    """Write the folders ``students`` and ``private``, and return the paths of the new notebooks.

    If `folder` already holds this handout, its options are kept and what is missing is added, such
    as the copy of a student who joined late. With `update`, its solutions and tests are replaced.
    With `shared`, one notebook serves the whole class.

    The files and folders in `include` are copied beside each notebook. `install` is a pip
    requirement from which a first cell installs the kit. `note` is called with each message for
    the instructor.
    """
    private = folder / PRIVATE
    assignments = _assignments(chapters, bool(roster.rows) or shared, note)
    if existing := _existing_key(private):
        key = with_students(existing, roster, shared=shared)
        key = with_notebooks(key, assignments, update=update)
        key = replace(key, install=install or key.install)
    elif update:
        raise InputError(f"{folder} holds no handout to update. Name its folder with -o.")
    elif taken := [path for path in (folder / STUDENTS, private) if _is_taken(path)]:
        raise InputError(f"{taken[0]} exists, but holds no handout. Choose another folder with -o.")
    else:
        for name, assignment in assignments.items():
            require_gradable(assignment.master, name)
        folders = name_folders(roster.students, {})
        accepted = accepted_ids(roster) if shared else {}
        key = Key(secrets.token_hex(16), assignments, folders, roster, shared, accepted, install)

    preload_libraries(key)
    with tempfile.TemporaryDirectory(prefix="kit-") as scratch:
        files = Path(scratch, FILES)
        _copy_missing(private / FILES, files)
        for path in include:
            _include(path, files / path.resolve().name)
        if existing:
            forms = validate_by_running(key, chapters, files, is_new=update)
        else:
            key, forms = _with_working_secret(key, chapters, files)
        output = OutputFolder(folder, ".kit-handout")
        with output.locked():
            if _existing_key(private) != existing:
                raise InputError(
                    f"Another command has just written a handout in {folder}. Run this one again."
                )
            key.save(private)
            _copy_missing(files, private / FILES)
            return _write_copies(key, output, forms, note)


def _with_working_secret(
    key: Key, chapters: Sequence[Chapter], files: Path
) -> tuple[Key, dict[str, str]]:
    """Validate a new key, and return it with a secret whose labs the solutions pass.

    Also return the forms of the answers.
    """
    for _ in range(SECRETS_TRIED - 1):
        with suppress(FailedLabError):
            return key, validate_by_running(key, chapters, files, is_new=True)
        key = replace(key, secret=secrets.token_hex(16))
    return key, validate_by_running(key, chapters, files, is_new=True)


def _existing_key(private: Path) -> Key | None:
    return load_key(private) if (private / KEY).exists() else None


def _is_taken(path: Path) -> bool:
    """Return whether a path is a file, or a folder with visible contents."""
    return path.is_file() or any(path.glob("[!.]*"))


def _write_copies(
    key: Key, output: OutputFolder, forms: Mapping[str, str], note: Callable[[str], None]
) -> list[Path]:
    """Bring the students' files up to date, and return the notebooks that are new or changed.

    A notebook that was edited since the kit wrote it is left as it is.
    """
    receivers: Mapping[str, Student | None] = key.students
    if key.shared or not key.students:
        receivers = {"": None}
    copies = {}
    for folder, student in receivers.items():
        _copy_missing(output.path / PRIVATE / FILES, output.path / STUDENTS / folder)
        for name in key.assignments:
            relative = Path(STUDENTS, folder, f"{name}.ipynb").as_posix()
            path, content = output.path / relative, _copy_for(key, name, student, forms)
            if path.is_file() and path.read_bytes() == content:
                continue
            if output.is_free(relative):
                copies[relative] = content
            elif key.shared:
                note(f"{path} was edited, so it was not replaced. For a new copy, move it away.")
    output.write(copies, remove_others=False)
    if key.shared and len(list((output.path / STUDENTS).glob("[!.]*"))) > 1:
        files = _file_pairs(output.path / PRIVATE / FILES, Path())
        contents = {copy.as_posix(): file.read_bytes() for file, copy in files}
        for name in key.assignments:
            contents[f"{name}.ipynb"] = _copy_for(key, name, None, forms)
        output.write({ARCHIVE: zipped(contents)}, remove_others=False)
    return [output.path / name for name in copies]


def zipped(files: Mapping[str, bytes]) -> bytes:
    """Return a zip archive of the files, which are given by name."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def _assignments(
    chapters: Sequence[Chapter], is_personal: bool, note: Callable[[str], None]
) -> dict[str, Assignment]:
    """Turn each notebook into an `Assignment`, and check that the questions' IDs are unique.

    `is_personal` says whether each student is meant to get different data.
    """
    assignments = {}
    owners: dict[str, str] = {}
    for chapter in chapters:
        if is_personal and "seed" in chapter.given:
            raise InputError(
                "With --roster or --shared, each student gets a different seed. Leave out -p seed."
            )
        if is_personal and "seed" not in chapter.parameters:
            note(f"{chapter.name} has no parameter 'seed', so all students get the same data.")
        seeded = "seed" in chapter.parameters and "seed" not in chapter.given
        require_exact_markers(chapter.notebook, chapter.name)
        master = as_master(chapter.notebook, chapter.name)
        # No key is saved unless `validate_by_running` has seen the blank handout fail.
        assignment = Assignment(master, chapter.given, seeded, chapter.builtin, blank_fails=True)
        if not assignment.questions:
            raise InputError(
                f"{chapter.name} has no exercise: put a solution between ### BEGIN SOLUTION and "
                "### END SOLUTION, and call check() in the next cell."
            )
        for question in assignment.questions:
            if (first := owners.setdefault(question.id, chapter.name)) != chapter.name:
                raise InputError(
                    f"{first} and {chapter.name} both have a question with the ID {question.id!r}. "
                    "Rename one of them."
                )
        assignments[chapter.name] = assignment
    return assignments


def _include(source: Path, target: Path) -> None:
    """Copy a file or folder, unless it may hold solutions or differs from an earlier copy."""
    if not source.exists():
        raise InputError(f"{source} does not exist. Correct the path after --include.")
    for file, copy in _file_pairs(source, target):
        if file.suffix == ".ipynb" or (file.name, file.parent.name) == (KEY, PRIVATE):
            raise InputError(f"{file} may hold solutions. Include only data and modules.")
        if copy.exists() and not filecmp.cmp(file, copy, shallow=False):
            raise InputError(
                f"{file} differs from the {copy.name} that this handout already includes, on "
                "which the students' answers depend. To hand it out, choose a new folder with -o."
            )
    _copy_missing(source, target)


def _file_pairs(source: Path, target: Path) -> list[tuple[Path, Path]]:
    """Pair a file, or each file in a folder, with the path of its copy."""
    if not source.is_dir():
        return [(source, target)] if source.exists() else []
    entries = [entry for entry in sorted(source.iterdir()) if entry.name != "__pycache__"]
    return [pair for entry in entries for pair in _file_pairs(entry, target / entry.name)]


def _copy_missing(source: Path, target: Path) -> None:
    """Copy each file whose copy is absent or truncated. Each copy is written atomically."""
    if source.is_dir():
        target.mkdir(parents=True, exist_ok=True)
    for file, copy in _file_pairs(source, target):
        is_shorter = copy.is_file() and copy.stat().st_size < file.stat().st_size
        if not copy.exists() or (is_shorter and file.read_bytes().startswith(copy.read_bytes())):
            with atomic_write(copy) as scratch:
                shutil.copyfile(file, scratch)


def _copy_for(key: Key, name: str, student: Student | None, forms: Mapping[str, str]) -> bytes:
    """Return the file of one student's notebook, with the instructions at its top."""
    assignment, values = key.assignments[name], key.values(name, student)
    notebook = for_grading(assignment.master, values, forms)
    if assignment.packaged:  # An instructor's own cells may be meant to use a student's variables.
        add_name_protection(notebook.cells)
    notebook.metadata["kit"] = {"student": student.id if student else ""}
    opening = [install_cell(key.install)] if key.install else []
    opening.append(v4.new_markdown_cell(_instructions(key, student), id="handout"))
    if key.shared:
        # The ID's cell comes before the one that installs the kit, so that no student misses it.
        checking = seed_cell(key.fingerprint, key.accepted_ids, key.roster.id_columns)
        opening = [opening.pop(), id_cell(), checking, *opening]
    if key.shared and assignment.seeded:
        for cell in filter(is_parameters, notebook.cells):
            cell.source = cell.source.replace(str(values["seed"]), SEED_CALL)
    notebook.cells[:0] = opening
    return f"{nbformat.writes(notebook)}\n".encode()


def _instructions(key: Key, student: Student | None) -> str:
    """Return the text at the top of a handout. It is one line, by which grading recognizes it."""
    if key.shared:
        start = ".** First type your student ID into the cell below, since your data depends on it."
    elif student:
        start = f" for {literal(student)}.**"
    else:
        start = ".** Put your name or ID in the file's name."
    return (
        f"{BANNER}{start} Run a cell with Shift+Enter, and double-click a text cell to write "
        "in it. Write your answers in the cells that begin with *Answer*. An exercise's check "
        "confirms only the answer's form. Do not round numbers unless asked. "
        "Your notebook is graded by running it from the top with the parameters that it came with, "
        "so leave those as they are. Hand in the notebook as an .ipynb file."
    )
