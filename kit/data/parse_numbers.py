"""Parse cells as numbers, allowing for missing values, decimal marks, units and limits."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kit.arrays import TEXT, Bools, Floats

MISSING_MARKERS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null", "<NA>", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
# In a column of numbers these are missing values too, in any letter case. In a column of words,
# "None" can be a real answer.
_PLACEHOLDERS = {"-", "--", "–", "—", ".", "n.a.", "none", "missing"}
MISSING_AMONG_NUMBERS = {marker.lower() for marker in MISSING_MARKERS} | _PLACEHOLDERS
CURRENCIES = "$€£¥₹₩₽₺¢"
MAX_UNITS = 4  # If more different words follow the numbers, they are names, as in addresses.
MAX_EXACT = 10**15  # Floats and spreadsheets lose digits of larger numbers.

_MISSING_MARKERS = pa.array(sorted(MISSING_MARKERS))
_MISSING_AMONG_NUMBERS = pa.array(sorted(MISSING_AMONG_NUMBERS))
_SIGN = f"[{CURRENCIES}%‰]"
_PLAIN = re.compile(r"[-+]?\d*\.?\d*([eE][-+]?\d+)?")
_UNIT = r"\d (?P<unit>[^\d\s]+)$"  # This matches the unit of "72 kg".
_LIMIT = "^(?:[<>]=?|[≤≥]) ?"


def _number_pattern(point: str, thousands: str) -> str:
    """Return a regular expression for a number with this decimal mark and thousands mark."""
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+)"
    return rf"^[-+]?(({whole}([{point}]\d*)?|[{point}]\d+)(e[-+]?\d+)?|inf|infinity)$"


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


class ParsedNumbers:
    """Cells parsed as numbers. Every array has one entry for each cell.

    Attributes
    ----------
    cleaned : the text without its unit or limit sign, and with "(2)" and "2-" rewritten as "-2"
    units : the unit, currency or percent sign, or null
    valid_with : for each decimal mark, whether the cell is a number when read with that mark
    is_number : whether the cell is a number with either mark
    is_limit : whether the cell is a detection limit, such as "<0.01"
    is_stray : whether the cell is neither a number nor a missing value
    ambiguous : whether the cell's value depends on the mark, as that of "1,234" does
    decimal_marks : the set of marks that some cell requires
    """

    def __init__(self, text: pa.Array):
        if not pc.all(pc.string_is_ascii(text)).as_py():
            plain = pd.Series(text, dtype=TEXT).str.normalize("NFKC")
            text = pa.array(plain.str.replace("−", "-").str.replace("∞", "inf"), pa.string())
        cleaned = pc.utf8_lower(text)
        filled = _bools(cleaned.is_valid()) & ~_bools(pc.is_in(cleaned, _MISSING_AMONG_NUMBERS))
        self.is_limit = np.zeros(len(text), bool)
        self.units = pa.nulls(len(text), pa.string())
        if matches(cleaned, rf"{_SIGN}|[<>≤≥( ]|-$").any():
            self.is_limit = matches(cleaned, _LIMIT)
            cleaned = _replace(cleaned, _LIMIT, "")
            self.units = _extract(text, f"(?P<unit>{_SIGN})")
            words = _extract(text, _UNIT)
            n_words = len(words) - words.null_count
            if n_words > max(filled.sum() / 2, 1) and len(words.drop_null().unique()) <= MAX_UNITS:
                cleaned = pc.if_else(words.is_valid(), _replace(cleaned, r" \S+$", ""), cleaned)
                self.units = pc.coalesce(words, self.units)
            cleaned = _replace(cleaned, rf"^([-+(]?){_SIGN} ?| ?{_SIGN}(\)?)$", r"\1\2")
            cleaned = _replace(cleaned, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
        self.cleaned = cleaned
        self.valid_with = {mark: matches(cleaned, pattern) for mark, pattern in _NUMBER.items()}
        self.is_number = self.valid_with["."] | self.valid_with[","]
        self.is_limit = self.is_limit & self.is_number
        self.is_stray = filled & ~self.is_number
        self.decimal_marks = {
            mark
            for mark, other in ((".", ","), (",", "."))
            if (self.is_number & ~self.valid_with[other]).any()
        }
        self.ambiguous = self.valid_with["."] & self.valid_with[","] & matches(cleaned, "[.,]")

    def values(self, decimal: str) -> Floats:
        """Return the cells as floats, or NaN. `decimal` is the mark for the ambiguous cells."""
        with_comma = self.valid_with[","] if decimal == "," else ~self.valid_with["."]
        cleaned = pc.if_else(self.is_number, self.cleaned, None)
        if matches(cleaned, "[ '’]").any():
            cleaned = _replace(cleaned, "[ '’]", "")
        commas = pc.replace_substring(pc.replace_substring(cleaned, ".", ""), ",", ".")
        plain = pc.if_else(with_comma, commas, pc.replace_substring(cleaned, ",", ""))
        return plain.cast(pa.float64()).to_numpy(zero_copy_only=False)


def parse_plain_numbers(column: pa.ChunkedArray, expects_points: bool) -> Floats | None:
    """Return a column of numbers in the plain form that programs write, or else None.

    This is a fast path. `TextColumn` gives the same values, but more slowly.
    """
    head = [cell for cell in column[:8].to_pylist() if cell not in MISSING_MARKERS]
    if not all(map(_PLAIN.fullmatch, head)):
        return None  # Checking a few cells first avoids a failed cast, which is slow.
    try:
        numbers = column.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        try:
            filled = pc.if_else(pc.is_in(column, _MISSING_MARKERS), None, column)
            numbers = filled.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            return None
    starts = pc.utf8_slice_codeunits(column, 0, 3).unique()  # Searching every cell would be slow.
    if (np.abs(numbers) >= MAX_EXACT).any() or matches(starts, r"^[-+]?0\d").any():
        return None
    shows_point = expects_points or any(re.search(r"\.(?!\d{3}$)", cell) for cell in head)
    return numbers if shows_point or not _bools(pc.match_substring(column, ".")).any() else None


def merged_spellings(cells: pa.Array | pa.ChunkedArray, values: Floats) -> list[str]:
    """Return two different cells that are the same number, or an empty list.

    Programs differ in writing "3.0" or "3", and "0.5" or ".5", so those count as one spelling.

    >>> merged_spellings(pa.array(["250.1", "4", "250.10"]), np.array([250.1, 4, 250.1]))
    ['250.1', '250.10']
    """
    sample = values[:: max(len(values) // 2000, 1)]
    sample = sample[sample != 0]
    # Searching a long column is slow, and fine measurements are not codes.
    is_fine = len(values) >= 4000 and len(pd.unique(sample)) > 0.95 * len(sample)
    if is_fine or len(cells.unique()) == len(pd.unique(values)):
        return []
    distinct = cells.unique()
    values = values[pc.index_in(distinct, cells).to_numpy()]
    usual = _replace(distinct, r"[.,]0$|^0([.,])", r"\1")
    # Codes have no sign, and rounding writes both 0.0 and -0.0. Only programs write 1e+05.
    may_be_code = (values > 0) & ~matches(distinct, r"\+")
    spellings = pd.Series(values, usual.to_pylist())[may_be_code]
    spellings = spellings[~spellings.index.duplicated()]
    merged = spellings[spellings.duplicated()][:1]
    return list(spellings.index[spellings.isin(merged)][:2])


def as_integers_if_whole(values: Floats) -> np.ndarray:
    """Return the values as integers if all of them are whole numbers, and otherwise unchanged."""
    parts = (values[:100], values)  # The first values usually rule out a column of fractions.
    whole = all(((np.abs(part) < MAX_EXACT) & (part == np.rint(part))).all() for part in parts)
    return values.astype("int64") if whole else values


def _bools(mask: pa.Array) -> Bools:
    """Return an Arrow mask as a NumPy mask, with False for null."""
    if mask.null_count:
        mask = mask.fill_null(False)
    return mask.to_numpy(zero_copy_only=False)


def matches(cells: pa.Array, pattern: str) -> Bools:
    """Return whether each cell contains a match of a regular expression."""
    return _bools(pc.match_substring_regex(cells, pattern))


def _replace(cells: pa.Array, pattern: str, new: str) -> pa.Array:
    return pc.replace_substring_regex(cells, pattern, new)


def _extract(cells: pa.Array, pattern: str) -> pa.Array:
    """Return the first group of each cell's match of a regular expression, or null."""
    return pc.struct_field(pc.extract_regex(cells, pattern), 0)


def is_missing(cells: pa.Array) -> Bools:
    """Return whether each cell is empty or a marker for a missing value, such as NA."""
    return _bools(pc.is_in(cells, _MISSING_MARKERS))
