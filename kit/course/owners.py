"""Decide which student a submitted file belongs to.

The evidence is, from strongest to weakest: what a learning platform wrote into the path, the names
and IDs in the rest of the path, and the handout that the notebook began as or the ID typed into it.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from kit.course.inbox import SubmittedFile
from kit.course.key import Key
from kit.course.platforms import BLACKBOARD, MOODLE, Upload, read_upload
from kit.course.roster import Student, heading, plain_id, words
from kit.course.shared_notebook import typed_ids

_NO_OWNER = "No student matches this file. Put the student's ID in its name, and grade it again."
_SEVERAL = "Its folder was taken as one student's. If it holds several, grade that folder itself."
_RENAME = "Move the file to a folder named by the student's ID, and grade that folder."


@dataclass(frozen=True)
class Owner:
    """The student to whom a file belongs. If that is unknown, `review_note` says what to do."""

    student: Student | None
    review_note: str = ""
    upload: Upload | None = None
    candidates: tuple[Student, ...] = ()  # The students to whom it may belong.
    path_id: str = ""  # Without a roster, the ID that the path gives if no platform wrote it.
    began_as: Student | None = None  # Whose handout, or whose typed ID, the notebook has.


def _without_roster(files: list[SubmittedFile], key: Key) -> list[Owner]:
    """Return each file's owner by its path, in which the top folder may be the class's.

    Top folders with several names in them are the class's if one has at least as many names as
    there are entries at the top. All the files decide this together, however they were batched.
    """
    paths = defaultdict(list)
    for file in files:
        if file.cells:
            top, slash, rest = file.path.partition("/")
            paths[top + slash].append(rest)
    names = {top: {_name_in(path, key) for path in paths[top]} - {""} for top in paths}
    several = {t for t in paths if len(names[t]) > 1 and len(paths[t]) > len(key.assignments)}
    classes = {file.class_folder for file in files}
    classes |= {top for top in several if all(map(read_upload, names[top]))}
    if any(len(names[top]) >= len(paths) for top in several):
        classes |= several
    owners = []
    for file in files:
        top = file.path.partition("/")[0] + "/"
        owner = _by_path(file, top if top in classes else "", key)
        is_doubtful = top in several and top not in classes and not owner.upload
        owners.append(replace(owner, review_note=_SEVERAL) if is_doubtful else owner)
    return owners


def files_of(id: str, files: list[SubmittedFile], key: Key) -> list[SubmittedFile]:
    """Return the files that were handed in for a row of the gradebook, without a partner's."""
    owned = zip(files, find_owners(files, key), strict=True)
    return [file for file, owner in owned if (owner.student or Student(file.path)).id == id]


def find_owners(files: list[SubmittedFile], key: Key) -> list[Owner]:
    """Return the owner of each file.

    The path takes precedence, because a learning platform records there who uploaded the file, even
    if it began as another student's handout.
    """
    if not key.students:
        owners = _without_roster(files, key)
        students = {owner.student for owner in owners if owner.student}
        if len({student.id for student in students}) == len(students):
            return owners
        # An account has one name, so paths such as ann_2026_05_hw only look like a platform's.
        return [Owner(Student(o.path_id)) if o.path_id else o for o in owners]
    index = _StudentIndex(key)
    owners = [index.owner(file) for file in files]
    # If two accounts match the same student, at least one of the matches is wrong.
    accounts = defaultdict(set)
    for owner in owners:
        if owner.upload and owner.candidates:
            accounts[owner.student].add(owner.upload.account)
    clash = f"Several of the platform's accounts lead to one student. {_RENAME}"
    return [
        Owner(None, clash, owner.upload, owner.candidates)
        if owner.student and owner.candidates and len(accounts[owner.student]) > 1
        else owner
        for owner in owners
    ]


def _without_titles(part: str, key: Key) -> str:
    """Remove the assignments' names, the extension and a suffix like "(1)" from a file's name."""
    for title in key.assignments:  # The "01" in a lesson's name is not a student's ID.
        part = re.sub(re.escape(title), "", part, flags=re.I)
    return re.sub(r"(?i)\.(ipynb|zip).*| *\(\d+\)", "", part)


