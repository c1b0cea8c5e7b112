"""Notebooks that were written after the rules were fixed, from the manual alone."""

LEAKY = {}
SOUND = {}
