"""Recursive mindreading (Jones, Trott and Bergen 2024). `study.py` declares it."""
