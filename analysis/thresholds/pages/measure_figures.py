"""The model-free figures: correlograms, the numbers read from them, and frequency responses."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from ....base.errors import UserError
from ...core.data import Floats
from ...document import labels
from ...document.style import BLUE, GREY, VERMILION, plain_log_ticks, styled
from ...tracking.measures.results import MEASURES, Band, Measures

MOST_CURVES = 8
MOST_DOTS = 20


@styled
def plot_correlograms(
    measures: Measures, name: str, conditions: Sequence[str] | None = None, into: labels.Into = None
) -> Figure:
    """A panel for each axis, with a curve and its band for each condition."""
    directions, titles = measures.data.axes, labels.titles(measures.data.conditions, name, 16)
    figure, axes = labels.grid(len(directions), 2, into, width=7, height=2.0, top=0.5)
    for ax, axis in zip(axes, directions, strict=True):
        ax.axhline(0, c=GREY, lw=0.6)
        for condition, colour in _colours(conditions or measures.data.conditions).items():
            cell = measures.cells[condition, axis]
            _curve(ax, cell.lags, cell.correlogram, colour, titles[condition])
        ax.set(xlim=cell.lags[[0, -1]], xlabel="Lag of the response (s)", ylabel="Correlation")
    labels.same_y(axes)
    labels.letter(axes, [f"Along {axis}" if len(axes) > 1 else "" for axis in directions])
    return labels.legend_above(figure, axes)


@styled
def plot_frequency_response(
    measures: Measures, name: str, conditions: Sequence[str] | None = None, into: labels.Into = None
) -> Figure:
    """Gain, phase and coherence, in a row for each axis."""
    directions, titles = measures.data.axes, labels.titles(measures.data.conditions, name, 16)
    figure, axes = labels.grid(3 * len(directions), 3, into, height=1.5, top=0.5)
    for row, axis in enumerate(directions):
        gain, phase, coherence = axes[3 * row : 3 * row + 3]
        for condition, colour in _colours(conditions or measures.data.conditions).items():
            response = measures.cells[condition, axis].frequency_response
            hz, marker = response.frequencies, "." if len(response.frequencies) < MOST_DOTS else ""
            _curve(gain, hz, response.gain, colour, titles[condition], marker)
            known = response.phase.high - response.phase.low < 180
            _curve(phase, hz, Band(*np.where(known, response.phase, np.nan)), colour, None, marker)
            coherence.plot(hz, response.coherence, c=colour, lw=1, marker=marker)
        along = f" along {axis}" if len(directions) > 1 else ""
        gain.set(ylabel=f"Gain{along}", ylim=(0, min(gain.get_ylim()[1], 2.5)))
        phase.set(ylabel="Phase (degrees)")
        coherence.set(ylabel="Coherence", ylim=(0, 1.02))
    for ax in axes:
        ax.set(xscale="log", xlabel="Frequency (Hz)")
        plain_log_ticks(ax.xaxis)
    return labels.legend_above(figure, axes)


@styled
def plot_measures(
    measures: Measures, name: str, wanted: Sequence[str], into: labels.Into = None
) -> Figure:
    """A panel for each measure, against the conditions, whose ``name`` labels the axis."""
    found = {measure: by_cell for measure in wanted if (by_cell := measures.of(measure))}
    if not found:
        raise UserError("The data support none of these measures; checks says why.")
    conditions, directions = measures.data.conditions, measures.data.axes
    room = labels.label_room(conditions)
    layout = {"height": 1.4, "top": 0.15 * len(directions), "bottom": room}
    figure, axes = labels.grid(len(found), 3, into, gap=(0.7, room + 0.15), **layout)
    for ax, (measure, by_cell) in zip(axes, found.items(), strict=True):
        places = labels.condition_axis(ax, conditions, name)
        dodge = 0.02 * np.ptp(ax.get_xlim()) * (len(directions) - 1)
        for axis, colour, side in zip(directions, (BLUE, VERMILION), (-1, 1), strict=False):
            own = [estimate for estimate in by_cell.values() if estimate.axis == axis]
            x = [places[estimate.condition] + side * dodge for estimate in own]
            ax.vlines(x, [e.low for e in own], [e.high for e in own], colour, lw=1)
            label = f"along {axis}" if len(directions) > 1 else None
            ax.plot(x, [e.mean for e in own], "o", c=colour, label=label)
        unit = next(iter(by_cell.values())).unit
        ax.set_ylabel(labels.with_unit(MEASURES[measure], unit))
    return labels.legend_above(figure, axes)


def _colours(conditions: Sequence[str]) -> dict[str, ColorType]:
    shown = labels.spread_over(conditions, MOST_CURVES)
    shades = colormaps["viridis"](np.linspace(0, 0.85, len(shown)))
    return dict(
        zip(shown, map(tuple, shades) if len(shown) > 2 else (BLUE, VERMILION), strict=False)
    )


def _curve(
    ax: Axes, x: Floats, band: Band, colour: ColorType, title: str | None, marker: str = ""
) -> None:
    ax.fill_between(x, band.low, band.high, color=colour, alpha=0.15, lw=0)
    label = title and f" {title}"  # A leading _ would hide it.
    ax.plot(x, band.value, c=colour, lw=1, marker=marker, label=label)
