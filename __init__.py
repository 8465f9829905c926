"""Continuous psychophysics: perceptual thresholds from tracking and 2IFC, side by side.

The public names are listed in ``__init__.pyi``. Each loads on first use, so importing
followspot starts neither JAX nor PsychoPy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
