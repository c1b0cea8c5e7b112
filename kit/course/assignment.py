"""One notebook of a handout, and how its cells are found again in a submission.

A student may have moved, copied or edited the cells, and an editor may have dropped their metadata.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from nbformat import NotebookNode

from kit.course.pasted_images import extract_pictures
from kit.course.questions import Question, questions
from kit.course.shared_notebook import id_cell, seed_cell
from kit.course.student_copy import BANNER, INSTALL, for_grading, label
from kit.lesson.progress import PLACEHOLDER
from kit.notebook.cells import grade_id, is_parameters, role

Cells = Sequence[NotebookNode]
_ASSIGNED_NAME = re.compile(r"(?m)^(\w+) *(?::[^=\n]+)?=")


def is_cell(cell: NotebookNode, id: str) -> bool:
    """Return whether a cell has this ID, in its metadata or in the label on its first line."""
    if cell.metadata.get("nbgrader", {}).get("grade_id") == id:
        return True
    line = _first_line(cell)
    labels = (re.escape(label(id, kind)) for kind in ("code", "markdown"))
    return id in line and any(re.match(rf"{text}(?![\w.-])", line) for text in labels)


def positions_of(cells: Cells, id: str) -> list[int]:
    """Return the positions of the cells that have this ID."""
    return [position for position, cell in enumerate(cells) if is_cell(cell, id)]


def _first_line(cell: NotebookNode) -> str:
    return str(cell.source).strip().partition("\n")[0].strip()


@dataclass(frozen=True)
class Assignment:
    """One notebook of a handout. `master` is the instructor's version, with the solutions.

    The fields are stored under these names in ``key.json``. In the methods, `cells` are those of a
    submission, and `id` is the ID of an answer cell.
    """

    master: NotebookNode
    values: dict[str, Any]  # The parameter values that the instructor set.
    seeded: bool  # Whether each student gets a different seed.
    packaged: bool = False  # Whether it is one of the built-in lessons.
    blank_fails: bool = False  # Whether the untouched handout was run and earned no points.
    # The cells that --update has changed, as they were handed out. Students may still have them.
    superseded: list[NotebookNode] = field(default_factory=list)

    @cached_property
    def questions(self) -> list[Question]:
        return questions(self.master)

    @cached_property
    def blank(self) -> list[NotebookNode]:
        """Return the cells of the untouched handout."""
        return list(for_grading(self.master, {}, {}).cells)

    @property
    def handed_out(self) -> list[NotebookNode]:
        """Return the cells of every version of the untouched handout."""
        return [*self.blank, *self.superseded]

    @cached_property
    def defaults(self) -> str:
        """Return the source of the parameters cell, which assigns the default values."""
        return "\n".join(cell.source for cell in self.master.cells if is_parameters(cell))

    @cached_property
    def _given(self) -> list[NotebookNode]:
        """Return every form in which a student may have been given a cell."""
        # A folded cell begins with a label. Without that label, it begins as the master's does.
        unfolded = (cell for cell in self.master.cells if not role(cell))
        return [id_cell(), seed_cell("", {}, []), *self.handed_out, *unfolded]

    @cached_property
    def _first_lines(self) -> set[str]:
        """Return the first line of each of the handout's cells, by which it is recognized."""
        lines = {INSTALL}
        for cell in self._given:
            # Reading a submission changes the addresses of its pictures.
            line = _first_line(cell)
            lines |= {line, extract_pictures(line, cell.get("attachments"))[0]}
        return lines

    def sets_parameters(self, cell: NotebookNode) -> bool:
        """Return whether a cell is the parameters cell, by its tag or by the names it assigns."""
        names, expected = map(_ASSIGNED_NAME.findall, (cell.source, self.defaults))
        return is_parameters(cell) or (bool(expected) and names == expected)

    def _is_given(self, cell: NotebookNode) -> bool:
        """Return whether a cell came with the handout, even if it was edited since."""
        return _first_line(cell) in self._first_lines or self.sets_parameters(cell)

    def _is_answer(self, cell: NotebookNode) -> bool:
        return any(is_cell(cell, question.answer_cell) for question in self.questions)

    def is_untouched(self, cells: Cells, id: str) -> bool:
        """Return whether an answer cell is present and unchanged from the handout."""
        blank = {cell.source.strip() for cell in self.handed_out if is_cell(cell, id)}
        copies = {cell.source.strip() for cell in cells if is_cell(cell, id)}
        return bool(copies) and copies <= blank

    def is_blank_copy(self, cells: Cells) -> bool:
        """Return whether the student has changed no solution cell and added no code."""
        code = [cell for cell in cells if cell.cell_type == "code" and cell.source.strip()]
        answers = (c for c in self.blank if role(c) == "solution" and c.cell_type == "code")
        has_added = any(not self._is_given(cell) and "check(" not in cell.source for cell in code)
        return not has_added and all(self.is_untouched(cells, grade_id(cell)) for cell in answers)

    def own_cells(self, cells: Cells) -> list[NotebookNode]:
        """Return the answer cells that a student changed, and the cells that the student added."""
        blank = {cell.source.strip() for cell in self.handed_out}

        def is_own(cell: NotebookNode) -> bool:
            if self._is_answer(cell):
                return cell.source.strip() not in blank
            return not (self._is_given(cell) or cell.source.startswith((BANNER, "check(")))

        return [cell for cell in cells if cell.source.strip() and is_own(cell)]

    def added_beside(self, cells: Cells, id: str) -> list[int]:
        """Return the positions of the cells that the student added next to an answer cell."""
        added = set()
        for start in positions_of(cells, id):
            for positions in (range(start - 1, -1, -1), range(start + 1, len(cells))):
                for position in positions:
                    cell = cells[position]
                    if not cell.source.strip() or re.search(r"\bcheck\(", cell.source):
                        continue
                    if self._is_answer(cell) or self._is_given(cell):
                        break
                    added.add(position)
        return sorted(added)

    def _answer_sources(self, cells: Cells, id: str) -> list[str]:
        """Return the sources of an answer cell and of those added beside it, if it is present."""
        positions = sorted(positions_of(cells, id) + self.added_beside(cells, id))
        return [cells[position].source for position in positions]

    def written_answer(self, cells: Cells, id: str) -> str | None:
        """Return the student's text in and next to an answer cell, or None if that cell is gone."""
        blank = "\n".join(cell.source for cell in self.handed_out if is_cell(cell, id)).split("\n")
        texts = []
        for source in self._answer_sources(cells, id):
            lines = PLACEHOLDER.sub("", source).splitlines()
            texts.append("\n".join(line for line in lines if not line or line not in blank).strip())
        return "\n\n".join(dict.fromkeys(filter(None, texts))) if texts else None

    def coded_answer(self, cells: Cells, id: str) -> str:
        """Return the code in an answer cell and beside it, or all the text if that cell is gone."""
        sources = self._answer_sources(cells, id) or [cell.source for cell in cells]
        return "\n".join(source.strip() for source in sources)

    def text_around(self, cells: Cells, id: str) -> str:
        """Return the lines that were typed into the handout's own text around an answer cell.

        The search covers the text cells since the previous answer, and the cell that follows.
        """
        if not (own := positions_of(cells, id)):
            return ""
        given = {line.strip() for cell in self._given for line in cell.source.splitlines()}
        answers = [position for position, cell in enumerate(cells) if self._is_answer(cell)]
        start = max((position + 1 for position in answers if position < own[0]), default=0)
        gathered = set(answers).union(
            *(self.added_beside(cells, question.answer_cell) for question in self.questions)
        )
        lines = [
            line
            for position, cell in enumerate(cells[start : own[-1] + 2], start)
            if cell.cell_type != "code" and position not in gathered
            for line in cell.source.splitlines()
            # The addresses of pictures were rewritten when the notebook was read.
            if not (line.strip() in given or line.startswith(BANNER) or "attachment:" in line)
        ]
        return "\n".join(lines).strip()
