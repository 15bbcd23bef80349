"""Estimating the effect of a treatment from rows."""
