"""Recursive mindreading in people and language models (Jones, Trott and Bergen 2024)."""
