"""Measures the `causal` commands."""
