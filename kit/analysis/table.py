"""A user's table, read and audited, with a role for each column."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kit.arrays import Bools, Floats, Ints
from kit.data import as_labels, read_table
from kit.data.columns import as_numbers, find_column
from kit.data.encoding import encode_table
from kit.errors import InputError
from kit.leakage import Audit, audit
from kit.models.pipeline import MAX_LEVELS, MIN_LEVEL_ROWS
from kit.wording import listed

MOST_COLUMNS = 20_000
_QUOTED_CELL = re.compile(r"(?<=stays text, since ).* is no number")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The parameters that all chapters share. Their first cell explains each."""

    data: str
    target: str
    positive: str = ""
    group: str = ""
    ids: tuple[str, ...] = ()
    source: str = ""
    time: str = ""
    test: str = ""
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    score: tuple[str, ...] = ()
    lesion: str = ""
    no_header: bool = False
    sheet: str = ""
    separator: str = ""
    decimal: str = ""
    day_first: bool | None = None
    encoding: str = ""
    seed: int = 0
    quick: bool = False

    @property
    def reading(self) -> dict[str, Any]:
        """The arguments of `read_table`, as far as they are not its defaults."""
        named = (self.group, self.source, self.lesion, *self.ids)
        text = [name for name in named if name and name != self.time]
        given = {k: getattr(self, k) for k in ("sheet", "separator", "decimal", "encoding")}
        options = {name: value for name, value in {"text": text, **given}.items() if value}
        options |= {} if self.day_first is None else {"day_first": self.day_first}
        return options | ({"header": False} if self.no_header else {})


class Role(StrEnum):
    """What becomes of a column, in the words of the report."""

    USED = "used"
    DOUBTFUL = "used, under a warning"
    KEPT = "used, on your word"
    TARGET = "the label"
    SCORE = "your model's scores"
    LESION = "the lesion"
    DROPPED = "dropped, as asked"
    GROUP = "the group"
    ID = "an ID"
    SOURCE = "the source"
    TIME = "the time, whose values will not come again"
    LEAK = "a leak"
    BLANK = "blank in every row"
    CONSTANT = "the same in every row"
    FREE_TEXT = "text that hardly ever repeats"


FEATURES = (Role.USED, Role.DOUBTFUL, Role.KEPT)
REPAIRED = (Role.ID, Role.GROUP, Role.SOURCE, Role.TIME, Role.LEAK)  # a hasty model would use these


@dataclass(frozen=True, eq=False)
class Table:
    """`X` holds the encoded columns that any model may get, and `text` names its categories."""

    frame: pd.DataFrame
    test: pd.DataFrame | None
    audit: Audit
    positive: str
    roles: dict[str, Role]
    X: pd.DataFrame
    text: list[str]
    scores: dict[str, Floats]  # the user's own, by column
    notes: list[str]

    @property
    def y(self) -> Bools:
        return self.audit.y

    @property
    def units(self) -> Ints:
        """What is split and resampled as a whole: each row's group, or else the row."""
        return np.arange(len(self.y)) if self.audit.patients is None else self.audit.patients

    @property
    def grouped(self) -> bool:
        return bool(self.units.max() + 1 < len(self.y))

    def named(self, *roles: Role) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]

    def describe(self) -> pd.DataFrame:
        """Each column's kind, share of blanks, number of values and role. No cell is quoted."""

        def kind(name: str) -> str:
            if name in self.X and name not in self.audit.ids and name not in self.text:
                return "date" if self.frame[name].dtype.kind == "M" else "number"
            return {"M": "date", "O": "text"}.get(self.frame[name].dtype.kind, "number")

        columns = {
            "kind": {name: kind(name) for name in self.roles},
            "blank": self.frame.isna().mean(),
            "values": self.frame.nunique(),
            "role": {
                name: str(role) if role in (*FEATURES, Role.TARGET) else f"left out: {role}"
                for name, role in self.roles.items()
            },
        }
        return pd.DataFrame(columns).loc[list(self.roles)].rename_axis("column")


def load(options: Options) -> Table:
    """Read the table, audit it, and decide what a model may see."""
    if not options.data or not options.target:
        raise InputError("Name the table and its label: set the parameters data and target.")
    frame = read_table(options.data, **options.reading)
    test = read_table(options.test, **options.reading) if options.test else None
    try:
        return _audited(frame, test, options)
    except InputError as error:
        raise InputError(f"{Path(options.data).name}: {error}") from None


