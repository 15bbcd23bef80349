"""Draws for the questions in which a link cannot be on; see `pgm.inference.links`."""
