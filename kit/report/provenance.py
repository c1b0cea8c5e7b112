"""Identify what a result depends on: library versions, the kit's code and the data files."""

import hashlib
import json
import platform
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import kit
from kit.notebook.chapters import Chapter, named_path

_LIBRARIES = (
    *("numpy", "scipy", "pandas", "scikit-learn", "imbalanced-learn", "joblib", "matplotlib"),
    *("seaborn", "pillow", "pyarrow", "python-calamine", "ipython", "ipykernel"),
    *("papermill", "nbconvert"),
)


def versions() -> dict[str, str]:
    """Return the versions of the kit, of Python and of the libraries that affect results."""
    found = {"challenge-kit": kit.__version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found


def file_digest(path: Path) -> str:
    """Return the SHA-256 digest of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def json_digest(data: object) -> str:
    """Return the SHA-256 digest of data in its JSON form. Other objects count by their `repr`."""
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=repr).encode()).hexdigest()


@cache
def kit_digest() -> str:
    """Return a digest that changes with the kit's code and with the version of any library."""
    return json_digest([kit_version(), versions()])


@cache
def kit_version() -> str:
    """Return the kit's version with a digest of its code that ignores line endings."""
    package = Path(kit.__file__).parent
    code = {
        file.relative_to(package).as_posix(): file.read_text(encoding="utf-8")
        for file in package.rglob("*.py")
    }
    return f"{kit.__version__} (code {json_digest(code)[:12]})"


def data_digests(chapter: Chapter, output: Path, known: dict[Path, str]) -> dict[str, str]:
    """Return the SHA-256 digest of each file or folder that the chapter's parameters name.

    `known` caches digests between calls. The report's own `output` folder is not counted as data.
    """
    digests = {}
    for name, value in chapter.values.items():
        if chapter.paths and name not in chapter.paths:
            continue  # Another value, such as a column's name, may match a file by chance.
        for item in value if isinstance(value, list | tuple) else [value]:
            path = named_path(item, chapter.folder)
            # Only cached notebooks need a folder's digest, and a user's folder may be huge.
            if path and (path.is_file() or (path.is_dir() and chapter.builtin)):
                if path not in known:
                    known[path] = path_digest(path.resolve(), output.resolve())
                digests[item] = known[path]
    return digests


def path_digest(path: Path, output: Path) -> str:
    """Return the digest of a file, or of a folder without its hidden files and `output`."""

    def files(folder: Path, excluded: frozenset[Path]) -> Iterable[Path]:
        """Yield a folder's files. Its ancestors are excluded, since links may form a loop."""
        for entry in folder.iterdir():
            if entry.name.startswith(".") or entry.resolve() in excluded:
                continue
            if entry.is_dir():
                yield from files(entry, excluded | {entry.resolve()})
            elif entry.is_file():
                yield entry

    if path.is_file():
        return file_digest(path)
    found = files(path, frozenset({path, output}))
    return json_digest({file.relative_to(path).as_posix(): file_digest(file) for file in found})
