"""Validate scored candidates, and reduce them to the hits and false alarms that FROC counts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kit.arrays import Floats, Ints, as_binary, as_scores, as_vector, check_lengths, number_groups
from kit.errors import InputError
from kit.wording import count

ImageCounts: TypeAlias = float | Mapping[Any, float] | pd.Series


class FrocOptions(NamedTuple):
    """The options that say what a FROC curve counts; `froc_curve` describes them."""

    n_images: float | None
    images_per_patient: ImageCounts | None
    n_patients: int | None
    lesions: ArrayLike | None
    n_positives: int | None


@dataclass(frozen=True)
class HitsAndAlarms:
    """The scores and totals from which a FROC curve is computed.

    A hit is the highest-scoring malignant candidate of a patient, or of a lesion if lesions are
    counted. Every benign candidate is a potential false alarm. Patients are numbered from 0, and
    those without candidates come last. `images` holds each patient's number of images.
    """

    hit_scores: Floats
    hit_patients: Ints
    alarm_scores: Floats
    alarm_patients: Ints
    images: Floats
    n_images: float
    n_positives: int


def read_screen(
    y_true: ArrayLike, y_score: ArrayLike, patients: ArrayLike, options: FrocOptions
) -> HitsAndAlarms:
    """Validate the arguments of `froc_curve`, and return their hits and false alarms."""
    n_images, images_per_patient, n_patients, lesions, n_positives = options
    malignant, scores = as_binary(y_true), as_scores(y_score)
    patient, ids = number_groups(patients)
    check_lengths(y_true=malignant, y_score=scores, patients=patient)

    target = patient[malignant]
    if lesions is not None:
        lesions = as_vector(lesions, "The lesion")
        check_lengths(y_true=malignant, lesions=lesions)
        lesion, _ = pd.factorize(lesions[malignant], sort=True)
        if (lesion < 0).any():
            position = np.flatnonzero(malignant)[lesion.argmin()]
            raise InputError(f"The malignant candidate at position {position} has no lesion.")
        # Different patients may use the same lesion numbers, so combine the two.
        target = target + len(ids) * lesion
    targets, target_index = np.unique(target, return_inverse=True)
    best = np.full(len(targets), -np.inf)
    np.maximum.at(best, target_index, scores[malignant])

    unit = "cancer patient" if lesions is None else "lesion"
    n_positives = len(targets) if n_positives is None else n_positives
    if n_positives < len(targets):
        raise InputError(
            f"The count of positives is {n_positives:,}, "
            f"but the rows show {count(len(targets), unit)}."
        )
    if n_positives == 0:
        raise InputError("No candidate is malignant, so sensitivity is undefined.")

    images = _count_images(ids, n_images, images_per_patient, n_patients)
    if lesions is None and n_positives > len(images):
        if n_images is None or n_patients is not None:
            raise InputError(
                f"There cannot be {n_positives:,} patients with cancer "
                f"among {len(images):,} patients. "
                "Give the total number of patients or images, including those without candidates."
            )
        images = np.full(n_positives, n_images / n_positives)
    return HitsAndAlarms(
        hit_scores=best,
        hit_patients=targets % max(len(ids), 1),
        alarm_scores=scores[~malignant],
        alarm_patients=patient[~malignant],
        images=images,
        n_images=float(images.sum() if n_images is None else n_images),
        n_positives=int(n_positives),
    )


def _count_images(
    ids: np.ndarray, total: float | None, per_patient: ImageCounts | None, n_patients: int | None
) -> Floats:
    """Return each patient's number of images. A `total` is divided evenly among the patients."""
    if n_patients is not None and n_patients < len(ids):
        raise InputError(
            f"The count of patients is {n_patients:,}, but the rows show {len(ids):,}."
        )
    n = max(n_patients or len(ids), 1)
    if total is not None and per_patient is None:
        images = np.full(n, total / n)
    elif total is not None or per_patient is None:
        raise InputError("FROC counts false alarms per image: give n_images or images_per_patient.")
    elif isinstance(per_patient, Mapping | pd.Series):
        counts = pd.Series(per_patient, dtype=float)
        if not counts.index.is_unique or n_patients not in (None, len(counts)):
            raise InputError("images_per_patient must list every patient exactly once.")
        known = pd.Index(ids).isin(counts.index)
        if not known.all():
            raise InputError(f"images_per_patient lacks patient {ids[known.argmin()]}.")
        images = np.concatenate([counts.loc[ids], counts.drop(ids).sort_index()])
    else:
        images = np.full(n, float(per_patient))
    if not (np.isfinite(images) & (images > 0)).all():
        raise InputError("The number of images must be above zero.")
    return images
