"""Finding the handout's cells again in what a student made of it."""

import re
from collections.abc import Sequence

from nbformat import NotebookNode

from kit.course.blanks import for_grading, label
from kit.course.questions import Question, questions
from kit.lesson.progress import WRITE_HERE
from kit.notebook.cells import is_parameters, role


def is_cell(cell: NotebookNode, id: str) -> bool:
    """By its metadata or, where that is gone, by its first line."""
    labels = [label(id, kind) for kind in ("code", "markdown")]
    by_label = any(re.match(rf"{re.escape(text)}(?![\w.-])", _first_line(cell)) for text in labels)
    return by_label or cell.metadata.get("nbgrader", {}).get("grade_id") == id


def sets_parameters(cell: NotebookNode, master: NotebookNode) -> bool:
    """By its tag or, where that is gone, by the names that it sets."""
    hers, ours = (
        re.findall(r"(?m)^(\w+) *(?::[^=\n]+)?=", text) for text in (cell.source, defaults(master))
    )
    return is_parameters(cell) or (bool(ours) and hers == ours)


def defaults(master: NotebookNode) -> str:
    return "\n".join(c.source for c in master.cells if is_parameters(c))


def added_beside(cells: Sequence[NotebookNode], id: str, master: NotebookNode) -> list[int]:
    """The places of the cells that she added just above or below an answer cell."""
    # In release 1's handouts no cell was folded, so they begin as the master's do.
    handed_out = [*for_grading(master, {}, {}).cells, *(c for c in master.cells if not role(c))]
    given = set(map(_first_line, handed_out))
    answer_cells = {question.answer_cell for question in questions(master)}
    added = set()
    for start in (place for place, cell in enumerate(cells) if is_cell(cell, id)):
        for places in (range(start - 1, -1, -1), range(start + 1, len(cells))):
            for place in places:
                cell = cells[place]
                if not cell.source.strip() or re.search(r"\bcheck\(", cell.source):
                    continue
                is_answer = any(is_cell(cell, other) for other in answer_cells)
                if is_answer or _first_line(cell) in given or sets_parameters(cell, master):
                    break
                added.add(place)
    return sorted(added)


def written_answer(
    cells: Sequence[NotebookNode], question: Question, master: NotebookNode
) -> str | None:
    """Her words, in the answer cell or beside it; None if that cell is gone."""
    places = [place for place, cell in enumerate(cells) if is_cell(cell, question.id)]
    if not places:
        return None
    (blank,) = (c.source for c in for_grading(master, {}, {}).cells if is_cell(c, question.id))
    texts = []
    for place in sorted(places + added_beside(cells, question.id, master)):
        lines = cells[place].source.replace(WRITE_HERE, "").splitlines()
        texts.append("\n".join(line for line in lines if not line or line not in blank.split("\n")))
    return "\n\n".join(dict.fromkeys(text.strip() for text in texts if text.strip())).strip()


def _first_line(cell: NotebookNode) -> str:
    return str(cell.source).strip().partition("\n")[0].strip()
