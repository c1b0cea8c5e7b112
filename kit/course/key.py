"""The private key of a handout: the notebooks with their solutions, the students, and a secret.

Each student's seed and the data of the labs are derived from the secret.
"""

import hashlib
import hmac
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import nbformat

from kit.course.assignment import Assignment
from kit.course.questions import Question
from kit.course.roster import Roster, Student
from kit.course.shared_notebook import seed_of
from kit.errors import InputError
from kit.files import read_versioned, write_text
from kit.lesson.labs import LabResult, lab_seed, load_lab
from kit.lesson.tracebacks import summarize_error
from kit.notebook.cells import lab_id

FORMAT = 2
STUDENTS, PRIVATE, KEY, FILES = "students", "private", "key.json", "files"
# It judges what a student's function returned in a lab, and holds the true values to do so.
LabJudge = Callable[[Mapping[str, Any]], LabResult]


@dataclass(frozen=True)
class Key:
    """All that is needed to grade a handout. It is stored as ``private/key.json``."""

    secret: str
    assignments: dict[str, Assignment]
    students: dict[str, Student]  # By folder name. It is empty without a roster.
    roster: Roster = field(default_factory=Roster)
    shared: bool = False  # Whether one notebook serves the whole class.
    accepted_ids: dict[str, str] = field(default_factory=dict)  # See `shared_notebook`.
    install: str | None = None  # The pip requirement from which a first cell installs the kit.

    @property
    def questions(self) -> list[Question]:
        return [question for each in self.assignments.values() for question in each.questions]

    @property
    def points(self) -> float:
        """Return the largest total that a student can earn."""
        return sum(question.points for question in self.questions)

    def with_roster(self, roster: Roster) -> "Key":
        """Return the key with a later export of the roster, for the same students."""
        return replace(self, roster=roster.under_ids_of(list(self.students.values())))

    @property
    def fingerprint(self) -> str:
        """Return an identifier of this handout that does not reveal its secret."""
        return hashlib.sha256(self.secret.encode()).hexdigest()[:16]

    def values(self, assignment: str, student: Student | None) -> dict[str, Any]:
        """Return the parameter values of a student's copy.

        All students get the same seed if the handout has no roster and is not shared.
        """
        chosen = self.assignments[assignment]
        who = student.id if student and (self.students or self.shared) else ""
        if self.shared:  # The notebook derives this seed itself, so it cannot use the secret.
            seed = seed_of(self.fingerprint, who)
        else:
            digest = hmac.digest(bytes.fromhex(self.secret), who.encode(), hashlib.sha256)
            seed = int.from_bytes(digest) % 2**31  # Every library accepts a seed of this size.
        return chosen.values | ({"seed": seed} if chosen.seeded else {})

    def data_owner(self, assignment: str, team: Iterable[Student]) -> Student:
        """Return whose data a team has. A shared notebook takes the smallest of their seeds."""
        return min(team, key=lambda student: self.values(assignment, student).get("seed", 0))

    def save(self, private: Path) -> None:
        """Write the key into the handout's private folder."""
        text = json.dumps({"format": FORMAT, **asdict(self)}, indent=1, default=_encode_date)
        write_text(private / KEY, text + "\n")


def _encode_date(value: date) -> dict[str, str]:
    """Return a parameter's date, or date and time, as JSON data."""
    return {f"${type(value).__name__}": value.isoformat()}


def _decode_dates(data: Any) -> Any:
    """Return JSON data with the dates that `_encode_date` stored in it."""
    match data:
        case {"$date": text}:
            return date.fromisoformat(text)
        case {"$datetime": text}:
            return datetime.fromisoformat(text)
        case dict():
            return {name: _decode_dates(item) for name, item in data.items()}
        case list():
            return [_decode_dates(item) for item in data]
    return data


def private_folder(handout: Path) -> Path:
    """Return the folder that holds the key, given the handout's folder or that folder itself."""
    for folder in (handout / PRIVATE, handout):
        if (folder / KEY).is_file():
            return folder
    raise InputError(f"{handout} has no {PRIVATE}/{KEY}. Name the folder that kit handout wrote.")


def load_key(private: Path) -> Key:
    """Load a key. Format 1 may lack any field that has a default."""

    def parse_assignment(stored: dict[str, Any]) -> Assignment:
        fields = dict(nbformat.from_dict(stored))
        return Assignment(**fields | {"values": _decode_dates(stored["values"])})

    def parse(stored: dict[str, Any]) -> Key:
        return Key(
            stored["secret"],
            {name: parse_assignment(part) for name, part in stored["assignments"].items()},
            {folder: Student(**student) for folder, student in stored["students"].items()},
            Roster(**stored.get("roster", {})),
            stored.get("shared", False),
            stored.get("accepted_ids", {}),
            stored.get("install"),
        )

    return read_versioned(private / KEY, FORMAT, parse)


def draw_lab_data(key: Key, folder: Path) -> dict[str, LabJudge]:
    """Draw the data of each lab from the key's secret, and return its judge by the lab's ID.

    For each lab, a file in `folder` receives what a submission may see: the inputs and the lab's
    `run` function. The true values stay in the grader's process.
    """
    judges: dict[str, LabJudge] = {}
    for name, assignment in key.assignments.items():
        for cell in assignment.master.cells:
            if not (id := lab_id(cell)):
                continue
            try:
                lab = load_lab(id, cell.source)
                inputs, truth = lab.draw(lab_seed(id, key.secret))
                # cloudpickle stores `run` by value, with only the variables that it uses.
                (folder / id).write_bytes(cloudpickle.dumps((lab.run, inputs)))
            except Exception as error:
                raise InputError(
                    f"{name}: the lab {id} cannot draw its tables. {summarize_error(error)} "
                    "Its cell must run alone, with imports of its own."
                ) from None
            judges[id] = partial(lab.outcome, truth=truth)
    return judges
