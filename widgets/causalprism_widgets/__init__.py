"""Panels, figures and the app of causalprism.

The public names are listed in ``__init__.pyi``. Each is imported on first use, so that a report
or a figure does not load the widget stack.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
