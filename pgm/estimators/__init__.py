"""What pgm.predict, mixtures and reduction share. Only they may import it."""

import lazy_loader

# The names are listed in __init__.pyi. Those that need no scikit-learn load without it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
