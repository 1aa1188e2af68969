"""Linguistic spans of a stimulus: their masks, their file, and proposals for it."""
