"""The arguments that metrics, splits and models share: their types, and checks on them."""

from collections.abc import Sized
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from kit.errors import InputError

# Text that keeps its blanks blank. pandas 2.2, which Colab has, knows it by another name.
_IS_OLD = pd.__version__.startswith("2.2.")
TEXT = "string[pyarrow_numpy]" if _IS_OLD else pd.StringDtype(na_value=np.nan)
Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
Matrix = Any  # a NumPy array, or a SciPy sparse array in CSR form
Seed = int | np.random.Generator | np.random.RandomState | None


def as_vector(values: ArrayLike, name: str) -> NDArray[Any]:
    """One value per row."""
    vector = np.asarray(values)
    if vector.ndim != 1:
        raise InputError(f"{name} needs one value per row, but its shape is {vector.shape}.")
    return vector


def as_binary(y: ArrayLike) -> Bools:
    """True where the label is positive. Labels are booleans, 0/1 or -1/+1."""
    labels = as_vector(y, "The label")
    if labels.dtype == bool:
        return labels
    if not pd.isna(labels).any():
        positive = labels == 1
        if (positive | (labels == 0)).all() or (positive | (labels == -1)).all():
            return positive
    seen = ", ".join(map(repr, pd.unique(labels)[:5].tolist()))
    raise InputError(
        f"Labels must be True/False, 0/1 or -1/+1, but they hold {seen}. "
        "Pass a comparison instead, such as y == 'yes'."
    )


def two_classes(y: ArrayLike, *, or_one: bool = False) -> tuple[NDArray[Any], Bools]:
    """The classes of any kind of label, in order, and which rows are of the second.

    scikit-learn's checks of an estimator look for some words of these messages.
    """
    labels = as_vector(y, "The label")
    codes, distinct = pd.factorize(labels, sort=True)
    if (codes < 0).any():
        raise InputError(f"The label at position {codes.argmin()} is blank. Give every row one.")
    classes = np.asarray(distinct, dtype=labels.dtype)
    if len(classes) > 2:
        raise InputError(
            f"Only binary classification is supported, but the labels hold {len(classes):,} "
            "classes. Take one against the rest, or cut a continuous target at a threshold."
        )
    if len(classes) < 2 and not or_one:
        raise InputError(
            "Positive and negative rows are needed, "
            f"but the labels hold only one class: {classes.tolist()}."
        )
    return classes, codes == 1


def as_scores(scores: ArrayLike) -> Floats:
    """Scores as floats. Infinities are legal; NaN has no place in a ranking."""
    vector = as_vector(scores, "The score")
    try:
        numbers = vector.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"Scores must be numbers: {error}.") from None
    if (blank := np.isnan(numbers)).any():
        raise InputError(f"The score at position {blank.argmax()} is NaN. Give every row a score.")
    return numbers


def number_patients(patients: ArrayLike, *, sort: bool = True) -> tuple[Ints, NDArray[Any]]:
    """Each row's patient as 0, 1, ..., and the IDs. Sorted, the numbers ignore the row order."""
    if not isinstance(patients, pd.Series):  # a Series of text factorises faster as it is
        patients = as_vector(patients, "The patient")
    codes, ids = pd.factorize(patients, sort=sort)
    if (blank := codes < 0).any():
        raise InputError(f"The patient at position {blank.argmax()} is blank. Give every row one.")
    return codes, np.asarray(ids)


def check_lengths(**vectors: Sized) -> None:
    """Refuse per-row arguments of different lengths."""
    if len({len(vector) for vector in vectors.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(vector):,}" for name, vector in vectors.items())
        raise InputError(f"Every argument needs one value per row, but {lengths}.")
