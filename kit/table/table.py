"""The table that checks and models read, with its typed columns, its target and its units."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from zlib import crc32

import numpy as np
import pandas as pd

from kit.arrays import TEXT, Bools, Ints
from kit.data.columns import as_dates, as_frame, find_column, mask_codes, name_key
from kit.data.numeric_columns import with_plain_dtype
from kit.data.reader import Notes
from kit.data.reader.read import MAX_NOTES
from kit.errors import InputError
from kit.splits import merge_groups, stratified_folds
from kit.table.columns import Column
from kit.table.roles import ROW_ORDER, UNSEEN, Roles
from kit.table.target import Target, labelled_rows
from kit.wording import count, format_names


@dataclass(frozen=True)
class Units:
    """The independent observations of a table: its groups, or its rows if it has no groups.

    A row and its duplicates also form one unit. Each unit is represented by one row, so that a test
    can permute whole units. If positives are rare (`by_any_row`), that is one of its positive rows,
    if it has any. Otherwise it is a random row.
    """

    noun: str  # what sentences call the units, such as "rows" or "groups"
    of_row: Ints  # each row's unit
    rows: Ints  # the row that represents each unit
    positive: Bools
    strata: Ints  # size classes to permute within, since large units are more often positive
    folds: Ints
    mixed: bool  # whether some unit has rows of both classes
    by_any_row: bool

    @classmethod
    def of(cls, codes: Ints | None, y: Bools, noun: str, rng: np.random.Generator) -> Self:
        """Build the units from a code for each row. Each row with code -1 is its own unit."""
        own = np.arange(len(y))
        of_row = own if codes is None else pd.factorize(np.where(codes < 0, -1 - own, codes))[0]
        sizes, hits = np.bincount(of_row), np.bincount(of_row, y)
        mixed = bool(((hits > 0) & (hits < sizes)).any())
        by_any_row = abs((hits > 0).mean() - 0.5) <= abs((hits / sizes).mean() - 0.5)
        priority = rng.permutation(len(y))
        if by_any_row:
            priority += len(y) * y  # Positive rows outrank all negative ones.
        best = np.zeros(len(sizes), np.intp)
        np.maximum.at(best, of_row, priority)
        rows = np.empty(len(sizes), np.intp)
        chosen = np.flatnonzero(priority == best[of_row])
        rows[of_row[chosen]] = chosen
        strata = np.zeros(len(sizes), np.intp)
        if mixed and by_any_row:
            strata = np.ceil(np.log2(sizes)).astype(np.intp)
        folds = stratified_folds(y[rows], rng)
        return cls(noun, of_row, rows, y[rows], strata, folds, mixed, bool(by_any_row))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def grouped(self) -> bool:
        """Whether any unit has more than one row."""
        return len(self.rows) < len(self.of_row)

    @property
    def too_few(self) -> str:
        """The reason to give when a check is skipped because the table is too small."""
        return f"The table has too few {self.noun} ({len(self):,}), or too few in one class."


@dataclass(frozen=True)
class Grouping:
    """The groups of related rows, as defined by a column or by a prefix of an ID."""

    column: Column
    certain: bool  # whether they are declared or clearly groups, and not just a category
    parts: int | None = None  # for a prefix, the argument of `Column.prefix`

    @property
    def is_prefix(self) -> bool:
        return self.parts is not None


@dataclass(frozen=True, eq=False)
class Table:
    """An immutable table with its target, typed columns and groups.

    Checks that find groups, duplicates or synthetic rows return a new `Table`.
    """

    given: tuple[pd.DataFrame, Roles, pd.DataFrame | None]  # the arguments of `of`
    frame: pd.DataFrame  # the rows that have a target value
    positions: Ints  # the positions of those rows in the user's table
    n_given: int
    test: pd.DataFrame | None  # the test table, with its columns named as in `frame`
    roles: Roles
    target: Target
    y: Bools  # the binary contrast of the target that the checks currently test
    columns: Mapping[str, Column]  # all columns except those with a role in `UNSEEN`
    ids: tuple[str, ...]  # the names of the declared and the detected ID columns
    units: Units
    seed: int
    notes: tuple[str, ...]
    grouping: Grouping | None = None
    n_groups: int | None = None
    time: Column | None = None  # the declared or detected time, along which the folds move forward
    related: Ints | None = None  # further sets of rows that must share a fold, besides the units
    leaking: frozenset[str] = frozenset()  # the columns that the checks so far have ruled out
    contrast: str = ""  # what `y` means if the target is not binary, such as "above the median"

    @classmethod
    def of(cls, frame: pd.DataFrame, roles: Roles, test: pd.DataFrame | None, seed: int) -> Self:
        """Validate the roles, read the target, and infer the type of each column.

        `frame` and `test` may be pandas, polars or Arrow tables.
        """
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"The seed must be a whole number of 0 or more, not {seed!r}.")
        frame = _validated_frame(frame, "table")
        given_target = as_frame(roles.target)
        if pd.api.types.is_list_like(given_target):
            frame, name = _with_target(frame, given_target)
            roles = replace(roles, target=name)
        test = None if test is None else _validated_frame(test, "test table")
        given, roles = (frame, roles, test), roles.found_in(frame)
        frame = mask_codes(frame, roles.missing, skip=roles.identifiers)
        n_given, positions = len(frame), labelled_rows(frame[roles.target])
        if not len(positions):
            raise InputError(
                f"Column {roles.target!r} is missing in every row, so it cannot be the target."
            )
        if len(positions) < n_given:
            frame = frame.iloc[positions]
        target = Target.of(frame[roles.target], roles.positive, roles.task)
        notes = [target.note]
        if unlabelled := n_given - len(positions):
            notes.append(f"Left out because the target is missing: {count(unlabelled, 'row')}.")
        if roles.absent:
            notes.append(f"There is no column {format_names(roles.absent)} to drop.")

        declared = roles.declared()
        names = [name for name in frame.columns if declared.get(name) not in UNSEEN]
        if test is not None:
            test = _align_column_names(test, frame, roles)
            test = mask_codes(test, roles.missing, skip=roles.identifiers)
            absent = [name for name in names if name not in test]
            if absent and absent == names:
                raise InputError(
                    "The test table has none of the table's columns. Check its header."
                )
            if absent:
                notes.append(
                    f"The test table lacks {format_names(absent)}; the other columns are compared."
                )
        columns = {name: _typed_column(name, frame, test, roles) for name in names}
        notes += _typing_notes(columns, frame.attrs.get("shareable_notes", []))
        evident = (n for n in names if n not in declared and columns[n].is_evident_id())
        contrast, y = next(iter(target.contrasts.items()))
        time = columns[roles.time] if roles.time else None
        if roles.rows_are_in_time:
            time = Column(ROW_ORDER, "number", positions + 1.0)
        table = cls(
            given=given,
            frame=frame,
            positions=positions,
            n_given=n_given,
            test=test,
            roles=roles,
            target=target,
            y=y,
            columns=columns,
            ids=(*roles.ids, *evident),
            units=Units.of(None, y, "rows", _random_stream(seed, "patients")),
            seed=int(seed),
            notes=tuple(notes),
            time=time,
            contrast=contrast,
        )
        if roles.group is None:
            return table

        group = columns[roles.group]
        if (blank := group.blank(group.values)).all():
            raise InputError(
                f"The group column {group.name!r} is missing in every row. Name another column, "
                "or leave out --group."
            )
        if blank.any():
            notes.append(f"{blank.sum():,} rows have no {group.name!r}; each is its own group.")
        if roles.group_parts:
            table = replace(table, ids=(*table.ids, group.name))
            group = group.prefix(roles.group_parts)
        table = table.grouped_by(Grouping(group, certain=True, parts=roles.group_parts))
        if not table.units.grouped:
            notes.append(f"No value of {group.name!r} repeats, so it puts no rows in a group.")
        return replace(table, notes=tuple(notes))

    def with_arguments(self, arguments: dict[str, Any]) -> Self:
        """Return the user's table as it is read with these further arguments of `audit`."""
        frame, roles, test = self.given
        return self.of(frame, roles.extended(arguments), test, self.seed)

    @cached_property
    def features(self) -> list[Column]:
        """The columns without a role."""
        group = self.grouping and self.grouping.column.name
        time = self.time and self.time.name
        taken = {*self.ids, self.roles.source, self.roles.group, time, group}
        return [column for name, column in self.columns.items() if name not in taken]

    @property
    def identifiers(self) -> list[str]:
        """The names of the ID columns, and of the group column if it certainly names groups."""
        group = [self.grouping.column.name] if self.grouping and self.grouping.certain else []
        return list(dict.fromkeys([*group, *filter(None, [self.roles.group]), *self.ids]))

    @cached_property
    def fold_units(self) -> Ints:
        """A number for each row that it shares with all the rows that must be in its fold."""
        if self.related is None:
            return self.units.of_row
        return merge_groups(self.units.of_row, self.related)

    def rng(self, purpose: str) -> np.random.Generator:
        """Return a separate random stream, so that no check's draws depend on another's."""
        return _random_stream(self.seed, purpose)

    def grouped_by(self, grouping: Grouping) -> Self:
        """Return the table with these groups as its units."""
        noun = "patients" if "patient" in grouping.column.name.lower() else "groups"
        table = replace(self.in_units(grouping.column.codes(), noun), grouping=grouping)
        # A column may be an ID of the groups, and so be unique per group but not per row.
        evident = (c.name for c in table.features if c.is_evident_id(table.units.rows))
        return replace(table, ids=(*self.ids, *evident), n_groups=len(table.units))

    @cached_property
    def views(self) -> list[Self]:
        """The table once for each binary contrast of the target, with that contrast as `y`."""
        return [
            replace(self, y=y, contrast=name).in_units(self.units.of_row, self.units.noun)
            for name, y in self.target.contrasts.items()
        ]

    def as_given(self, values: np.ndarray, blank: float) -> np.ndarray:
        """Expand `values` to all the user's rows, with `blank` for the rows set aside."""
        expanded = np.full(self.n_given, blank, values.dtype)
        expanded[self.positions] = values
        return expanded

    def subset(self, rows: Ints) -> Self:
        """Return the table with only the rows at these positions, which are in ascending order."""
        if len(rows) == len(self.y):
            return self

        def cut(column: Column) -> Column:
            return replace(column, values=column.values[rows])

        table = replace(
            self,
            frame=self.frame.iloc[rows],
            positions=self.positions[rows],
            target=replace(self.target, values=self.target.values[rows]),
            y=self.y[rows],
            columns={name: cut(column) for name, column in self.columns.items()},
            grouping=self.grouping and replace(self.grouping, column=cut(self.grouping.column)),
            time=self.time and cut(self.time),
            related=None if self.related is None else self.related[rows],
        )
        return table.in_units(self.units.of_row[rows], self.units.noun)

    def in_units(self, codes: Ints, noun: str) -> Self:
        """Return the table with one unit per code. Each row with code -1 is its own unit."""
        return replace(self, units=Units.of(codes, self.y, noun, self.rng("patients")))


