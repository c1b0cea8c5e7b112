"""A user's table of scored candidates."""

from typing import Any

import pandas as pd

from kit.data.columns import as_numbers, find_column
from kit.data.labels import as_labels
from kit.data.tables.read import read_table
from kit.errors import InputError
from kit.files import PathLike


def read_detections(
    path: PathLike,
    *,
    label: str,
    score: str,
    patient: str,
    lesion: str | None = None,
    positive: object = None,
    **reading: Any,
) -> pd.DataFrame:
    """Read these columns of a table as `malignant`, `score`, `patient` and, if named, `lesion`.

    `label`, `score`, `patient` and `lesion` name columns, and `positive` is the label of a true
    candidate, as for `as_labels`. Further options go to `read_table`. Returns a frame with a row
    for each candidate; its `attrs["notes"]` says how the file was understood.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "found.csv")
    ...     _ = path.write_text("scan,hit,p\\n01,yes,0.9\\n02,no,0.2\\n")
    ...     read_detections(path, label="hit", score="p", patient="scan").to_dict("list")
    {'malignant': [True, False], 'score': [0.9, 0.2], 'patient': ['01', '02']}
    """
    table = read_table(path, text=[patient, lesion] if lesion else [patient], **reading)
    labels = as_labels(table[find_column(table, label)], positive=positive)
    rows = pd.DataFrame(
        {"malignant": labels.y, "score": as_numbers(table[find_column(table, score)])}
    )
    for role, name, needed in (("patient", patient, True), ("lesion", lesion, labels.y)):
        if name:
            column = table[find_column(table, name)]
            if (blank := column.isna().to_numpy() & needed).any():
                raise InputError(
                    f"Column {column.name!r} is blank in row {blank.argmax() + 1:,} (the header "
                    f"is not counted). Name that candidate's {role}, or remove the row."
                )
            rows[role] = column.array
    rows.attrs["notes"] = [*table.attrs["notes"], labels.note]
    rows.attrs["shareable_notes"] = [*table.attrs["shareable_notes"], labels.note]
    return rows
