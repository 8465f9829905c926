"""The PsychoPy window of a rig. PsychoPy is imported only when a window is needed."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..base.errors import UserError
from .rig import Corner, Rig
from .system import prepare_system

Window = Any
"""A psychopy.visual.Window, which has no type information."""

PHOTODIODE_PIXELS = 80


def require_psychopy() -> None:
    """Explain a missing PsychoPy, and keep its routine warnings off the terminal."""
    if importlib.util.find_spec("psychopy") is None:
        raise UserError(
            "This needs PsychoPy; install followspot with its `lab` extra on Python 3.11 or 3.12."
        )
    from psychopy import logging

    logging.console.setLevel(logging.ERROR)


def screen_resolution(screen: int = 0) -> tuple[int, int]:
    """The size that the operating system gives for a screen, without opening a window."""
    prepare_system()
    require_psychopy()
    import pyglet

    try:
        screens = pyglet.canvas.get_display().get_screens()
    except Exception as error:  # Its class differs between platforms.
        raise UserError(
            f"No screen can be opened ({error}); run this at the stimulus computer's desktop."
        ) from None
    if screen >= len(screens):
        raise UserError(
            f"There is no screen {screen}: this computer has {len(screens)}, counted from 0. "
            "Connect it, or repeat the rig's geometry step with --screen."
        )
    return screens[screen].width, screens[screen].height


@contextmanager
def open_window(rig: Rig, screen: int | None = None) -> Iterator[Window]:
    """A window in pixels on the rig's screen, cleared to half of the luminance range.

    The graphics card's gamma ramp is left alone, because setting it can fail silently. Grey
    levels go to the screen as drawn, and the rig's table does the linearising.
    """
    geometry = rig.geometry
    if screen is None:
        screen = geometry.screen if geometry else 0
    size = screen_resolution(screen)
    windowed = geometry.resolution if geometry and not geometry.fullscreen else None
    grey = int(rig.luminance.levels_for(0.5)) if rig.luminance else 186

    from psychopy import visual

    window = visual.Window(
        size=windowed or size,
        fullscr=windowed is None,
        screen=screen,
        units="pix",
        color=(grey, grey, grey),
        colorSpace="rgb255",
        allowGUI=False,
        checkTiming=False,
        autoLog=False,
        title="followspot",
    )
    # On a Retina screen PsychoPy's "pix" are two pixels wide while this is set. Without it,
    # stimuli and the mouse are both in the pixels of the frame buffer, as on other systems.
    window.useRetina = False
    try:
        yield window
    finally:
        window.close()


def window_resolution(window: Window) -> tuple[int, int]:
    """The pixels that are really drawn, which display scaling can make differ from those asked."""
    columns, rows = window.frameBufferSize
    return int(columns), int(rows)


def grey_patch(window: Window, level: int, size: float, centre: tuple[float, float]) -> Any:
    """A square of one grey level, ready to draw."""
    from psychopy import visual

    return visual.Rect(
        window, size, size, pos=centre, fillColor=(level,) * 3, lineColor=None, colorSpace="rgb255"
    )


def photodiode_patch(window: Window, corner: Corner, level: int = 255) -> Any:
    """A square in a corner of the screen, ready to draw on the frames that it should mark."""
    x, y = (np.array(window_resolution(window)) - PHOTODIODE_PIXELS) / 2
    centre = (x if corner.endswith("right") else -x, y if corner.startswith("top") else -y)
    return grey_patch(window, level, PHOTODIODE_PIXELS, centre)
