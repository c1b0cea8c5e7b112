"""Data sets in the form of the NIPS 2003 feature-selection challenge."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from kit.data import nips_text as text
from kit.data.bundle import Bundle
from kit.data.nips_text import Counts, Matrix, Param
from kit.data.vectors import Bools, Ints
from kit.errors import InputError, did_you_mean
from kit.files import PathLike, written_whole

NIPS_NAMES = ("arcene", "dexter", "dorothea", "gisette", "madelon")
SPLITS = ("train", "valid", "test")
MAX_BYTES = 2 * 1024**3  # of one file; the largest original has some 70 MB


@dataclass(frozen=True, eq=False, repr=False)
class ChallengeData:
    """One data set of a challenge. Whatever is absent or secret is None.

    Attributes
    ----------
    name : the stem of its files
    label : what the data is, starting with "real", "simulated" or "made-up"
    X_train, X_valid, X_test : arrays of floats (rows, features), dense or CSR
    y_train, y_valid, y_test : +1 or -1 for each row
    is_probe : the key, True for each feature that is a probe
    notes : sentences on what is missing, capped or assumed
    columns : for a challenge made here, each feature's column in the source, and -1 for a probe
    origins : for a challenge made here, by split, where each row came from
    """

    name: str
    label: str
    X_train: Matrix = None
    y_train: Ints | None = None
    X_valid: Matrix = None
    y_valid: Ints | None = None
    X_test: Matrix = None
    y_test: Ints | None = None
    is_probe: Bools | None = None
    notes: tuple[str, ...] = ()
    columns: Ints | None = None
    origins: Mapping[str, Ints] = field(default_factory=dict)

    @property
    def X(self) -> dict[str, Matrix]:
        """The rows of the splits that are there."""
        return {s: rows for s in SPLITS if (rows := getattr(self, f"X_{s}")) is not None}

    @property
    def y(self) -> dict[str, Ints]:
        """The labels of the splits that have them."""
        return {s: labels for s in SPLITS if (labels := getattr(self, f"y_{s}")) is not None}

    @property
    def n_features(self) -> int:
        return int(next(iter(self.X.values())).shape[1])

    @property
    def format(self) -> str:
        """As `.param` spells it: "non-sparse", "sparse-integer" or "sparse-binary"."""
        if not all(map(sparse.issparse, self.X.values())):
            return text.DENSE
        binary = all(np.isin(X.data, (0, 1)).all() for X in self.X.values())
        return text.BINARY if binary else text.SPARSE

    def split(self, name: str) -> tuple[Matrix, Ints]:
        """The rows and labels of "train", "valid" or "test"; an error if either is absent."""
        if name not in SPLITS:
            raise InputError(f"A split is 'train', 'valid' or 'test', not {name!r}.")
        if name not in self.X or name not in self.y:
            what = "labels" if name in self.X else "rows"
            usable = [split for split in self.X if split in self.y]
            raise InputError(f"{self.name} has no {name} {what}. Choose a split among {usable}.")
        return self.X[name], self.y[name]

    def describe(self) -> pd.Series:
        """The figures of the slides' tables "Data statistics" and "Difficulties"."""
        rows = {split: X.shape[0] for split, X in self.X.items()}
        filled = sum(int((X != 0).sum()) for X in self.X.values())
        probes = np.nan if self.is_probe is None else int(self.is_probe.sum())
        labels = np.concatenate([[], *self.y.values()])
        figures = {
            "type": self.format.replace(text.DENSE, "dense").replace("-", " "),
            "features": self.n_features,
            **{split: rows.get(split, 0) for split in SPLITS},
            "positive": np.mean(labels > 0) if len(labels) else np.nan,
            "zeros": 1 - filled / (self.n_features * sum(rows.values())),
            "features per training row": self.n_features / rows.get("train", np.nan),
            "probes per real feature": probes / max(self.n_features - probes, 1),
        }
        return pd.Series(figures, name=self.name)

    def __repr__(self) -> str:
        rows = ", ".join(f"{X.shape[0]:,} {split}" for split, X in self.X.items())
        return f"<ChallengeData {self.name}: {self.label}; {self.n_features:,} features; {rows}>"


def load_nips(name: str, folder: PathLike) -> ChallengeData:
    """Read a data set from a folder or a zip, and check it against its `.param` file.

    The files may lie in subfolders, or in `NAME.zip` in the folder, as `kit fetch` leaves them.
    Sparse data stays sparse. A split that is absent is None, and `.notes` says so.

    Examples
    --------
    >>> import tempfile
    >>> tiny = ChallengeData("tiny", "made-up rows", np.eye(2), np.array([1, -1]))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_nips(tiny, folder)
    ...     load_nips("tiny", folder)
    <ChallengeData tiny: made-up rows; 2 features; 2 train>
    """
    name = checked_name(name)
    files = _find_files(name, folder)
    if files is None:
        known = find_nips(folder)
        advice = f" `kit fetch {name}` downloads it." if name in NIPS_NAMES else ""
        raise InputError(f"{folder} has no {name}.param.{did_you_mean(name, known) or advice}")
    param = text.parse_param(files.lines(f"{name}.param"), f"{name}.param")
    parts, notes = {}, []
    for split in SPLITS:
        counts = param.splits.get(split)
        rows_file, labels_file = f"{name}_{split}.data", f"{name}_{split}.labels"
        if rows_file not in files:
            notes += [f"{rows_file} is absent."] if counts else []
            continue
        if counts is None:
            notes.append(f"{name}.param has no counts for {rows_file}, so it was not checked.")
        X = parts[f"X_{split}"] = _read_rows(files, rows_file, param, counts)
        if labels_file in files:
            parts[f"y_{split}"] = _read_labels(files, labels_file, X.shape[0], counts)
        else:
            notes.append(f"{labels_file} is absent.")
    if not parts:
        raise InputError(f"{files.path} has {name}.param but no {name}_train.data or other split.")
    if (key_file := f"{name}_feat.labels") in files:
        parts["is_probe"] = _read_labels(files, key_file, param.n_features, None) < 0
    source = files.lines(f"{name}.source") if f"{name}.source" in files else []
    label = source[0] if source else f"real {name.upper()}"
    return ChallengeData(name, label, **parts, notes=(*source[1:], *notes))


