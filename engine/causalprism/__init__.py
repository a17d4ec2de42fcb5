"""Split causal data into the hidden interventions and events that were mixed in it.

The public names are listed in ``__init__.pyi``. Each is imported on first use, so that a program
pays only for the solver that it runs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
