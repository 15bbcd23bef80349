"""Exact inference on discrete variables, by variable elimination and junction trees."""
