"""Measures `workflow diff` and `workflow calibrate`."""
