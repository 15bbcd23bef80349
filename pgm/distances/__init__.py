"""Distances between rows, strings and sets, and nearest neighbours under them.

Wherever a `metric` is taken, it may be a name in `METRICS`, a `Metric`, or a function of two rows.

>>> from pgm.distances import pairwise
>>> pairwise(["kitten", "sitting"], metric="edit")
array([[0., 3.],
       [3., 0.]])
"""

import lazy_loader

# The public names are listed in __init__.pyi; each loads on first use, to keep start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
