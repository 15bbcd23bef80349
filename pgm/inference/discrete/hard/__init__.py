"""Exact answers that deserve a longer plan, or whose tables do not fit in memory at once."""
