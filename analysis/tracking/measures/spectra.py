"""The frequency response H(f) from target to response, and their coherence."""

import numpy as np
from scipy.fft import rfft, rfftfreq

from ...core.data import Floats
from ...core.motion import sines
from .correlation import GRID
from .position import regression
from .resampling import Resampling

WINDOW = 8.0  # s
HIGHEST = 4.0  # Hz
FAINTEST = 1e-3  # of the strongest frequency's power in the target's steps
MOST_MISSING = 0.25  # of a window


def welch(
    resampled: Resampling, axis: int, latency: float, at: Floats
) -> tuple[Floats, np.ndarray, Floats]:
    """The target's frequencies (reaching past ``at``), H in each resample, and the coherence.

    Hann windows overlap by three quarters. The response's are taken ``latency`` later, since a
    delay within a window would pass for noise. Here alone, gaps are bridged by straight lines.
    """
    rate, paths = resampled.frame_rate, resampled.paths(axis)
    usual = np.median([len(target) - stretches[0].start for target, _, stretches in paths])
    size = int(min(WINDOW * rate, usual / 2))
    shift = int(np.clip(round(latency * rate), 0, size // 2))
    frequencies = rfftfreq(size, 1 / rate)
    kept = (frequencies > 0) & (frequencies <= (1.2 * at).max(initial=HIGHEST))
    sums = []
    for target, response, stretches in paths:
        known = np.isfinite(response)
        bridged = np.interp(np.arange(len(known)), np.flatnonzero(known), response[known])
        x, y = (np.diff(path) for path in (target, bridged))
        starts = np.arange(max(stretches[0].start, shift), len(y) - size + 1, max(size // 4, 1))
        windows = starts[:, np.newaxis] + np.arange(size)
        windows = windows[known[windows].mean(axis=1) >= 1 - MOST_MISSING]
        xs, ys = (
            rfft(part * np.hanning(size))[:, kept] for part in (x[windows - shift], y[windows])
        )
        products = np.stack([xs.conj() * ys, np.abs(xs) ** 2, np.abs(ys) ** 2], axis=1)
        middle = windows[:, size // 2]
        sums += [products[(s.start <= middle) & (middle < s.stop)].sum(0) for s in stretches]
    xy, xx, yy = resampled.totals(sums).swapaxes(0, 1)
    strong = (xx[0].real > FAINTEST * xx[0].real.max(initial=0)) & (yy[0].real > 0)
    frequencies, xy, xx, yy = frequencies[kept][strong], xy[:, strong], xx[:, strong], yy[0, strong]
    response = xy / xx * np.exp(-2j * np.pi * frequencies * shift / rate)
    return frequencies, response, np.abs(xy[0]) ** 2 / (xx[0] * yy).real


def at_sines(resampled: Resampling, axis: int, frequencies: Floats) -> tuple[np.ndarray, Floats]:
    """For a periodic target: H at its frequencies in each resample, and its power at each.

    Both signals' steps are regressed on the target's own sines, with their phases in each trial.
    """
    count = len(frequencies)
    sums = []
    for target, response, stretches in resampled.paths(axis):
        x, y = np.diff(target, prepend=target[0]), np.diff(response, prepend=np.nan)
        waves = sines(frequencies / resampled.frame_rate, len(x))
        a, b = np.linalg.lstsq(waves, x, rcond=0.01)[0].reshape(2, count)
        parts = (a - 1j * b) * (waves[:, :count] + 1j * waves[:, count:])
        rows = np.c_[parts.real, -parts.imag, x, y]
        rows[np.isnan(y)] = 0
        sums += [rows[frames].T @ rows[frames] for frames in stretches]
    totals = resampled.totals(sums)
    weights = regression(totals[:, :-2, :-2], totals[:, :-2, -2:])
    amplitudes = weights[:, :count] + 1j * weights[:, count:]
    return amplitudes[..., 1] / amplitudes[..., 0], np.diagonal(totals[0])[:count]


def phase_match(frequencies: Floats, response: np.ndarray, power: Floats) -> Floats:
    """How well each delay on ``GRID`` explains the phases: sum P |H| cos(arg H + 2 pi f delay)."""
    return (power * response @ np.exp(2j * np.pi * np.outer(frequencies, GRID))).real
