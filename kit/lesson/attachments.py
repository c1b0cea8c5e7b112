"""Files that a notebook hands to the reader of its report."""

import re

from kit.errors import InputError
from kit.lesson.outputs import emit

FILE_NAME = re.compile(r"\w[\w.-]{0,99}\.[A-Za-z]+")


def attach(name: str, text: str) -> None:
    """Have `kit report` write `text` as a file beside the page. Shows nothing.

    >>> attach("folds.csv", "row,fold")  # doctest: +ELLIPSIS
    {...'name': 'folds.csv', 'text': 'row,fold'}}
    """
    if not FILE_NAME.fullmatch(name):
        raise InputError(f"attach takes a plain file name, such as 'folds.csv', not {name!r}.")
    if not isinstance(text, str):
        raise InputError(f"attach takes text, not a {type(text).__name__}. Try .to_csv().")
    emit("file", {"name": name, "text": text}, {"text/plain": ""})
