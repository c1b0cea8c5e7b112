"""What the checks share: the table with its roles, and what each check hands back."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from zlib import crc32

import numpy as np
import pandas as pd

from kit.arrays import Bools, Ints
from kit.data import as_labels
from kit.data.columns import as_dates, find_column
from kit.data.labels import Labels
from kit.errors import InputError
from kit.leakage.columns import Column
from kit.leakage.patients import Patients
from kit.leakage.results import Finding
from kit.wording import listed


@dataclass(frozen=True)
class Outcome:
    """One check's findings and, for when there are none, what it looked at or why it could not."""

    reason: str
    findings: list[Finding] = field(default_factory=list)
    skipped: bool = False


@dataclass(frozen=True)
class Grouping:
    """Rows that belong together, by a column or by the first part of an ID."""

    column: Column
    certain: bool  # declared, or plainly patients; else perhaps only a fine category
    is_prefix: bool = False


@dataclass(frozen=True)
class Sources:
    """Where each row came from: a declared column, or the ranges that another check found."""

    columns: list[str]
    what: str  # for sentences, such as "the ranges of 'patient'"
    of_row: Ints  # -1 for unknown
    names: list[str]
    can_leak: bool


@dataclass
class Table:
    """The audited table. `groups`, `duplicates`, `identifier` and `order` add what they find."""

    target: str
    labels: Labels
    columns: dict[str, Column]  # all but the target and the dropped
    group: str | None
    declared_ids: list[str]
    source: str | None
    time: str | None
    n_test: int | None
    seed: int
    notes: list[str]
    ids: list[str] = field(init=False)  # declared or evident
    patients: Patients = field(init=False)
    grouping: Grouping | None = None
    sources: Sources | None = None
    row_order_id: Finding | None = None  # on the first ID that only follows the file

    @property
    def y(self) -> Bools:
        return self.labels.y

    @property
    def features(self) -> list[Column]:
        """The columns without a role."""
        roles = {*self.ids, self.source, self.time, self.grouping and self.grouping.column.name}
        return [column for name, column in self.columns.items() if name not in roles]

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream of its own, so that no check's draws depend on another's."""
        return np.random.default_rng([self.seed, crc32(purpose.encode())])

    def group_by(self, grouping: Grouping) -> None:
        """Take these groups as the unit of every later test."""
        self.grouping = grouping
        noun = "patients" if "patient" in grouping.column.name.lower() else "groups"
        self.patients = Patients.of(grouping.column.codes(), self.y, noun, self.rng("patients"))
        # An ID may be unique to a patient or an image, and not to a row.
        self.ids += [c.name for c in self.features if c.is_evident_id(self.patients.rows)]


def prepare(
    frame: pd.DataFrame,
    *,
    target: str,
    positive: object,
    group: str | None,
    ids: Iterable[str],
    source: str | None,
    time: str | None,
    test: pd.DataFrame | None,
    drop: Iterable[str],
    seed: int,
) -> Table:
    """Check the arguments, and put the columns in the form that the checks use."""
    frame = _checked(frame, "table")
    target = find_column(frame, target)
    group, source, time = (n if n is None else find_column(frame, n) for n in (group, source, time))
    ids, drop = (
        list(dict.fromkeys(find_column(frame, n) for n in ([ns] if isinstance(ns, str) else ns)))
        for ns in (ids, drop)
    )
    roles = {group, source, time, *ids}
    if target in roles or target in drop:
        raise InputError(f"{target!r} is the target, so it can have no other role.")
    if clash := roles.intersection(drop):
        raise InputError(f"{clash.pop()!r} is both declared and dropped. Leave out one of the two.")
    labels = as_labels(frame[target], positive=positive)
    if labels.y.all() or not labels.y.any():
        raise InputError(f"Column {target!r} has one class only. An audit needs rows of both.")

    test = None if test is None else _checked(test, "test table")
    columns, absent = {}, []
    for name in frame.columns.drop([target, *drop]):
        ours, theirs = frame[name], None
        if test is not None:
            try:
                theirs = test[find_column(test, name)]
            except InputError as error:
                if name in (group, time):
                    raise InputError(f"In the test table: {error}") from None
                absent.append(name)
        if name == time:
            ours, theirs = _as_time(ours), None if theirs is None else _as_time(theirs)
            if theirs is not None and (ours.dtype.kind == "M") != (theirs.dtype.kind == "M"):
                raise InputError(f"{name!r} has dates in one table and numbers in the other.")
        is_id = name in (group, *ids) and name != time
        columns[name] = Column.of(name, ours, theirs, is_id=is_id)
    notes = [labels.note]
    if absent and len(absent) == len(columns):
        raise InputError("The test table has none of the table's columns. Check its header.")
    if absent:
        notes.append(f"The test table lacks {listed(absent)}; the other columns are compared.")

    n_test = None if test is None else len(test)
    table = Table(target, labels, columns, group, ids, source, time, n_test, seed, notes)
    table.ids = list(ids)
    table.ids += [c.name for c in table.features if c.name != group and c.is_evident_id()]
    table.patients = Patients.of(None, table.y, "rows", table.rng("patients"))
    if group is not None:
        blank = columns[group].blank(columns[group].values)
        if blank.all():
            raise InputError(f"The group column {group!r} is blank in every row.")
        if blank.any():
            notes.append(f"{blank.sum():,} rows have no {group!r}; each counts as its own group.")
        table.group_by(Grouping(columns[group], certain=True))
    return table


def _checked(frame: pd.DataFrame, what: str) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The {what} must be a DataFrame; kit.data.read_table reads a file.")
    if not len(frame):
        raise InputError(f"The {what} has no rows.")
    frame = frame.rename(columns=str)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The {what} has two columns named {twice!r}. Rename one.")
    return frame


def _as_time(series: pd.Series) -> pd.Series:
    return series if series.dtype.kind in "iuf" else as_dates(series)
