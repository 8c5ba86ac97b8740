"""Accuracy and speed of `rca label` and `rca curate`."""
