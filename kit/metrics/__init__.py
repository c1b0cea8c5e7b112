"""Scores, with their uncertainty."""

from kit.metrics.bootstrap import Estimate
from kit.metrics.froc import FrocCurve, froc_curve, froc_score, froc_scorer
from kit.metrics.froc_intervals import froc_band, froc_difference, froc_interval

__all__ = [
    "Estimate",
    "FrocCurve",
    "froc_band",
    "froc_curve",
    "froc_difference",
    "froc_interval",
    "froc_score",
    "froc_scorer",
]
