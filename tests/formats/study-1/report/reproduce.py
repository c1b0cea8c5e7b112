from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from kit.data import as_labels, encode_table, read_table

table = read_table('visits.csv', text=['patient_id'])
y = as_labels(table['sick'], positive='1').y
folds = pd.read_csv(Path(__file__).with_name("folds.csv"))
cv = [
    (np.flatnonzero(folds.fold != k), np.flatnonzero(folds.fold == k))
    for k in range(1, 6)
]
# Text becomes codes, and dates seconds.
X, text = encode_table(table[['pulse', 'weight', 'sugar', 'ward']])

levels = OneHotEncoder(
    handle_unknown="infrequent_if_exist", min_frequency=5, max_categories=30
)
numbers = make_pipeline(
    SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True),
    StandardScaler(),
)
columns = make_column_transformer((levels, text), remainder=numbers)
model = make_pipeline(columns, LogisticRegression(max_iter=2000))
scores = cross_val_score(model, X, y, cv=cv, scoring="roc_auc")
print(f"AUC {scores.mean():.4f}")
