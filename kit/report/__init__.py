"""Run notebooks with checked parameters and bind them into one page. Knows no statistics."""
