"""Write a case's description, its explanation, and its code with or without the faults."""

from kit.lesson.capstone.design import (
    DUPLICATES,
    FUTURE,
    ILLEGITIMATE,
    N_CHANNELS,
    NO_TEST_SET,
    PREPROCESSING,
    RELATED,
    SELECTION,
    UNTYPICAL,
    Design,
)
from kit.lesson.capstone.stories import Measurement

_FOREST = """from sklearn.ensemble import RandomForestClassifier

model = RandomForestClassifier(n_estimators=30, random_state=0)"""
_LINEAR = """from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

# Use only the 40 most informative features, to limit overfitting.
"""
_SELECT_INSIDE = "model = make_pipeline(SelectKBest(k=40), StandardScaler(), LogisticRegression())"
_SELECT_FIRST = """X = SelectKBest(k=40).fit_transform(X, y)
model = make_pipeline(StandardScaler(), LogisticRegression())"""
_HOLD_OUT = """from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

# Evaluate on a third of the rows.
X_train, X_test, y_train, y_test = train_test_split(
    X, y, test_size=1 / 3, random_state=0
)
model.fit({rows})
auc = roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])"""
_CROSS_VALIDATE = """from sklearn.model_selection import {splitter}, cross_val_score

# Five test folds give a more reliable estimate than one.
cv = {splitter}(n_splits=5{options})
auc = cross_val_score(
    model, X, y, cv=cv, scoring="roc_auc"{groups}
).mean()"""
_EXPLANATIONS = {
    NO_TEST_SET: "The rows are split, but the model is then fitted on all of them.",
    PREPROCESSING: "The target encoding of {staff} includes the labels of the test rows.",
    SELECTION: "The features are selected with the labels of all the rows, before the split.",
    DUPLICATES: "Many records occur twice, and the split separates the two copies.",
    ILLEGITIMATE: "The feature {column} does not exist yet when the prediction is made.",
    FUTURE: "Shuffled folds let the model learn from the same day and from later days.",
    RELATED: "Each {unit} has rows in several folds, but the model is meant for new {unit}s.",
    UNTYPICAL: "The hard rows, with estimated values, are left out, but will be scored in use.",
}


def write_code(design: Design, faults: frozenset[str]) -> list[str]:
    """Return the cells of an analysis that has these faults.

    They expect the data in `table`, and leave `features`, `X`, `y`, `model` and the score `auc`.
    """
    model = _FOREST
    if design.risk == SELECTION:
        model = _LINEAR + (_SELECT_FIRST if SELECTION in faults else _SELECT_INSIDE)
    evaluation = _evaluation(design, faults) + '\nprint(f"AUC: {auc:.3f}")'
    return [_preparation(design, faults), model, evaluation]


def _preparation(design: Design, faults: frozenset[str]) -> str:
    """Return the cell that chooses the rows and the features."""
    story, lines = design.story, ["data = table.copy()"]
    if design.risk == DUPLICATES and DUPLICATES not in faults:
        lines.append("data = data.drop_duplicates()")
    if UNTYPICAL in faults or design.measured_only:
        lines += ["", "# Keep the rows with reliable measurements."]
        lines.append('data = data[data["estimated"] == 0].copy()')
    features = [name for name, _, _ in (*story.signals, *design.context)]
    if design.count_is_early or (ILLEGITIMATE in faults and not design.id_leaks):
        features.insert(2, story.count)
    elif ILLEGITIMATE in faults:
        features.insert(0, "record_no")
    if PREPROCESSING in faults:
        features.append(f"{story.staff}_code")
        encoding = f'data.groupby("{story.staff}")["{story.target}"].transform("mean")'
        lines += ["", "# The model needs numbers, so encode the text column."]
        lines.append(f'data["{features[-1]}"] = {encoding}')
    lines += ["", "features = [", *(f'    "{name}",' for name in features), "]"]
    if design.risk == SELECTION:
        lines.append('features += [name for name in data if name.startswith("channel_")]')
    return "\n".join([*lines, f'X, y = data[features], data["{story.target}"]'])


def _evaluation(design: Design, faults: frozenset[str]) -> str:
    """Return the cell that splits the rows and computes the score."""
    if design.risk is None:
        return _HOLD_OUT.format(rows="X, y" if NO_TEST_SET in faults else "X_train, y_train")
    splitter, options, groups = "StratifiedKFold", ", shuffle=True, random_state=0", ""
    if design.risk == FUTURE and FUTURE not in faults:
        splitter, options = "TimeSeriesSplit", ", gap=50"
    if design.risk == RELATED and RELATED not in faults:
        splitter, options, groups = "GroupKFold", "", f', groups=data["{design.story.unit}"]'
    return _CROSS_VALIDATE.format(splitter=splitter, options=options, groups=groups)


def describe(design: Design) -> str:
    """Return, as Markdown, what the owner of the data knows about it and about its intended use."""
    story = design.story
    scope = f"It must score every {story.row}, however its values were obtained."
    if design.measured_only:
        scope = f"An expert will assess each {story.row} with estimated values, without the model."
    collection = "All the rows were collected in one month, under stable conditions."
    if design.risk == FUTURE:
        collection = "The rows were collected over three years, and conditions vary by day."
    elif design.risk == DUPLICATES:
        collection += " The table combines the exports of two offices."

    signals = _listed(story.signals)
    columns = {
        "`record_no`": "The number that the record was given when the archive was compiled",
        f"`{story.unit}`": f"The number of the {story.unit}",
    }
    if design.risk == FUTURE:
        columns["`date`"] = f"The day of the {story.row}"
    if PREPROCESSING in design.faults:
        columns[f"`{story.staff}`"] = "Who recorded the values. The same staff will do so in future"
    subject = "That morning's weather" if design.risk == FUTURE else f"Facts about the {story.unit}"
    columns |= {
        signals: "Values that are recorded just before the prediction is due",
        _listed(design.context): subject,
        "`estimated`": f"1 if no instrument was at hand, so that {signals} were estimated",
        f"`{story.count}`": story.count_before if design.count_is_early else story.count_after,
        f"`{story.target}`": f"The target: 1 if {story.outcome}",
    }
    if design.risk == SELECTION:
        channels = f"`channel_0` to `channel_{N_CHANNELS - 1}`"
        columns[channels] = f"The readings from {story.scan}, which are available at once"
    rows = "\n".join(f"| {name} | {meaning}. |" for name, meaning in columns.items())
    return (
        f"**Intended use.** The model should predict whether {story.outcome}. The prediction is "
        f"made {story.moment}. From next month, the model will be used for {story.unit}s that are "
        f"not in this table. {scope}\n\n"
        f"**The data (simulated).** Each row describes one {story.row}. {collection}\n\n"
        f"| Column | Meaning |\n|:--|:--|\n{rows}"
    )


def explain(design: Design) -> str:
    """Return a line for each fault, and for anything that only looks like one."""
    story = design.story
    column = "record_no" if design.id_leaks else story.count
    lines = [
        f"{fault.capitalize()}: {text.format(staff=story.staff, unit=story.unit, column=column)}"
        for fault, text in _EXPLANATIONS.items()
        if fault in design.faults
    ] or ["The analysis has no leak."]
    if design.count_is_early:
        lines.append(f"The strong feature {story.count} is available at prediction time.")
    if design.measured_only:
        lines.append("Leaving out the estimated rows is right, as the model will not score them.")
    return "\n".join(lines)


def _listed(measurements: tuple[Measurement, ...]) -> str:
    """Return the names of these columns as Markdown."""
    return ", ".join(f"`{name}`" for name, _, _ in measurements)
