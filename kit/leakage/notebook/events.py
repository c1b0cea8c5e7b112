"""The messages between the audit and the kernel: the plan for a run, and what happened in it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import pandas as pd

from kit.leakage.notebook.score_findings import Scores, by_call
from kit.leakage.notebook.source import Place
from kit.leakage.notebook.trace import Score


@dataclass(frozen=True)
class Plan:
    """Instructions for one run of a notebook."""

    folder: Path  # the copy of the notebook's folder, in which it runs
    path: Path  # of the notebook itself
    private: Path  # this run's part of the scratch folder, outside which nothing can change
    cells: list[tuple[int, str]]  # the number and source of each code cell
    target: str | None
    data: tuple[Path, ...]  # the files given with --data
    scored_predictions: frozenset[Place]  # the calls of `predict` whose result the code scores
    shuffle: tuple[str, ...] = ()  # the columns to shuffle as they are read
    seed: int = 0
    postpone: tuple[Place, ...] = ()  # the resamplers to apply at each later fit instead

    @property
    def log(self) -> Path:
        """The file of pickled pairs: a field of `RunRecord`, and the items to add to it."""
        return self.private / "log"


@dataclass(frozen=True)
class CodeError:
    """An error at `place`, which `stopped` its top-level statement, its cell or the whole run."""

    place: Place
    error: str
    stopped: Literal["statement", "cell", "run"]


@dataclass
class RunRecord:
    """What the hooks saw in one run."""

    computed: list[Score] = field(default_factory=list)
    # The unshuffled tables that have the target, or all of them if the target is not known.
    tables: list[pd.DataFrame] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)  # of every table that was read
    replaced: list[tuple[str, Path]] = field(default_factory=list)  # a missing path, its stand-in
    failures: list[CodeError] = field(default_factory=list)
    not_understood: list[Place] = field(default_factory=list)  # scores that the hooks cannot read
    samplers: list[Place] = field(default_factory=list)  # calls of imbalanced-learn's resamplers
    group_splits: list[Place] = field(default_factory=list)  # splits that keep groups together
    redirected: list[str] = field(default_factory=list)  # files elsewhere that it tried to write

    @cached_property
    def scores(self) -> Scores:
        """The computed scores that count as results."""
        return by_call(self.computed)
