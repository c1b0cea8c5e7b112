"""The exercises and labs that ship with the kit. A learner's copy holds only their ids."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from kit.notebook.cells import grade_id, lab_id, role
from kit.notebook.library import lessons

HINT = re.compile(r"\s*<details><summary>Hint</summary>\s*(.*?)\s*</details>", re.S)
# Learners keep their copies, so these ids are judged as they were, whatever the lessons now ask.
RELEASE_1 = Path(__file__).with_name("release_1.json")


@dataclass(frozen=True)
class Exercise:
    """The sources of its cells. A written question has no `check`, and only a lab has a `lab`."""

    answer: str
    check: str = ""
    lab: str = ""
    hints: tuple[str, ...] = ()


def exercises_in(path: Path) -> dict[str, Exercise]:
    """A lesson's exercises by id. Their hints stand in the last Markdown cell above them."""
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    for cell in cells:
        cell["source"] = "".join(cell["source"])
    checks = {grade_id(cell): cell["source"] for cell in cells if role(cell) == "check"}
    labs = {lab_id(cell): cell["source"] for cell in cells}
    found, prompt = {}, ""
    for cell in cells:
        if role(cell) == "solution":
            id, hints = grade_id(cell), tuple(HINT.findall(prompt))
            check, lab = checks.get(f"{id}-check", ""), labs.get(id, "")
            found[id] = Exercise(cell["source"], check, lab, hints)
        elif cell["cell_type"] == "markdown":
            prompt = cell["source"]
    return found


def exercises_near(id: str) -> dict[str, Exercise]:
    """Those of the lesson whose number the id begins with, and those of release 1."""
    found: dict[str, Exercise] = {}
    for path in lessons():
        if id.startswith(path.name[:2]):
            found |= exercises_in(path)
    old = json.loads(RELEASE_1.read_text(encoding="utf-8"))
    return found | {name: Exercise(**sources) for name, sources in old.items()}


def find_exercise(id: str) -> Exercise | None:
    return exercises_near(id).get(id)
