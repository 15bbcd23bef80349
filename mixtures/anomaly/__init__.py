"""Finding unusual rows. Start with `NeighborDistance`, which takes any table."""

import lazy_loader

# The public names are listed in __init__.pyi; each loads on first use, to keep start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
