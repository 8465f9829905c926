"""Cross-correlograms of target steps with later response steps (Eq. 9)."""

from typing import NamedTuple

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from ..core.data import Floats
from .engine.lanes import Lanes

SPAN = (-0.25, 1.5)  # s


class Correlogram(NamedTuple):
    """(cells, lags): the mean over trials, and its standard error."""

    mean: Floats
    error: Floats


def lags_of(frame_rate: float) -> np.ndarray:
    return np.arange(round(SPAN[0] * frame_rate), round(SPAN[1] * frame_rate) + 1)


def cross_products(earlier: Floats, later: Floats, lags: np.ndarray) -> Floats:
    """The sum over t of earlier[t] later[t + lag], along the last axis."""
    size = next_fast_len(earlier.shape[-1] + int(np.abs(lags).max()), real=True)
    return irfft(rfft(earlier, size).conj() * rfft(later, size), size)[..., lags]


def correlogram(lanes: Lanes, response: Floats, noisy: Floats | None = None) -> Correlogram:
    """Over the scored frames. For a model's mean response, ``noisy`` gives the steps' spread."""
    valid = lanes.scored[:, 1:] & lanes.scored[:, :-1]
    target = np.diff(lanes.target[:, lanes.aligned])
    steps = np.where(valid, np.diff(response), 0)
    spread = steps if noisy is None else np.diff(noisy)
    products = cross_products(target, steps, lags_of(lanes.data.frame_rate))
    means, errors = [], []
    for cell, step_sd in enumerate(lanes.task.step_sd):
        rows = lanes.of_cell(cell)
        frames = valid[rows].sum(1, keepdims=True)
        norm = frames.sum() * step_sd * np.sqrt(np.mean(spread[rows][valid[rows]] ** 2))
        total = products[rows].sum(0)
        scatter = ((products[rows] - total * frames / frames.sum()) ** 2).sum(0)
        means.append(total / norm)
        errors.append(np.maximum(np.sqrt(scatter) / norm, frames.sum() ** -0.5))
    return Correlogram(np.array(means), np.array(errors))
