"""Experiments on the error rates of the tests: `python -m tools.calibration --help`."""
