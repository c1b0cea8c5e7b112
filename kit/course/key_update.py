"""Change the key of an existing handout: add late students, or correct its solutions and tests.

The secret never changes, so every student keeps the same data.
"""

import ast
from collections.abc import Mapping
from dataclasses import replace

from nbformat import NotebookNode

from kit.course.assignment import Assignment
from kit.course.key import Key
from kit.course.roster import Roster, name_folders
from kit.course.shared_notebook import accepted_ids
from kit.course.validate import require_gradable
from kit.errors import InputError
from kit.notebook.cell_source import parse_cell
from kit.notebook.cells import REPORT_ONLY, grade_id, lab_id, role, tags
from kit.wording import format_names

_ANOTHER = (
    "This folder holds another handout, whose key is needed to grade it. "
    "Choose a new folder with -o."
)


def with_students(key: Key, roster: Roster, *, shared: bool) -> Key:
    """Return the key with the roster's new students added. An empty roster adds nobody."""
    if (shared and not key.shared) or (roster.rows and not key.students):
        raise InputError(f"--shared and --roster would change the students' data. {_ANOTHER}")
    if not roster.rows:
        return key
    later = key.with_roster(roster).roster
    students = name_folders(later.students, key.students)
    later = key.roster.updated_by(later)
    accepted = accepted_ids(later) | key.accepted_ids if key.shared else {}
    return replace(key, students=students, roster=later, accepted_ids=accepted)


def with_notebooks(key: Key, assignments: Mapping[str, Assignment], *, update: bool) -> Key:
    """Return the key with these notebooks, which may differ from its own only if `update` is true.

    The parameter values stay those of the key, so they need not be given again.
    """
    if assignments.keys() != key.assignments.keys():
        raise InputError(f"{_ANOTHER} That handout is of {format_names(key.assignments)}.")
    kept = {}
    for name, old in key.assignments.items():
        new = assignments[name]
        if old.values | new.values != old.values:
            raise InputError(f"Other parameter values would change the students' data. {_ANOTHER}")
        if update:
            kept[name] = _corrected(old, new, name)
        elif _contents(old.master) == _contents(new.master):
            kept[name] = old
        else:
            raise InputError(
                f"{name} differs from the notebook that was handed out in this folder. To correct "
                "its solutions and tests, add --update. For another handout, choose a new folder "
                "with -o."
            )
    return replace(key, assignments=kept)


def _contents(master: NotebookNode) -> list[tuple[str, float]]:
    """Return the source and the points of each cell."""
    return [(c.source, c.metadata.get("nbgrader", {}).get("points", 1)) for c in master.cells]


def _corrected(old: Assignment, new: Assignment, name: str) -> Assignment:
    """Return the corrected notebook, unless the students' copies could not be graded with it."""
    require_gradable(new.master, name)
    before, now = _provided_code(old.master), _provided_code(new.master)
    if list(before.values()) != list(now.values()):
        changed = [number for number, code in now.items() if code not in before.values()]
        where = f"cell {changed[0]} has changed" if changed else "a code cell was moved or removed"
        raise InputError(
            f"{name}: {where}, but students have already run the earlier version, so their data "
            "could differ from the key's. --update changes only solutions, checks, labs, points "
            "and text. Undo that change; a solution can have imports of its own."
        )
    if _answer_cells(old.master) != _answer_cells(new.master):
        raise InputError(
            f"{name}: --update cannot add, remove or reorder exercises, because the students' "
            "copies have the earlier ones. To drop an exercise, give it 0 points."
        )
    if lost := {q.id for q in old.questions} - {q.id for q in new.questions}:
        raise InputError(
            f"{name} no longer has the question {format_names(sorted(lost))}, which may have been "
            "marked. Keep its ID. To drop it, give it 0 points."
        )
    current = {cell.source for cell in new.blank}
    superseded = [cell for cell in old.handed_out if cell.source not in current]
    return replace(old, master=new.master, blank_fails=True, superseded=superseded)


def _provided_code(master: NotebookNode) -> dict[int, str]:
    """Return the code that students are given, without its comments, by the cell's number."""
    return {
        number: ast.dump(parse_cell(cell.source))
        for number, cell in enumerate(master.cells, 1)
        if cell.cell_type == "code" and cell.source.strip()
        if not (role(cell) or lab_id(cell) or REPORT_ONLY in tags(cell))
    }


def _answer_cells(master: NotebookNode) -> list[tuple[str, str]]:
    """Return the ID and the type of each cell that a student fills in."""
    return [(grade_id(cell), cell.cell_type) for cell in master.cells if role(cell) == "solution"]