def _random_stream(seed: int, purpose: str) -> np.random.Generator:
    """Return the random generator for this seed and purpose."""
    return np.random.default_rng([seed, crc32(purpose.encode())])


def _validated_frame(frame: pd.DataFrame, what: str) -> pd.DataFrame:
    """Return a pandas frame with text column names, or raise `InputError` if it is unusable."""
    frame = as_frame(frame)
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"The {what} must be a DataFrame (pandas or polars) or an Arrow table, not "
            f"{type(frame).__name__}. To read a file, use kit.data.read_table."
        )
    if not len(frame):
        raise InputError(f"The {what} has no rows.")
    frame = frame.rename(columns=str)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The {what} has two columns named {twice!r}. Rename one.")
    return frame


def _with_target(frame: pd.DataFrame, target: Any) -> tuple[pd.DataFrame, str]:
    """Return the frame with a target that was given as values, and the name of its column."""
    if np.ndim(target) != 1 or len(target) != len(frame):
        raise InputError(
            f"The target must be the name of a column, or one value for each of the {len(frame):,} "
            "rows."
        )
    if not isinstance(target, pd.Series):
        target = pd.Series(target, index=frame.index)
    elif not target.index.equals(frame.index):
        raise InputError(
            "The target has a different index from the table. Use target.loc[frame.index] to match "
            "rows by index, or target.to_numpy() to match them by position."
        )
    name = "target" if target.name is None else str(target.name)
    while name in frame and not (name == target.name and frame[name].equals(target)):
        name += "_"
    return frame.assign(**{name: target}), name


