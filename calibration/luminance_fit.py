"""From photometer readings to the display's response.

The readings are modelled as

    L(v) = black + (white - black) s(v)^gamma + d(v),    v = level / 255.

The shape s is one of the two that displays are built to follow: v itself (a power law), or the
sRGB curve to the power 1/2.2. The smooth departure d is a Gaussian process. The shape, and the
size and length scale of d, are averaged over by their evidence. On a display that follows either
shape, d vanishes and every reading steadies three numbers; on one that does not, such as an LCD
with an S-curve, d follows the readings. Interpolating the readings would pass their noise on.
On a display that saturates, the curve is fitted below the ceiling and cut off at it.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares
from scipy.special import softmax, xlogy

from ..base.toml import validate
from .readings import MIN_LEVELS, Floats, by_level
from .rig import LEVELS, Luminance, Readings, Source

KNOTS = np.linspace(0, 1, 86)
"""Where the curve is stored: at every third level."""


def fit_luminance(readings: Readings, source: Source, instrument: str | None = None) -> Luminance:
    """Fit the response to readings that ``as_readings`` has accepted."""
    levels, means, counts = by_level(np.array(readings.levels), np.array(readings.luminances))
    top = means.max()
    rising = _rising_levels(levels / 255, means / top, counts)
    v, y, counts = levels[:rising] / 255, means[:rising] / top, counts[:rising]
    shapes = [_identity, _srgb, _video] if rising < len(levels) else [_identity, _srgb]

    log_weights, curves = zip(
        *(fit for shape in shapes for fit in _candidates(shape, v, y, counts)),
        strict=True,
    )
    curve = np.maximum.accumulate(softmax(log_weights) @ np.array(curves)) * top
    if rising < len(levels):  # Stored at every level, to keep the corner sharp.
        curve = np.minimum(np.interp(LEVELS / 255, KNOTS, curve), means[rising:].mean())
    values = {
        "date": readings.date,
        "source": source,
        "instrument": instrument,
        "gamma": round(_fit_power_law(v, y, counts)[2], 3),
        "black": float(f"{max(means[0] if levels[0] == 0 else curve[0], 0):.4g}"),
        "white": float(f"{curve[-1]:.4g}"),
        "curve": np.round((curve - curve[0]) / (curve[-1] - curve[0]), 6).tolist(),
        "readings": readings,
    }
    return validate(values, Luminance, "No display's curve fits these readings")


def _rising_levels(v: Floats, y: Floats, counts: NDArray) -> int:
    """How many of the levels come before the display saturates; all, if it does not.

    It saturates if a power law with a ceiling fits far better than one without, would have gone
    well above that ceiling, and the readings there rise by under a quarter of what it would.
    """

    def fit(count: int) -> tuple[float, Floats]:
        ceiling, found = y[count:].mean() if count < len(v) else np.inf, []
        for x in (v, _video(v)):
            black, span, exponent = _fit_power_law(x[:count], y[:count], counts[:count])
            law = black + span * x**exponent
            found.append((counts @ ((np.minimum(law, ceiling) - y) / _noise_scale(y)) ** 2, law))
        return min(found, key=lambda pair: pair[0])

    fits = {count: fit(count) for count in range(MIN_LEVELS - 1, len(v)) if y[count] > 0.9}
    if not fits:
        return len(v)
    count = min(fits, key=lambda count: fits[count][0])
    (misfit, law), flat = fits[count], y[count:]
    rise = np.polyfit(law[count:], flat, 1)[0] if len(flat) > 1 else 0
    saturates = misfit < fit(len(v))[0] / 4 and law[-1] > 1.04 * flat.mean() and rise < 0.25
    return count if saturates else len(v)


def _identity(v: Floats) -> Floats:
    return v


def _srgb(v: Floats) -> Floats:
    return np.where(v <= 0.04045, v / 12.92, ((v + 0.055) / 1.055) ** 2.4) ** (1 / 2.2)


def _video(v: Floats) -> Floats:
    """A screen that expects video's levels is black up to 16, and white from 235."""
    return np.maximum(255 * v - 16, 0) / 239


def _noise_scale(y: Floats) -> Floats:
    """A photometer's error is proportional to its reading, above a floor."""
    return np.maximum(y, 0) + 0.01


def _fit_power_law(x: Floats, y: Floats, counts: NDArray) -> Floats:
    """Black, span and exponent, weighted between the noisy bright end and the atypical dark end."""
    weights = np.sqrt(counts / (_noise_scale(y) + 0.02))
    return least_squares(
        lambda p: (p[0] + p[1] * x ** p[2] - y) * weights,
        x0=[max(y[0], 0), 1, 2.2],
        bounds=([-1, 0, 0.1], [2, 10, 10]),
    ).x


def _candidates(
    shape: Callable[[Floats], Floats], v: Floats, y: Floats, counts: NDArray
) -> Iterator[tuple[float, Floats]]:
    """The log posterior weight and the mean curve at the knots, for each setting of d.

    Black, span and exponent stay free, to first order about their least-squares values.
    """
    n = len(v)
    black, span, exponent = _fit_power_law(shape(v), y, counts)
    points = np.concatenate([v, KNOTS])
    power = shape(points) ** exponent
    base = black + span * power
    slopes = np.column_stack([np.ones_like(points), power, xlogy(power, shape(points))])
    residual = y - base[:n]
    noise = np.diag(_noise_scale(y) ** 2 / counts)
    envelope = np.sqrt(_noise_scale(power))

    for length in (0.15, 0.4, 1.0):
        r = np.sqrt(5) * np.abs(points[:, None] - v) / length
        matern = (1 + r + r**2 / 3) * np.exp(-r) * np.outer(envelope, envelope[:n])
        for size in (0, *np.geomspace(0.1, 1000, 9)):  # of d, relative to the noise
            prior = size**2 * matern + 1e6 * slopes @ slopes[:n].T
            covariance = prior[:n] + noise
            solved = np.linalg.solve(covariance, residual)
            # The noise variance is integrated out; 1e-8 stands for a photometer's last digit.
            misfit = residual @ solved + n * 1e-8
            evidence = -np.linalg.slogdet(covariance)[1] / 2 - (n - 3) / 2 * np.log(misfit)
            yield evidence + np.log(9 if size == 0 else 1), base[n:] + prior[n:] @ solved
