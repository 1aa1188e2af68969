"""Φ of many recordings, such as fMRI or EEG, tested against their conditions."""
