"""Thresholds that planning needs too, kept apart so that it loads no statistics."""

ALPHA = 0.05
LEAST_PERMUTATIONS = 19  # the least p is 1 / (permutations + 1)
