"""Names, counts and the audit's sentences, as Markdown that keeps users' text as text."""

import re
import textwrap
from collections.abc import Iterable

from kit.lesson import literal
from kit.wording import listed

_LONGEST_NAME = 60
_OPTION = re.compile(r"(?<= )--(group|id|source|time|test|drop|positive)\b")


def names(columns: Iterable[str], most: int = 3) -> str:
    r"""Column names for a sentence.

    >>> print(names(["age", "a|b", "c", "d"], most=2))
    'age', 'a\|b' and 2 more
    """
    short = (n if len(n) <= _LONGEST_NAME else n[: _LONGEST_NAME - 1] + "…" for n in columns)
    return literal(listed(short, most))


def quoted(sentences: str) -> str:
    """Plain text, with the command's options set as code."""
    return _OPTION.sub(r"`\g<0>`", literal(sentences))


def wrapped(label: str) -> str:
    """A label that fits beside a figure's axis."""
    return textwrap.fill(label, 34, max_lines=2, placeholder="…")
