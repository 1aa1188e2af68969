"""The report of a Φ study. `compose.py` puts it together."""
