"""Integrated information and recursive mindreading in language models."""
