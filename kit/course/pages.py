"""The course's pages, in the report's look."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from kit.files import write_text

_FOLDERS = [Path(__file__).with_name("templates"), Path(__file__).parents[1] / "report/templates"]


def write_page(path: Path, template: str, **values: Any) -> None:
    """Render a template, in which all text is escaped, as a page that loads nothing."""
    environment = Environment(
        loader=FileSystemLoader(_FOLDERS), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["number"] = lambda value, spec="g": (
        "–" if value is None or value != value else format(value, spec)
    )
    write_text(path, environment.get_template(f"{template}.html.j2").render(values))
