"""A data set's or an entry's files, found by base name in a folder or a zip."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from kit.errors import InputError
from kit.files import PathLike

DEPTH = 3  # the public archives unpack to name/NAME/name_train.data


class Bundle:
    """The files whose names start with `prefix`, whatever their letter case and subfolder."""

    def __init__(self, path: PathLike, prefix: str, *, max_bytes: int):
        self.path, self.max_bytes = Path(path), max_bytes
        self._places: dict[str, list[Path | zipfile.ZipInfo]] = {}
        prefix = prefix.casefold()
        if self.path.is_dir():
            for file in _walk(self.path, DEPTH):
                if file.name.casefold().startswith(prefix):
                    self._places.setdefault(file.name.casefold(), []).append(file)
        elif not self.path.exists():
            raise InputError(f"{self.path} does not exist. Name a folder or a zip.")
        else:
            try:
                with zipfile.ZipFile(self.path) as archive:
                    members = archive.infolist()
            except (zipfile.BadZipFile, OSError, NotImplementedError, UnicodeError):
                raise InputError(f"{self.path} is neither a folder nor a whole zip.") from None
            for member in members:
                base = member.filename.replace("\\", "/").rpartition("/")[2].casefold()
                if base.startswith(prefix):
                    self._places.setdefault(base, []).append(member)

    def __contains__(self, name: str) -> bool:
        return name.casefold() in self._places

    def file(self, name: str) -> Path | None:
        """Where a file lies on disk, unless it is absent or inside a zip."""
        place = self._places.get(name.casefold(), [None])[0]
        return place if isinstance(place, Path) else None

    def lines(self, name: str) -> list[str]:
        """A file's lines. Blank ones are kept: in a sparse file they are rows of zeros."""
        first, *others = self._places[name.casefold()]
        raw = self._read(first, name)
        if any(self._read(other, name) != raw for other in others):
            raise InputError(f"{self.path} holds different files called {name}. Keep one.")
        if raw.isascii() and b"\0" not in raw:
            return raw.decode().splitlines()
        text = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        if text is None:
            raise InputError(f"{name} is not a text file.")
        return str(text).removeprefix("\ufeff").splitlines()

    def _read(self, place: Path | zipfile.ZipInfo, name: str) -> bytes:
        size = place.stat().st_size if isinstance(place, Path) else place.file_size
        if size > self.max_bytes:
            raise InputError(f"{name} has {size:,} bytes; the limit is {self.max_bytes:,}.")
        try:
            if isinstance(place, Path):
                return place.read_bytes()
            with zipfile.ZipFile(self.path) as archive, archive.open(place) as member:
                return member.read(size + 1)  # bounded, whatever the stream really holds
        except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError) as error:
            raise InputError(f"{name} in {self.path} cannot be read: {error}.") from None


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    try:
        children = sorted(folder.iterdir())
    except OSError:
        return
    yield from (child for child in children if child.is_file())
    for child in children:
        # Hidden folders hold stale copies, such as Jupyter's checkpoints.
        if depth > 1 and child.is_dir() and not child.name.startswith("."):
            yield from _walk(child, depth - 1)
