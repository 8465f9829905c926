"""From photometer readings to the display's response.

The readings are modelled as

    L(v) = black + (white - black) s(v)^gamma + d(v),    v = level / 255.

The shape s is one of the two that displays are built to follow: v itself (a power law), or the
sRGB curve to the power 1/2.2. The smooth departure d is a Gaussian process. The shape, and the
size and length scale of d, are averaged over by their evidence. On a display that follows either
shape, d vanishes and every reading steadies three numbers; on one that does not, such as an LCD
with an S-curve, d follows the readings. Interpolating the readings would pass their noise on.
"""

import datetime
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import least_squares
from scipy.special import softmax, xlogy

from ..base.errors import UserError
from ..base.tables import read_table
from ..base.toml import validate
from .rig import Luminance, Readings, Source

Floats = NDArray[np.float64]

MIN_LEVELS = 6
MAX_READINGS = 100_000
MAX_FILE_BYTES = 10_000_000
KNOTS = np.linspace(0, 1, 86)
"""Where the curve is stored: at every third level."""


def load_readings(path: Path) -> Readings:
    """Read a table with the columns ``level`` (0 to 255) and ``luminance`` (cd/m²)."""
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path.name} is over {MAX_FILE_BYTES // 10**6} MB; is it the right file?")
    table = read_table(path, ("level", "luminance"))
    levels, luminances = table.numbers("level"), table.numbers("luminance")
    table.refuse("level", levels.isna() & luminances.notna(), "needs the grey level that was shown")
    table.refuse("luminance", luminances.isna() & levels.notna(), "needs a reading, or delete it")
    table.refuse("level", (levels < 0) | (levels > 255), "is not a grey level from 0 to 255")
    present = levels.notna()
    return as_readings(levels[present], luminances[present], path.name)


def as_readings(levels: ArrayLike, luminances: ArrayLike, origin: str) -> Readings:
    """Today's readings in order of level, refused if no working display could have given them."""
    shown, found = np.asarray(levels, float), np.asarray(luminances, float)
    if fault := _fault(shown, found):
        raise UserError(f"{origin}: {fault}")
    order = np.argsort(shown, kind="stable")
    values = {
        "date": datetime.date.today(),
        "levels": np.rint(shown[order]).tolist(),
        "luminances": [float(f"{value:.6g}") for value in found[order]],
    }
    return validate(values, Readings, origin)


def _fault(shown: Floats, found: Floats) -> str | None:
    if not (np.isfinite(shown).all() and np.isfinite(found).all()):
        return "a reading is not a number; measure it again."
    if len(shown) > MAX_READINGS:
        return f"there are over {MAX_READINGS} readings; average the repeats."
    if len(np.unique(shown)) >= MIN_LEVELS and shown.max() <= 1:
        return "the levels end at 1 or below; give them as grey levels from 0 to 255."
    levels, means, _ = _by_level(np.rint(shown), found)
    if len(levels) < MIN_LEVELS:
        return (
            f"too few readings: {len(levels)} different levels, and a fit needs {MIN_LEVELS}; "
            "measure more (18, from 0 to 255 in steps of 15, is usual)."
        )
    gaps = (np.diff(levels) > 86) & (np.diff(means) > 0.3 * means.max())
    if levels[0] > 32 or levels[-1] < 224 or gaps.any():
        return (
            f"the levels run from {levels[0]:g} to {levels[-1]:g} with gaps of up to "
            f"{np.diff(levels).max():g}; spread them evenly from 0 to 255."
        )
    if found.min() < -0.01 * found.max():
        return f"level {shown[found.argmin()]:g} reads {found.min():g}, below zero; measure again."
    # A fall counts only beyond what reading noise explains.
    peak = np.maximum.accumulate(means)
    falls = peak - means > 0.06 * peak + 0.005 * peak[-1]
    if falls.any():
        at = falls.argmax()
        return (
            f"luminance falls from {peak[at]:g} at level {levels[means[:at].argmax()]:g} to "
            f"{means[at]:g} at level {levels[at]:g}, but must rise; measure those levels again, "
            "with automatic brightness off."
        )
    if means[-1] <= max(2 * means[0], 0):
        return (
            f"luminance barely rises, from {means[0]:g} to {means[-1]:g}; "
            "uncap the photometer, aim it at the patch and darken the room."
        )
    return None


def fit_luminance(readings: Readings, source: Source, instrument: str | None = None) -> Luminance:
    """Fit the response to readings that ``as_readings`` has accepted."""
    levels, means, counts = _by_level(np.array(readings.levels), np.array(readings.luminances))
    top = means.max()
    v, y = levels / 255, means / top

    log_weights, curves = zip(
        *(fit for shape in (_identity, _srgb) for fit in _candidates(shape, v, y, counts)),
        strict=True,
    )
    curve = np.maximum.accumulate(softmax(log_weights) @ np.array(curves)) * top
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


def _by_level(levels: NDArray, luminances: Floats) -> tuple[Floats, Floats, NDArray]:
    distinct, index, counts = np.unique(levels, return_inverse=True, return_counts=True)
    return distinct, np.bincount(index, luminances) / counts, counts


def _identity(v: Floats) -> Floats:
    return v


def _srgb(v: Floats) -> Floats:
    return np.where(v <= 0.04045, v / 12.92, ((v + 0.055) / 1.055) ** 2.4) ** (1 / 2.2)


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
