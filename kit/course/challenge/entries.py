"""Find a challenge's entries in a folder, or in the archive that a learning platform exports."""

import re
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from kit.course.inbox import MAX_FILE, MAX_TOTAL
from kit.course.platforms import Upload, read_upload, without_copy_number
from kit.data.archives import ArchiveMember, walk
from kit.errors import InputError
from kit.files import unique_name

_ENTRY_FILE = re.compile(r"(?i)[\w .()-]{1,100}\.(csv|resu|conf|feat)")


@contextmanager
def open_entries(place: Path, sets: Collection[str] = ()) -> Iterator[dict[str, Path]]:
    """Yield the folder or zip of each entry in `place`, by the entrant's name.

    The entries of an archive are copied to a temporary folder, which lasts until the block ends.
    `sets` are the names of the challenge's data sets.
    """
    if place.is_dir() and not any(read_upload(path.name) for path in place.iterdir()):
        yield _entries_in_folder(place)
        return
    if not (place.is_dir() or zipfile.is_zipfile(place)):
        raise InputError(f"{place} is neither a folder nor a zip. Name one that holds the entries.")
    with tempfile.TemporaryDirectory(prefix="kit-") as scratch, walk(place) as members:
        teams, entries, size = _group_by_team(members, sets), {}, 0
        if not teams:
            raise InputError(f"{place} holds no folder or zip. It should hold one for each entry.")
        for number, (name, files) in enumerate(teams.items(), 1):
            folder = Path(scratch, f"entry {number}")
            folder.mkdir()
            for position, (file_name, content) in enumerate(_entry_files(files)):
                if (size := size + len(content)) > MAX_TOTAL:
                    raise InputError(f"{place} is too large. Unpack it, and name the folder.")
                # Files of the same name are kept apart, so that scoring can refuse them.
                (folder / str(position)).mkdir()
                (folder / str(position) / _original_name(file_name, sets)).write_bytes(content)
            entries[name] = folder
        yield entries


def _entries_in_folder(folder: Path) -> dict[str, Path]:
    """Return the path of each entry in `folder`, by the entrant's name."""
    paths = [p for p in sorted(folder.iterdir()) if not p.name.startswith((".", "__MACOSX"))]
    if not paths:
        raise InputError(f"{folder} is empty. It should hold a folder or zip per entry.")
    if all(path.is_file() and path.suffix.lower() != ".zip" for path in paths):
        raise InputError(
            f"{folder} holds no folder or zip. If it is one entry, name the folder that holds it."
        )
    names = [path.name.removesuffix(".zip") for path in paths]
    return {n if names.count(n) == 1 else p.name: p for n, p in zip(names, paths, strict=True)}


def _group_by_team(
    members: list[ArchiveMember], sets: Collection[str]
) -> dict[str, list[ArchiveMember]]:
    """Return the files of each entrant, under the names that the entrant gave them.

    Of a platform's uploads with the same name, only the latest is kept.
    """
    tops = {member.name.partition("/")[0] for member in members}
    # A zip of the folder of entries has that folder around them all.
    is_wrapped = len(tops) == 1 and not any(map(read_upload, tops))
    is_wrapped &= all("/" in m.name and not _is_loose(m.name.partition("/")[2]) for m in members)
    uploads: dict[str, list[tuple[Upload, ArchiveMember]]] = defaultdict(list)
    teams: dict[str, list[ArchiveMember]] = defaultdict(list)
    for member in members:
        path = member.name.partition("/")[2] if is_wrapped else member.name
        top = path.partition("/")[0]
        if upload := read_upload(top):
            own_name = path.removeprefix(upload.prefix).lstrip("/_")
            uploads[upload.account].append((upload, ArchiveMember(own_name, member.open)))
        elif not _is_loose(path):
            teams[top.removesuffix(".zip")].append(member)
    for account, pairs in uploads.items():
        pairs.sort(key=lambda pair: pair[0].order)
        latest = {_original_name(member.name, sets): member for _, member in pairs}
        teams[unique_name(pairs[-1][0].name or account, teams)] = list(latest.values())
    return teams


def _original_name(path: str, sets: Collection[str]) -> str:
    """Return a path without a copy's number, which the end of a name like "week-2" is not."""
    return path if PurePosixPath(path).stem.casefold() in sets else without_copy_number(path)


def _is_loose(path: str) -> bool:
    """Return whether a path is a single file, rather than a zip or a file in a folder."""
    return "/" not in path and not path.casefold().endswith(".zip")


def _entry_files(members: list[ArchiveMember], nesting: int = 1) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each file that can be part of an entry, also inside zips.

    A file that cannot be read is left out, so that scoring reports it as missing.
    """
    for member in members:
        name = PurePosixPath(member.name).name
        try:
            if name.casefold().endswith(".zip") and nesting:
                with walk(member.read(MAX_FILE)) as inner:
                    yield from _entry_files(inner, nesting - 1)
            elif _ENTRY_FILE.fullmatch(name):
                yield name, member.read(MAX_FILE)
        except InputError:
            continue
