"""Measure any prediction on one scale, on which guessing scores 0.5."""

from typing import Any

import numpy as np

from kit.metrics.delong import placement_values

FALSE_ALARMS = 0.001  # the significance level of each test on a notebook
ABOVE_GUESSING = 0.02  # the smallest excess over an AUC of 0.5 that is reported
MOST_CLASSES = 20


def as_labels(y: Any) -> np.ndarray:
    """Return the labels as a vector. One-hot labels become the number of their class."""
    y = np.asarray(y)
    return y.argmax(axis=1) if y.ndim == 2 and y.shape[1] > 1 else y.ravel()


def last_column(values: np.ndarray) -> np.ndarray:
    """Return a vector as it is, or of two classes' probabilities those of the positive class."""
    return values.reshape(len(values), -1)[:, -1]


def skill_of(truth: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """Return the mean AUC over the classes, and its standard error under the null hypothesis.

    For predicted classes this equals the balanced accuracy. Unlike accuracy, it is 0.5 for
    guessing however rare a class is. A numeric target is divided into two classes at its median.
    """
    areas, variances = [], []
    for is_positive, scores in _one_against_the_rest(truth, values):
        n_positive, n_negative = is_positive.sum(), (~is_positive).sum()
        if n_positive and n_negative:
            scores = scores.astype(float)
            areas.append(placement_values(scores[is_positive], scores[~is_positive]).mean())
            variances.append((len(scores) + 1) / (12 * n_positive * n_negative))
    if not areas:
        return 0.5, 1.0
    return float(np.mean(areas)), float(np.sqrt(np.mean(variances) / max(len(areas) - 1, 1)))


def _one_against_the_rest(
    truth: np.ndarray, values: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the two-class problems to average, each as its positive rows and its scores."""
    truth = truth if truth.dtype.kind in "biuf" else truth.astype(str)
    classes, codes = np.unique(truth, return_inverse=True)
    if values.ndim == 2 and values.shape[1] == len(classes) > 2:
        return [(truth == label, values[:, k]) for k, label in enumerate(classes)]
    values = last_column(values)
    values = values if values.dtype.kind in "biuf" else values.astype(str)
    if len(classes) <= MOST_CLASSES and set(np.unique(values)) <= set(classes):
        positives = classes[1:] if len(classes) == 2 else classes
        return [(truth == label, values == label) for label in positives]
    if values.dtype.kind == "U":
        return []
    return [(codes > min(np.median(codes), codes.max() - 1), values)]
