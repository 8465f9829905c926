"""psignifit's grid posterior for one psychometric curve, as draws."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from psignifit import psignifit
from psignifit.sigmoids import Gaussian, Weibull
from scipy.special import betaln

from ..core.data import Floats
from .curves import gaussian, weibull

DRAWS = 4000
TAIL = 9.0  # nats below the peak

Bounds = dict[str, tuple[float, float]]


class CurveDraws(NamedTuple):
    """Joint draws of psignifit's parameters, and the smallest width that its prior allows."""

    width: Floats
    middle: Floats
    lapse: Floats
    smallest_width: float


class _Direct:
    """The same curves without scipy.stats, whose checks of arguments take half of a fit's time."""

    rise: Callable[[Floats], Floats]

    def _value(self, stimulus_level: Floats, threshold: Floats, width: Floats) -> Floats:
        return self.rise((stimulus_level - threshold) / np.where(width > 0, width, np.nan))


class _Gaussian(_Direct, Gaussian):
    rise = staticmethod(gaussian)


class _Weibull(_Direct, Weibull):
    rise = staticmethod(weibull)


def draw_curves(
    counts: pd.DataFrame,
    level_range: tuple[float, float] | None,
    alternatives: int | None,
    rng: np.random.Generator,
) -> CurveDraws:
    """Fit ``level, n_right, n``. ``level_range`` sets the priors after adaptive placement.

    The curve is a Gaussian with equal asymptotes or, for a number of ``alternatives``, a Weibull
    that rises from chance. Its levels must then be logarithms.
    """
    # psignifit compares with absolute tolerances, so it is given levels from -1 to 1.
    data = counts[["level", "n_right", "n"]].to_numpy(float, copy=True)
    centre, scale = data[[0, -1], 0].mean(), np.ptp(data[:, 0]) / 2
    data[:, 0] = (data[:, 0] - centre) / scale
    low, high = np.subtract(level_range, centre) / scale if level_range else data[[0, -1], 0]
    smallest_width = (high - low) / 100 if level_range else np.diff(data[:, 0]).min()
    bounds, likeliest_width = _locate(data, low, high, smallest_width, alternatives)
    coarse, fine = _steps(bounds, likeliest_width)
    result = psignifit(
        data,
        experiment_type=f"{alternatives}AFC" if alternatives else "equal asymptote",
        sigmoid=_Weibull() if alternatives else _Gaussian(),
        stimulus_range=(low, high),
        width_min=smallest_width,
        bounds=bounds,
        steps_moving_bounds=coarse,
        grid_steps=fine,
        verbose=False,
        debug=True,
    )
    # Its axes are eta, any fixed gamma, lambda, threshold, width. With width first, evenly spaced
    # quantiles give draws whose mean and interval hardly depend on the seed.
    posterior = result.debug["posteriors"]
    mass = posterior.reshape(-1, *posterior.shape[-3:]).sum(axis=0).T
    quantiles = rng.permutation(np.arange(DRAWS) + rng.random(DRAWS)) / DRAWS
    cells = np.searchsorted(np.cumsum(mass) / mass.sum(), quantiles).clip(max=mass.size - 1)
    width, threshold, lapse = (
        _spread_over_cells(result.parameter_values[name], index, rng)
        for name, index in zip(
            ("width", "threshold", "lambda"), np.unravel_index(cells, mass.shape), strict=True
        )
    )
    return CurveDraws(width * scale, centre + threshold * scale, lapse, smallest_width * scale)


def _steps(bounds: Bounds, width: float) -> tuple[dict[str, int], dict[str, int]]:
    """The sizes of psignifit's two grids: its own, unless a long tail would blur the peak."""
    cells = {"threshold": width / 10, "width": width / 3}
    needed = {name: int(np.ptp(bounds[name]) / cell) for name, cell in cells.items()}
    if max(needed.values()) <= 20:
        return {"threshold": 15, "width": 20}, {}
    fine = {name: int(np.clip(steps, 40, 150)) for name, steps in needed.items()}
    large = max(fine.values()) > 40
    return fine | {"lambda": 5, "eta": 5}, fine | ({"lambda": 10, "eta": 8} if large else {})


def _locate(
    data: Floats, low: float, high: float, smallest_width: float, alternatives: int | None
) -> tuple[Bounds, float]:
    """Where the posterior lies, within the range of psignifit's priors, and its likeliest width.

    psignifit's own first search is linear over that whole range. It steps over the posterior of
    a curve that is steep for its range, and then returns an SD up to several times too high. So
    the same model is searched here on a logarithmic grid, around the best step function.
    """
    level, right, n = data.T
    span = high - low
    chance = 1 / alternatives if alternatives else 0.0
    # Those of a step before each level, less a constant.
    mistakes = np.r_[0, np.cumsum(2 * right - (1 + chance) * n)]
    best = np.flatnonzero(mistakes == mistakes.min())
    crossing = level[np.clip([best[0] - 1, best[-1]], 0, len(level) - 1)]

    widths = np.geomspace(smallest_width, 3 * span, 50)
    shifts, lapses, etas = np.linspace(-1, 1, 41), [0.005, 0.03, 0.1], [0.02, 0.1, 0.2, 0.4]
    width, shift, lapse, eta = np.meshgrid(widths, shifts, lapses, etas, indexing="ij", sparse=True)
    threshold = crossing.mean() + shift * (width + np.ptp(crossing) / 2)
    # A cell's size, and Beta(1, 10) priors.
    log_mass = np.log(width * (width + np.ptp(crossing) / 2)) + 9 * np.log((1 - lapse) * (1 - eta))
    floor, rise = (chance, weibull) if alternatives else (lapse, gaussian)
    for x, k, trials in data:
        p = floor + (1 - floor - lapse) * rise((x - threshold) / width)
        a, b = p * (eta**-2 - 1), (1 - p) * (eta**-2 - 1)
        log_mass = log_mass + betaln(k + a, trials - k + b) - betaln(a, b)
    held = log_mass.max(axis=(2, 3)) > log_mass.max() - TAIL
    thresholds, rows = threshold[:, :, 0, 0][held], widths[held.any(axis=1)]
    margin = 0.1 * (rows[0] + np.ptp(thresholds))
    bounds = {
        "threshold": (
            max(thresholds.min() - margin, low - span / 2),
            min(thresholds.max() + margin, high + span / 2),
        ),
        "width": (max(rows[0] / 1.3, smallest_width), min(rows[-1] * 1.3, 3 * span)),
    }
    return bounds, widths[log_mass.max(axis=(1, 2, 3)).argmax()]


def _spread_over_cells(grid: Floats, index: np.ndarray, rng: np.random.Generator) -> Floats:
    """Each grid point stands for the values nearer to it than to its neighbours."""
    edges = np.r_[grid[0], (grid[1:] + grid[:-1]) / 2, grid[-1]]
    return rng.uniform(edges[index], edges[index + 1])