def _name_in(path: str, key: Key) -> str:
    """Return the first part of a path that could name a student, or ""."""
    parts = [_without_titles(part, key) for part in path.split("/")]
    return next((part.strip(" _-") for part in parts if words(part)), "")


def _by_path(file: SubmittedFile, class_folder: str, key: Key) -> Owner:
    """Return a file's owner without a roster, by the platform's account or else by the path."""
    path = file.path
    name = _name_in(path.removeprefix(class_folder), key)
    for part in path.split("/"):
        if upload := read_upload(part):
            return Owner(Student(upload.account, upload.name), upload=upload, path_id=name)
        if name and name == _without_titles(part, key).strip(" _-"):
            break
    if key.shared and not name:
        name = ", ".join(typed_ids(file.cells, {}))
    note = "" if name else "Its path names no student."
    return Owner(Student(name or PurePosixPath(path).stem), note)


def spellings(name: str, separator: str = "") -> set[str]:
    """Return the ways to join the words of a name, with the surname first or last."""
    parts = words(name)
    return {separator.join(parts[turn:] + parts[:turn]) for turn in range(len(parts))}


class _StudentIndex:
    """Finds the students of a roster by the IDs, names and seeds in a path or a notebook."""

    def __init__(self, key: Key) -> None:
        self.key, self.platform = key, key.roster.platform
        self.folders = {student: folder for folder, student in key.students.items()}
        self.by_own_id = {student.id: student for student in self.folders}
        self.by_seed = {
            str(key.values(name, student).get("seed")): student
            for student in self.folders
            for name in key.assignments
        }
        self.ids: dict[Student, list[str]] = {}
        # The keys are a column's heading and an ID. The heading "" stands for any column.
        self.by_id: dict[tuple[str, str], set[Student]] = defaultdict(set)
        self.by_name: dict[str, set[Student]] = defaultdict(set)
        self.by_word: dict[str, set[Student]] = defaultdict(set)
        for student, folder in self.folders.items():
            columns = key.roster.ids_of(student) or {"id": student.id}
            self.ids[student] = [student.id, *columns.values()]
            for column, id in [*columns.items(), *(("", id) for id in self.ids[student])]:
                id = re.sub(r"\D", "", id) if heading(column) == MOODLE.account else id
                self.by_id[heading(column), plain_id(id).casefold()].add(student)
            for spelling in spellings(student.name):
                self.by_name[spelling].add(student)
            known = words(" ".join([folder, student.name, *self.ids[student]]))
            for word in {*known, *spellings(student.name)}:
                self.by_word[word].add(student)

    def owner(self, file: SubmittedFile) -> Owner:
        """Return a file's owner, and the student whose handout it began as."""
        handout_owner = self._handout_owner(file)
        return replace(self._by_path(file, handout_owner), began_as=handout_owner)

    def _by_path(self, file: SubmittedFile, handout_owner: Student | None) -> Owner:
        """Return a file's owner, by the first part of its path that identifies a student."""
        unknown = None
        for part in file.path.split("/"):
            if not unknown and (upload := read_upload(part, self.platform)):
                if owner := self._by_upload(upload, handout_owner):
                    return owner
                unknown = upload
            named = self._students_named_in(_without_titles(part, self.key))
            if len(named) == 1 or handout_owner in named:
                student = handout_owner if handout_owner in named else named[0]
                return self._unconfirmed(student, unknown)
        return self._unconfirmed(handout_owner, unknown)

    def _unconfirmed(self, student: Student | None, upload: Upload | None) -> Owner:
        """Return an owner whom no platform confirms, found by the file's name or contents."""
        if not student:
            return Owner(None, _NO_OWNER)
        if not upload:
            return Owner(student)
        note = (
            f"The roster does not know {upload.platform.name}'s account {upload.account}, so it "
            "goes by its name or its handout. Grade with --roster and that platform's export."
        )
        return Owner(student, note, upload, (student,))

    def _by_upload(self, upload: Upload, handout_owner: Student | None) -> Owner | None:
        """Return the owner by the name and account that a platform wrote into the path.

        Return None if they match nobody and the roster does not list this platform's accounts.
        """
        platform, numbered = upload.platform, self._by_account(upload)
        named = self.by_name.get("".join(words(upload.name)), set())
        named = named or self.by_id.get(("", upload.name.casefold()), set())
        # An ID in another platform's roster may match by chance.
        if platform not in (self.platform, BLACKBOARD):
            numbered = numbered & {*named, handout_owner}
        if numbered and named and not numbered & named:
            note = f"{platform.name} gives one student's name and another's number. {_RENAME}"
            return Owner(None, note, upload, _sorted_by_id(numbered | named))
        candidates = _sorted_by_id(numbered & named or numbered or named)
        if len(candidates) > 1 and handout_owner in candidates:
            note = "Several students have this name, so it goes by the handout that it began as."
            return Owner(handout_owner, note, upload, candidates)
        if len(candidates) > 1:
            return Owner(None, f"Several students have this name. {_RENAME}", upload, candidates)
        has_accounts = platform is self.platform and bool(self.key.roster.column(platform.account))
        if not candidates:
            note = f"The roster lacks {platform.name}'s account {upload.account}. {_RENAME}"
            return Owner(None, note, upload) if has_accounts else None
        (student,) = candidates
        is_partial = not (numbered and named) and upload.name and (has_accounts or numbered)
        if is_partial and handout_owner is None:
            note = f"Of {platform.name}'s name and number, only one matches the roster."
            return Owner(student, note, upload)
        return Owner(student, "", upload, () if numbered else candidates)

    def _by_account(self, upload: Upload) -> set[Student]:
        """Return the students whose ID in the roster matches the account of an upload."""
        account = upload.account.casefold()
        if upload.platform is not BLACKBOARD:
            column = upload.platform.account
            return self.by_id.get((column, account), set()) if column else set()
        # Both the title before it and the username may hold underscores.
        endings = (account.split("_", n)[-1] for n in range(account.count("_") + 1))
        column = BLACKBOARD.account if self.key.roster.column(BLACKBOARD.account) else ""
        return next(filter(None, (self.by_id.get((column, end)) for end in endings)), set())

    def _handout_owner(self, file: SubmittedFile) -> Student | None:
        """Return the student whose handout the notebook began as, by its ID, metadata or seed."""
        if self.key.shared:
            known = self.key.accepted_ids
            ids = (known[id] for id in typed_ids(file.cells, known) if id in known)
            return self.by_own_id.get(next(ids, ""))
        by_seed = map(self.by_seed.get, re.findall(r"\d+", file.text))
        return self.by_own_id.get(file.student) or next(filter(None, by_seed), None)

    def _students_named_in(self, part: str) -> list[Student]:
        """Return the students who best match the name of a file or folder."""
        near = {student for word in words(part) for student in self.by_word.get(word, ())}
        strengths = {student: self._match_strength(part, student) for student in near}
        best = max(strengths.values(), default=0)
        return [student for student, strength in strengths.items() if strength == best > 0]

    def _match_strength(self, part: str, student: Student) -> int:
        """Return how well the name of a file or folder matches a student, where 0 is no match."""
        found, name = words(part), words(student.name)
        if part.casefold() in (self.folders[student], student.id.casefold()):
            return 1000
        # People number their files, so a short ID alone proves nothing.
        ids = [
            "".join(id)
            for id in map(words, self.ids[student])
            if found == id
            or (len("".join(id)) >= 3 and f" {' '.join(id)} " in f" {' '.join(found)} ")
        ]
        has_name = set(name) <= set(found) or not spellings(student.name).isdisjoint(found)
        # The longer match wins, so that "Ann Lee" does not claim the file of "Ann Lee Smith".
        name_length = len("".join(name)) if has_name else 0
        return max(map(len, ids), default=0) + name_length


def _sorted_by_id(students: set[Student]) -> tuple[Student, ...]:
    return tuple(sorted(students, key=lambda student: student.id))
