"""Test lesson 07 on real detections from LUNA16, against reference values."""

import pytest
from IPython.utils.capture import capture_output

from kit.lesson.outputs import payloads
from kit.notebook.chapters import choose, with_values
from tests.running import run_here


def test_lesson_07_gives_the_reference_values_on_real_detections(real_data):
    given = {
        "detections": str(real_data / "luna16" / "candidates.csv"),
        "patient": "scan",
        "lesion": "lesion",
        "images": 888,
        "positives": 601,
        "all_lesions": 1186,
    }
    (chapter,) = with_values(choose(["07"]), given | {"quick": True})
    with capture_output():
        done = run_here(chapter.notebook, chapter.given, pictures=False)
    results = {k: v for each in payloads(done.cells, "record") for k, v in each["values"].items()}
    areas = {"raw scores": 0.0883745, "pool": 0.0921374, "Algorithm 1": 0.0911499}
    assert results["detections_area"] == pytest.approx(areas, abs=5e-8)
    assert results["detections_pool_size"] == 1588
    published = [0.692, 0.769, 0.824, 0.865, 0.893, 0.917, 0.933]
    assert [round(row["raw scores"], 3) for row in results["lesion_sensitivity"]] == published
