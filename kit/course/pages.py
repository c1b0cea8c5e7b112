"""The course's pages, in the report's look."""

from pathlib import Path
from typing import Any

from kit.files import write_text
from kit.lesson.looks import number
from kit.report.page import render_template


def write_page(path: Path, template: str, **values: Any) -> None:
    """Render a template, in which all text is escaped, as a page that loads nothing."""
    folder = Path(__file__).with_name("templates")
    write_text(path, render_template(f"{template}.html.j2", folder, number=_number, **values))


def _number(value: float | None, spec: str = "g") -> str:
    return number(float("nan") if value is None else value, spec)
