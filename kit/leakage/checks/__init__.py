"""The checks of a table's audit, which `kit.leakage.inspection` runs. They use five mechanisms.

Order: `order`, `trends`
    Does the target follow an ID, the position in the file, or the time?
One column: `single_columns`, `column_strength`, `pure_rows`, `free_text`, `unusable`
    How well does a column predict the target, and is any set of its rows all of one class?
A model: `predictive_columns`, `formula`, `source`, `source_recognition`, `train_test`
    Can the features predict the target, the source or being a test row, and which columns do so?
Related rows: `groups`, `duplicates`, `equal_rows`, `neighbours`, `harder_splits`
    Which rows belong together, and how much does a split that divides them inflate a score?
Synthetic rows: `synthetic_rows`
    Was a row made from two others?

A check has no side effects, and returns a `CheckResult`. Its argument `alpha` is its significance
level. It supplies only the numbers of a finding, whose sentences are in `kinds.toml`.
"""
