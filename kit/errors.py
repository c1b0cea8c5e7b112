"""The one exception for bad input."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that the user can mend. The message says what is wrong, where, and what to do."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that suggests the nearest known name; or nothing."""
    spelling = {option.casefold(): option for option in known}
    near = get_close_matches(name.casefold(), spelling, n=1)
    return f" Did you mean {spelling[near[0]]!r}?" if near else ""
