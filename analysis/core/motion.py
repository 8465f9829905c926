"""What kind of motion a recorded target has. Each function takes its paths on one axis."""

from collections.abc import Sequence

import numpy as np
from scipy.fft import rfft, rfftfreq
from scipy.ndimage import gaussian_filter1d

from .data import Floats

MOST_SINES = 40
ENOUGH_TRIALS = 30
FAINTEST_SINE = 0.002  # of the strongest one's power; a Hann window's side lobes reach 0.0007
EXPLAINED = 0.96
BLUR = 0.03  # s; it hides the rounding of positions, and sines too fast to follow


def sine_frequencies(paths: Sequence[Floats], frame_rate: float) -> Floats:
    """In Hz, the few sines that make up a periodic target; none for any other.

    They are the peaks of the steps' spectrum, if they explain nearly all of the steps.
    """
    longest = max(map(len, paths))
    steps = [np.diff(path) for path in paths if len(path) > longest / 2 and np.ptp(path) > 0]
    steps = [gaussian_filter1d(each, BLUR * frame_rate) for each in steps[:ENOUGH_TRIALS]]
    if not steps:
        return np.empty(0)
    size = 1 << (16 * longest).bit_length()
    spectra = [rfft((s - s.mean()) * np.hanning(len(s)), size) for s in steps]
    power = np.sum(np.abs(spectra) ** 2, axis=0)
    is_peak = (power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:])
    peaks = 1 + np.flatnonzero(is_peak & (power[1:-1] > FAINTEST_SINE * power.max()))
    frequencies = rfftfreq(size, 1 / frame_rate)[peaks]
    frequencies = frequencies[frequencies * longest / frame_rate > 1.5]  # Fewer cycles are drift.
    if not 0 < len(frequencies) <= MOST_SINES:
        return np.empty(0)
    left, total, squares = 0.0, 0.0, np.zeros(2 * len(frequencies))
    for values in steps:
        taper = np.hanning(len(values))
        design = np.c_[sines(frequencies / frame_rate, len(values)), np.ones(len(values))]
        weights = np.linalg.lstsq(design * taper[:, np.newaxis], values * taper)[0]
        left += np.sum((taper * (values - design @ weights)) ** 2)
        total += np.sum((taper * (values - values.mean())) ** 2)
        squares += weights[:-1] ** 2
    fitted = squares.reshape(2, -1).sum(axis=0)  # Where side lobes met in a peak, this is nothing.
    real = fitted > FAINTEST_SINE * fitted.max()
    return frequencies[real] if left < (1 - EXPLAINED) * total else np.empty(0)


def sines(cycles_per_frame: Floats, frames: int) -> Floats:
    """(frames, 2 x frequencies): the cosines, then the sines."""
    angles = 2 * np.pi * np.outer(np.arange(frames), cycles_per_frame)
    return np.c_[np.cos(angles), np.sin(angles)]


def is_smooth(paths: Sequence[Floats]) -> bool:
    """Whether successive steps correlate above 0.5."""
    steps = [np.diff(path) for path in paths]
    return bool(sum(s[1:] @ s[:-1] for s in steps) > 0.5 * sum(s @ s for s in steps))