def _typing_notes(columns: Mapping[str, Column], reader_notes: list[str]) -> list[str]:
    """Return notes on how text was typed, except those that the file reader has already given."""
    notes = Notes()
    for name, column in columns.items():
        for remark in column.remarks:
            notes.add(f"Column {name!r} {remark.fact}", advice=remark.advice)
    return [note for note in notes.shareable if note not in reader_notes][:MAX_NOTES]


def _align_column_names(test: pd.DataFrame, frame: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """Return the test table with the training table's spelling of each column's name.

    Names match if they differ only in letter case, spaces or underscores.
    """
    for name in filter(None, (roles.group, roles.time)):
        try:
            find_column(test, name)
        except InputError as error:
            raise InputError(f"In the test table: {error}") from None
    train_names = {name_key(name): name for name in frame.columns if name not in test}
    test_keys = {name: name_key(name) for name in test.columns if name not in frame}
    times = Counter(test_keys.values())
    return test.rename(
        columns={
            n: train_names[k] for n, k in test_keys.items() if k in train_names and times[k] == 1
        }
    )


def _typed_column(
    name: str, frame: pd.DataFrame, test: pd.DataFrame | None, roles: Roles
) -> Column:
    """Return one typed column, with its values in both tables."""
    parts = [part[name] for part in (frame, test) if part is not None and name in part]
    if name == roles.time:
        parts = list(map(with_plain_dtype, parts))
        parts = [part if part.dtype.kind in "iuf" else as_dates(part) for part in parts]
        if len({part.dtype.kind == "M" for part in parts}) > 1:
            raise InputError(
                f"{name!r} has dates in one table and numbers in the other. Use one type in both."
            )
    if name == roles.group and roles.group_parts:
        parts = [part.convert_dtypes().astype(TEXT) for part in parts]
    is_id = name in (roles.group, *roles.ids) and name != roles.time
    return Column.of(name, parts[0], parts[1] if len(parts) > 1 else None, is_id=is_id)
