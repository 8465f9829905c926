"""The free-hand fit: each condition's frequency response, as measured and as fitted."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from ...document import labels
from ...document.style import GREY, INK, plain_log_ticks, styled
from ...tracking.results import TrackingResult
from ...tracking.settings import FREE_HAND

CLEAR = 3.0
"""A band is drawn if its fitted gain is this many standard errors. The best three always are."""


@styled
def plot_free_hand(result: TrackingResult, name: str, into: labels.Into = None) -> Figure:
    """Gain and phase delay, in a row for each axis."""
    data, fits = result.data, result.fits[FREE_HAND].frequency
    measured = labels.spread_over([c for c in data.conditions if c not in data.references], 8)
    colours = dict(
        zip(measured, colormaps["viridis"](np.linspace(0, 0.85, len(measured))), strict=True)
    )
    colours |= dict(zip(data.references, (GREY, INK) * len(data.references), strict=False))
    titles = labels.titles(data.conditions, name, 16)
    figure, axes = labels.grid(2 * len(data.axes), 2, into, height=1.9, top=0.6)
    for (condition, axis), (hertz, value, weight, fitted) in fits.items():
        if condition not in colours:
            continue
        gain, delay = axes[2 * data.axes.index(axis) :][:2]
        clarity = abs(fitted) * np.sqrt(weight)
        clear = clarity >= min(CLEAR, np.sort(clarity)[-3:].min())
        phase = np.unwrap(np.angle(fitted))
        late = -1000 * np.array([phase, phase + np.angle(value / fitted)]) / (2 * np.pi * hertz)
        for ax, (line, dots) in ((gain, np.abs([fitted, value])), (delay, late)):
            own = {"c": colours[condition]}
            ax.plot(hertz[clear], line[clear], lw=1, label=f" {titles[condition]}", **own)
            ax.plot(hertz[clear], dots[clear], "o", ms=2, **own)
    for place, ax in enumerate(axes):
        ax.set(xscale="log", xlabel="Frequency (Hz)")
        plain_log_ticks(ax.xaxis)
        if place % 2:
            ax.set(ylabel="Phase delay (ms)")
        else:
            ax.set(yscale="log", ylabel="Response ÷ target")
            plain_log_ticks(ax.yaxis)
    along = [f" along {axis}" if len(data.axes) > 1 else "" for axis in data.axes]
    labels.letter(axes, [title + each for each in along for title in ("Gain", "Delay")])
    return labels.legend_above(figure, axes)
