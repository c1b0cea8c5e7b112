"""Collect what ``written.html`` shows for marking, and read back the marks that it saves.

The page's script keeps the instructor's edits in the browser, and saves them as a file. Every edit
has a random ID and is applied once. Giving the same file again therefore cannot undo a later
change, and the page can tell which of the edits in the browser are still unsaved.
"""

import base64
import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup

from kit.course.assignment import positions_of
from kit.course.gradebook import GradebookRow
from kit.course.key import Key
from kit.course.mark_store import (
    NEEDS_REVIEW,
    NO_ANSWER,
    InstructorRecord,
    RowVersion,
    Store,
    format_mark,
)
from kit.course.marks import Mark
from kit.course.questions import Question
from kit.errors import InputError
from kit.files import read_versioned
from kit.report.formulas import Formulas
from kit.report.markup import ChapterMarkup

FORMAT = 1
MARK, COMMENT, ACCEPT = "mark", "comment", "accept"
_SCRIPT = Path(__file__).with_name("templates") / "marking.js"


class AnswerRenderer:
    """Renders the answers on one page. HTML that a student typed is shown as text."""

    def __init__(self) -> None:
        self._formulas, self._n_rendered = Formulas(), 0

    def markdown(self, text: str) -> Markup:
        """Render Markdown with its formulas."""
        # Each text gets its own renderer, so that one student's TeX macros affect nobody else.
        self._n_rendered += 1
        markup = ChapterMarkup(f"text-{self._n_rendered}", Path(), {}, self._formulas)
        return markup.markdown(text, computed=True)

    def answer(self, question: Question, text: str) -> Markup:
        """Render an answer to a question, as code if its cell is a code cell."""
        if question.is_code:
            return Markup('<pre class="source">{}</pre>').format(text)
        return self.markdown(text)

    def glyphs(self) -> Markup:
        """Return the glyphs of all the formulas so far. The page must include them once."""
        return Markup(self._formulas.glyphs())


@dataclass(frozen=True)
class AnswerCard:
    """One answer with its boxes for a mark and a comment. Partners share a card."""

    question: Question
    rows: list[GradebookRow]
    text: str  # The written answer, or the code.

    @property
    def mark(self) -> Mark:
        """Return the automatic result."""
        return self.rows[0].record.marks[self.question.id]

    @property
    def typed(self) -> str:
        """Return the mark that the instructor has given, or ""."""
        return format_mark(self.rows[0].typed.get(self.question.id))

    @property
    def comment(self) -> str:
        """Return the instructor's comment, or ""."""
        return self.rows[0].comment_on(self.question.id)

    @property
    def targets(self) -> list[dict[str, str]]:
        """Return the fields that tie an edit to each student's answer."""
        return [_target(row, self.question.id) for row in self.rows]


@dataclass(frozen=True)
class ReviewCard:
    """A row that needs a look, with its answers and all that the student wrote."""

    row: GradebookRow
    answers: list[AnswerCard]
    cells: list[str]

    @property
    def targets(self) -> list[dict[str, str]]:
        """Return the fields that tie an edit to this row."""
        return [_target(self.row, "")]


def _target(row: GradebookRow, question: str) -> dict[str, str]:
    """Return the fields of a `PageEdit` that say what it is about."""
    # Accepting a row is about its notes, so it is tied to the row's version.
    answer = row.record.answers.get(question, NO_ANSWER) if question else row.version
    return {
        "student": row.student.id,
        "version": row.version,
        "question": question,
        "answer": answer,
    }


