"""The contents of `results.json`."""

from collections.abc import Mapping, Sequence
from typing import Any

from kit.lesson.outputs import payloads, to_json
from kit.report.chapters import Chapter
from kit.report.provenance import versions
from kit.report.runs import Run

FORMAT = 1


def collect(
    chapters: Sequence[Chapter], runs: Mapping[str, Run], files: Mapping[str, Mapping[str, str]]
) -> dict[str, Any]:
    """Every recorded number and claim, with the parameters, data and versions behind them."""
    notebooks = {}
    for chapter in chapters:
        cells = runs[chapter.name].notebook.cells
        labelled = [p for kind in ("figure", "table", "claim") for p in payloads(cells, kind)]
        notebooks[chapter.name] = {
            "title": chapter.title,
            "parameters": {name: _plain(value) for name, value in chapter.values.items()},
            "data": list(dict.fromkeys(payload["data"] for payload in labelled)),
            "files": dict(files[chapter.name]),
            "records": {k: v for p in payloads(cells, "record") for k, v in p["values"].items()},
            "claims": payloads(cells, "claim"),
            "seconds": round(runs[chapter.name].seconds, 2),
        }
    return {"format": FORMAT, "notebooks": notebooks, "versions": versions()}


def _plain(value: Any) -> Any:
    try:
        return to_json(value)
    except TypeError:  # a default such as b"" or ...
        return repr(value)
