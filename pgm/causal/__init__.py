"""Cause and effect: identification, adjustment and estimates."""
