"""The notebooks that ship with the kit, and the exercises in a notebook."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_SOLUTION = re.compile(
    r"^([ \t]*)#+ *BEGIN SOLUTION[^\n]*\n(.*?)^[ \t]*#+ *END SOLUTION[^\n]*\n?", re.M | re.S
)
_MARKER = re.compile(r"^[ \t]*(#+|=+) *(BEGIN|END) (SOLUTION|HIDDEN TESTS)[^\n]*\n?", re.M)


def notebooks_folder() -> Path:
    """Where the packaged notebooks are: inside the package, or beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    inside = package / "notebooks"
    return inside if inside.is_dir() else package.parent / "notebooks"


def lessons() -> list[Path]:
    """The numbered lessons, in order."""
    return sorted(notebooks_folder().glob("[0-9][0-9]_*.ipynb"))


def role(cell: Mapping[str, Any]) -> str | None:
    """By nbgrader's metadata: "solution" (code or written), "check", or None for other cells."""
    grading = cell["metadata"].get("nbgrader", {})
    if grading.get("solution"):
        return "solution"
    return "check" if grading.get("grade") and cell["cell_type"] == "code" else None


def without_markers(source: str) -> str:
    """A cell's source with its solution, but without nbgrader's markers."""
    return _MARKER.sub("", source).strip("\n")


def without_solution(source: str) -> str:
    """What the learner starts from: a cell's source less the lines between the markers."""
    return _SOLUTION.sub("", source).strip("\n")


def only_solution(source: str) -> str:
    """The lines between the markers; the whole source if those make no sense alone."""
    parts = _SOLUTION.findall(source)
    return (
        parts[0][1].strip("\n") if len(parts) == 1 and not parts[0][0] else without_markers(source)
    )


def find_exercise(id: str) -> tuple[str, str] | None:
    """The sources of a packaged exercise's solution cell and check cell."""
    for path in lessons():
        if not id.startswith(path.name[:2]):
            continue
        cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
        sources = {
            cell["metadata"]["nbgrader"]["grade_id"]: "".join(cell["source"])
            for cell in cells
            if role(cell)
        }
        if id in sources and f"{id}-check" in sources:
            return sources[id], sources[f"{id}-check"]
    return None
