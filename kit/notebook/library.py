"""The notebooks that ship with the kit."""

import json
from pathlib import Path

from kit.notebook.cells import grade_id, role


def notebooks_folder() -> Path:
    """Where the packaged notebooks are: inside the package, or beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    inside = package / "notebooks"
    return inside if inside.is_dir() else package.parent / "notebooks"


def lessons() -> list[Path]:
    """The numbered lessons, in order."""
    return sorted(notebooks_folder().glob("[0-9][0-9]_*.ipynb"))


def table_chapters() -> list[Path]:
    """The notebooks of the report on a user's table, in order."""
    return sorted(notebooks_folder().glob("own_data/*.ipynb"))


def find_exercise(id: str) -> tuple[str, str] | None:
    """The sources of a packaged exercise's solution cell and check cell."""
    for path in lessons():
        if not id.startswith(path.name[:2]):
            continue
        cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
        sources = {grade_id(cell): "".join(cell["source"]) for cell in cells if role(cell)}
        if id in sources and f"{id}-check" in sources:
            return sources[id], sources[f"{id}-check"]
    return None
