"""The files that a class handed in: a folder, or a zip as learning platforms export it.

A zip is read in memory and never unpacked, so it can neither write anywhere nor fill a disk.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO, Any

from nbformat import NotebookNode, from_dict

from kit.errors import InputError

MAX_FILE = 100 * 1024**2
MAX_TOTAL = 4 * 1024**3  # of all that is read from zips
MAX_FILES = 50_000
MAX_CODE = 2 * 1024**2  # of one notebook, without its outputs
NESTING = 2  # a student's own zip inside the platform's
_UNREADABLE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError)


@dataclass(frozen=True)
class HandedIn:
    """One file. A notebook has `cells`; one that cannot be read has a `problem`."""

    path: str
    cells: list[NotebookNode] = field(default_factory=list)
    student: str = ""  # whose handout it says it is
    problem: str = ""

    @property
    def text(self) -> str:
        return "\n".join(cell.source for cell in self.cells)


def read_inbox(place: Path) -> list[HandedIn]:
    """Every file that was handed in, less the hidden ones, in the order of their paths."""
    inbox = _Inbox()
    if place.is_dir():
        paths = [path for path in place.rglob("*") if path.is_file()]
        files = [
            file
            for path in paths
            if not _is_hidden(name := path.relative_to(place).as_posix())
            for file in inbox.from_disk(name, path)
        ]
    elif zipfile.is_zipfile(place):
        with place.open("rb") as stream:
            files = list(inbox.from_zip("", stream, NESTING))
    elif place.is_file() and place.suffix == ".ipynb":
        files = list(inbox.from_disk(place.name, place))
    else:
        raise InputError(f"{place} is neither a folder nor a whole zip of submissions.")
    return sorted(files, key=lambda file: file.path)


class _Inbox:
    def __init__(self) -> None:
        self.bytes_left, self.files_left = MAX_TOTAL, MAX_FILES

    def from_disk(self, name: str, path: Path) -> Iterator[HandedIn]:
        try:
            with path.open("rb") as stream:
                yield from self._read(name, stream, NESTING)
        except OSError as error:
            yield HandedIn(name, problem=f"It cannot be opened: {error.strerror}")

    def from_zip(self, name: str, stream: IO[bytes], nesting: int) -> Iterator[HandedIn]:
        try:
            archive = zipfile.ZipFile(stream)
        except _UNREADABLE:
            yield HandedIn(name, problem="It is a damaged zip")
            return
        members = [m for m in archive.infolist() if not m.is_dir() and not _is_hidden(m.filename)]
        if len(members) > self.files_left:
            yield HandedIn(name, problem=f"It holds {len(members):,} files, which is too many")
            return
        self.files_left -= len(members)
        for member in members:
            inner = f"{name}/{member.filename}".replace("\\", "/").lstrip("/")
            try:
                with archive.open(member) as contents:
                    yield from self._read(inner, contents, nesting - 1)
            except _UNREADABLE as error:
                yield HandedIn(inner, problem=f"It cannot be unpacked: {error}")

    def _read(self, name: str, stream: IO[bytes], nesting: int) -> Iterator[HandedIn]:
        start = stream.read(16)
        is_zip = name.casefold().endswith(".zip") and nesting > 0
        # A notebook is known by its content too, since browsers add ".txt" or ".json".
        named = ".ipynb" in PurePosixPath(name).name.casefold()
        if not (is_zip or named or start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{")):
            yield HandedIn(name)
            return
        limit = max(min(MAX_FILE, self.bytes_left), 0)
        data = start + stream.read(limit)
        self.bytes_left -= len(data)
        if len(data) > limit:
            yield HandedIn(name, problem="It is too large to read")
        elif is_zip:
            yield from self.from_zip(name, io.BytesIO(data), nesting)
        else:
            yield _parse(name, data, named)


def _is_hidden(name: str) -> bool:
    parts = name.replace("\\", "/").split("/")
    return any(part == "__MACOSX" or (part[:1] == "." and part.strip(".")) for part in parts)


def _parse(name: str, data: bytes, named: bool) -> HandedIn:
    """Only what grading needs, so that a notebook which nbformat would refuse still counts."""
    try:
        stored = json.loads(data)
        cells = [_cell(cell) for cell in stored["cells"]]
        student = _field(stored, "metadata", "kit", "student")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return HandedIn(name, problem="It is not a readable notebook" if named else "")
    if not 0 < sum(len(cell.source) for cell in cells) <= MAX_CODE:
        return HandedIn(name, problem="Its cells are empty, or far too long")
    return HandedIn(name, cells, student=str(student or ""))


def _cell(stored: dict[str, Any]) -> NotebookNode:
    tags = _field(stored, "metadata", "tags")
    metadata = {
        "tags": tags if isinstance(tags, list) else [],
        "nbgrader": {"grade_id": _field(stored, "metadata", "nbgrader", "grade_id")},
    }
    source = "".join(stored.get("source") or "").encode(errors="replace").decode()
    return from_dict({"cell_type": stored.get("cell_type"), "source": source, "metadata": metadata})


def _field(stored: Any, *keys: str) -> Any:
    for key in keys:
        stored = stored.get(key) if isinstance(stored, dict) else None
    return stored
