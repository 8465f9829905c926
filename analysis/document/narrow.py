"""A figure laid out again for a phone: one panel above another, with text at its full size."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from .style import styled

WIDTH = 3.5
"""Inches. On a screen 390 pixels wide, 8-point text is then 11 pixels high."""
RIGHT, LINE, LETTER = 0.15, 0.16, 0.066


def can_stack(figure: Figure) -> bool:
    """Not if it is narrow already, or is more than a plain grid of panels."""
    plain = all(ax.axison and ax.get_label() != "<colorbar>" for ax in figure.axes)
    places = {ax.get_position().bounds for ax in figure.axes}
    return figure.get_figwidth() > WIDTH and plain and len(places) == len(figure.axes) > 0


@styled
def stack(figure: Figure) -> None:
    """Change the figure. Each panel gets the ticks and labels that it shared with others."""
    width, height = figure.get_size_inches()
    axes = figure.axes
    left = min(ax.get_position().x0 for ax in axes) * width
    below = min(ax.get_position().y0 for ax in axes) * height
    for text in list(figure.texts):
        for ax in axes:
            (ax.set_ylabel if text.get_rotation() else ax.set_xlabel)(text.get_text())
        text.remove()
    top, room = _legend(figure), WIDTH - left - RIGHT
    boxes = []
    for ax in axes:
        title = textwrap.fill(ax.get_title("left"), int(room / LETTER))
        ax.set_title(title, loc="left", pad=3)
        top += 0.08 + (LINE * (1 + title.count("\n")) if title else 0)
        own = min(ax.get_position().height * height, max(2.2, 0.16 * len(ax.get_yticks())))
        boxes.append((top + own, own))
        top += own + max(below, _label(ax, room))
    figure.set_size_inches(WIDTH, top)
    for ax, (bottom, own) in zip(axes, boxes, strict=True):
        ax.set_position((left / WIDTH, 1 - bottom / top, room / WIDTH, own / top))


def _legend(figure: Figure) -> float:
    """In as many columns as fit. Returns its height."""
    if not figure.legends:
        return 0.0
    old = figure.legends.pop()
    texts = [text.get_text() for text in old.get_texts()]
    columns = max(1, int(WIDTH / (0.45 + 0.062 * max(map(len, texts)))))
    handles = [handle for handle in old.legend_handles if handle]
    spacing = {"columnspacing": 1.0, "handlelength": 1.6, "borderaxespad": 0.1}
    figure.legend(handles, texts, loc="upper center", ncols=columns, **spacing)
    return 0.06 + LINE * float(np.ceil(len(texts) / columns))


def _label(ax: Axes, room: float) -> float:
    """Show both axes, and slant names that no longer fit. Returns the height that x needs."""
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_visible(True)
    ax.tick_params(labelbottom=True, labelleft=True)
    ax.set_xlabel(textwrap.fill(ax.get_xlabel(), int(room / LETTER)))
    ticks = ax.get_xticklabels()
    longest = max((len(tick.get_text()) for tick in ticks), default=0)
    are_names = isinstance(ax.xaxis.get_major_locator(), FixedLocator)
    if are_names and LETTER * longest * len(ticks) > room:
        for tick in ticks:
            tick.set(rotation=30, ha="right", rotation_mode="anchor")
    slanted = 0.036 * longest if any(tick.get_rotation() for tick in ticks) else 0
    return 0.42 + slanted + LINE * ax.get_xlabel().count("\n")
