"""Cutting numbers into bins."""
