"""The data beside the fits: traces, cross-correlograms and psychometric curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from ...core.data import TrackingData
from ...core.estimate import INTERVAL
from ...document import labels
from ...document.style import BLUE, GREY, INK, plain_log_ticks, styled
from ...psychometric.curves import DetectionFit, Fit
from ...psychometric.fitting import ChoiceResult
from ...tracking.results import TrackingResult

TRACE_SECONDS = 20
MOST_DOTS = 31


@styled
def plot_traces(
    data: TrackingData, name: str, conditions: Sequence[str] | None = None, into: labels.Into = None
) -> Figure:
    """The middle trial of each condition; by default of the first, the middle and the last."""
    conditions = conditions or labels.spread_over(data.conditions, 3)
    figure, axes = labels.grid(
        len(conditions), 1, into, width=7, height=0.8, top=0.42, gap=(0, 0.3)
    )
    titles = labels.titles(data.conditions, name, 30)
    frames = round(TRACE_SECONDS * data.frame_rate)
    for ax, condition in zip(axes, conditions, strict=True):
        trials = [trial for trial in data.trials if trial.condition == condition]
        trial = trials[len(trials) // 2]
        target, response = trial.target[:frames, 0], trial.response[:frames, 0]
        time = np.arange(len(target)) / data.frame_rate
        ax.plot(time, target - target[0], c=GREY, lw=0.7, label="target")
        ax.plot(time, response - target[0], c=BLUE, lw=0.9, label="response")
        ax.set_title(f"{titles[condition]}: {labels.short(trial.label, 60)}", pad=2)
    end = max(ax.dataLim.x1 for ax in axes)
    for ax in axes:
        ax.set_xlim(0, end)
    position = labels.with_unit(f"Position {data.axes[0]}", data.unit)
    _label_outside(figure, axes, "Time (s)", position, False)
    return labels.legend_above(figure, axes)


@styled
def plot_correlograms(
    result: TrackingResult,
    name: str,
    models: Sequence[str] | None = None,
    conditions: Sequence[str] | None = None,
    into: labels.Into = None,
) -> Figure:
    """By default the best LQG model, the published one and, as in the paper, the Kalman filter."""
    correlograms = result.correlograms
    cells = [cell for each in conditions or () for cell in correlograms.observed if cell[0] == each]
    cells = cells or labels.spread_over(list(correlograms.observed))
    wanted = (result.best_actor, result.published, "kalman") if result.headline else result.fits
    models = [m for m in dict.fromkeys(models or wanted) if m and m in correlograms.predicted]
    colours = labels.model_colours(result.fits)
    titles = labels.titles(result.data.conditions, name)
    figure, axes = _panels(len(cells), into, top=0.55, gap=(0.3, 0.34))
    for ax, cell in zip(axes, cells, strict=True):
        ax.plot(correlograms.lags, correlograms.observed[cell], c=INK, lw=0.8, label="data")
        for model in reversed(models):
            if (curve := correlograms.predicted[model].get(cell)) is not None:
                label = f"{labels.short(model, 24)}, r = {correlograms.agreement[model]:.2f}"
                ax.plot(correlograms.lags, curve, c=colours[model], lw=1, label=label)
        along = f" ({cell[1]})" if len(result.data.axes) > 1 else ""
        if axes.count(ax) == 1:
            ax.set_title(titles[cell[0]] + along, pad=2)
        ax.set_xlim(*correlograms.lags[[0, -1]])
    labels.same_y(axes)
    _label_outside(figure, axes, "Lag of the response (s)", "Correlation of steps", True)
    return labels.legend_above(figure, axes)


@styled
def plot_psychometric(
    result: ChoiceResult,
    name: str,
    conditions: Sequence[str] | None = None,
    into: labels.Into = None,
) -> Figure:
    """Each panel spans the rise of its own curve; offsets far beyond it are left off."""
    fits = [result.fits[each] for each in conditions or labels.spread_over(list(result.fits))]
    titles = labels.titles(result.fits, name)
    figure, axes = _panels(len(fits), into, gap=(0.2, 0.5))
    for ax, fit in zip(axes, fits, strict=True):
        levels = _drawn_levels(fit, result.data.is_signed)
        curves = fit.curve(levels)[:500]
        band = np.quantile(curves, INTERVAL, axis=0)
        ax.fill_between(levels, *band, color=labels.CHOICE_COLOUR, alpha=0.2, lw=0)
        ax.plot(levels, curves.mean(axis=0), c=labels.CHOICE_COLOUR)
        dots = _binned(fit.counts[fit.counts["level"].between(*levels[[0, -1]])])
        area = 3 + 25 * dots["n"] / max(dots["n"].max(), 20)
        ax.scatter(dots["level"], dots["n_right"] / dots["n"], area, INK, lw=0, zorder=3)
        if isinstance(fit, DetectionFit):
            ax.hlines(fit.share_correct, fit.threshold.low, fit.threshold.high, INK, lw=1.2)
            ax.set_xscale("log")
            plain_log_ticks(ax.xaxis)
        if not fit.is_sound:
            doubt = "not constrained" if fit.fits_well else "poor fit"
            ax.text(0.98, 0.04, doubt, transform=ax.transAxes, ha="right", size=7, c=GREY)
        if axes.count(ax) == 1:
            ax.set_title(titles[fit.condition], pad=2)
        ax.set(xlim=ax.dataLim.intervalx, ylim=(-0.05, 1.05), yticks=(0, 0.5, 1))
    x, y = "Level", "P(correct)" if result.data.alternatives else "P(“higher”)"
    if result.data.is_signed:
        x, y = "Offset", "P(“right”)"
    _label_outside(figure, axes, labels.with_unit(x, result.data.unit), y, True, same_x=False)
    return labels.shown_figure(figure, axes)


def _drawn_levels(fit: Fit, signed: bool) -> np.ndarray:
    level = fit.counts["level"]
    if isinstance(fit, DetectionFit):
        return np.geomspace(level.min() / 1.1, level.max() * 1.1, 81)
    centre = 0.0 if signed else fit.bias.mean
    sizes = np.unique((level - centre).abs())
    rise = max(abs(fit.bias.mean - centre) + 6 * fit.sd.mean, sizes[:3].max())
    reach = 1.08 * (sizes[sizes <= rise] if fit.fits_well else sizes).max()
    return centre + np.linspace(-reach, reach, 81)


def _panels(count: int, into: labels.Into, **layout: Any) -> tuple[Figure, list[Axes]]:
    """A panel for each condition. A single set of the user's axes takes them all."""
    into = [into] * count if isinstance(into, Axes) else into
    return labels.grid(count, 3, into, height=1.2, **layout)


