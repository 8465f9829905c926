"""The main figure: both tasks' thresholds by condition, one against the other, and their ratio."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...document import labels
from ...document.style import GREY, INK, plain_log_ticks, styled
from ..comparison import Comparison
from ..participant import PSYCHOMETRIC_MODEL, ParticipantResult

SIGMA_LABEL = "σ per frame"


@styled
def plot_thresholds(
    result: ParticipantResult, models: Sequence[str] | None = None, into: labels.Into = None
) -> Figure:
    axes_shown = result.tracking.data.axes if result.tracking else ("x",)
    leading = result.leading_models if models is None else models
    comparisons = [result.comparisons[m] for m in leading if m in result.comparisons]
    count = len(axes_shown) + 2 * bool(comparisons)
    room = labels.label_room(result.threshold_conditions)
    figure, axes = labels.grid(
        count,
        3,
        into,
        height=2.5 if count < 3 else 2.0,
        top=0.6,
        bottom=room,
        gap=(0.62, room + 0.3),
        width_ratios=(1.4, 1, 1) if count == 3 else None,
    )
    colours = labels.model_colours(result.tracking.fits if result.tracking else ())
    colours[PSYCHOMETRIC_MODEL] = labels.CHOICE_COLOUR
    titles = []
    for ax, axis in zip(axes, axes_shown, strict=False):
        _by_condition(ax, result, axis, models, colours)
        titles.append("Thresholds" if len(axes_shown) == 1 else f"Thresholds along {axis}")
    labels.same_y(axes[: len(axes_shown)])
    for ax in axes[: len(axes_shown)]:
        plain_log_ticks(ax.yaxis)
    if comparisons:
        _one_against_the_other(axes[-2], result, comparisons, colours)
        _ratios(axes[-1], result, comparisons, colours)
        r = comparisons[0].correlation
        titles += [f"Log–log r = {r:.2f}" if np.isfinite(r) else "Task against task", "Ratio"]
    labels.letter(axes, titles if count > 1 else [""])
    return labels.legend_above(figure, axes)


def _by_condition(
    ax: Axes,
    result: ParticipantResult,
    axis: str,
    models: Sequence[str] | None,
    colours: dict[str, str],
) -> None:
    places = labels.condition_axis(ax, result.threshold_conditions, result.condition_name)
    ax.set_yscale("log")
    fits = result.tracking.fits if result.tracking else {}
    leading = (PSYCHOMETRIC_MODEL, *result.leading_models)
    others = [m for m, fit in fits.items() if fit.convergence.converged and m not in leading]
    if result.comparison:  # The panel is narrow: as in the paper, only the Kalman filter joins.
        others = [model for model in others if model == "kalman"]
    if models is not None:
        leading, others = (PSYCHOMETRIC_MODEL, *models), []
    as_sd = result.tracking is None and not any(t.sigma for t in result.thresholds)
    for model in (*leading, *others):
        own = [t for t in result.thresholds if t.model == model and t.axis in (axis, "")]
        own = [t for t in own if t.condition in places]
        found = {t.condition: (t.psychometric_sd or t.level) if as_sd else t.sigma for t in own}
        if not any(found.values()):
            continue
        x = [places[condition] for condition in found]
        middle, low, high = np.array(
            [
                (e.mean, e.low, e.high) if e and not e.bound else (np.nan,) * 3
                for e in found.values()
            ]
        ).T
        label, colour = _legend_entry(result, model), colours[model]
        labels.upper_bounds(ax, x, list(found.values()), colour)
        if model in others:
            ax.plot(x, middle, ".-", c=colour, lw=0.6, ms=2.5, label=label, zorder=1)
            continue
        marker = "s" if model == PSYCHOMETRIC_MODEL else "o" if model == result.headline else "^"
        ax.fill_between(x, low, high, color=colour, alpha=0.2, lw=0)
        if len(x) == 1 or np.isnan(middle).any():  # A lone point has no band.
            ax.vlines(x, low, high, colour, lw=0.8)
        ax.plot(x, middle, marker=marker, c=colour, label=label, zorder=3 + (marker == "o"))
        if doubtful := [i for i, t in enumerate(own) if t.doubt]:
            ax.plot(x, middle, marker, c=colour, mfc="white", markevery=doubtful, zorder=4)
    if truth := {c: s for c, s in result.true_sigma.items() if c in places}:
        x = [places[condition] for condition in truth]
        ax.plot(x, list(truth.values()), "--", c=INK, lw=0.8, label="simulated σ", zorder=5)
    for condition, along in result.tracking.untracked if result.tracking else ():
        if along == axis and condition in places:
            note = ax.text(places[condition], 0.04, "not tracked", c=GREY, size=7, rotation=90)
            note.set(transform=ax.get_xaxis_transform(), ha="center")
    other = "Detection threshold" if any(t.level for t in result.thresholds) else "Psychometric SD"
    ax.set_ylabel(labels.with_unit(other if as_sd else SIGMA_LABEL, result.unit))


def _legend_entry(result: ParticipantResult, model: str) -> str:
    if model == PSYCHOMETRIC_MODEL:
        return result.choices.data.label if result.choices else ""
    name = labels.short(model, 24)
    if model == result.headline:
        return f"tracking: {name}"
    return f"tracking: {name} (published)" if model in result.leading_models else name


def _one_against_the_other(
    ax: Axes, result: ParticipantResult, comparisons: list[Comparison], colours: dict[str, str]
) -> None:
    ax.set(xscale="log", yscale="log")
    unit = result.unit
    for comparison, marker in reversed(list(zip(comparisons, cycle("o^")))):
        x, y = (
            np.array([(e.mean, e.low, e.high) for e in task.values()]).T
            for task in (comparison.choices, comparison.tracking)
        )
        colour = colours[comparison.model]
        labels.upper_bounds(ax, x[0], list(comparison.tracking.values()), colour)
        y[:, y[1] == 0] = np.nan
        ax.hlines(y[0], x[1], x[2], colour, lw=0.7)
        ax.vlines(x[0], y[1], y[2], colour, lw=0.7)
        ax.plot(x[0], y[0], marker, c=colour)
        ax.plot(x[0], y[0], marker, c=colour, mfc="white", markevery=_doubted(result, comparison))
    both = (*ax.get_xlim(), *ax.get_ylim())
    limits = min(both), max(both)
    ax.plot(limits, limits, c=GREY, lw=0.6, zorder=0)
    ax.set(xlim=limits, ylim=limits)
    ax.set(xlabel=labels.with_unit("2IFC σ", unit), ylabel=labels.with_unit("Tracking σ", unit))
    plain_log_ticks(ax.xaxis)
    plain_log_ticks(ax.yaxis)


def _doubted(result: ParticipantResult, comparison: Comparison) -> list[bool]:
    return [bool(result.ratio_doubt(comparison.model, [each])) for each in comparison.ratios]


def _ratios(
    ax: Axes, result: ParticipantResult, comparisons: list[Comparison], colours: dict[str, str]
) -> None:
    places = labels.condition_axis(ax, list(comparisons[0].ratios), result.condition_name)
    ax.set(yscale="log", ylabel="Tracking σ / 2IFC σ")
    dodge = 0.015 * np.ptp(ax.get_xlim())
    sides = range(1 - len(comparisons), len(comparisons), 2)
    for comparison, marker, side in zip(comparisons, cycle("o^"), sides):
        colour, overall = colours[comparison.model], comparison.overall
        if not overall.bound:
            ax.axhspan(overall.low, overall.high, color=colour, alpha=0.15, lw=0)
        x = [places[condition] + side * dodge for condition in comparison.ratios]
        labels.whiskers(ax, x, list(comparison.ratios.values()), colour, marker=marker)
        y = [np.nan if ratio.bound else ratio.median for ratio in comparison.ratios.values()]
        ax.plot(x, y, marker, c=colour, mfc="white", markevery=_doubted(result, comparison))
        for place, (condition, ratio) in zip(x, comparison.ratios.items(), strict=True):
            if result.ratio_doubt(comparison.model, [condition]) and not ratio.bound:
                ax.plot(place, ratio.median, marker, c=colour, mfc="white")
    ax.axhline(1, c=GREY, lw=0.6, zorder=0)
    low, high = ax.get_ylim()
    ax.set_ylim(min(low, 0.45), max(high, 2.2))
    plain_log_ticks(ax.yaxis)
