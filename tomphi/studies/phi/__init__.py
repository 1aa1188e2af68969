"""The Φ study (Li 2025). `study.py` declares it."""
