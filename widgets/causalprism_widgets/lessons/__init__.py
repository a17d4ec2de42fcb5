"""The small explorables of the lessons. Each is a panel, so it also works in any notebook."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
