"""The main thresholds that decide the audit's findings, each with its reason."""

# Significance
FALSE_ALARMS = 0.01  # the share of clean tables on which any check raises a false alarm
FALSE_QUESTIONS = 0.001  # the level of a test that can only raise a question, and not a leak
BORDERLINE = 10  # a p-value within this factor of its threshold might pass it with another seed
DETECTABLE = 4.8  # the effect, in standard errors, that a search for ranges finds with 80% power
FEWEST_OF_A_CLASS = 3  # with fewer units in a class, no test is run
MIN_PERMUTATIONS = 3200  # with fewer distinct ones, even a perfect separation could be chance

# Effects that are large enough to matter
MATERIAL_AUC = 0.6
MATERIAL_GAIN = 0.01  # the inflation of a score at which proven duplicates are a leak
WORTH_ASKING = 0.02  # the least difference between the scores of a question's answers
WORTH_ASKING_IF_STRONG = 0.03  # the same for a column that is only suspected for being strong
SURE_INFLATION = 2.6  # standard errors by which a harder split must raise the errors
LARGE_INFLATION = 0.1  # for a model that memorizes; worth asking even if the kit's models do not
# A share of the log-loss. It is needed because a small, pure range barely changes an AUC.
MATERIAL_INFORMATION = 0.03

# IDs and row order
FEWEST_UNIQUE = 100  # among fewer rows, an ordinary count often has no repeated value either
FEWEST_RUNS = 10  # fewer runs of one class are the blocks of a sorted file, not hidden groups
RUNS_SHARE = 0.6  # hidden groups leave at most this share of the class changes of a random order
BLOCK_GAP = 50  # separately issued blocks of IDs lie this many typical steps apart

# A column that almost perfectly predicts the target
ALMOST_PROXY_AUC = 0.95
ALMOST_PROXY_LOW = 0.85  # the lower end of the AUC's interval, which guards against small samples
ALMOST_PROXY_VARIANCE = 0.5  # a rare class can have a high AUC and still be mostly unexplained
NEARLY_PERFECT_AUC = 0.995
PERFECT_AUC = 0.999
PERFECT_RANKS = 0.999  # the rank correlation with a numeric target
FEWEST_FOR_PERFECT = 8  # with fewer units per class, honest columns often separate them perfectly
# The lead in AUC that it needs over the other columns. In an easy task, many columns are strong.
LEAD = 0.1
LEAD_IF_PERFECT, LEAD_PER_ERROR = 0.01, 8  # a nearly perfect column has room for only a small lead
MOST_TOGETHER = 5  # the most columns that can stand out together, as variants of one another
BLANKS_EXPLAIN = 0.02  # if the values add less AUC than this, the missingness is reported instead

# A strong column, about which the audit asks when it is recorded
STRONG_AUC = 0.8
STRONG_BLANK_AUC = 0.7  # lower, because missingness mostly reflects how the data was collected
MAX_SEPARATE_FINDINGS = 3  # more strong columns indicate an easy task, and share one finding

# A pure level: a value, or a range of values, whose rows are nearly all of one class
PURE = 0.02  # the largest share of its rows that may be of the other class
PURE_RATIO = 20  # how many times rarer than overall the other class must be there
SURPRISING = 5  # the fewest rows of the other class that chance would have put there
MIN_LEVEL_UNITS, MIN_LEVEL_SHARE = 20, 0.001  # its least size, in units and as a share of the rows
MAX_LEVEL_OVERLAP = 0.9  # a level with this share of its rows in reported levels is not reported
# The extremes of any good predictor are pure, so a tail must also meet one of two conditions.
ABRUPT = 0.5  # next to the tail, the other class already has this share of its rate outside it
LARGE_TAIL = 1 / 3  # the tail holds this share of its own class

# Duplicates
MATERIAL_COPIES = 0.005  # the share of duplicate rows that is worth a finding
UNLIKELY = 0.05  # a repeated row is evidence only if it has at most this many expected matches
# The expected number of matches is a rough estimate, so it is multiplied by a safety factor. True
# duplicates keep their target, so the larger factor is used if equal rows often differ in it.
MARGIN, WIDE_MARGIN = 2, 20
# If this share of the groups' further rows are repeats, the features describe groups and not rows.
DESCRIBES_THE_GROUP = 0.9
MATERIAL_SHARE = 0.05  # this share of the rows is worth a question, whatever the effect on a score

# Distinct rows, as a share of those that are left when each column is permuted. Copying rows
# brings it far below 1, whereas rows that are equal by chance leave it near 1.
COPIED, EQUAL_BY_CHANCE = 0.5, 0.8

# Neighbouring rows, and time
NEARBY_LINES = 3  # how close in the file a row's most similar row must be
NEIGHBOUR_INFLATION = 0.05  # the effect that is needed if no similar rows point to the cause

