"""The free-response ROC (FROC) curve, which plots sensitivity against false alarms per image.

The definition follows section 1 of the KDD report.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kit.arrays import Floats
from kit.errors import InputError
from kit.metrics.froc_inputs import FrocOptions, ImageCounts, read_screen

Window = tuple[float, float]
WINDOW: Window = (0.2, 0.3)  # The range that the KDD Cup scored, in false alarms per image.


@dataclass(frozen=True, eq=False)
class FrocCurve:
    """A FROC curve, stored as corners that are joined by straight lines.

    The curve is flat after its last corner.

    Attributes
    ----------
    rate, sensitivity : arrays of shape (corners,)
        The false alarms per image, and the fraction of the positives that are found.
    n_images, n_positives : numbers
        The denominators of `rate` and of `sensitivity`.

    Examples
    --------
    >>> curve = froc_curve([1, 0, 1], [3, 2, 1], ["A", "B", "C"], n_images=4)
    >>> curve.sensitivity_at(0.2), round(curve.area(), 3)
    (0.5, 0.075)
    """

    rate: Floats
    sensitivity: Floats
    n_images: float
    n_positives: int

    def area(self, window: Window = WINDOW) -> float:
        """Return the exact area under the curve over `window`, not divided by its width."""
        return float(area_under(self.rate, self.sensitivity, window))

    def sensitivity_at(self, rate: float) -> float:
        """Return the sensitivity at `rate` false alarms per image, or the top of a step there."""
        return float(height_at(self.rate, self.sensitivity, rate))

    def to_frame(self) -> pd.DataFrame:
        """Return the corners as a DataFrame with the columns `rate` and `sensitivity`."""
        return pd.DataFrame({"rate": self.rate, "sensitivity": self.sensitivity})

    def __repr__(self) -> str:
        return (
            f"<FROC curve: area {self.area():.4f} from {WINDOW[0]} to {WINDOW[1]}, "
            f"{self.n_positives:,} positives, {self.n_images:,.0f} images>"
        )


def froc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    patients: ArrayLike,
    *,
    n_images: float | None = None,
    images_per_patient: ImageCounts | None = None,
    n_patients: int | None = None,
    lesions: ArrayLike | None = None,
    n_positives: int | None = None,
) -> FrocCurve:
    """Return the `FrocCurve` of scored candidates (KDD report, section 1).

    At each threshold, a patient counts as found if at least one of the patient's malignant
    candidates scores above it. Every benign candidate above the threshold is a false alarm, even in
    a patient with cancer. Tied scores form one straight segment, so the order of the rows does not
    matter.

    Parameters
    ----------
    y_true, y_score, patients : arrays of shape (candidates,)
        The labels are booleans, 0/1 or -1/+1. The scores may be infinite, but not NaN.
    n_images : number, optional
        The total number of images, including those without candidates. Give either this or
        `images_per_patient`.
    images_per_patient : number or mapping from patient to number, optional
        The number of images of each patient.
    n_patients : int, optional
        The total number of patients, if some of them have no candidates.
    lesions : array of shape (candidates,), optional
        Each candidate's lesion. If given, sensitivity counts lesions instead of patients. The
        values for benign candidates are ignored.
    n_positives : int, optional
        The total number of patients with cancer (or of lesions), if some of them have no malignant
        candidate.

    Examples
    --------
    >>> froc_curve([1, 0], [0.9, 0.95], ["A", "B"], n_images=8).to_frame()
        rate  sensitivity
    0  0.000          0.0
    1  0.125          0.0
    2  0.125          1.0
    """
    options = FrocOptions(n_images, images_per_patient, n_patients, lesions, n_positives)
    screen = read_screen(y_true, y_score, patients, options)
    # The curve has corners only where a patient is found, which is at the score of a hit.
    thresholds = np.unique(screen.hit_scores)[::-1]

    def count_accepted(scores: Floats) -> np.ndarray:
        """Count the scores that are accepted just before and just after each threshold."""
        ordered = np.sort(scores)
        above = len(ordered) - np.searchsorted(ordered, thresholds, side="right")
        at_or_above = len(ordered) - np.searchsorted(ordered, thresholds, side="left")
        return np.r_[0, np.column_stack([above, at_or_above]).ravel(), len(ordered)]

    alarms, found = count_accepted(screen.alarm_scores), count_accepted(screen.hit_scores)
    moved = np.diff(alarms + found, prepend=-1) > 0
    return FrocCurve(
        rate=alarms[moved] / screen.n_images,
        sensitivity=found[moved] / screen.n_positives,
        n_images=screen.n_images,
        n_positives=screen.n_positives,
    )


def froc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    patients: ArrayLike,
    *,
    window: Window = WINDOW,
    n_images: float | None = None,
    images_per_patient: ImageCounts | None = None,
    n_patients: int | None = None,
    lesions: ArrayLike | None = None,
    n_positives: int | None = None,
) -> float:
    """Return the area under `froc_curve` over a `window` of false-alarm rates.

    The area is at most the width of the window, which is 0.1 for the default of 0.2 to 0.3 false
    alarms per image. The other arguments are those of `froc_curve`.

    Examples
    --------
    >>> round(froc_score([1, 0], [0.5, 0.5], ["A", "B"], n_images=1), 6)
    0.025
    """
    return froc_curve(
        y_true,
        y_score,
        patients,
        n_images=n_images,
        images_per_patient=images_per_patient,
        n_patients=n_patients,
        lesions=lesions,
        n_positives=n_positives,
    ).area(window)


def froc_scorer(*, images_per_patient: float, window: Window = WINDOW) -> Any:
    """Return `froc_score` as a scikit-learn scorer that reads the patient IDs from `groups`.

    scikit-learn passes `groups` to a scorer only if metadata routing is enabled. Enable it first,
    and pass `params={"groups": patients}`. The IDs then also reach the splitters and scorers of a
    nested search. Because folds differ in size, the scorer takes a single number as
    `images_per_patient`, and none of the totals that `froc_curve` accepts.

    Examples
    --------
    >>> import sklearn
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.model_selection import cross_val_score
    >>> from kit.splits import PatientKFold
    >>> X, y, patients = [[3], [2], [0], [1]], [1, 1, 0, 0], ["A", "B", "C", "D"]
    >>> with sklearn.config_context(enable_metadata_routing=True):
    ...     scorer = froc_scorer(images_per_patient=4)
    ...     cross_val_score(LogisticRegression(), X, y, cv=PatientKFold(2), scoring=scorer,
    ...                     params={"groups": patients}).round(3)
    array([0.1, 0.1])
    """
    # Imported here so that scoring a table does not wait for scikit-learn to load.
    import sklearn
    from sklearn.metrics import make_scorer

    if not sklearn.get_config()["enable_metadata_routing"]:
        # Without routing every fold would fail, and scikit-learn would report NaN.
        raise InputError(
            "The FROC scorer needs the patients. Call "
            "sklearn.set_config(enable_metadata_routing=True) first, and pass "
            "params={'groups': patients}."
        )
    return make_scorer(
        _score_fold,
        response_method=("decision_function", "predict_proba"),
        images_per_patient=float(images_per_patient),
        window=check_window(window),
    ).set_score_request(groups=True)


def _score_fold(y_true: ArrayLike, y_score: ArrayLike, groups: Any = None, **options: Any) -> float:
    """Call `froc_score` with the patient IDs that scikit-learn passes as `groups`."""
    if groups is None:
        raise InputError("The FROC scorer got no patients: pass params={'groups': patients}.")
    return froc_score(y_true, y_score, groups, **options)


def check_window(window: Window) -> Window:
    """Return `window`, or raise an `InputError` if it is not a valid range of false-alarm rates."""
    if len(window) != 2 or not 0 <= window[0] < window[1] < np.inf:
        raise InputError(
            "The window must be two false-alarm rates with 0 <= low < high, such as (0.2, 0.3), "
            f"not {window}."
        )
    return window


def area_under(x: Floats, y: Floats, window: Window) -> Floats:
    """Return the area over `window` under a piecewise linear curve that is flat after its end.

    The first axis of `x` and `y` runs over the corners. Any further axes hold separate curves.
    """
    low, high = check_window(window)
    inside = np.clip(x, low, high)
    run, rise = np.diff(x, axis=0), np.diff(y, axis=0)
    slope = np.divide(rise, run, out=np.zeros_like(rise), where=run > 0)
    height = y[:-1] + slope * ((inside[:-1] + inside[1:]) / 2 - x[:-1])
    return (np.diff(inside, axis=0) * height).sum(axis=0) + (high - inside[-1]) * y[-1]


def height_at(x: Floats, y: Floats, rate: float) -> Floats:
    """Return the height at `rate` of a curve given as for `area_under`, by summing its rises."""
    if not rate >= 0:
        raise InputError(f"A false-alarm rate must be 0 or more, not {rate}.")
    run, rise = np.diff(x, axis=0), np.diff(y, axis=0)
    passed = np.divide(rate - x[:-1], run, out=(x[:-1] <= rate).astype(float), where=run > 0)
    return y[0] + (np.clip(passed, 0, 1) * rise).sum(axis=0)
