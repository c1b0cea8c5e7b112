"""The command `kit froc`, which scores a table of detections."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from kit.cli import options
from kit.errors import InputError


class RerankMethod(StrEnum):
    """The ways to re-rank the candidates before they are scored."""

    pool = "pool"
    odds = "odds"


def froc(
    context: Context,
    table: Annotated[Path, Argument(metavar="TABLE", help="One row per candidate.")],
    label: Annotated[str, Option(metavar="COL", help="Whether the candidate is malignant.")],
    score: Annotated[str, Option(metavar="COL", help="Higher is more suspicious.")],
    patient: Annotated[str, Option(metavar="COL", help="The ID of the candidate's patient.")],
    images: options.Images = None,
    images_per_patient: options.ImagesPerPatient = None,
    positive: options.Positive = None,
    lesion: options.Lesion = None,
    positives: options.Positives = None,
    all_patients: options.AllPatients = None,
    window: Annotated[tuple[float, float], options.WINDOW] = (0.2, 0.3),
    at: Annotated[
        list[float] | None,
        Option(metavar="RATE", help="Give the sensitivity here. [default: the window's edges]"),
    ] = None,
    rerank: Annotated[
        RerankMethod | None, Option(help="Re-rank first: the pool heuristic, or Algorithm 1.")
    ] = None,
    pool_size: Annotated[
        int | None, Option(metavar="N", help="[default: from this table's malignant candidates]")
    ] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    no_header: options.NoHeader = False,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    encoding: options.Encoding = None,
    skip: options.Skip = None,
) -> None:
    """Score detections by FROC: patients found against false alarms per image."""
    if (images is None) == (images_per_patient is None):
        raise InputError(
            "FROC counts false alarms per image: give either --images or --images-per-patient."
        )
    if pool_size is not None and rerank != RerankMethod.pool:
        raise InputError("--pool-size goes with --rerank pool.")

    from kit.data import read_detections
    from kit.detections import format_result, score_detections
    from kit.metrics.froc import check_window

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
    result, notes = score_detections(
        rows,
        window=window,
        rates=at or window,
        rerank=rerank,
        pool_size=pool_size,
        n_images=images,
        images_per_patient=images_per_patient,
        n_patients=all_patients,
        n_positives=positives,
        random_state=seed,
    )
    options.print_notes([*rows.attrs["notes"], *notes])
    print(json.dumps(result, indent=2) if as_json else format_result(result, rows))
