"""A study's figures: hierarchical means, ratios and the Bland-Altman plot."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ....base.errors import UserError
from ...core.data import in_natural_order
from ...core.wording import number
from ...document import labels
from ...document.style import BLUE, GREY, INK, plain_log_ticks, styled
from ..group import Agreement, Group, GroupMean
from ..participant import ParticipantResult

MOST_NAMES = 15


@styled
def plot_group(
    group: Group, results: Sequence[ParticipantResult], into: labels.Into = None
) -> Figure:
    if not group.means:
        raise UserError("No condition has a threshold from two participants, so none is pooled.")
    conditions = in_natural_order({condition for _, condition, _ in group.means})
    model = next((result.headline for result in results if result.headline), "")
    series = {
        "tracking": (f"tracking: {model}", labels.model_colours([model])[model], "o", -1),
        "2ifc": ("2IFC", labels.CHOICE_COLOUR, "s", 1),
    }
    directions = sorted({axis for *_, axis in group.means})
    figure, axes = labels.grid(
        len(directions), 2, into, height=2.6, top=0.5, bottom=labels.label_room(conditions)
    )
    for ax, direction in zip(axes, directions, strict=True):
        places = labels.condition_axis(ax, conditions, results[0].condition_name)
        ax.set(yscale="log", ylabel=labels.with_unit("σ per 1/60 s", group.unit))
        for task, (label, colour, marker, side) in series.items():
            pooled = {c: g for (t, c, a), g in group.means.items() if (t, a) == (task, direction)}
            if not pooled:
                continue
            x = np.array([places[c] for c in pooled]) + side * 0.008 * np.ptp(ax.get_xlim())
            names = dict.fromkeys(name for mean in pooled.values() for name in mean.members)
            each = [
                [m.mean if (m := g.members.get(name)) and not m.bound else np.nan for name in names]
                for g in pooled.values()
            ]
            ax.plot(x, each, ".-", c=colour, lw=0.5, ms=2, alpha=0.3)
            means = [g.mean for g in pooled.values()]
            labels.whiskers(ax, x, means, colour, marker=marker, ls="-", label=label, zorder=3)
        plain_log_ticks(ax.yaxis)
    labels.letter(axes, [f"Along {d}" if len(directions) > 1 else "" for d in directions])
    return labels.legend_above(figure, axes)


@styled
def plot_agreement(
    ratio: GroupMean, agreement: Agreement, unit: str, into: labels.Into = None
) -> Figure:
    names = list(ratio.members)
    named = len(names) <= MOST_NAMES
    figure, axes = labels.grid(
        2, 2, into, height=2.3, bottom=labels.label_room(names if named else "1")
    )
    each, pairs = axes
    each.axhspan(ratio.mean.low, ratio.mean.high, color=BLUE, alpha=0.15, lw=0)
    each.axhline(ratio.mean.median, c=BLUE, lw=0.8)
    shown = names if named else [str(place + 1) for place in range(len(names))]
    places = labels.condition_axis(each, shown, "Participant" if named else "Participant, in order")
    labels.whiskers(each, list(places.values()), list(ratio.members.values()), INK, ms=3)

    pairs.plot(
        agreement.pairs["level"], agreement.pairs["ratio"], "o", c=INK, ms=3, alpha=0.6, mew=0
    )
    for level, dashes in ((agreement.bias, "-"), *((limit, "--") for limit in agreement.limits)):
        pairs.axhline(level, c=BLUE, lw=0.8, ls=dashes)
        value = pairs.text(1, level, number(level), c=BLUE, size=7, ha="right", va="bottom")
        value.set_transform(pairs.get_yaxis_transform())
    pairs.set(xscale="log", xlabel=labels.with_unit("Geometric mean of the two σ", unit))
    pairs.margins(x=0.15)
    plain_log_ticks(pairs.xaxis)
    for ax in axes:
        ax.axhline(1, c=GREY, lw=0.6, zorder=0)
        ax.set(yscale="log", ylabel="Tracking σ / 2IFC σ")
        ax.margins(y=0.15)
    labels.same_y(axes)
    for ax in axes:
        plain_log_ticks(ax.yaxis)
    labels.letter(axes, ["Ratio by participant", "Bland–Altman"])
    return labels.shown_figure(figure, axes)
