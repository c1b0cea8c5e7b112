"""Every number that decides a finding, with its reason."""

FALSE_ALARMS = 0.01  # of tables, over all checks together

# Large enough to matter
MATERIAL_AUC = 0.6
MATERIAL_INFORMATION = (
    0.03  # of the log-loss: a small, pure range can matter and barely move an AUC
)
FEWEST_OF_A_CLASS = 3  # units; with fewer, no test is tried
FEWEST_DEALS = 3200  # ways to deal the labels; with fewer, even a perfect split could be chance

# Runs of one label, as unnamed groups leave them in a file
FEWEST_RUNS = 10  # fewer are blocks of a sorted file
RUNS_SHARE = 0.6  # of the changes of label that chance would give, at most

# One column that all but gives the label
ALL_BUT_AUC = 0.95
ALL_BUT_LOW = 0.85  # the low end of its interval, so that a few lucky rows do not make one
ALL_BUT_INFORMATION = 0.5  # a rare class can have a high AUC and still be mostly unexplained
NEARLY_PERFECT_AUC = 0.995
PERFECT_AUC = 0.999
FEWEST_FOR_PERFECT = 8  # units of each class; fewer are parted by many an honest measurement
# Its lead over the other columns: in an easy task many are strong, and none stands out.
LEAD, LEAD_IF_NEARLY_PERFECT, LEAD_IF_PERFECT = 0.1, 0.05, 0.01
MOST_TOGETHER = 5  # columns that can stand out as copies of one another
BLANKS_EXPLAIN = 0.02  # of AUC: where the values add less than this, the blanks are the finding

# A strong column, of which to ask when it is recorded
STRONG_AUC = 0.8
STRONG_BLANK_AUC = 0.7  # a blank says more about the paperwork than about the patient
MOST_APART = 3  # more strong columns than this are an easy task, and share one finding

# A pure level: one value, or a stretch of values, that settles the label
PURE = 0.02  # of its rows may be of the other class,
PURE_RATIO = 20  # and that class must be this many times rarer there than overall,
SURPRISING = 5  # where chance would have put this many
WELL_FILLED, WELL_FILLED_SHARE = 20, 0.001  # units, and share of the rows
ALREADY_TOLD = 0.9  # a level that lies this far inside another says nothing new
# Any good measurement fades into purity at its far ends, so a tail must do more than be pure:
ABRUPT = 0.5  # just inside its cut, the other class has this much of its rate outside the tail,
LARGE_TAIL = 1 / 3  # or the tail holds this share of its own class

# Copies
MATERIAL_COPIES = 0.005  # of the rows
UNLIKELY = 0.05  # a row's expected matches; repeats of commoner rows prove nothing
# The expected count is a rough estimate, so it is multiplied by a margin. True copies keep their
# label; where the labels of equal rows often differ, the margin is wide.
MARGIN, WIDE_MARGIN = 2, 20
DESCRIBES_THE_GROUP = (
    0.9  # where this share of a group's later rows repeat its first, none is a copy
)

# Groups. By what a column's name says: the fewest values, the largest share of the rows in one
# value, and the least share of rows in company. The plainer the name, the more it must show.
GROUP_SHAPE = {"person": (4, 0.5, 0.01), "id": (20, 0.1, 0.01), "": (10, 0.2, 0.2)}
FEWEST_IN_COMPANY = 4  # rows
MOST_BLANK = 0.2  # of the rows; what names a patient is nearly always filled in
NEARLY_ALL = 0.9  # of the IDs have a prefix; of the repeats directly follow their group
ALIKE = 0.2  # of the distance between strangers, by which a group's rows are closer
CLUSTERED, FIXES_LABEL = 0.1, 0.9  # the label's intraclass correlation
MANY_LEVELS = 20  # with fewer, a column that fixes the label is a proxy rather than a group
MOST_THRESHOLDS = 2  # changes of the majority along a column that is a scale, not a group
SMALL_GROUP = 10  # rows on average; a few large groups of unrelated rows would blunt other tests
PATIENT_ROWS = 3  # on average; smaller inferred groups, such as a family's ticket, are no patients

# Sources
FEWEST_IN_SOURCE = 5  # units of a class, to recognise a source or to score within it
