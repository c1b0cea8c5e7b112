"""Helpers for writing files atomically, naming them safely, and reading them back."""

import itertools
import json
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from kit.errors import InputError

T = TypeVar("T")
PathLike = str | os.PathLike[str]
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and move it to `path` only if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{secrets.token_hex(4)}-{target.name}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


@contextmanager
def write_new(*paths: PathLike, advice: str = "Choose another folder.") -> Iterator[list[Path]]:
    """Yield a temporary path for each new file or folder, and move them all once all are written.

    If one of the paths exists already, raise `InputError` with a message that ends in `advice`.
    """
    for path in paths:
        if os.path.lexists(path):
            raise InputError(f"{path} exists already. {advice}")
    with ExitStack() as moves:
        yield [moves.enter_context(atomic_write(path)) for path in paths]


def write_text(path: PathLike, text: str) -> None:
    """Write text in UTF-8 atomically, so that a failure leaves no partial file."""
    with atomic_write(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def escape_formula(text: str) -> str:
    """Escape text for a CSV cell, so that a spreadsheet does not run it as a formula.

    >>> escape_formula("=1+1"), escape_formula("Ann")
    ("'=1+1", 'Ann')
    """
    is_formula = re.match(r"\s*([=+@]|-(?!\d*\.?\d+$))", text)  # A negative number is safe.
    return f"'{text}" if is_formula else text


def unique_name(stem: str, taken: Iterable[str]) -> str:
    """Return `stem`, with a number added if that name cannot be used for a file.

    A name cannot be used if it is among `taken` in any letter case, or if Windows reserves it for a
    device.

    >>> unique_name("Ann", ["ann", "ann-2"]), unique_name("aux", [])
    ('Ann-3', 'aux-2')
    """
    known = {name.casefold() for name in taken}
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(n for n in names if n.casefold() not in known and not _WINDOWS_DEVICE.fullmatch(n))


def read_versioned(path: Path, newest: int, parse: Callable[[dict[str, Any]], T]) -> T:
    """Read a JSON file that has a `format` number, and return `parse` of its content.

    Raise `InputError` if the file is damaged or its format is later than `newest`.
    """
    try:
        stored = json.loads(path.read_text(encoding="utf-8"))
        if stored["format"] <= newest:
            return parse(stored)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged or of another kind ({error!r}). Restore it.") from None
    raise InputError(f"{path} was written by a later version of the kit. Upgrade the kit.")


class EncodingError(InputError):
    """An error for bytes that cannot be decoded as text."""


def decode(data: bytes) -> tuple[str, str]:
    """Return the text without its byte-order mark, and the name of its encoding.

    The text is in UTF-8 or Windows-1252, unless a byte-order mark names UTF-16 or UTF-32.

    >>> decode("id,name\\n1,José".encode("cp1252"))
    ('id,name\\n1,José', 'windows-1252')
    """
    from bs4 import UnicodeDammit  # This import is too slow for `kit --help`.

    # Any bytes are valid Latin-1, so the library never goes on to guess or to replace letters.
    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"])
    if found.original_encoding == "latin-1":
        raise EncodingError("it is not text in UTF-8, UTF-16 or Windows-1252.")
    return found.unicode_markup or "", found.original_encoding or "utf-8"
