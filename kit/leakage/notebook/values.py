"""What reading the code can tell about a variable: its rows, its columns and its history."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Literal

from kit.leakage.notebook.source import Place

# A set of rows is a path: a source, then each selection that was made from it. So one set contains
# another if its path is a prefix of the other's. A selection has a role and a unique number.
Role = Literal["source", "train", "test", "subset", "resampled"]
RowSet = tuple[tuple[Role, int], ...]
Action = Literal["resample", "learn labels", "group mean", "compare", "evaluate", "stop early"]

_numbers = count()


def select(rows: RowSet, role: Role) -> RowSet:
    """Return a new selection of these rows, which is different from every other selection."""
    return (*rows, (role, next(_numbers)))


def contains(outer: RowSet, inner: RowSet) -> bool:
    """Whether every row of `inner` is certain to be in `outer`."""
    return inner[: len(outer)] == outer


def before_resampling(rows: RowSet) -> RowSet:
    """Return the rows from which a resampler made these, or these if it did not."""
    return rows[:-1] if rows[-1][0] == "resampled" else rows


@dataclass(frozen=True)
class Operation:
    """Something that was done to a value, on these `rows`, and that could be a leak.

    `certain` is False if it happened under a condition. `inputs` are the columns that a group mean
    or a comparison read, and `column` is the column in which the result was stored, if only one
    was affected.
    """

    action: Action
    name: str
    place: Place
    rows: RowSet
    certain: bool = True
    inputs: frozenset[str] = frozenset()
    column: str | None = None


@dataclass(frozen=True)
class Columns:
    """The columns of a table that was read: only the `kept` ones, or all but the `dropped`."""

    kept: frozenset[str] | None = None
    dropped: frozenset[str] = frozenset()

    def __contains__(self, name: str) -> bool:
        return name not in self.dropped and (self.kept is None or name in self.kept)


@dataclass(frozen=True)
class Fit:
    """A call of `fit`, with a copy of what was known about its arguments at that time."""

    name: str
    place: Place
    X: "Value"
    y: "Value | None"
    certain: bool
    watched: tuple[RowSet, ...] = ()  # the rows that decide when training stops


@dataclass(eq=False)
class Value:
    """The value of an expression. Names that refer to one object share one `Value`."""

    rows: RowSet = field(default_factory=lambda: select((), "source"))
    history: frozenset[Operation] = frozenset()
    name: str = ""  # of the function or class that it is, or that made it
    is_module: bool = False
    constant: Any = ...  # a literal's value, if it is known
    items: "list[Value] | None" = None  # of a list, a tuple or a dictionary
    keys: "list[Value] | None" = None  # of a dictionary
    function: ast.FunctionDef | ast.Lambda | None = None
    columns: Columns | None = None  # None if it is no table, or they cannot be followed
    column: str | None = None  # the name of the one column that it was made from
    grouped_by: frozenset[str] | None = None
    selects: tuple[Role, int] | None = None  # the part of a split whose positions it holds
    fit: Fit | None = None  # of a fitted estimator
    predicted_by: tuple[Fit, Place] | None = None

    def names(self) -> frozenset[str] | None:
        """Return the column names that this literal string, or list of strings, holds."""
        constants = [item.constant for item in (self.items if self.items is not None else [self])]
        return frozenset(constants) if all(isinstance(c, str) for c in constants) else None

    def with_columns(self, columns: Columns) -> "Value":
        """Return this table with fewer columns, forgetting what was done only to the others."""
        history = frozenset(o for o in self.history if o.column is None or o.column in columns)
        return replace(self, history=history, columns=self.columns and columns, items=None)

    def with_unknown_columns(self, key: "Value") -> "Value":
        """Return this table after `key` has chosen or dropped columns that cannot be told."""
        history = (replace(o, certain=False) if o.column else o for o in self.history)
        return replace(self, history=key.history.union(history), columns=None, name="")

    def become(self, other: "Value") -> None:
        """Change in place, as `inplace=True` does, so that every name for it sees the change."""
        vars(self).update(vars(other))


def combined_history(values: Iterable[Value]) -> frozenset[Operation]:
    """Return everything that was done to any of these values."""
    return frozenset().union(*(value.history for value in values))


@dataclass(frozen=True)
class ScoredPrediction:
    """A score of the model `fit` on the features `X`. Cross-validation makes its own splits."""

    place: Place
    metric: str
    fit: Fit
    X: Value
    certain: bool
    cross_validated: bool = False
    predicted_at: Place | None = None
