"""Weak dependences, added to a sparse graph as additive terms on the log odds."""