def find_nips(folder: PathLike) -> list[str]:
    """The names of those of the five original sets that a folder or zip holds."""
    return [name for name in NIPS_NAMES if _find_files(name, folder)]


def write_nips(
    data: ChallengeData,
    folder: PathLike,
    *,
    labels: Collection[str] = ("train",),
    key: bool = False,
) -> None:
    """Write a data set in the original formats. Existing files are never replaced.

    By default only what entrants may see is written: all rows, and the training labels. `labels`
    names the splits whose labels go along, and `key` adds `NAME_feat.labels`. The originals have no
    way to say that data is simulated, so `NAME.source` holds `data.label`.
    """
    name, kind = checked_name(data.name), data.format
    if unknown := set(labels) - set(SPLITS):
        raise InputError(f"labels= lists splits out of {SPLITS}, not {sorted(unknown)}.")
    counts = {
        split: Counts(
            int((data.y[split] > 0).sum()) if split in data.y else None, X.shape[0], float(X.sum())
        )
        for split, X in data.X.items()
    }
    files: dict[str, Iterable[str]] = {
        f"{name}.param": [text.format_param(Param(kind, data.n_features, counts))],
        f"{name}.source": [f"{data.label}\n"],
    }
    for split, X in data.X.items():
        if kind != text.DENSE:
            X = sparse.csr_array(X, copy=True).sorted_indices()
            X.eliminate_zeros()
        files[f"{name}_{split}.data"] = text.format_rows(X, kind)
        if split in labels and split in data.y:
            files[f"{name}_{split}.labels"] = [text.format_column(data.y[split])]
    if key and data.is_probe is not None:
        files[f"{name}_feat.labels"] = [text.format_column(np.where(data.is_probe, -1, 1))]
    for file in files:
        if Path(folder, file).exists():
            raise InputError(f"{Path(folder, file)} exists already. Choose another folder.")
    write_together(files, folder)


def write_together(files: Mapping[str, Iterable[str]], folder: PathLike) -> None:
    """Write files so that none appears until all are complete."""
    with ExitStack() as stack:
        for file, lines in files.items():
            scratch = stack.enter_context(written_whole(Path(folder, file)))
            with scratch.open("w", encoding="utf-8", newline="\n") as stream:
                stream.writelines(lines)


def checked_name(name: str) -> str:
    """A data set's name in lower case. It becomes part of file names, so it must be plain."""
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise InputError(f"A data set's name has only letters, digits, _ and -, unlike {name!r}.")
    return name.lower()


def _find_files(name: str, folder: PathLike) -> Bundle | None:
    files = Bundle(folder, name, max_bytes=MAX_BYTES)
    if f"{name}.param" not in files and (archive := files.file(f"{name}.zip")):
        files = Bundle(archive, name, max_bytes=MAX_BYTES)
    return files if f"{name}.param" in files else None


def _read_rows(files: Bundle, file: str, param: Param, counts: Counts | None) -> Matrix:
    lines = text.without_blank_end(files.lines(file), keep=counts.rows if counts else 0)
    if counts and len(lines) != counts.rows:
        raise InputError(
            f"{file} has {len(lines):,} rows, but its .param file says {counts.rows:,}. "
            "It is cut short or altered: get a fresh copy."
        )
    if not lines:
        raise InputError(f"{file} is empty.")
    X = text.parse_rows(lines, param, file)
    # The check-sum is printed with two decimals.
    if counts and not math.isclose(X.sum(), counts.total, rel_tol=1e-13, abs_tol=0.006):
        raise InputError(
            f"{file} adds up to {X.sum():,.2f}, but its check-sum is {counts.total:,.2f}. "
            "It is cut short or altered: get a fresh copy."
        )
    return X


def _read_labels(files: Bundle, file: str, length: int, counts: Counts | None) -> Ints:
    labels = text.parse_signs(files.lines(file), file)
    if len(labels) != length:
        raise InputError(f"{file} has {len(labels):,} labels where {length:,} are expected.")
    if counts and counts.positives not in (None, positives := int((labels > 0).sum())):
        raise InputError(
            f"{file} has {positives:,} positive labels, but its .param file says "
            f"{counts.positives:,}. It is altered: get a fresh copy."
        )
    return labels
