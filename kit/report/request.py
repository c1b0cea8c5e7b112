"""From what the user asked for to a report's chapters and the layout of its page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from kit.errors import InputError
from kit.report.chapters import Chapter, choose, own_data_chapters, with_values
from kit.report.rows import NAME, spelled

_FRONT = ("title", "author")  # the page takes these, whether or not a notebook does


@dataclass(frozen=True)
class Layout:
    """What the user may choose about the page."""

    title: str = ""
    author: str = ""
    code: bool = True
    pdf: bool = False


@dataclass(frozen=True)
class Request:
    """The notebooks, values and formats that all reports of one command share."""

    notebooks: Sequence[str]
    values: Mapping[str, Any]
    quick: bool = False
    code: bool | None = None  # by default, unless the report is on a user's table
    pdf: bool = False
    _loaded: dict[bool, list[Chapter]] = field(default_factory=dict)

    def chapters(self, values: Mapping[str, Any]) -> list[Chapter]:
        """The notebooks named; or else the lessons, unless the values speak of a table."""
        own_data = not self.notebooks and bool({"data", "target"} & set(values))
        if own_data not in self._loaded:
            self._loaded[own_data] = choose(own_data_chapters() if own_data else self.notebooks)
        return self._loaded[own_data]

    def respelled(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """A batch's row, with headings such as "Images per patient" turned into parameters."""
        hints = {spelled(name, ["data", "target"]): None for name in row}
        chapters = self.chapters({**self.values, **hints})
        known = {*_FRONT, NAME, *(name for chapter in chapters for name in chapter.parameters)}
        aliases = {"id": "ids"} if chapters[0].own_data else {}  # as the option is spelled
        names = (spelled(name, known | set(aliases)) for name in row)
        return {aliases.get(n, n): value for n, value in zip(names, row.values(), strict=True)}

    def prepare(self, row: Mapping[str, Any]) -> tuple[list[Chapter], Layout]:
        """One report's chapters, with checked values. A batch's `row` overrides the shared ones."""
        values = {**self.values, **row}
        chapters = self.chapters(values)
        taken = {name for chapter in chapters for name in chapter.parameters}
        if self.quick and "quick" in taken and "quick" not in row:
            values["quick"] = True
        title, author = (str(values.get(name, "")) for name in _FRONT)
        for_the_page = {*_FRONT, *([NAME] if NAME in row else [])} - taken
        chapters = with_values(chapters, {n: v for n, v in values.items() if n not in for_the_page})
        title = title or str(row.get(NAME, ""))
        if own_data := chapters[0].own_data:
            data, target = (chapters[0].values[name] for name in ("data", "target"))
            if not data:
                raise InputError("Name the table with --data.")
            if not target:
                raise InputError("Name the column to predict with --target.")
            what = f"column {target}" if target.isdecimal() else target
            title = title or f"Predicting {what} in {PurePath(data).name}"

        code = not own_data if self.code is None else self.code
        return chapters, Layout(title, author, code=code, pdf=self.pdf)
