"""Teaching with the kit: a learner's copy, handouts, grading and class challenges."""
