"""Files in and out."""

from kit.data.cohort import Cohort
from kit.data.columns import Labels, as_dates, as_labels, as_numbers, find_column
from kit.data.detections import read_detections
from kit.data.kdd import load_kdd, write_kdd
from kit.data.table import read_table

__all__ = [
    "Cohort",
    "Labels",
    "as_dates",
    "as_labels",
    "as_numbers",
    "find_column",
    "load_kdd",
    "read_detections",
    "read_table",
    "write_kdd",
]
