"""The rows of `python -m tools.benchmark`, a module for each part of the product."""
