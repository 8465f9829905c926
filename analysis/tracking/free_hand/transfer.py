"""One cell's frequency response in a few bands, with its uncertainty: all that the fit needs.

A flexible impulse response is fitted first, frame by frame, so that nothing leaks between
frequencies or across the ends of a trial. What it leaves unexplained corrects it in each band,
and gives the noise's spectrum there.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, next_fast_len, rfft
from scipy.interpolate import BSpline

from ...core.data import Floats

Complex = NDArray[np.complex128]

EDGES = np.r_[0.03, 0.085, 0.14, 0.2, 0.3, 0.42, 0.58, np.linspace(0.75, 3, 10), 3.4:6.3:0.4]
"""Of the bands, in Hz. People follow nothing faster, and a device's own quirks begin there."""
HERTZ = (EDGES[1:] + EDGES[:-1]) / 2
KNOTS = np.r_[-0.15:0.91:0.05, 1.0, 1.15, 1.35, 1.6, 2, 2.5, 3.2, 4.2, 5.5, 7]  # s
TREMOR = (3.0, 12.0)  # Hz
LONGEST_PIECE = 30.0  # s
FINEST = 0.004
"""The least error of a band's gain: about what a smooth hand leaves of a sharp one."""
FEWEST_BINS = 40
"""A band with fewer Fourier bins borrows from its neighbours to measure its noise."""


class Transfer(NamedTuple):
    """The misfit of a frequency response H is chi-square = sum of weight x |value - H|^2.

    Attributes:
        shares: (clusters, bands): each cluster's part of ``weight``.
        pulls: (clusters, bands): its share times how far its own value lies from ``value``.
        noise: The spectrum of the unexplained position, as a variance per frame.
        bins: The number of Fourier bins that ``noise`` rests on.
        tremor: (clusters,): the RMS of the unexplained position within TREMOR.
    """

    value: Complex
    weight: Floats
    shares: Floats
    pulls: Complex
    noise: Floats
    bins: Floats
    tremor: Floats


def splines(knots: Floats, frame_rate: float) -> tuple[np.ndarray, Floats]:
    """Lags in frames, and (lags, splines): cubic B-splines that each sum to one."""
    lags = np.arange(np.floor(knots[0] * frame_rate), np.ceil(knots[-1] * frame_rate) + 1)
    elements = (BSpline.basis_element(knots[i : i + 5], False) for i in range(len(knots) - 4))
    values = np.nan_to_num([element(lags / frame_rate) for element in elements]).T
    return lags.astype(int), values / np.maximum(values.sum(0), 1e-12)


def in_bands(lags: np.ndarray, impulse: Floats, frame_rate: float) -> Complex:
    """The frequency response of impulse responses that run along the first axis."""
    return np.exp(-2j * np.pi * np.outer(HERTZ / frame_rate, lags)) @ impulse


def measure_transfer(
    trials: Sequence[tuple[Floats, Floats]], frame_rate: float, run_in: float
) -> Transfer:
    """``trials`` are (target as shown, response), with NaN where the response is missing."""
    lags, basis = splines(KNOTS, frame_rate)
    pieces = [piece for pair in trials for piece in _pieces(*pair, lags, basis, frame_rate, run_in)]
    gram = np.sum([piece @ piece.T for piece in pieces], axis=0)
    design = gram[:-1, :-1] + 1e-6 * np.trace(gram[:-1, :-1]) * np.eye(len(gram) - 1) / len(gram)
    coefficients = np.linalg.solve(design, gram[:-1, -1])
    impulse = basis @ coefficients

    # The instrument is the target as late as the response is, so that both meet the same gaps.
    peak = np.argmax(np.abs(coefficients[:17]))
    carrier = in_bands(lags, basis[:, peak], frame_rate)
    sums, tremor = [], []
    for piece in pieces:
        target, residual = rfft([piece[peak], piece[-1] - coefficients @ piece[:-1]], norm="ortho")
        hertz = np.fft.rfftfreq(piece.shape[1], 1 / frame_rate)
        member = (np.digitize(hertz, EDGES) - 1 == np.arange(len(HERTZ))[:, None]) & (
            hertz < 0.4 * frame_rate
        )
        terms = [abs(target) ** 2, target.conj() * residual, abs(residual) ** 2, 1 + 0 * hertz]
        sums.append(terms @ member.T.astype(float))
        fast = (hertz >= TREMOR[0]) & (hertz <= TREMOR[1])
        shaking = residual[fast] / (2 * np.sin(np.pi * hertz[fast] / frame_rate))
        tremor.append(np.linalg.norm(shaking) * np.sqrt(2 / piece.shape[1]))
    power, cross, squares, bins = np.swapaxes(sums, 0, 1)
    power, total = power.real, np.maximum(power.real.sum(0), 1e-300)
    correction = cross.sum(0) / total
    left = squares.real.sum(0) - total * abs(correction) ** 2
    noise, counts = _smoothed(left, (bins.real.sum(0) - 1).clip(0))
    # A noise level that is itself measured makes for weights that claim a little too much.
    precision = 2 / noise * (counts - 1).clip(0.1) / (counts + 1)
    precision /= 1 + FINEST**2 * precision * total / abs(carrier) ** 2
    return Transfer(
        value=in_bands(lags, impulse, frame_rate) + correction * carrier,
        weight=precision * power.sum(0) / abs(carrier) ** 2,
        shares=precision * power / abs(carrier) ** 2,
        pulls=precision * (cross - power * correction) / carrier.conj(),
        noise=noise / (2 * np.sin(np.pi * HERTZ / frame_rate)) ** 2,
        bins=counts,
        tremor=np.array(tremor),
    )


def _pieces(
    target: Floats, response: Floats, lags: np.ndarray, basis: Floats, rate: float, run_in: float
) -> Iterator[Floats]:
    """Steps as (splines + 1, frames): the target's through each spline, then the response's.

    A gap is bridged by a straight line in every row alike, which keeps the regression true.
    """
    steps = np.diff(target, prepend=target[0])
    size = next_fast_len(len(steps) + len(lags), real=True)
    filtered = irfft(rfft(steps, size) * rfft(basis.T, size), size)
    rows = np.vstack([filtered[:, -lags[0] :][:, : len(steps)].cumsum(1), response])
    seen = np.flatnonzero(np.isfinite(response))
    seen = seen[seen >= run_in * rate]
    if len(seen) < rate / 2:
        return
    spans = np.diff(seen)
    bridged = np.repeat(np.diff(rows[:, seen]) / spans, spans, axis=1)
    yield from np.array_split(bridged, np.ceil(bridged.shape[1] / (LONGEST_PIECE * rate)), axis=1)


def _smoothed(squares: Floats, bins: Floats) -> tuple[Floats, Floats]:
    """The mean square in each band, over as few neighbours as give enough bins; and how many."""
    apart = np.abs(np.subtract.outer(np.arange(len(bins)), np.arange(len(bins))))
    # The spectrum of steps rises steeply at first. Neighbours are compared along that rise.
    trend = HERTZ**2 / (0.3**2 + HERTZ**2) + 0.1
    level, counts = np.ones(len(bins)), np.zeros(len(bins))
    for width in range(1, len(bins)):
        kernel, wanting = (1 - apart / width).clip(0), counts < FEWEST_BINS
        counts = np.where(wanting, kernel @ bins, counts)
        level = np.where(wanting, kernel @ (squares / trend) / counts.clip(1e-9), level)
    return trend * level.clip(1e-12 * level.max() + 1e-200), counts
