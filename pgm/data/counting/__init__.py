"""Counting rows by the states of some columns."""
