"""Experiments on the permutation test and on excess Φ: `python -m tools.calibration --help`."""
