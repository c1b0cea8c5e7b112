"""Read and write scored candidates: a user's table of detections, and KDD Cup entries.

The format of the entries is described in docs/data.md.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from kit.arrays import TEXT, Floats, as_scores, as_vector, number_groups
from kit.data.columns import as_numbers, find_column
from kit.data.labels import as_labels
from kit.data.reader.read import read_table
from kit.errors import InputError
from kit.files import PathLike, escape_formula, write_new

FORMAT = 1  # A file of a later format will state it in a column named `format`.
ANSWERS = dict.fromkeys(["yes", "y", "true", "1", "1.0"], True) | dict.fromkeys(
    ["no", "n", "false", "0", "0.0"], False
)


def read_detections(
    path: PathLike,
    *,
    label: str,
    score: str,
    patient: str,
    lesion: str | None = None,
    positive: object = None,
    header: bool = True,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    skip: str | Iterable[int] | None = None,
) -> pd.DataFrame:
    """Read a table of scored candidates, and return a frame with one row for each.

    `label`, `score`, `patient` and `lesion` name the table's columns, which are returned as
    `malignant`, `score`, `patient` and, if it is named, `lesion`. `positive` is the label of a true
    candidate, as in `as_labels`. The other options are those of `read_table`. The frame's
    `attrs["notes"]` says how the file was understood.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "found.csv")
    ...     _ = path.write_text("scan,hit,p\\n01,yes,0.9\\n02,no,0.2\\n")
    ...     read_detections(path, label="hit", score="p", patient="scan").to_dict("list")
    {'malignant': [True, False], 'score': [0.9, 0.2], 'patient': ['01', '02']}
    """
    table = read_table(
        path,
        text=[patient, lesion] if lesion else [patient],
        header=header,
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        day_first=day_first,
        encoding=encoding,
        skip=skip,
    )
    labels = as_labels(table[find_column(table, label)], positive=positive)
    rows = pd.DataFrame(
        {"malignant": labels.y, "score": as_numbers(table[find_column(table, score)])}
    )
    for role, name, needed in (("patient", patient, True), ("lesion", lesion, labels.y)):
        if name:
            column = table[find_column(table, name)]
            blank = column.isna().to_numpy() & needed
            if blank.any():
                raise InputError(
                    f"Column {column.name!r} is blank in row {blank.argmax() + 1:,} (the header "
                    f"is not counted). Name that candidate's {role}, or remove the row."
                )
            rows[role] = column.array
    rows.attrs["notes"] = [*table.attrs["notes"], labels.note]
    rows.attrs["shareable_notes"] = [*table.attrs["shareable_notes"], labels.note]
    return rows


def write_scores(scores: ArrayLike, path: PathLike) -> None:
    """Write an entry for Task 1: one score per test candidate, in the test rows' order.

    Every digit is kept, and infinities are legal. An existing file is never replaced.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_scores([0.25, float("-inf")], f"{folder}/task1.csv")
    ...     read_scores(f"{folder}/task1.csv", n_candidates=2).tolist()
    [0.25, -inf]
    """
    values = as_scores(scores)
    _write(pd.DataFrame({"candidate": np.arange(len(values)) + 1, "score": values}), path)


def read_scores(path: PathLike, *, n_candidates: int) -> Floats:
    """Read an entry for Task 1, and return its scores in the test rows' order.

    A missing, repeated or unknown candidate, or a blank score, raises `InputError`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "task1.csv").write_text("candidate,score\\n2,0.75\\n1,0.25\\n")
    ...     read_scores(f"{folder}/task1.csv", n_candidates=2).tolist()
    [0.25, 0.75]
    """
    with _open_entry(path, text=[]) as table:
        numbers = as_numbers(table[find_column(table, "candidate")])
        scores = as_numbers(table[find_column(table, "score")])
        if (numbers == 0).any():
            raise InputError("Candidates are numbered from 1, but there is a candidate 0.")
        return scores[_match_rows(np.arange(n_candidates) + 1.0, numbers, "candidate")]


def write_cleared(cleared: ArrayLike, path: PathLike, *, patients: ArrayLike) -> None:
    """Write an entry for Task 2: yes for each of the `cleared` IDs, no for the other `patients`.

    An ID that a spreadsheet would run as a formula is written with an apostrophe before it.

    `patients` may repeat, as a cohort's do. An existing file is never replaced.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_cleared(["007"], f"{folder}/task2.csv", patients=["7", "007", "7"])
    ...     read_cleared(f"{folder}/task2.csv", patients=["7", "007"]).tolist()
    ['007']
    """
    _, ids = number_groups(patients)
    listed = pd.Index(as_vector(cleared, "The list"))
    unknown = listed[~listed.isin(ids)]
    if len(unknown):
        raise InputError(f"The list clears {unknown.tolist()[0]!r}, who is not a test patient.")
    answers = np.where(pd.Index(ids).isin(listed), "yes", "no")
    _write(pd.DataFrame({"patient": _as_text(ids), "cleared": answers}), path)


def read_cleared(path: PathLike, *, patients: ArrayLike) -> NDArray[Any]:
    """Read an entry for Task 2, and return the IDs that it clears, as `patients` has them.

    A missing, repeated or unknown patient, or an answer other than yes or no, raises `InputError`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "task2.csv").write_text("patient,cleared\\n9,yes\\n7,no\\n")
    ...     read_cleared(f"{folder}/task2.csv", patients=[7, 7, 9]).tolist()
    [9]
    """
    ids = number_groups(patients)[1]
    with _open_entry(path, text=["patient", "cleared"]) as table:
        names = _as_text(table[find_column(table, "patient")].fillna(""))
        if ids.dtype.kind in "iu":  # `numpy.loadtxt` turns the IDs in Info.txt into floats.
            names = names.str.removesuffix(".0")
        written = table[find_column(table, "cleared")].fillna("")
        answers = written.str.strip().str.casefold().map(ANSWERS)
        unclear = answers.isna().to_numpy()
        if unclear.any():
            row = unclear.argmax()
            raise InputError(f"Row {row + 1:,} says {written.iloc[row][:40]!r}. Write yes or no.")
        return ids[answers.to_numpy(dtype=bool)[_match_rows(_as_text(ids), names, "patient")]]


def _as_text(ids: ArrayLike) -> pd.Series:
    """Return IDs as they are written in an entry: as text that is safe in a spreadsheet."""
    return pd.Series(ids).astype(TEXT).str.strip().map(escape_formula)


def _write(table: pd.DataFrame, path: PathLike) -> None:
    """Write an entry as CSV, unless the file exists already."""
    with write_new(path, advice="Choose another name.") as (scratch,):
        table.to_csv(scratch, index=False, lineterminator="\n")


@contextmanager
def _open_entry(path: PathLike, *, text: list[str]) -> Iterator[pd.DataFrame]:
    """Yield an entry's table, and add the file's path to any `InputError` from the block."""
    table = read_table(path, text=text)
    if "format" in table and not (table["format"] == FORMAT).all():
        raise InputError(f"{path}: this kit reads entries of format {FORMAT} only. Upgrade it.")
    try:
        yield table
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _match_rows(wanted: ArrayLike, written: ArrayLike, noun: str) -> NDArray[np.intp]:
    """Return the position in `written` of each `wanted` key.

    Raise `InputError` unless every wanted key is written exactly once, and no other key is written.
    """
    keys, expected = pd.Index(written), pd.Index(wanted)

    def describe(key: Any) -> str:
        return f"{noun} {key:.15g}" if isinstance(key, float) else f"{noun} {key[:40]!r}"

    for invalid, fault in [
        (~keys.isin(expected), "is not in the test set"),
        (keys.duplicated(), "has a row already"),
    ]:
        if invalid.any():
            row = invalid.argmax()
            raise InputError(f"Row {row + 1:,} is for {describe(keys[row])}, which {fault}.")
    rows = keys.get_indexer(expected)
    absent = rows < 0
    if absent.any():
        more = f" and {absent.sum() - 1:,} more" if absent.sum() > 1 else ""
        raise InputError(
            f"There is no row for {describe(expected[absent][0])}{more}. Give each one."
        )
    return rows
