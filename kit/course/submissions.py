"""Sort the submitted files into a record for each student. No notebook is run here.

`kit.course.owners` finds who handed in each file. This module adds the partners who share a
notebook, and decides on whose data it is graded.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from kit.course.inbox import SubmittedFile
from kit.course.key import Key
from kit.course.marks import Mark
from kit.course.owners import Owner, find_owners, spellings
from kit.course.roster import Student, words
from kit.course.shared_notebook import typed_ids
from kit.wording import format_names, joined

ABSENT = "This student handed in nothing"
LATE = "The platform marks it as late."


@dataclass
class StudentRecord:
    """One student's files and automatic marks, from which a row of the gradebook is made.

    The student sees the `problems`. Only the instructor sees the `review_notes` and `remarks`.
    """

    student: Student
    marks: dict[str, Mark] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    review_notes: list[str] = field(default_factory=list)
    needs_review: bool = False
    handed_in: bool = False
    remarks: list[str] = field(default_factory=list)  # These need no review.
    # By assignment, with the latest upload first.
    versions: dict[str, list[SubmittedFile]] = field(default_factory=dict)
    counted: dict[str, SubmittedFile] = field(default_factory=dict)  # The best of those versions.
    # The student whose data a notebook is graded on, by its text, if that is another student.
    data_of: dict[str, Student] = field(default_factory=dict)
    partners: set[Student] = field(default_factory=set)  # Their IDs are in the same notebook.
    late_paths: set[str] = field(default_factory=set)
    returned_as: str = ""  # The path under which the platform accepts the feedback page.
    # This includes the files that are not notebooks.
    files: list[SubmittedFile] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)  # A digest for each question.
    # The IDs of other rows under which these files were once listed.
    other_ids: set[str] = field(default_factory=set)

    @property
    def is_late(self) -> bool:
        """Return whether the platform marks the work that counts as late."""
        return any(file.path in self.late_paths for file in self.counted.values() or self.files)

    def flag_for_review(self, text: str) -> None:
        """Add a note for the instructor, and mark the record as needing a review."""
        self.review_notes.append(text)
        self.needs_review = True


@dataclass(frozen=True)
class _Notebook:
    """A submitted notebook, with its owner's record and the name of its assignment."""

    file: SubmittedFile
    owner: Owner
    record: StudentRecord
    assignment: str

    def flag(self, text: str) -> None:
        """Ask the instructor to review the owner's row because of this notebook."""
        self.record.flag_for_review(f"{self.file.path}: {text}")

    def share_with(self, partner: StudentRecord, key: Key) -> None:
        """Add the notebook to a partner's record too, to be graded on the same data."""
        _add_file(self.file, Owner(partner.student, upload=self.owner.upload), partner, key)
        text = self.file.text
        partner.data_of[text] = self.record.data_of.get(text, self.record.student)


def combine(stored: list[SubmittedFile], new: list[SubmittedFile]) -> list[SubmittedFile]:
    """Return the stored and the new files, each once, in an order that depends only on them.

    A file that could not be read gives way to a readable notebook with the same path.
    """
    files = [*new, *stored]  # Of two equal files, the stored one is kept.
    readable = {file.path for file in files if file.cells}
    distinct = {
        (file.path, file.text, file.student, file.problem, file.content): file
        for file in files
        if file.cells or file.path not in readable
    }
    return [distinct[name] for name in sorted(distinct)]


