"""A contest for a class: a public folder to hand out, and a private one to score with."""
