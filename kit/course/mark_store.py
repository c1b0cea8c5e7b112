"""Store the submissions and the instructor's entries that lie behind a gradebook.

The automatic marks follow from the stored submissions, so they do not depend on the order in which
those were graded. ``gradebook.csv`` is only a view of the store. The fields of the classes below
are stored under their names.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from nbformat import from_dict

from kit.course.inbox import SubmittedFile
from kit.course.key import Key
from kit.course.roster import Roster
from kit.files import write_text
from kit.report.provenance import json_digest

FORMAT = 2
STORE, GRADEBOOK = ".kit-grading.json", "gradebook.csv"
# Two values that take the place of an answer's digest.
NO_ANSWER = ""  # Nothing was handed in.
UNKNOWN_ANSWER = "?"  # The work was graded into a store of format 1, which did not keep it.

NEEDS_REVIEW, VERSION, PENALTY = "needs a look", "row version", "late penalty"
FIRST_COLUMNS = ("id", "name")
LAST_COLUMNS = (PENALTY, "total", "out of", "status", "notes", VERSION)
FIXED_COLUMNS = (*FIRST_COLUMNS, *LAST_COLUMNS)


def question_heading(id: str) -> str:
    """Return the heading of a question's column, which differs from all the fixed headings."""
    return f"{id} (question)" if id in FIXED_COLUMNS else id


def digest(data: Any) -> str:
    """Return a short digest of JSON data."""
    return json_digest(data)[:12]


def format_mark(points: float | None) -> str:
    """Format a mark. Only one with more than six decimals is rounded, to three.

    >>> [format_mark(points) for points in (1000.125, 0.0625, 2 / 3, 4.0, None)]
    ['1000.125', '0.0625', '0.667', '4', '']
    """
    if points is None:
        return ""
    is_short = abs(points - round(points, 6)) < 1e-9
    return f"{round(points, 6 if is_short else 3):.15g}"


@dataclass
class RowVersion:
    """A student's row as the kit once wrote it. A cell that differs from it has been edited."""

    cells: dict[str, str]  # The text under each heading.
    answers: dict[str, str]  # The digest of the answer to each question.
    notes: str = ""  # The reasons why the row needed a look.
    gaps: list[str] = field(default_factory=list)  # Marking these questions settles the row.
    unread: list[str] = field(default_factory=list)  # These written answers waited for a mark.
    automatic: dict[str, float | None] = field(default_factory=dict)  # The kit's own marks.


@dataclass
class InstructorRecord:
    """What the instructor typed for one student, and the versions of that student's row."""

    name: str = ""
    marks: dict[str, dict[str, float]] = field(default_factory=dict)  # By question and answer.
    comments: dict[str, dict[str, str]] = field(default_factory=dict)  # By question and answer.
    # The automatic mark that each typed one replaced. A corrected key may change the former.
    overridden: dict[str, float | None] = field(default_factory=dict)
    penalty: float | None = None  # A typed late penalty, in points.
    columns: dict[str, str] = field(default_factory=dict)  # The instructor's own columns.
    settled: str | None = None  # The notes that the instructor has accepted.
    conflicts: list[str] = field(default_factory=list)  # They quote entries that were replaced.
    versions: dict[str, RowVersion] = field(default_factory=dict)  # The latest comes last.
    imported: dict[str, float] | None = None  # Automatic marks whose submission is not stored.
    imported_texts: dict[str, str] = field(default_factory=dict)  # Its written answers.

    @property
    def has_entries(self) -> bool:
        """Return whether the instructor typed a mark or filled in an added column."""
        return any(self.marks.values()) or any(self.columns.values())

    @property
    def latest(self) -> RowVersion:
        """Return the version of the row that was written last."""
        return next(reversed(self.versions.values()))

    def typed(self, answers: dict[str, str]) -> dict[str, float]:
        """Return the typed marks that were given for these answers, by question."""
        return {
            question: marks[answers[question]]
            for question, marks in self.marks.items()
            if answers.get(question) in marks
        }

    def set_mark(
        self,
        question: str,
        answer: str,
        points: float | None,
        shown: RowVersion,
        seen: Sequence[str] = (),
    ) -> None:
        """Store the mark for an answer, or remove it if `points` is None.

        `shown` is the version of the row that the instructor was looking at, and `seen` holds the
        marks that were shown for this answer.
        """
        marks = self.marks.setdefault(question, {})
        stored = format_mark(marks.pop(answer, None))
        self.note_conflict(question, stored, format_mark(points), seen)
        if points is not None:
            marks[answer] = points
        if question in shown.automatic:
            self.overridden[question] = shown.automatic[question]

    def settle(self, shown: RowVersion) -> None:
        """Accept the notes of a version of the row."""
        if self.settled is None or shown.notes not in self.settled:
            self.settled = f"{self.settled or ''} {shown.notes}"

    def fill_with_zeros(self, shown: RowVersion) -> None:
        """Give 0 for the questions that have no mark, except for written answers not yet read."""
        unmarked = set(shown.gaps) - set(shown.unread) - set(self.typed(shown.answers))
        for question in sorted(unmarked):
            if shown.automatic.get(question) is None:
                self.set_mark(question, shown.answers[question], 0, shown)

    def note_conflict(self, heading: str, old: object, new: object, seen: Sequence[str]) -> None:
        """Flag the row if an entry replaces another that is not among those the instructor saw."""
        note = f"Two copies of the gradebook differ under {heading}: '{new}' replaced '{old}'."
        if old not in ("", new, *seen) and note not in self.conflicts:
            self.conflicts.append(note)

    def take_over(self, other: "InstructorRecord") -> None:
        """Move the entries of another row, which belongs to the same student, into this one."""
        for question, marks in other.marks.items():
            self._merge(self.marks.setdefault(question, {}), marks, question)
        for question, comments in other.comments.items():
            self._merge(self.comments.setdefault(question, {}), comments, question)
        self._merge(self.columns, other.columns)
        if self.penalty is None:
            self.penalty = other.penalty
        self.settled = self.settled or other.settled
        other.marks, other.comments, other.columns = {}, {}, {}
        other.imported = other.penalty = None

    def _merge(self, ours: dict[str, Any], theirs: dict[str, Any], heading: str = "") -> None:
        """Add the entries that `ours` lacks, and record a conflict for each that differs."""
        for name, value in theirs.items():
            self.note_conflict(heading or name, value, ours.setdefault(name, value), seen=[])


