"""Scored responses to stimuli: readers, filters, linguistic spans and augmentation."""