def sort_files(files: list[SubmittedFile], key: Key) -> list[StudentRecord]:
    """Return a record for each student, and one for each notebook whose owner is unknown."""
    records = {student: StudentRecord(student) for student in key.students.values()}
    owned = list(zip(files, find_owners(files, key), strict=True))
    # The notebooks come first, because without a roster they say who the students are.
    owned.sort(key=lambda pair: not (pair[0].cells or pair[0].problem))
    claimed = {file.text: owner.student for file, owner in owned if owner.student and file.cells}
    for file, owner in owned:
        if not (file.cells or file.problem or owner.upload or owner.student in records):
            continue  # It is no submission. A platform's index page is an example.
        if owner.student is None and (claimant := claimed.get(file.text)):
            # The instructor has renamed the file to say whose it is.
            records[claimant].remarks.append(f"{file.path} is the same notebook.")
            records[claimant].other_ids.add(file.path)
            continue
        student = owner.student or Student(file.path)
        _add_file(file, owner, records.setdefault(student, StudentRecord(student)), key)
        if owner.student:
            continue
        for candidate in owner.candidates:
            records[candidate].flag_for_review(f"{file.path} may be this student's.")
            records[candidate].handed_in = True
    uploads = {file.path: owner.upload for file, owner in owned if owner.upload and owner.student}
    orders = {path: upload.order for path, upload in uploads.items()}
    for record in records.values():
        for versions in record.versions.values():
            versions.sort(key=lambda file: orders.get(file.path, ""), reverse=True)
            if latest := uploads.get(versions[0].path):
                record.returned_as = latest.platform.feedback.format(latest.prefix)
    notebooks = [
        _Notebook(file, owner, records[owner.student], name)
        for file, owner in owned
        if owner.student and file.cells and (name := _find_assignment(file, key))
    ]
    if key.students:
        _check_authors(notebooks, records, key)
    elif key.shared:
        _use_typed_ids(notebooks, key)
    return list(records.values())


def _add_file(file: SubmittedFile, owner: Owner, record: StudentRecord, key: Key) -> None:
    """Add a file to a student's record, with a note if it cannot be graded or is in doubt."""
    record.handed_in = True
    record.files.append(file)
    record.other_ids.add(owner.path_id)
    if owner.upload and owner.upload.is_late:
        record.late_paths.add(file.path)
        if LATE not in record.remarks:
            record.remarks.append(LATE)
    assignment = _find_assignment(file, key)
    if owner.student is None:
        record.flag_for_review(owner.review_note)
    elif file.problem:
        record.flag_for_review(f"{file.path}: {file.problem}.")
    elif file.cells and assignment is None:
        record.flag_for_review(f"{file.path} is none of the handout's notebooks.")
    elif file.cells and assignment:
        versions = record.versions.setdefault(assignment, [])
        if all(file.text != other.text for other in versions):
            versions.append(file)
        if owner.review_note:
            record.flag_for_review(f"{file.path}: {owner.review_note}")


def _find_assignment(file: SubmittedFile, key: Key) -> str | None:
    """Return the assignment that a file answers, by its questions' IDs or else by its name."""

    def similarity(name: str) -> tuple[int, bool]:
        asked = key.assignments[name].questions
        ids = {cell.metadata.nbgrader.grade_id for cell in file.cells if cell.metadata.nbgrader}
        named = sum(q.id in file.text or q.answer_cell in ids for q in asked)
        return named, " ".join(words(name)) in " ".join(words(file.path))

    best = max(key.assignments, key=similarity)
    return best if any(similarity(best)) or len(key.assignments) == 1 else None


