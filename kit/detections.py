"""Score a table of detections by FROC, and format the result for `kit froc`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from kit.metrics import froc_band
from kit.metrics.froc import Window
from kit.postprocess import rerank_and_score

JSON_FORMAT = 1
MIN_POSITIVES = 20  # With fewer positives, bootstrap intervals are too narrow.


def score_detections(
    rows: pd.DataFrame,
    *,
    window: Window,
    rates: Sequence[float],
    rerank: str | None,
    pool_size: int | None,
    random_state: int,
    **totals: Any,
) -> tuple[dict[str, Any], list[str]]:
    """Re-rank the candidates if asked to, and score them by FROC with bootstrap intervals.

    `rows` is a frame from `kit.data.read_detections`. `rates` are the false alarms per image at
    which to give the sensitivity. The other arguments are those of `rerank_and_score`.

    Return the result as `kit froc --json` prints it, and the notes that the user should see.
    """
    y, patients = rows["malignant"], rows["patient"]
    shared = {**totals, "lesions": rows.get("lesion"), "random_state": random_state}
    reranked = rerank_and_score(
        y, rows["score"], patients, method=rerank, pool_size=pool_size, window=window, **shared
    )
    curve, area = reranked.curve, reranked.area
    band = froc_band(y, reranked.scores, patients, rates=rates, **shared)
    notes = []
    if rerank == "pool" and pool_size is None:
        notes.append(
            f"The pool holds {reranked.pool_size:,} candidates, from this table's own {y.sum():,} "
            "malignant ones. For a blind test, give --pool-size from the training rate."
        )
    if totals.get("n_patients") is None:
        notes.append(
            f"The table shows {patients.nunique():,} patients. "
            "If others have no rows, give --all-patients."
        )
    has_empty_interval = area.low == area.high or (band["low"] == band["high"]).any()
    if curve.n_positives < MIN_POSITIVES or has_empty_interval:
        notes.append(
            "The intervals are too narrow: resampling cannot show what never happened among "
            f"these {curve.n_positives:,} positives."
        )
    result = {
        "format": JSON_FORMAT,
        "area": area.value,
        "interval": area.interval,
        "window": window,
        "images": int(curve.n_images) if curve.n_images.is_integer() else curve.n_images,
        "positives": curve.n_positives,
        "sensitivity": [
            {"rate": row.rate, "value": row.sensitivity, "interval": [row.low, row.high]}
            for row in band.itertuples()
        ],
    }
    return result, notes


def format_result(result: dict[str, Any], rows: pd.DataFrame) -> str:
    """Return the result of `score_detections` for these rows as text."""
    (start, end), (low, high) = result["window"], result["interval"]
    unit = "lesions" if "lesion" in rows else "sick patients"
    lines = [
        f"{len(rows):,} candidates, {result['images']:,} images, {result['positives']:,} {unit}",
        f"FROC area from {start:g} to {end:g} false alarms per image: {result['area']:.7f} "
        f"of {end - start:g} (95% interval {low:.4f} to {high:.4f})",
        "",
        "false alarms per image  sensitivity  95% interval",
    ]
    for point in result["sensitivity"]:
        low, high = point["interval"]
        lines.append(f"{point['rate']:>22g}  {point['value']:>11.3f}  {low:.3f} to {high:.3f}")
    return "\n".join(lines)
