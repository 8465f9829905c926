"""The correlogram, and the latency, height and width of its peak.

    r(lag) = sum x[t - lag] y[t] / sqrt(sum x[t - lag]^2 sum y[t]^2)

x and y are the steps of the target and of the response, and each sum is over the frames in which
both are known. For a random walk, r has the shape of the observer's impulse response.
"""

from typing import NamedTuple

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from ...core.data import Floats
from .resampling import Resampling

SPAN = (-0.5, 2.0)  # s
LATENCIES = (-0.4, 1.5)  # s in which a peak is sought
ANTICIPATION = -0.1  # s: the least latency that is preferred, where several fit alike
GRID = np.linspace(*SPAN, 501)  # 5 ms apart; a parabola places the peak between them
SMOOTHING = 0.2  # the kernel's SD over the peak's width
WIDEST_KERNEL = 0.15  # s
FINEST = np.pi / 0.005  # rad/s: what the grid can hold
RIVAL = 0.9  # of the highest peak


class Peak(NamedTuple):
    """A value for each resample, with times in seconds.

    Attributes:
        width: At half the height; NaN where the curve does not fall so far within ``SPAN``.
        rivals: Other latencies that fit about as well.
    """

    latency: Floats
    height: Floats
    width: Floats
    rivals: Floats


def correlograms(resampled: Resampling, axis: int) -> tuple[Floats, Floats]:
    """The lags in seconds, and r in each resample."""
    first, last = (round(end * resampled.frame_rate) for end in SPAN)
    sums = []
    for target, response, stretches in resampled.paths(axis):
        x, y = (np.diff(path, prepend=np.nan) for path in (target, response))
        x = np.pad(x, (last, -first), constant_values=np.nan)
        for frames in stretches:
            earlier, later = x[frames.start : frames.stop + last - first], y[frames]
            size = next_fast_len(len(earlier), real=True)
            xs = rfft(np.nan_to_num([earlier, earlier**2, np.isfinite(earlier)]), size)
            ys = rfft(np.nan_to_num([later, np.isfinite(later), later**2]), size)
            sums.append(irfft(xs * ys.conj(), size)[:, last - first :: -1])
    xy, xx, yy = resampled.totals(sums).swapaxes(0, 1)
    norm = np.sqrt(np.abs(xx * yy))
    known = norm > 1e-6 * norm.max()
    r = np.divide(xy, norm, out=np.zeros_like(xy), where=known)
    return np.arange(first, last + 1) / resampled.frame_rate, r


def smoothed(lags: Floats, curves: Floats) -> Floats:
    """The curves on ``GRID``, each under a kernel that is a fixed share of its peak's width.

    The kernel is a Gaussian of fourth order, applied to the cosine series. It leaves any cubic as
    it is, so it hardly lowers, widens or moves a peak. It starts wide, so that it does not settle
    on a spike of noise.
    """
    step = lags[1] - lags[0]
    omega = np.pi * np.arange(len(lags)) / (len(lags) * step)
    omega = omega[omega < FINEST]
    given, wanted = (np.cos(np.outer(omega, t - lags[0] + step / 2)) for t in (lags, GRID))
    series = curves @ given.T * np.where(omega > 0, 2, 1) / len(lags)

    def under(sd: Floats, rows: slice) -> Floats:
        half_square = np.outer(sd, omega) ** 2 / 2
        return (series[rows] * (1 + half_square) * np.exp(-half_square)) @ wanted

    sd = np.array([WIDEST_KERNEL])
    for rows in [slice(1)] * 8 + [slice(None)]:  # The data until it settles, then each resample.
        sd = np.fmin(SMOOTHING * find_peak(under(sd, rows)).width, WIDEST_KERNEL)
    return under(sd, slice(None))


def find_peak(curves: Floats) -> Peak:
    """Of smooth curves on ``GRID``. Where the first has several peaks alike, all keep to one."""
    sought = (LATENCIES[0] <= GRID) & (LATENCIES[1] >= GRID)
    peaks = GRID[_alike_peaks(np.where(sought, curves[0], -np.inf))]
    chosen = peaks[np.argmax(peaks >= ANTICIPATION)] if peaks[-1] >= ANTICIPATION else peaks[-1]
    rivals = peaks[peaks != chosen]
    sought &= np.abs(GRID - chosen) < np.abs(rivals - chosen).min(initial=np.inf) / 2
    top = np.where(sought, curves, -np.inf).argmax(axis=1)
    rows, step = np.arange(len(curves)), GRID[1] - GRID[0]
    before, height, after = (curves[rows, top + shift] for shift in (-1, 0, 1))
    bend = np.minimum(before - 2 * height + after, -1e-15)
    latency = GRID[top] + step * np.clip((before - after) / (2 * bend), -0.5, 0.5)

    below = curves < height[:, np.newaxis] / 2
    right = np.arange(len(GRID)) > top[:, np.newaxis]
    ends = []
    for side, inward in ((below & ~right, 1), (below & right, -1)):
        outer = side.argmax(1) if inward < 0 else len(GRID) - 1 - side[:, ::-1].argmax(1)
        found = side.any(axis=1) & (height > 0)
        low, high = curves[rows, outer], curves[rows, np.where(found, outer + inward, outer)]
        share = (height / 2 - low) / np.where(found, high - low, np.nan)
        ends.append(GRID[outer] + inward * step * share)
    return Peak(latency, height, ends[1] - ends[0], rivals)


def _alike_peaks(curve: Floats) -> np.ndarray:
    """The tops of the separate lobes that are nearly as high as the highest."""
    top = curve.max()
    edges = np.flatnonzero(np.diff(curve > max(top / 2, 0))).reshape(-1, 2) + 1
    tops = [start + curve[start:stop].argmax() for start, stop in edges]
    return np.array([i for i in tops if curve[i] >= RIVAL * top] or [curve.argmax()])
