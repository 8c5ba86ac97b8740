"""Measures tracewhy's accuracy and speed through its command line."""
