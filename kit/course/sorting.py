"""The handed-in files, sorted by student and notebook before any of them runs."""

from dataclasses import dataclass, field

from kit.course.inbox import HandedIn
from kit.course.key import Key
from kit.course.marks import Mark
from kit.course.owners import Owner, find_assignment, find_owners
from kit.course.roster import Student

LATE = "The platform marks it as late."


@dataclass
class Sheet:
    """One row of the gradebook. `doubts` are for the instructor, `problems` for the student too."""

    student: Student
    marks: dict[str, Mark] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    needs_a_look: bool = False
    handed_in: bool = False
    remarks: list[str] = field(default_factory=list)  # for the instructor, with nothing to settle
    versions: dict[str, list[HandedIn]] = field(default_factory=dict)  # by notebook, latest first
    returned_as: str = ""  # the path under which the platform takes her feedback
    former_ids: set[str] = field(default_factory=set)

    def doubt(self, text: str) -> None:
        self.doubts.append(text)
        self.needs_a_look = True


def sort_files(files: list[HandedIn], key: Key) -> list[Sheet]:
    """A sheet for every student of the roster, and one for every notebook that is nobody's."""
    sheets = {student: Sheet(student) for student in key.students.values()}
    owned = list(zip(files, find_owners(files, key), strict=True))
    for file, owner in owned:
        if not (file.cells or file.problem or owner.student in sheets):
            continue  # such as a platform's index page
        student = owner.student or Student(file.path)
        _add(file, owner, sheets.setdefault(student, Sheet(student)), key)
        for candidate in owner.candidates if owner.student is None else ():
            sheets[candidate].doubt(f"{file.path} may be hers.")
            sheets[candidate].handed_in = True
    uploads = {file.path: owner.upload for file, owner in owned if owner.upload and owner.student}
    orders = {path: upload.order for path, upload in uploads.items()}
    for sheet in sheets.values():
        for versions in sheet.versions.values():
            versions.sort(key=lambda file: orders.get(file.path, ""), reverse=True)
            if latest := uploads.get(versions[0].path):
                sheet.returned_as = latest.feedback
    return list(sheets.values())


def _add(file: HandedIn, owner: Owner, sheet: Sheet, key: Key) -> None:
    sheet.handed_in = True
    sheet.former_ids.add(owner.former_id)
    if owner.upload and owner.upload.is_late and LATE not in sheet.remarks:
        sheet.remarks.append(LATE)
    assignment = find_assignment(file, key)
    if owner.student is None:
        sheet.doubt(owner.doubt)
    elif file.problem:
        sheet.doubt(f"{file.path}: {file.problem}.")
    elif file.cells and assignment is None:
        sheet.doubt(f"{file.path} is none of the handout's notebooks.")
    elif file.cells and assignment:
        versions = sheet.versions.setdefault(assignment, [])
        if all(file.text != other.text for other in versions):
            versions.append(file)
        if owner.doubt:
            sheet.doubt(f"{file.path}: {owner.doubt}")
