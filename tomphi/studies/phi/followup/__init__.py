"""What can be asked of a finished run: power, robustness, one sample, and PyPhi's check."""
