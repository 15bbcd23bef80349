"""Small classic networks, and random ones of any size."""

from pgm.examples.classics import asia, cancer, earthquake, sprinkler
from pgm.examples.random_networks import random_network

__all__ = ["asia", "cancer", "earthquake", "random_network", "sprinkler"]