def marking_page(key: Key, rows: Sequence[GradebookRow], applied: Sequence[str]) -> dict[str, Any]:
    """Return the variables of the page's template.

    Each answer appears once: with its row if that needs a look, and otherwise under its question.
    Readable written answers are always under their question, so that they are marked together.
    """
    by_question: dict[Question, dict[object, AnswerCard]] = {
        question: {} for question in sorted(key.questions, key=lambda q: not q.written)
    }
    reviews = []
    for row in rows:
        record, is_flagged = row.record, row.status == NEEDS_REVIEW
        review = ReviewCard(row, [], [])
        for name, assignment in key.assignments.items():
            cells = record.counted[name].cells if name in record.counted else []
            if is_flagged:
                review.cells.extend(cell.source for cell in assignment.own_cells(cells))
            for question in assignment.questions:
                mark, id = record.marks[question.id], question.id
                text = mark.text if question.written else ""
                if not question.written and positions_of(cells, question.answer_cell):
                    text = assignment.coded_answer(cells, question.answer_cell)
                card = AnswerCard(question, [row], text)
                if is_flagged and mark.outcome != "to mark":
                    review.answers.append(card)
                elif _is_worth_showing(card) and (record.handed_in or row.typed):
                    team = frozenset({record.student, *record.partners})
                    same = (team, record.answers.get(id), card.typed, card.comment)
                    if (shared := by_question[question].setdefault(same, card)) is not card:
                        shared.rows.append(row)
        if is_flagged:
            reviews.append(review)
    script = _SCRIPT.read_text(encoding="utf-8")
    return {
        "questions": {q: list(cards.values()) for q, cards in by_question.items() if cards},
        "reviews": reviews,
        "renderer": AnswerRenderer(),
        "settings": {
            "format": FORMAT,
            "handout": key.fingerprint,
            "file": f"{next(iter(key.assignments))}-marks.json",
            "applied": list(applied),
        },
        "script": Markup(script),
        # The page's security policy allows this script and no other.
        "script_digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }


def _is_worth_showing(card: AnswerCard) -> bool:
    """Return whether an answer needs a mark, has one from the instructor, or may deserve credit."""
    settled = ("right", "blank", "not counted")
    return bool(card.typed or card.comment) or card.mark.outcome not in settled


@dataclass(frozen=True)
class PageEdit:
    """One box that the instructor changed on the marking page. Every field is text."""

    id: str
    kind: str  # It is MARK, COMMENT or ACCEPT.
    student: str
    version: str  # The version of the student's row that the page showed.
    question: str
    answer: str  # The digest of the answer that the page showed.
    value: str
    earlier: list[str]  # The values that this box had before, in this browser.

    def __post_init__(self) -> None:
        texts = [self.id, self.student, self.version, self.question, self.answer, self.value]
        if not all(isinstance(text, str) for text in [*texts, *self.earlier]):
            raise TypeError("An edit must hold text.")
        if self.kind not in (MARK, COMMENT, ACCEPT):
            raise ValueError(self.kind)
        if self.kind == MARK and not math.isfinite(float(self.value or 0)):
            raise ValueError(self.value)


def read_page_edits(path: Path, key: Key) -> list[PageEdit]:
    """Return the edits in a saved file. Raise an error unless it belongs to this handout."""

    def parse(stored: dict[str, Any]) -> tuple[str, list[PageEdit]]:
        return stored["handout"], [PageEdit(**edit) for edit in stored["edits"]]

    if not path.is_file():
        raise InputError(f"{path} does not exist. Look for it in your browser's downloads folder.")
    handout, edits = read_versioned(path, FORMAT, parse)
    if handout != key.fingerprint:
        raise InputError(f"{path} holds the marks of another handout. Check the two paths.")
    return edits


def apply_page_edits(edits: list[PageEdit], store: Store) -> int:
    """Apply the edits that the store has not seen yet, and return their number."""
    seen = set(store.page_edits)
    new = [edit for edit in edits if edit.id not in seen]
    # Accepting a row fills its empty marks with zeros, so the marks must come first.
    for edit in sorted(new, key=lambda edit: edit.kind == ACCEPT):
        # The row is absent only if the gradebook was started again. Its edits are kept for it.
        entries = store.records.setdefault(edit.student, InstructorRecord())
        shown = entries.versions.get(edit.version, RowVersion({}, {}))
        if edit.kind == MARK:
            points = float(edit.value) if edit.value else None
            entries.set_mark(edit.question, edit.answer, points, shown, edit.earlier)
        elif edit.kind == COMMENT:
            comments = entries.comments.setdefault(edit.question, {})
            stored, comments[edit.answer] = comments.get(edit.answer, ""), edit.value
            entries.note_conflict(edit.question, stored, edit.value, edit.earlier)
        elif edit.value:
            entries.settle(shown)
            entries.fill_with_zeros(shown)
        store.page_edits.append(edit.id)
    return len(new)
