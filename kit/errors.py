"""The one exception for bad input, and the checks on settings that raise it."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral, Real

__all__ = ["InputError"]


class InputError(ValueError):
    """Input that the user can mend. The message says what is wrong, where, and what to do.

    >>> check_count("n_splits", 0)
    Traceback (most recent call last):
    kit.errors.InputError: n_splits must be a whole number of 1 or more, not 0.
    """


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that suggests the nearest known name; or nothing."""
    spelling = {option.casefold(): option for option in known}
    near = get_close_matches(name.casefold(), spelling, n=1)
    return f" Did you mean {spelling[near[0]]!r}?" if near else ""


def check_count(name: str, value: object, least: int = 1) -> None:
    """Refuse a setting that is not a whole number from `least` up."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of {least} or more, not {value!r}.")


def check_number(name: str, value: object, *, zero: bool = False) -> None:
    """Refuse a setting that is not a finite number above 0 (or from 0, with `zero`)."""
    if not isinstance(value, Real) or not (0 < float(value) < math.inf or (zero and value == 0)):
        least = "of 0 or more" if zero else "above 0"
        raise InputError(f"{name} must be a number {least}, not {value!r}.")
