"""The kinds of finding. Programs decide by these, never by a finding's sentences."""

from typing import Literal, Self

Form = Literal["ranges", "shares", "levels", "areas", "sources"]


class Kind(str):
    """A fixed name, which the JSON holds, with what it takes to tell of such a finding.

    `heading` is the title of its figure. `clause` says it in a few words, with {} for its
    columns. `form` is that of its evidence: "ranges" along an order, "shares" of counts, "levels"
    (shares, the surest first, and all rows last), "areas" (AUCs, the strongest first) or "sources".
    """

    heading: str
    clause: str
    form: Form

    def __new__(cls, name: str, heading: str = "", clause: str = "", form: Form = "shares") -> Self:
        kind = super().__new__(cls, name)
        kind.heading, kind.clause, kind.form = heading, clause, form
        return kind


ID_RANGES = Kind(
    "id-ranges", "The label changes along the ID", "ranges of {} predict the label", "ranges"
)
ROW_ORDER = Kind(
    "row-order",
    "The label changes along the file",
    "the order of the rows predicts the label",
    "ranges",
)
SOURCE_RATES = Kind(
    "source-rates",
    "The sources differ in prevalence",
    "the share of positives differs with {}",
    "sources",
)
SOURCE_SHOWS = Kind(
    "source-shows",
    "The sources differ in prevalence",
    "the share of positives differs with {}, and other columns reveal which is which",
    "sources",
)
STRETCHES_SHOW = Kind(
    "stretches-show",
    "The stretches of the file differ in prevalence",
    "the share of positives differs along the file, and columns reveal where a row stands",
    "sources",
)
HIDDEN_SOURCE = Kind(
    "hidden-source",
    "Negative rows predict the outcome",
    "groups that are ever positive differ from the rest in {} (often just honest risk factors, "
    "unless they were collected elsewhere)",
    "areas",
)
GIVES_LABEL = Kind(
    "gives-label", "What single columns say about the label", "{} all but gives the label", "areas"
)
STRONG_COLUMN = Kind(
    "strong-column",
    "What single columns say about the label",
    "{} may be known only after the outcome",
    "areas",
)
PURE_LEVEL = Kind(
    "pure-level", "Some values settle the label", "{} may be known only after the outcome", "levels"
)
BLANKS_GIVE_LABEL = Kind(
    "blanks-give-label",
    "What blanks say about the label",
    "blanks in {} all but give the label",
    "areas",
)
STRONG_BLANKS = Kind(
    "strong-blanks",
    "What blanks say about the label",
    "blanks in {} may follow from the outcome",
    "areas",
)
PURE_BLANKS = Kind(
    "pure-blanks",
    "What blanks say about the label",
    "blanks in {} may follow from the outcome",
    "levels",
)
SHARED_GROUPS = Kind(
    "shared-groups",
    "The test table shares groups with the training table",
    "the test table shares values of {} with this one",
)
COPIES = Kind("copies", "Rows that are copies", "some rows are copies")
COPIES_IN_TEST = Kind("copies-in-test", "Rows that are copies", "test rows repeat training rows")
GROUPS = Kind("groups", "Rows come in groups", "{} ties rows into groups")
PREFIX_GROUPS = Kind("prefix-groups", "Rows come in groups", "a prefix of {} ties rows into groups")
TEST_BEFORE_TRAINING = Kind(
    "test-before-training",
    "Training and test rows are mixed in time",
    "test rows come before training rows",
)
DRIFT = Kind(
    "drift", "The label changes with time", "the share of positives moves with {}", "ranges"
)
OTHER = Kind("other", "The evidence", "something is amiss")

# Whose only question is when a column is recorded.
ON_COLUMNS = {GIVES_LABEL, STRONG_COLUMN, PURE_LEVEL, BLANKS_GIVE_LABEL, STRONG_BLANKS, PURE_BLANKS}
SPOIL_THE_TEST = {SHARED_GROUPS, COPIES_IN_TEST, TEST_BEFORE_TRAINING}
