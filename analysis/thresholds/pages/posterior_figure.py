"""The joint posterior, pair by pair.

All cells are drawn into one set of axes: with one set per cell, this figure would take longer than
the rest of the report.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from ...core.data import Floats
from ...core.estimate import Estimate
from ...document import labels
from ...document.style import INK, styled
from ...tracking.results import ModelFit
from .model_figures import applies_to

MASSES = (0.99, 0.9, 0.5)
MOST_PARAMETERS = 8
BINS = 40
PITCH = 1.1
"""From one cell to the next; a cell is 1 wide."""


def shown_estimates(fit: ModelFit) -> list[Estimate]:
    """The first and last sigma, then one estimate of each other parameter but the offset."""
    varying = [estimate for estimate in fit.estimates if np.ptp(estimate.draws) > 0]
    sigmas = labels.spread_over([e for e in varying if e.name == "sigma"], 2)
    others: dict[str, Estimate] = {}
    for estimate in varying:
        if estimate.name not in ("sigma", "offset"):
            others.setdefault(estimate.name, estimate)
    return [*sigmas, *others.values()][:MOST_PARAMETERS] or list(fit.estimates[:1])


@styled
def plot_posterior(fit: ModelFit, into: labels.Into = None) -> Figure:
    estimates = shown_estimates(fit)
    count, colour = len(estimates), labels.model_colours([fit.model])[fit.model]
    side = min(5.4, 1.2 * count)
    figure, axes = labels.grid(
        1, 1, into, width=side + 1.0, height=side, left=0.85, top=0.1, bottom=0.72
    )
    ax = axes[0]
    ax.set(xlim=(0, count * PITCH), ylim=(0, count * PITCH), xticks=[], yticks=[])
    ax.set_axis_off()
    ranges = [_range(estimate) for estimate in estimates]
    scaled = [(e.draws - a) / (b - a) for e, (a, b) in zip(estimates, ranges, strict=True)]
    regions, lines, means = [], [], []
    for row, y in enumerate(scaled):
        for column, x in enumerate(scaled[: row + 1]):
            corner = np.array([column, count - 1 - row]) * PITCH
            if column == row:
                regions.append(_marginal(x, corner))
                lines.append(np.add(corner, [(0, 0), (1, 0)]))
            else:
                regions += _dense_regions(x, y, corner)
                lines.append(np.add(corner, [(0, 1), (0, 0), (1, 0)]))
                means.append(np.add(corner, (x.mean(), y.mean())))
    gap = 0.03 * count * PITCH / side  # 0.03 inch.
    for place, (estimate, (low, high)) in enumerate(zip(estimates, ranges, strict=True)):
        left, bottom = place * PITCH, (count - 1 - place) * PITCH
        where = applies_to(estimate, fit, 9)
        name = labels.symbol(estimate.name) + (f" [{where}]" if where else "")
        name = labels.with_unit(f"{name}\n", estimate.unit).replace("\n ", "\n").strip()
        ax.text(left + 0.5, -14 * gap, name, ha="center", va="top")
        if place:
            ax.text(
                -18 * gap, bottom + 0.5, name, ha="right", va="center", ma="center", rotation=90
            )
        for tick in _ticks(low, high):
            at, text = (tick - low) / (high - low), f"{tick:.4g}".replace("-", "−")
            lines.append(np.array([(left + at, 0), (left + at, -gap)]))
            slant: dict[str, Any] = {
                "rotation": 45,
                "rotation_mode": "anchor",
                "ha": "right",
                "va": "center",
            }
            ax.text(left + at, -2.5 * gap, text, size=6.5, **slant)
            if place:
                lines.append(np.array([(0, bottom + at), (-gap, bottom + at)]))
                ax.text(-2 * gap, bottom + at, text, size=6.5, ha="right", va="center")
    fill: dict[str, Any] = {
        "facecolors": [to_rgba(colour, 0.3)],
        "linewidths": 0,
        "transform": ax.transData,
    }
    ax.add_collection(PathCollection(regions, **fill), autolim=False)
    ax.add_collection(LineCollection(lines, colors=INK, lw=0.5, clip_on=False), autolim=False)
    ax.plot(*np.reshape(means, (-1, 2)).T, "o", c=INK, ms=2)
    return labels.shown_figure(figure, axes)


def _range(estimate: Estimate) -> tuple[float, float]:
    low, high = np.quantile(estimate.draws, [0.002, 0.998])
    margin = 0.2 * (high - low) or 0.5
    return low - margin, high + margin


def _ticks(low: float, high: float) -> Sequence[float]:
    """Two round values, clear of the neighbouring cells' ticks."""
    low, high = low + 0.1 * (high - low), high - 0.1 * (high - low)
    ticks = MaxNLocator(3, steps=[1, 2, 5, 10]).tick_values(low, high)
    return labels.spread_over([tick for tick in ticks if low <= tick <= high], 2)


def _smoothed(*draws: Floats) -> Floats:
    """A kernel density on the unit interval or square, with Scott's bandwidth."""
    density, _ = np.histogramdd(draws, BINS, [(0, 1)] * len(draws))
    distance = np.subtract.outer(np.arange(BINS), np.arange(BINS)) / BINS
    for along in draws:
        width = np.clip(along.std(), 0.02, 0.2) * len(along) ** (-1 / (4 + len(draws)))
        density = density.T @ np.exp(-((distance / width) ** 2) / 2)
    return density


def _marginal(x: Floats, corner: Floats) -> Path:
    density = _smoothed(x)
    heights = np.pad(0.9 * density / density.max(), 1)
    return Path(corner + np.column_stack([np.linspace(0, 1, BINS + 2), heights]))


def _dense_regions(x: Floats, y: Floats, corner: Floats) -> list[Path]:
    """The smallest regions that hold each of ``MASSES``."""
    density = _smoothed(x, y)
    ranked = np.sort(density, axis=None)[::-1]
    levels = ranked[np.searchsorted(np.cumsum(ranked) / ranked.sum(), MASSES)]
    centres = (np.arange(BINS) + 0.5) / BINS
    contours = contour_generator(
        corner[0] + centres, corner[1] + centres, density.T, fill_type="OuterCode"
    )
    return [
        Path(points, codes)
        for level in levels
        for points, codes in zip(*contours.filled(level, np.inf), strict=True)
    ]
