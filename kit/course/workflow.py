"""Grade a batch of submissions from start to finish. This is what ``kit grade`` does.

1. `inbox` reads the files, and `gradebook_edits` adds the marks that were typed into the sheet.
   `marking_page` adds the marks that were saved in the browser.
2. `submissions` decides to which student and assignment each file belongs.
3. `grading` runs the notebooks and marks the answers.
4. `gradebook` and `feedback` write the results.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kit.course import feedback, grading, migration
from kit.course.gradebook import GradebookRow, gradebook_records, unclaimed_files, write_gradebook
from kit.course.gradebook_edits import apply_rows, match_rows, parse_penalty, read_sheet
from kit.course.inbox import SubmittedFile, read_submitted_files
from kit.course.key import FILES, Key, load_key, private_folder
from kit.course.mark_store import FORMAT, GRADEBOOK, STORE, GradingOptions, Store
from kit.course.marking_page import PageEdit, apply_page_edits, read_page_edits
from kit.course.process import RunLimits
from kit.course.roster import Roster, read_roster
from kit.course.submissions import combine, sort_files
from kit.course.upload import UPLOAD, marks_column, upload_notes, uploaded_rows
from kit.errors import InputError
from kit.files import read_versioned
from kit.wording import count, format_names


@dataclass(frozen=True)
class GradedBatch:
    """The gradebook's rows, the names of the other files to use, and notes for the instructor."""

    rows: list[GradebookRow]
    files: list[str]
    notes: list[str]


def grade_submissions(
    handout: Path,
    source: Path | None,
    output: Path,
    *,
    options: Mapping[str, Any],
    roster: Path | None,
    workers: int | None,
) -> GradedBatch:
    """Grade the submissions of a handout, and add them to the gradebook in the folder `output`.

    `source` holds new submissions or is a saved file of marks. Without it, the gradebook is only
    brought up to date. `options` are the fields of `GradingOptions` that are to change, and
    `roster` is a later export of the class; both are remembered.
    """
    private = private_folder(handout)
    original_key = load_key(private)
    files, edits = _read_source(source, output, original_key)
    later_roster = _read_later_roster(roster, original_key) if roster else None

    def open_with_changes(note: Callable[[str], None]) -> Store:
        store = _open_store(output, original_key, note)
        store.options = replace(store.options, **options)
        if later_roster:
            store.remember_roster(later_roster, original_key)
        if edits:
            note(f"{source}: {count(apply_page_edits(edits, store), 'new change')}.")
        return store

    folder = feedback.output_folder(output)
    with folder.locked():
        notes: list[str] = []
        store = open_with_changes(notes.append)
        key, chosen = store.with_latest_roster(original_key), store.options
        if chosen.column and not key.roster.rows:
            raise InputError(
                "--column goes with a roster. Give your platform's export with --roster."
            )
        parse_penalty(chosen.late_penalty, key.points, "--late-penalty")  # Fail before the runs.
        column, column_notes = marks_column(key, chosen.column, chosen.out_of)
        files = combine(store.submissions, files)
        records = gradebook_records(store, sort_files(files, key), key)
        feedback.reserve(folder, key, records)
        limits = RunLimits(private / FILES, chosen.timeout, chosen.memory, chosen.max_output)
        grading.grade(key, records, limits, cache=private / "runs", workers=workers)
        store = open_with_changes(lambda text: None)  # The sheet may have been saved meanwhile.
        store.submissions = files
        rows = write_gradebook(output, store, records, key, column.heading)
        written = feedback.write_feedback(folder, key, rows, column, store.page_edits)
    if not uploaded_rows(key.roster, rows):
        written = [name for name in written if name != UPLOAD]
    notes += column_notes + _class_notes(rows, key, chosen) + upload_notes(key, rows)
    return GradedBatch(rows, written, notes)


def _open_store(folder: Path, key: Key, note: Callable[[str], None]) -> Store:
    """Load the store in `folder`, with the edits in its gradebook applied. Nothing is written."""

    def parse(stored: dict[str, Any]) -> tuple[Store, int]:
        if stored["format"] == 1:
            return migration.from_format_1(stored, folder, key.questions), 1
        return Store.from_json(stored), FORMAT

    book = folder / GRADEBOOK
    if not (folder / STORE).exists():
        if book.exists():
            raise InputError(f"{book} exists without its {STORE}. Move it, or choose another -o.")
        return Store(key.fingerprint)
    store, format = read_versioned(folder / STORE, FORMAT, parse)
    if store.handout != key.fingerprint:
        raise InputError(f"{book} belongs to another handout. Choose another folder with -o.")
    if format == 1:
        migration.import_sheet(book, store, key, note)
    else:
        apply_rows(match_rows(book, read_sheet(book, note), store, key), store, key, note)
    return store


def _read_source(
    source: Path | None, output: Path, key: Key
) -> tuple[list[SubmittedFile], list[PageEdit]]:
    """Return the new submissions in `source`, or its edits if it is a saved file of marks."""
    if source and source.suffix.casefold() != ".json":
        files = read_submitted_files(source)
        if not any(file.cells or file.problem for file in files):
            raise InputError(f"{source} holds no notebook. Name the folder or zip of submissions.")
        return files, []
    edits = read_page_edits(source, key) if source else []
    if not (output / STORE).exists():
        raise InputError(
            f"{output} holds no gradebook yet. Name the folder or zip of submissions, or give the "
            "gradebook's folder with -o."
        )
    return [], edits


def _read_later_roster(path: Path, key: Key) -> Roster:
    """Read a later export of the class. Raise an error if it is another class's."""
    roster = read_roster(path)
    if key.with_roster(roster).roster.rows.keys().isdisjoint(s.id for s in key.students.values()):
        raise InputError(
            f"{path} has none of the IDs in the roster that was given to kit handout. "
            "Give an export of the same class."
        )
    return roster


def _class_notes(rows: list[GradebookRow], key: Key, options: GradingOptions) -> list[str]:
    """Tell the instructor what was done about missing work, late work and pairs."""
    notes = []
    if missing := sum(row.status == "missing" and not row.excused for row in rows):
        if not options.zero_missing:
            outcome = "They get no mark, unless you give --zero-missing."
        elif unclaimed := unclaimed_files(rows, key):
            outcome = (
                f"They get no zeros until you have looked at {format_names(unclaimed)}, which "
                "may be the work of one of them."
            )
        else:
            outcome = "They get 0."
        notes.append(f"Students who handed in nothing: {missing}. {outcome}")
    if late := sum(row.record.is_late for row in rows):
        outcome = f"The late penalty is {options.late_penalty}."
        if not options.late_penalty:
            outcome = "They lose nothing, unless you give --late-penalty."
        notes.append(f"Students whose work is late: {late}. {outcome}")
    elif options.late_penalty:
        notes.append(
            "No file's name marks it as late. To penalize a student, fill in the column "
            f"'late penalty' of {GRADEBOOK}."
        )
    if paired := sum(bool(row.record.partners) for row in rows):
        notes.append(f"Students who share a notebook and its marks: {paired}. See the notes.")
    return notes
