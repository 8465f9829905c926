"""Photometers: those of PsychoPy's plugins, and a simulated one that reads the window."""

import importlib
import math
from typing import Protocol

import numpy as np

from ..base.errors import UserError
from ..base.toml import did_you_mean
from .guide import Guide
from .window import require_psychopy

# PsychoPy's own findPhotometer sees only the plugins that declare an entry point, and two of
# these three do not.
PLUGINS = {
    "LS100": "psychopy_minolta.minolta",
    "CS100A": "psychopy_minolta.minolta",
    "PR650": "psychopy_photoresearch.pr",
    "PR655": "psychopy_photoresearch.pr",
    "ColorCAL": "psychopy_crs.colorcal",
}
WITHOUT_DEVICE = ("typed", "none", "simulated")


class Photometer(Protocol):
    """What PsychoPy's photometers have in common."""

    def getLum(self) -> float:
        """Measure now, in cd/m²."""


def connect(model: str, port: str | None) -> Photometer:
    """Open a photometer through its PsychoPy plugin."""
    name = {known.lower(): known for known in PLUGINS}.get(model.lower().replace("-", ""))
    if name is None:
        choice = did_you_mean(model, [*PLUGINS, *WITHOUT_DEVICE])
        raise UserError(f"There is no photometer {model!r}; {choice}")
    if port is None:
        raise UserError(f"The {name} needs its serial port; give --port COM3 or /dev/ttyUSB0, say.")
    require_psychopy()
    try:
        driver = getattr(importlib.import_module(PLUGINS[name]), name)
    except ImportError:
        package = PLUGINS[name].split(".")[0].replace("_", "-")
        raise UserError(f"The {name} needs a plugin; run `pip install {package}`.") from None
    silent = f"The {name} does not answer on {port}; check its cable, power and remote mode."
    try:
        device = driver(port)
    except Exception as error:  # The plugins raise whatever their serial code meets.
        raise UserError(silent) from error
    if not device.OK:
        raise UserError(silent)
    return device


def read(photometer: Photometer, level: int) -> float:
    """One reading of the level on show, tried three times. A Minolta reports a fault as -1."""
    for _ in range(3):
        try:
            luminance = float(photometer.getLum())
        except Exception as error:  # As in connect.
            cause = f"{type(error).__name__}: {error}"
            continue
        if math.isfinite(luminance) and luminance != -1:
            return luminance
        cause = f"it answered {luminance:g}"
    raise UserError(
        f"The photometer gave no reading at level {level} ({cause}); "
        "check its cable, battery and range."
    )


class SimulatedPhotometer:
    """Reads the window's central pixel as a display of gamma 2.2 would show it, with 1% noise."""

    def __init__(self, guide: Guide) -> None:
        self._guide = guide
        self._rng = np.random.default_rng(0)

    def getLum(self) -> float:
        from pyglet import gl

        # Not every driver can read the front buffer, so the screen is drawn once more.
        self._guide.draw()
        x, y, pixel = self._guide.width // 2, self._guide.height // 2, (gl.GLubyte * 4)()
        gl.glReadBuffer(gl.GL_BACK)
        gl.glReadPixels(x, y, 1, 1, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixel)
        self._guide.window.clearBuffer()
        return (0.3 + 120 * (sum(pixel[:3]) / 765) ** 2.2) * self._rng.normal(1, 0.01)
