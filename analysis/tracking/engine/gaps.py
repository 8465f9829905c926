"""Missing responses, integrated out without leaving the fast path.

The innovations are linear in the missing samples m: e = e0 + E m, where E's columns are shifted
copies of the filter's impulse response g. So given the parameters, m is Gaussian with mean
-(E'E)^-1 E'e0 and covariance variance x (E'E)^-1. The expected sum of squares is that of the
data completed by this mean, plus |g * s|^2 for any sequence s whose autocorrelation is the sum of
that covariance's diagonals. One such s per cell goes into a spare lane. Alternating this with the
search for the mode is the EM algorithm, and ends at the mode of the exact likelihood.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.data import Floats
from ..simulation import successive
from .lanes import Lanes
from .loop import Filter


class Completion(NamedTuple):
    """A response with no gaps, and for each block what turns its score into the exact one."""

    response: Floats
    entropy: Floats


def first_guess(lanes: Lanes) -> Completion:
    """Straight lines across the gaps; ``complete`` does not depend on this choice."""
    response = lanes.response.copy()
    for lane in response:
        missing = np.isnan(lane)
        if missing.any():
            lane[missing] = np.interp(missing.nonzero()[0], (~missing).nonzero()[0], lane[~missing])
    return Completion(response, np.zeros(lanes.cluster.shape))


def complete(lanes: Lanes, earlier: Completion, innovations: Floats, filters: Filter) -> Completion:
    """The expectation step, from the innovations of the earlier completion."""
    response = earlier.response.copy()
    frames = response.shape[1]
    missing = np.isnan(lanes.response)
    scored = np.repeat(lanes.cluster >= 0, lanes.block, axis=1)
    entropy = np.zeros(response.shape)
    for spare, cell in zip(lanes.spare, lanes.cell[lanes.spare], strict=True):
        gappy = [lane for lane in lanes.of_cell(cell) if missing[lane].any()]
        variance = filters.variance[cell]
        states = successive(filters.M[cell], filters.N[cell, :, 1], frames - 1)
        g = np.r_[1.0, -filters.H[cell] @ states]
        shifted = sliding_window_view(np.r_[np.zeros(frames), g], frames)[::-1]
        diagonals = np.zeros(frames)
        for lane in gappy:
            at = missing[lane].nonzero()[0]
            end = max(scored[lane].nonzero()[0][-1], at[-1]) + 1
            E = shifted[at, :end].T
            precision = E.T @ E
            covariance = np.linalg.inv(precision)
            response[lane, at] -= covariance @ (innovations[lane, :end] @ E)
            apart = np.subtract.outer(at, at) % frames
            share = scored[lane, at].mean()
            diagonals += share * variance * np.bincount(apart.ravel(), covariance.ravel(), frames)
            root = np.linalg.cholesky(precision).diagonal()
            entropy[lane, at] = (1 + np.log(2 * np.pi * variance)) / 2 - np.log(root)
        spectrum = np.sqrt(np.fft.rfft(diagonals).real.clip(0))
        response[spare] = np.fft.fftshift(np.fft.irfft(spectrum, frames))
    return Completion(response, lanes.by_block(entropy))
