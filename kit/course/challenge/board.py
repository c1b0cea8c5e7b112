"""The leaderboard, as a page and as a CSV file."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from kit.errors import InputError
from kit.files import spreadsheet_text, write_text
from kit.report.page import render_template

PAGE, TABLE = "leaderboard.html", "leaderboard.csv"
_TEMPLATE = Path(__file__).parents[1] / "templates" / "leaderboard.html.j2"


@dataclass(frozen=True)
class Section:
    """One table of the page. `formats` names its columns after `entry`, and how to print them."""

    title: str
    explanation: str
    rows: pd.DataFrame
    formats: dict[str, str]
    unranked: dict[str, str]


@dataclass(frozen=True)
class Board:
    """`table` has one row per entry, the unranked ones too."""

    title: str
    table: pd.DataFrame
    sections: list[Section]


def write_board(board: Board, folder: Path, *, final: bool, data: str) -> Path:
    """Write both files, in place of an earlier board but of nothing else, and return the page."""
    page, table = folder / PAGE, folder / TABLE
    is_ours = page.is_file() and b'content="challenge-kit"' in page.read_bytes()
    if (page.exists() or table.exists()) and not is_ours:
        raise InputError(f"{folder} has a leaderboard that the kit did not write. Use another -o.")
    cells = board.table.convert_dtypes().round(6)
    for name in cells.select_dtypes("string"):
        cells[name] = cells[name].map(spreadsheet_text, na_action="ignore")
    write_text(page, render_template(_TEMPLATE, board=board, final=final, data=data))
    write_text(table, "\ufeff" + cells.to_csv(index=False, lineterminator="\n"))
    return page
