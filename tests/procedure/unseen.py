"""Model-written notebooks, from the manual alone, that played no part in the rules."""

LEAKY = {}
SOUND = {}
