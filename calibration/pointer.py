"""Measuring the mouse: the scale of its coordinates, and its polling rate."""

import sys
import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .window import Window, window_resolution

PAUSE_SECONDS = 0.04


def move_pointer(window: Window, across: float, up: float) -> None:
    """Move the pointer to fractions of the window, in the operating system's own coordinates.

    PsychoPy's ``setPos`` would hide a fault: it undoes whatever scaling ``getPos`` applies.
    """
    handle = window.winHandle
    width, height = handle.get_size()
    x, y = round(across * width), round(up * height)
    if sys.platform == "darwin":
        # pyglet's own way is right only on the main screen. Cocoa counts up from that screen's
        # lower left, and the absolute call down from its upper left.
        origin, main = handle._nswindow.frame().origin, handle.display.get_screens()[0]
        handle.set_mouse_position(origin.x + x, main.height - origin.y - y, absolute=True)
    else:
        handle.set_mouse_position(x, y)
    handle._mouse_x, handle._mouse_y = x, y  # macOS sends no event for a move by a program.


def send_pointer(window: Window, across: float, up: float) -> None:
    """Move the pointer, and wait for the system to report it."""
    move_pointer(window, across, up)
    for _ in range(3):
        time.sleep(0.005)
        window.winHandle.dispatch_events()


def measure_pointer_scale(window: Window) -> float:
    """Pixels that PsychoPy reports per pixel drawn, on the axis where that is further from 1.

    The pointer is sent across half of the window. The median of three crossings forgives a hand
    on the mouse.
    """
    from psychopy import event

    mouse = event.Mouse(win=window)

    def reported_at(fraction: float) -> NDArray[np.float64]:
        send_pointer(window, fraction, fraction)
        return np.array(mouse.getPos(), float)

    travel = np.median([reported_at(0.75) - reported_at(0.25) for _ in range(3)], axis=0)
    send_pointer(window, 0.5, 0.5)
    return worse_axis(travel / (np.array(window_resolution(window)) / 2))


def worse_axis(scales: NDArray[np.float64]) -> float:
    return float(scales[np.argmax(np.abs(scales - 1))])


def polling_rate(times: Sequence[float], seconds: float) -> float | None:
    """Reports per second while the mouse moved, or None until it has moved for ``seconds``."""
    intervals = np.diff(times)
    moving = intervals[intervals < PAUSE_SECONDS]
    return float(round(1 / moving.mean())) if moving.sum() >= seconds else None
