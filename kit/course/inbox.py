"""Read the files that a class handed in, from a folder or a learning platform's zip archive.

An archive is read in memory and never unpacked, so it cannot write anywhere or fill the disk.
"""

import hashlib
import json
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from nbformat import NotebookNode, from_dict

from kit.course.pasted_images import extract_pictures
from kit.data.archives import ArchiveMember, walk
from kit.errors import InputError

MAX_FILE = 100 * 1024**2
MAX_TOTAL = 4 * 1024**3  # The number of bytes that may be read in all.
MAX_FILES = 50_000
MAX_CODE = 2 * 1024**2  # The size of one notebook without its outputs.
NESTING = 2  # A student's own archive may lie inside the platform's.


@dataclass(frozen=True)
class SubmittedFile:
    """One submitted file. A notebook has `cells`, and an unreadable file has a `problem`.

    The fields are stored under these names in the gradebook's store.
    """

    path: str
    cells: list[NotebookNode] = field(default_factory=list)
    student: str = ""  # The student ID in the notebook's metadata.
    problem: str = ""
    content: str = ""  # The `content_digest` of a file that has no cells.
    class_folder: str = ""  # Older stores name the top folder here if it was the class's.

    @property
    def text(self) -> str:
        """Return the sources of all the cells as one string."""
        return "\n".join(cell.source for cell in self.cells)


def content_digest(start: bytes) -> str:
    """Return a digest of a file's first `MAX_CODE` bytes, whichever line endings it has."""
    return hashlib.sha256(start[:MAX_CODE].replace(b"\r\n", b"\n")).hexdigest()


def read_submitted_files(place: Path) -> list[SubmittedFile]:
    """Return the files in a folder or zip, except hidden ones, sorted by path.

    `place` may also be a single notebook.
    """
    inbox = _Inbox()
    if place.is_dir() or zipfile.is_zipfile(place):
        files = inbox.within("", place, NESTING if place.is_dir() else NESTING - 1)
    elif place.is_file() and place.suffix == ".ipynb":
        files = inbox.read(place.name, ArchiveMember(place.name, partial(place.open, "rb")), 0)
    else:
        raise InputError(
            f"{place} is not a folder, a notebook or an intact zip archive. Check the path, or "
            "download the submissions again."
        )
    return sorted(files, key=lambda file: file.path)


class _Inbox:
    """Reads folders and archives, within limits on the total size and number of files."""

    def __init__(self) -> None:
        self.bytes_left, self.files_left = MAX_TOTAL, MAX_FILES

    def within(self, name: str, source: Path | bytes, nesting: int) -> Iterator[SubmittedFile]:
        """Yield the files of a folder or zip, and of the zips in it down to `nesting` levels."""
        try:
            with walk(source) as members:
                if len(members) > self.files_left:
                    problem = f"It holds {len(members):,} files, which is too many"
                    yield SubmittedFile(name, problem=problem)
                    return
                self.files_left -= len(members)
                for member in members:
                    yield from self.read(f"{name}/{member.name}".lstrip("/"), member, nesting)
        except InputError:
            yield SubmittedFile(name, problem="It is a damaged zip")

    def read(self, name: str, member: ArchiveMember, nesting: int) -> Iterator[SubmittedFile]:
        """Yield one file, or the files inside it if it is a zip."""
        is_zip = name.casefold().endswith(".zip") and nesting > 0
        named = ".ipynb" in PurePosixPath(name).name.casefold()
        limit = max(min(MAX_FILE, self.bytes_left), 0)
        try:
            # A notebook is known by its content too, since browsers add ".txt" or ".json".
            start = member.read(MAX_CODE)
            wanted = is_zip or named or start[:16].lstrip(b"\xef\xbb\xbf \r\n")[:1] == b"{"
            data = member.read(limit + 1) if wanted else b""
        except InputError as error:
            yield SubmittedFile(name, problem=f"The kit {error}")
            return
        self.bytes_left -= len(data)
        if len(data) > limit:
            yield SubmittedFile(name, problem="It is too large to read")
        elif is_zip:
            yield from self.within(name, data, nesting - 1)
        else:
            file = _parse(name, data, named)
            yield file if file.cells else replace(file, content=content_digest(start))


def _parse(name: str, data: bytes, named: bool) -> SubmittedFile:
    """Parse a notebook, or return a file without cells if the data is not one.

    Only what grading needs is read, so a notebook that nbformat would reject is still graded.
    `named` says whether the file's name marks it as a notebook.
    """
    try:
        stored = json.loads(data)
        cells = [_cell(cell) for cell in stored["cells"]]
        student = _field(stored, "metadata", "kit", "student")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return SubmittedFile(name, problem="It is not a readable notebook" if named else "")
    if not 0 < sum(len(cell.source) for cell in cells) <= MAX_CODE:
        return SubmittedFile(name, problem="Its cells are empty, or far too long")
    return SubmittedFile(name, cells, student=str(student or ""))


def _cell(stored: dict[str, Any]) -> NotebookNode:
    """Return a cell with only its type, source, tags, nbgrader ID and pasted pictures."""
    tags = _field(stored, "metadata", "tags")
    metadata = {
        "tags": tags if isinstance(tags, list) else [],
        "nbgrader": {"grade_id": _field(stored, "metadata", "nbgrader", "grade_id")},
    }
    source = "".join(stored.get("source") or "").encode(errors="replace").decode()
    kind = stored.get("cell_type")
    pictures: dict[str, str] = {}
    if kind != "code":
        source, pictures = extract_pictures(source, stored.get("attachments"))
    cell = {"cell_type": kind, "source": source, "metadata": metadata, "pictures": pictures}
    return from_dict(cell)


def _field(stored: Any, *keys: str) -> Any:
    """Return the value under a path of keys in JSON data, or None if there is none."""
    for key in keys:
        stored = stored.get(key) if isinstance(stored, dict) else None
    return stored