def _audited(frame: pd.DataFrame, test: pd.DataFrame | None, options: Options) -> Table:
    if frame.shape[1] > MOST_COLUMNS:
        raise InputError(
            f"It has {frame.shape[1]:,} columns, and a report takes at most {MOST_COLUMNS:,}. "
            "`kit audit` takes more."
        )
    if test is not None and options.no_header and test.shape[1] != frame.shape[1]:
        raise InputError(
            f"Without a header, columns are matched by position, but it has {frame.shape[1]} and "
            f"the test table has {test.shape[1]}. Give both a header."
        )
    declared = _declared(frame, options)
    aside = (Role.DROPPED, Role.SCORE, Role.LESION)
    scores = {n: as_numbers(frame[n]) for n, role in declared.items() if role == Role.SCORE}
    result = audit(
        frame,
        target=options.target,
        positive=options.positive or None,
        group=options.group or None,
        ids=options.ids,
        source=options.source or None,
        time=options.time or None,
        test=test,
        drop=[name for name, role in declared.items() if role in aside],
        random_state=options.seed,
    )
    kept = {find_column(frame, name) for name in options.keep}
    hidden = [name for name, role in declared.items() if role in (*aside, Role.TARGET)]
    X, text = encode_table(frame.drop(columns=hidden))
    roles = {}
    for name in frame.columns:
        if (role := declared.get(name)) and name not in kept:
            roles[name] = role
        elif role not in (None, Role.SOURCE, Role.TIME):
            raise InputError(f"{name!r} cannot be kept as a feature: {role}. Leave out --keep.")
        else:
            roles[name] = _role(X[name], name in text, name in kept, result)
    # What gives an ID away is its order, so a model that gets one gets it as a number.
    text = [name for name in text if name not in result.ids]
    X = X[[name for name, role in roles.items() if role in (*FEATURES, *REPAIRED)]]
    # A reader's note may quote a cell.
    notes = [_QUOTED_CELL.sub("some cells are no numbers", note) for note in frame.attrs["notes"]]
    positive = as_labels(frame[result.target], positive=options.positive or None).positive
    table = Table(frame, test, result, positive, roles, X, text, scores, [*notes, *result.notes])
    if not scores and not table.named(*FEATURES):
        why = [f"{listed(table.named(role), 3)}: {role}" for role in Role if table.named(role)]
        raise InputError(
            f"No column is left to predict from ({'; '.join(why)}). Add columns, or vouch for "
            "one with --keep."
        )
    return table


def _declared(frame: pd.DataFrame, options: Options) -> dict[str, Role]:
    """The roles that the user gave. An ID, a group, a source and a time may be one column."""
    given = {
        Role.TARGET: [options.target],
        Role.DROPPED: options.drop,
        Role.SCORE: options.score,
        Role.LESION: [options.lesion],
        Role.ID: options.ids,
        Role.SOURCE: [options.source],
        Role.TIME: [options.time],
        Role.GROUP: [options.group],
    }
    roles: dict[str, Role] = {}
    for role, names in given.items():
        for name in (find_column(frame, name) for name in names if name):
            if roles.get(name, role) != role and roles[name] not in REPAIRED:
                raise InputError(f"{name!r} is given two roles ({roles[name]}; {role}). Pick one.")
            roles[name] = role
    return roles


def _role(values: pd.Series, is_text: bool, kept: bool, result: Audit) -> Role:
    name, counts = values.name, values.value_counts(dropna=False, sort=False)
    if len(counts) == 1:
        return (
            Role.BLANK
            if pd.isna(counts.index[0]) or (is_text and counts.index[0] < 0)
            else Role.CONSTANT
        )
    if kept:
        return Role.KEPT
    if name in result.ids:
        return Role.ID
    if name not in result.features:
        return Role.GROUP
    if name in result.drop:
        return Role.LEAK
    common = counts[counts >= MIN_LEVEL_ROWS].sum()
    if is_text and (not common or (len(counts) > MAX_LEVELS and common < 0.05 * len(values))):
        return Role.FREE_TEXT
    return Role.DOUBTFUL if name in result.doubtful else Role.USED
