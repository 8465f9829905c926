"""Pages, figures and tables for people to read.

The modules in ``__init__.pyi`` load on first use, so that Matplotlib loads only to draw.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
