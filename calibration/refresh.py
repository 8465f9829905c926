"""Refresh rate, jitter and vsync, judged from the times of real flips.

A steady rate does not prove vsync: a slow renderer is steady too. So the flips are also held
back on purpose. A display that waits for its refresh absorbs a delay of half a frame, and one
with a fixed refresh turns a delay of one and a half frames into exactly two.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .window import Window

LATE = 1.5
"""An interval longer than this many refresh periods holds a late frame."""


@dataclass(frozen=True)
class Refresh:
    """What the flips showed. Without vsync, ``rate`` is only how fast the window can flip."""

    rate: float
    jitter_ms: float
    vsync: bool
    fixed: bool


def flip_intervals(
    window: Window, seconds: float, before_flip: Callable[[], object] = lambda: None
) -> NDArray[np.float64]:
    """Seconds between flips, over at least ``seconds`` and at least eight flips."""
    window.flip()
    times = [time.perf_counter()]
    while times[-1] - times[0] < seconds or len(times) <= 8:
        before_flip()
        window.flip()
        times.append(time.perf_counter())
    return np.diff(times)


def measure_refresh(window: Window, seconds: float = 1.0) -> Refresh:
    """Measure the rate for ``seconds``, and spend about a second more on warm-up and vsync."""
    flip_intervals(window, 0.3)
    intervals = flip_intervals(window, seconds)
    typical = float(np.quantile(intervals, 0.5, method="lower"))
    # A flip that is noticed late also shortens the next interval, so both are left out.
    on_time = intervals[np.abs(intervals / typical - 1) < LATE - 1]
    period = float(on_time.mean())

    def held_back(frames: float) -> NDArray[np.float64]:
        return flip_intervals(window, 0.4, lambda: _spin(frames * period)) / period

    vsync = _mostly(intervals / period, 1) and _mostly(held_back(0.5), 1)
    return Refresh(
        rate=1 / period,
        jitter_ms=1000 * float(on_time.std()),
        vsync=vsync,
        fixed=vsync and _mostly(held_back(1.5), 2),
    )


def _mostly(intervals: NDArray[np.float64], frames: int) -> bool:
    return bool(np.mean(np.abs(intervals - frames) < 0.2) >= 0.75)


def _spin(seconds: float) -> None:
    """Wait by watching the clock: a sleep can overshoot by most of a frame."""
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass
