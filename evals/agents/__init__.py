"""Accuracy and speed on agent runs."""
