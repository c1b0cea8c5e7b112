"""Write files in an output folder without destroying anyone's work.

The folder has a manifest with the digest of each file that the kit wrote. The kit replaces or
removes a file only if it still has that digest.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from kit.errors import InputError
from kit.files import atomic_write, unique_name, write_text
from kit.report.provenance import file_digest

PAGE, PDF, RESULTS = "report.html", "report.pdf", "results.json"


class OutputFolder:
    """A folder of output files, with a manifest of those that the kit wrote.

    The manifest and the lock are kept in the subfolder `records`. Other commands use a different
    subfolder, so that their output can share a folder with a report.
    """

    def __init__(self, path: Path, records: str = ".kit-report") -> None:
        self.path = path
        self.records = path / records
        self._manifest = self.records / "written.json"
        self._finished = self.records / "finished.json"

    def _read_manifest(self) -> dict[str, list[str]]:
        """Return the accepted digests of each file that the kit wrote."""
        try:
            return dict(json.loads(self._manifest.read_text(encoding="utf-8"))["files"])
        except (OSError, ValueError, KeyError, TypeError):
            return {}

    def _write_manifest(self, written: Mapping[str, list[str]]) -> None:
        write_text(self._manifest, json.dumps({"format": 1, "files": written}, indent=1))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the folder for a `with` block. Raise InputError if another command has the lock."""
        self._check_is_folder()
        try:
            lock = FileLock(self._manifest.with_name("lock"), blocking=False).acquire()
        except Timeout:
            raise InputError(
                f"Another command is writing in {self.path}. Wait for it, or choose "
                "another folder with -o."
            ) from None
        with lock:
            yield

    def _check_is_folder(self) -> None:
        """Raise InputError if the path exists and is not a folder."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Name a folder with -o.")

    def is_free(self, name: str) -> bool:
        """Return whether a file is absent, or was written by the kit and has not changed since."""
        path = self.path / name
        if path.is_symlink() or (path.parent.exists() and not path.parent.is_dir()):
            return False
        if not path.exists():
            return True
        return path.is_file() and file_digest(path) in self._read_manifest().get(name, [])

    def reserve(self, names: Iterable[str]) -> None:
        """Raise InputError unless these files can be written. Call this before any long work."""
        self._check_is_folder()
        for name in names:
            if not self.is_free(name):
                raise InputError(
                    f"{self.path / name} would be overwritten, and the kit did not write it, "
                    "or it was changed since. Move it, or choose another folder with -o."
                )
        self._write_manifest(self._read_manifest())

    def write(self, files: Mapping[str, bytes], *, remove_others: bool) -> list[str]:
        """Write all the files, or none of them if an error occurs.

        If `remove_others` is true, also remove the unchanged files that the kit wrote earlier, and
        return their names.
        """
        self.reserve(files)
        old = self._read_manifest()
        new = {name: [hashlib.sha256(content).hexdigest()] for name, content in files.items()}
        with ExitStack() as moves:
            for name, content in files.items():
                moves.enter_context(atomic_write(self.path / name)).write_bytes(content)
            # Accept both versions of each file, in case the process stops between two moves.
            self._write_manifest(old | {name: old.get(name, []) + new[name] for name in new})
        if not remove_others:
            self._write_manifest(old | new)
            return []
        removed = []
        for name in sorted(old.keys() - new.keys()):
            path = self.path / name
            is_inside = path.resolve().is_relative_to(self.path.resolve())
            if is_inside and path.exists() and self.is_free(name):
                path.unlink()
                removed.append(name)
                with suppress(OSError):
                    path.parent.rmdir()  # This succeeds only if the folder is empty.
        self._write_manifest(new)
        return removed

    def set_aside(self, name: str) -> str | None:
        """Rename a file that the kit wrote, so that it is kept but no longer looks current.

        Return the new name, or None if there is no such file.
        """
        path = self.path / name
        if name not in self._read_manifest() or not path.is_file():
            return None
        stem = unique_name(f"earlier-{path.stem}", (other.stem for other in self.path.iterdir()))
        return path.rename(path.with_stem(stem)).name

    def mark_finished(self, key: str) -> None:
        """Record that the files just written are the complete report for `key`."""
        write_text(
            self._finished, json.dumps({"format": 1, "key": key, "files": self._read_manifest()})
        )

    def is_finished(self, key: str) -> bool:
        """Return whether the folder has the complete report for `key`, with no file changed."""
        try:
            stored = json.loads(self._finished.read_text(encoding="utf-8"))
            files = stored["files"]
            return stored["key"] == key and all(
                file_digest(self.path / n) in files[n] for n in files
            )
        except (OSError, ValueError, KeyError, TypeError):
            return False
