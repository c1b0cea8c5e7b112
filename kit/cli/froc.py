"""`kit froc`: score a table of detections."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from kit.cli import options
from kit.errors import InputError

FORMAT = 1  # of the JSON
FEW = 20  # positives


class Rerank(StrEnum):
    pool = "pool"
    odds = "odds"


def froc(
    context: Context,
    table: Annotated[Path, Argument(metavar="TABLE", help="One row per candidate.")],
    label: Annotated[str, Option(metavar="COL", help="Whether the candidate is malignant.")],
    score: Annotated[str, Option(metavar="COL", help="Higher is more suspicious.")],
    patient: Annotated[str, Option(metavar="COL", help="Whose candidate it is.")],
    images: Annotated[
        int | None, Option(metavar="N", help="All images, those without candidates too.")
    ] = None,
    images_per_patient: Annotated[
        float | None, Option(metavar="K", help="Instead of --images.")
    ] = None,
    positive: Annotated[str | None, Option(metavar="VALUE", help="The malignant label.")] = None,
    lesion: Annotated[
        str | None, Option(metavar="COL", help="Count lesions found, not patients.")
    ] = None,
    positives: Annotated[
        int | None,
        Option(metavar="N", help="All sick patients (or lesions), those without candidates too."),
    ] = None,
    all_patients: Annotated[
        int | None, Option(metavar="N", help="All patients, those without rows too.")
    ] = None,
    window: Annotated[
        tuple[float, float], Option(metavar="LO HI", help="The false-alarm rates to score.")
    ] = (0.2, 0.3),
    at: Annotated[
        list[float] | None,
        Option(metavar="RATE", help="Give the sensitivity here. [default: the window's edges]"),
    ] = None,
    rerank: Annotated[
        Rerank | None, Option(help="Re-rank first: the pool heuristic, or Algorithm 1.")
    ] = None,
    pool_size: Annotated[
        int | None, Option(metavar="N", help="[default: from this table's malignant candidates]")
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seed of the bootstrap.")] = 0,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    no_header: options.NoHeader = False,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    encoding: options.Encoding = None,
) -> None:
    """Score detections by FROC: patients found against false alarms per image."""
    if (images is None) == (images_per_patient is None):
        raise InputError(
            "FROC counts false alarms per image: give either --images or --images-per-patient."
        )
    if pool_size is not None and rerank != Rerank.pool:
        raise InputError("--pool-size goes with --rerank pool.")

    from kit.data import read_detections
    from kit.metrics import froc_band, froc_curve, froc_interval
    from kit.metrics.froc import check_window
    from kit.metrics.screen import Counts
    from kit.postprocess import choose_pool_size, odds_rerank, pool_rerank

    check_window(window)
    rows = read_detections(
        table,
        label=label,
        score=score,
        patient=patient,
        lesion=lesion,
        positive=positive,
        **options.reading(context),
    )
    notes = list(rows.attrs["notes"])
    y, scores, patients = rows["malignant"], rows["score"], rows["patient"]
    counts = Counts(
        n_images=images,
        images_per_patient=images_per_patient,
        n_patients=all_patients,
        lesions=rows.get("lesion"),
        n_positives=positives,
    )
    curve = froc_curve(y, scores, patients, **counts)
    if rerank == Rerank.pool:
        if pool_size is None:
            pool_size = choose_pool_size(
                n_candidates=len(y),
                malignant_rate=y.mean(),
                n_images=curve.n_images,
                max_rate=window[1],
            )
            notes.append(
                f"The pool holds {pool_size:,} candidates, from this table's own {y.sum():,} "
                "malignant ones. For a blind test, give --pool-size from the training rate."
            )
        scores = pool_rerank(scores, patients, pool_size=pool_size)
    elif rerank == Rerank.odds:
        scores = odds_rerank(scores, patients)
    if all_patients is None:
        notes.append(
            f"The table shows {patients.nunique():,} patients. "
            "If others have no rows, give --all-patients."
        )

    area = froc_interval(y, scores, patients, window=window, random_state=seed, **counts)
    band = froc_band(y, scores, patients, rates=at or window, random_state=seed, **counts)
    n_images = int(curve.n_images) if curve.n_images.is_integer() else curve.n_images
    if curve.n_positives < FEW or area.low == area.high or (band["low"] == band["high"]).any():
        notes.append(
            "The intervals are too narrow: resampling cannot show what never happened among "
            f"these {curve.n_positives:,} positives."
        )
    options.print_notes(notes)
    if as_json:
        result = {
            "format": FORMAT,
            "area": area.value,
            "interval": area.interval,
            "window": window,
            "images": n_images,
            "positives": curve.n_positives,
            "sensitivity": [
                {"rate": row.rate, "value": row.sensitivity, "interval": [row.low, row.high]}
                for row in band.itertuples()
            ],
        }
        print(json.dumps(result, indent=2))
        return
    unit = "lesions" if lesion else "sick patients"
    print(f"{len(rows):,} candidates, {n_images:,} images, {curve.n_positives:,} {unit}")
    print(
        f"FROC area from {window[0]:g} to {window[1]:g} false alarms per image: {area.value:.7f} "
        f"of {window[1] - window[0]:g} (95% interval {area.low:.4f} to {area.high:.4f})"
    )
    print("\nfalse alarms per image  sensitivity  95% interval")
    for row in band.itertuples():
        print(f"{row.rate:>22g}  {row.sensitivity:>11.3f}  {row.low:.3f} to {row.high:.3f}")
