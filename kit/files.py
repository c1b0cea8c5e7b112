"""Files: written whole, with names and text that are safe anywhere, and read back."""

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

from charset_normalizer import from_bytes

from kit.errors import InputError

T = TypeVar("T")
PathLike = str | os.PathLike[str]
_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252"]


@contextmanager
def written_whole(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it there only if the block succeeds."""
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
    """Yield a scratch path for each new file or folder. None appears until all are complete.

    If one exists already, nothing is written, and the message ends with the `advice`.
    """
    for path in paths:
        if os.path.lexists(path):
            raise InputError(f"{path} exists already. {advice}")
    with ExitStack() as moves:
        yield [moves.enter_context(written_whole(path)) for path in paths]


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text whole or not at all."""
    with written_whole(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def spreadsheet_text(text: str) -> str:
    """Text for a CSV cell. An apostrophe keeps a spreadsheet from running it as a formula.

    >>> spreadsheet_text("=1+1"), spreadsheet_text("Ann")
    ("'=1+1", 'Ann')
    """
    is_formula = re.match(r"\s*([=+@]|-(?!\d*\.?\d+$))", text)  # a negative number is none
    return f"'{text}" if is_formula else text


def free_name(stem: str, taken: Iterable[str]) -> str:
    """The stem, numbered if it is taken in any letter case or is a device's name on Windows.

    >>> free_name("Ann", ["ann", "ann-2"]), free_name("aux", [])
    ('Ann-3', 'aux-2')
    """
    known = {name.casefold() for name in taken}
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(n for n in names if n.casefold() not in known and not _DEVICE.fullmatch(n))


def read_versioned(path: Path, newest: int, parse: Callable[[dict[str, Any]], T]) -> T:
    """Parse a file that says its `format`, unless it is damaged or from a later kit."""
    try:
        stored = json.loads(path.read_text(encoding="utf-8"))
        if stored["format"] <= newest:
            return parse(stored)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged or of another kind ({error!r}). Restore it.") from None
    raise InputError(f"{path} was written by a later version of the kit. Upgrade the kit.")


class EncodingError(InputError):
    """Bytes that are no text in any usual encoding."""


def decode(data: bytes) -> tuple[str, str]:
    """The text without its byte-order mark, and Python's name for its encoding.

    >>> decode("id,name\\n1,José".encode("cp1252"))
    ('id,name\\n1,José', 'cp1252')
    """
    # A table is messier than prose, and may look as much like Windows-1252 as like UTF-8.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=2, preemptive_behaviour=False)
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise EncodingError("it is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(match).removeprefix("\ufeff"), match.encoding
