"""Accuracy and speed of `blame`, and the fitting of its weights."""