def _binned(counts: pd.DataFrame) -> pd.DataFrame:
    """Neighbouring levels pooled, where a staircase has left too many to read."""
    if len(counts) <= MOST_DOTS:
        return counts
    bins = pd.qcut(counts["level"], MOST_DOTS // 2, duplicates="drop")
    totals = counts.assign(level=counts["level"] * counts["n"]).groupby(bins, observed=True).sum()
    return totals.assign(level=totals["level"] / totals["n"])


def _label_outside(
    figure: Figure, axes: Sequence[Axes], x: str, y: str, same_y: bool, same_x: bool = True
) -> None:
    """One label for each direction, and no ticks on inner panels that share a scale."""
    if theirs := labels.users_axes(axes):
        for ax in theirs:
            ax.set(xlabel=x, ylabel=y)
        return
    columns = len({ax.get_position().x0 for ax in axes})
    for place, ax in enumerate(axes):
        if same_y and place % columns:
            ax.yaxis.set_visible(False)
        if same_x and place + columns < len(axes):
            ax.xaxis.set_visible(False)
    box = Bbox.union([ax.get_position() for ax in axes])
    width, height = figure.get_size_inches()
    figure.text(box.intervalx.mean(), 0.08 / height, x, ha="center")
    figure.text(0.06 / width, box.intervaly.mean(), y, va="center", rotation=90)
