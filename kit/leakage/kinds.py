"""The kinds of finding. Programs should branch on these names, never on a finding's text."""

import tomllib
from importlib.resources import files
from typing import Any, Self

_CATALOGUE = tomllib.loads(files("kit.leakage").joinpath("kinds.toml").read_text("utf-8"))


def _entry(name: str) -> dict[str, Any]:
    """Return an entry of the catalogue, completed from the entry that it is `like`."""
    own = _CATALOGUE.get(name, {})
    return own if name == "_any" else _entry(own.get("like", "_any")) | own


class Kind(str):
    """The fixed name of a kind of finding, with its sentences from `kinds.toml`.

    Attributes
    ----------
    texts
        Templates for a finding's `clause`, `summary`, `consequence`, `remedy`, `measure`, `axis`
        and `question`, and for remarks that a check may add. `answers` maps the arguments of
        `audit` that give an answer to that answer in words.
    heading
        The title of the finding's figure.
    form
        The form of the evidence: "ranges" along an order; "shares" of counts; "levels" (shares,
        the most significant first and all rows last); "areas" (AUCs, the highest first); a
        model's "scores"; or "sources".
    """

    texts: dict[str, Any]
    heading: str
    form: str

    def __new__(cls, name: str, entry: str | None = None) -> Self:
        kind = super().__new__(cls, name)
        kind.texts = _entry(entry or name)
        kind.heading, kind.form = kind.texts["heading"], kind.texts.get("form", "shares")
        return kind


ID_RANGES = Kind("id-ranges")
MAY_BE_ID = Kind("may-be-id")
ROW_ORDER = Kind("row-order")
DRIFT = Kind("drift")
GIVES_LABEL = Kind("gives-label")
BLANKS_GIVE_LABEL = Kind("blanks-give-label")
STRONG_COLUMN = Kind("strong-column")
STRONG_BLANKS = Kind("strong-blanks")
BLANKS_TOGETHER = Kind("blanks-together")
PURE_LEVEL = Kind("pure-level")
PURE_BLANKS = Kind("pure-blanks")
WORDS = Kind("words")
MISSING_CODE = Kind("missing-code")
UNREAD_COLUMN = Kind("unread-column")
TOO_FEW_ROWS = Kind("too-few-rows")
CARRIERS = Kind("carriers")
FORMULA = Kind("formula")
SOURCE_RATES = Kind("source-rates")
SOURCE_SHOWS = Kind("source-shows")
STRETCHES_SHOW = Kind("stretches-show")
HIDDEN_SOURCE = Kind("hidden-source")
SHIFT = Kind("shift")
COPIES = Kind("copies")
NEAR_COPIES = Kind("near-copies")
COPIES_IN_TEST = Kind("copies-in-test")
GROUPS = Kind("groups")
GROUP_OR_PROXY = Kind("groups", "_group-or-proxy")
PREFIX_GROUPS = Kind("prefix-groups")
NEIGHBOURS = Kind("neighbours")
TIME_SERIES = Kind("time-series")
SHARED_GROUPS = Kind("shared-groups")
TEST_BEFORE_TRAINING = Kind("test-before-training")
INTERPOLATED = Kind("interpolated")
INTERPOLATED_TEST = Kind("interpolated-in-test")
UNCHECKED = Kind("unchecked")  # The audit of a notebook defines its other kinds itself.
OTHER = Kind("other")

NAMES = [name for name in _CATALOGUE if not name.startswith("_")]
BY_VALUES = GIVES_LABEL, STRONG_COLUMN, PURE_LEVEL
BY_BLANKS = BLANKS_GIVE_LABEL, STRONG_BLANKS, PURE_BLANKS
# The kinds that ask when a column is recorded, and whose effect the kit's models can measure
ON_COLUMNS = {*BY_VALUES, *BY_BLANKS, BLANKS_TOGETHER, CARRIERS, FORMULA}
# The kinds about sets of rows that a random split divides
ON_RELATED_ROWS = {COPIES, NEAR_COPIES, GROUPS, PREFIX_GROUPS}
# The kinds that the user can settle with --keep
ANSWERED_BY_KEEP = ON_COLUMNS | {WORDS, MAY_BE_ID, HIDDEN_SOURCE, SHIFT, UNREAD_COLUMN}
# The kinds that make a score on the test table untrustworthy
INVALIDATE_TEST_TABLE = {INTERPOLATED_TEST, SHARED_GROUPS, COPIES_IN_TEST, TEST_BEFORE_TRAINING}