# Near-duplicates
# The distance to a near-duplicate, as a share of that to the next neighbour. In five dimensions,
# about one row in 1,000 has so close a neighbour by chance.
GAP = 0.25
INDEPENDENCE = 0.5  # a low estimate of the columns' joint entropy over the sum of their entropies
SLIGHT = 0.5  # the most standard deviations by which any feature may differ
SLIGHT_IN_LABEL = 0.05  # the same for a numeric target
MAX_DISAGREEMENT = 0.1  # how often the pairs may differ in the target, relative to random pairs
MIN_NEAR_DUPLICATES = 6  # the fewest different rows that must have been copied
MATERIAL_NEAR_COPIES = 0.02  # the least share of rows; large tables have a few by chance

# Synthetic (interpolated) rows
ROUNDING = 1.5  # units of precision by which a row may miss the line, if all three were truncated
MIN_OTHER_POSITIONS = 30  # the fewest other positions that the row could have had
OVERSAMPLED = 0.15  # the least share of a class; counts and ratios put some real rows on lines
ABOVE_CHANCE = 5  # the share of such rows must be this many times that of the controls
PARALLEL, MOST_PARALLEL = 0.999, 0.1  # the cosine of parallel lines, and their share under SMOTE
IN_A_PLANE = 0.99  # the share of the lines' variance that two directions explain

# Synthetic rows with their own position in each column: the share that must lie between two rows
IN_A_BOX, IN_A_BOX_OVER_CHANCE = 0.5, 2.5
INHERITED = 0.1  # or else the share of their cells without extra decimals; chance gives 1%

# A formula
EXACT_R2, NEARLY_EXACT_R2 = 0.99999, 0.999
FORMULA_ACCURACY = 0.99
# A threshold on a sum leaves its classes about 2.7 standard deviations apart. Classes that are
# naturally distinct must be over 5 apart to be separated without errors.
FORMULA_SEPARATION = 4

# Free text
MANY_LEVELS = 20  # a text column with fewer values is categorical
FEWEST_WORDS = 2.5  # the mean number of words per cell, which is more than a name has
MIN_WORD_COVERAGE = 0.25  # the share of a class that must contain words which the other hardly has

# Distribution shift
SHIFTED = 0.7  # the AUC of telling test rows from training rows

# Groups
# For each kind of column name: the fewest groups, the largest share of the rows in one group, and
# the least share of rows that are not alone. A less suggestive name needs more evidence.
GROUP_SHAPE = {
    "person": (4, 0.5, 0.01),
    "id": (20, 0.1, 0.01),
    "prefix": (10, 0.2, 0.2),
    "": (20, 0.2, 0.2),  # 20 is more than the months of a year
}
FEWEST_FOR_GROUPS = 2 * GROUP_SHAPE[""][0]  # rows: two for each of the fewest groups
MIN_GROUPED_ROWS = 4  # the fewest rows that share their group with another
MOST_BLANK = 0.2  # the largest share of missing values; a group's ID is nearly always filled in
NEARLY_ALL = 0.9  # such as the share of IDs with a prefix, or of a group's rows that are adjacent
ALIKE = 0.2  # how much closer a group's rows are, as a share of the distance between random rows
CLUSTERED, FIXES_LABEL = 0.1, 0.9  # intraclass correlations of the target
MOST_THRESHOLDS = 2  # along a measurement, the majority class changes at most this often
SMALL_GROUP = 10  # the mean size; larger groups of unrelated rows would cost other tests power
MIN_MEAN_GROUP_SIZE = 3  # smaller guessed groups are not tested for a hidden source

# Sources
FEWEST_IN_SOURCE = 5  # the units of a class needed to recognise a source or to score within it

# The small model. Its error is 1 - R² or 2 (1 - AUC): 0 if it is perfect, and 1 if it guesses.
FEWEST_FOR_MODEL = 10  # the units needed in each of two classes
GOOD, REMARKABLE = 0.4, 0.2  # the errors at AUCs of 0.8 and 0.9, which few honest tasks exceed
# A set of columns accounts for a score if its error is at most twice that of all columns plus
# CLOSE, and exceeds that error by at most CLOSE_AT_MOST.
CLOSE = 0.01
CLOSE_AT_MOST = 0.15
MATTERS = 0.04  # the change in error at which a single column matters
NEEDED = 3  # a set needs a column if its error is this many times larger without it
SUBSTITUTE_CORRELATION = 0.5  # the rank correlation at which a column stands in for a removed one
SURE = 4  # a lower correlation counts if it is the column's highest, and this many standard errors
# Without the reported columns, the error must grow by the factor FALL or the amount MIN_ERROR_RISE.
FALL, MIN_ERROR_RISE = 2, 0.2
MOST_DOUBTFUL = 10  # a score that depends on more columns than this indicates an easy task
# So does one that depends on more than the first share of the columns, or on more than the second
# if its error is as low as NEARLY_PERFECT.
FEW_COLUMNS, MOST_COLUMNS, NEARLY_PERFECT = 1 / 4, 2 / 3, 0.02