def _check_authors(
    notebooks: list[_Notebook], records: dict[Student, StudentRecord], key: Key
) -> None:
    """Flag each notebook that has another student's data, and give partners their notebook."""
    uploaded = {(each.record.student, each.assignment) for each in notebooks}
    teams = [_team(each, key) if key.shared else [] for each in notebooks]
    declared = {
        (e.record.student, mate) for e, t in zip(notebooks, teams, strict=True) for mate in t
    }
    for each, team in zip(notebooks, teams, strict=True):
        student = each.record.student
        if student not in team:
            continue
        each.record.data_of[each.file.text] = key.data_owner(each.assignment, team)
        if len(team) > 2:
            each.flag(f"It has the IDs of {len(team)} students, who all get its marks.")
        for mate in (mate for mate in team if mate != student):
            each.record.partners.add(mate)
            if (mate, each.assignment) not in uploaded:
                each.share_with(records[mate], key)
                records[mate].partners.add(student)
            elif (mate, student) not in declared:
                each.flag(f"It also has the ID of {mate}, who handed in separately.")

    absent = [student for student, record in records.items() if not record.handed_in]
    for each, team in zip(notebooks, teams, strict=True):
        student, began_as, path = each.record.student, each.owner.began_as, each.file.path
        named = _students_named(each, absent, key)
        if began_as and began_as in named and student not in team:
            each.record.data_of[each.file.text] = began_as
        for mate in named:
            each.share_with(records[mate], key)
            records[mate].flag_for_review(
                f"{ABSENT}, but is named in {path}, by {student}. These are "
                "that notebook's marks. Accept them if the two worked together."
            )
        if began_as not in (None, student, *named) and student not in team:
            origin = "has the ID of" if key.shared else "began as the handout of"
            each.flag(f"It {origin} {began_as}, but was graded on the data of {student}.")
            if began_as in absent:
                records[began_as].flag_for_review(f"{ABSENT}, but {path} {origin} this student.")
    for record in records.values():
        if record.partners:
            record.remarks.append(f"Worked with {joined(sorted(map(str, record.partners)))}.")


def _team(notebook: _Notebook, key: Key) -> list[Student]:
    """Return the students whose IDs are typed into a shared notebook. Flag a faulty ID."""
    typed, accepted = typed_ids(notebook.file.cells, key.accepted_ids), key.accepted_ids
    if not typed:
        notebook.flag("It has no student ID. It was graded on this student's data.")
    if unknown := [id for id in typed if id not in accepted]:
        notebook.flag(f"The ID {format_names(unknown)} in it is not on the roster.")
    ids = {accepted.get(id) for id in typed}
    return [student for student in key.students.values() if student.id in ids]


def _students_named(notebook: _Notebook, students: list[Student], key: Key) -> list[Student]:
    """Return those of the students whom a notebook names, in its file's name or its own cells."""

    def searchable(text: str) -> str:
        # Without the owner's name, "Ann Lee Smith" does not seem to name "Ann Lee".
        spaced = f" {' '.join(words(text))} "
        return spaced.replace(f" {' '.join(words(notebook.record.student.name))} ", " ")

    if not students:
        return []
    upload, path = notebook.owner.upload, notebook.file.path
    in_path = searchable(path.replace(upload.prefix, " ") if upload else path)
    cells = key.assignments[notebook.assignment].own_cells(notebook.file.cells)
    in_cells = searchable(" ".join(cell.source for cell in cells))
    named = []
    for student in students:
        ids = [" ".join(words(id)) for id in (student.id, *key.roster.ids_of(student).values())]
        names = spellings(student.name, " ") | spellings(student.name)
        for term in (term for term in (*ids, *names) if len(term) >= 3):
            # In a cell, a single word or number may match by chance.
            is_distinctive = not (term.isalpha() or term.replace(" ", "").isdigit())
            if f" {term} " in in_path or (is_distinctive and f" {term} " in in_cells):
                named.append(student)
                break
    return named


def _use_typed_ids(notebooks: list[_Notebook], key: Key) -> None:
    """Without a roster, grade each shared notebook on the ID in it, and flag a repeated ID."""
    typed = [typed_ids(each.file.cells, {}) for each in notebooks]
    users = defaultdict(set)
    for each, ids in zip(notebooks, typed, strict=True):
        for id in ids:
            users[id].add(each.record.student)
    for each, ids in zip(notebooks, typed, strict=True):
        if not ids:
            each.flag("It has no student ID, so the data that it used is unknown.")
            continue
        each.record.data_of[each.file.text] = key.data_owner(each.assignment, map(Student, ids))
        if others := set().union(*(users[id] for id in ids)) - {each.record.student}:
            each.flag(f"The work of {joined(sorted(map(str, others)))} has the same student ID.")
        elif len(ids) > 1:
            each.flag(f"It has the IDs {format_names(ids)}. Without a roster, they get one row.")
