"""Reading the course's own JSON files."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from kit.errors import InputError

T = TypeVar("T")


def read_versioned(path: Path, newest: int, parse: Callable[[dict[str, Any]], T]) -> T:
    """Parse a file that says its `format`, unless it is damaged or from a later kit."""
    try:
        stored = json.loads(path.read_text(encoding="utf-8"))
        if stored["format"] <= newest:
            return parse(stored)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged or of another kind ({error!r}). Restore it.") from None
    raise InputError(f"{path} was written by a later version of the kit. Upgrade the kit.")
