"""Simulated data, in which the truth is known."""

from kit.simulate.screening import make_cohort

__all__ = ["make_cohort"]
