"""What scikit-learn lacks, and a way to compare models."""

from kit.models.compare import Variant, compare_models
from kit.models.comparison import Comparison, compare_scores
from kit.models.pipeline import default_pipeline

__all__ = [
    "Comparison",
    "Variant",
    "compare_models",
    "compare_scores",
    "default_pipeline",
]
