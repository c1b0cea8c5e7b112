"""Files in and out."""

from kit.data.columns import Labels, as_dates, as_labels, as_numbers, find_column
from kit.data.table import read_table

__all__ = [
    "Labels",
    "as_dates",
    "as_labels",
    "as_numbers",
    "find_column",
    "read_table",
]