@dataclass(frozen=True)
class GradingOptions:
    """The options of ``kit grade`` that are remembered from one run to the next."""

    timeout: float = 300  # In seconds.
    memory: float = 4000  # In megabytes, as is the next.
    max_output: float = 100
    column: str | None = None  # The platform's assignment that receives the marks.
    out_of: float | None = None  # The maximum to which uploaded marks are scaled.
    late_penalty: str = ""  # Points, or a percentage of the maximum, as it was typed.
    zero_missing: bool = False


@dataclass
class Store:
    """The contents of the hidden file beside ``gradebook.csv``."""

    handout: str  # The fingerprint of the key.
    submissions: list[SubmittedFile] = field(default_factory=list)
    records: dict[str, InstructorRecord] = field(default_factory=dict)  # By the student's ID.
    columns: list[str] = field(default_factory=list)  # The instructor's own headings, in order.
    options: GradingOptions = field(default_factory=GradingOptions)
    roster: Roster | None = None  # A later export of the class.
    replaced_roster: str = ""  # The digests of the key's roster and of its parts at that time.
    page_edits: list[str] = field(default_factory=list)  # The IDs of those already applied.

    def remember_roster(self, roster: Roster, key: Key) -> None:
        """Use a later export of the class in place of the key's roster from now on."""
        parts = [asdict(key.roster), key.roster.most, *key.roster.rows.values()]
        self.roster, self.replaced_roster = roster, " ".join(map(digest, parts))

    def with_latest_roster(self, key: Key) -> Key:
        """Return the key with the remembered roster, and what the key's own has gained since."""
        if not self.roster:
            return key
        ours, theirs = key.with_roster(self.roster).roster, key.roster
        old = set(self.replaced_roster.split())
        if digest(asdict(theirs)) in old or set(ours.kept_columns) != set(theirs.kept_columns):
            return replace(key, roster=ours)
        # The cells are merged, so that an excusal in either roster is kept.
        changed = {id: row for id, row in theirs.rows.items() if digest(row) not in old}
        rows = {id: ours.rows.get(id, {}) | row for id, row in changed.items()}
        most = {} if digest(theirs.most) in old else theirs.most
        return replace(key, roster=ours.updated_by(replace(theirs, rows=rows, most=most)))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Store":
        """Build a store from the JSON data that `save` wrote."""
        fields = {name: value for name, value in stored.items() if name != "format"}
        fields["submissions"] = [SubmittedFile(**from_dict(file)) for file in stored["submissions"]]
        for id, record in stored["records"].items():
            versions = {name: RowVersion(**row) for name, row in record["versions"].items()}
            fields["records"][id] = InstructorRecord(**record | {"versions": versions})
        fields["options"] = GradingOptions(**stored["options"])
        fields["roster"] = stored["roster"] and Roster(**stored["roster"])
        return cls(**fields)

    def save(self, folder: Path) -> None:
        """Write the store into `folder`, whole or not at all."""
        write_text(folder / STORE, json.dumps({"format": FORMAT, **asdict(self)}))
