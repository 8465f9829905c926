"""The look of every figure. Figures are made without pyplot, so they need no display."""

import functools
import io
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import NDArray

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, INK, GREY = "#CC79A7", "#56B4E9", "#222222", "#8A8A8A"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK, GREY)

PAGE_WIDTH = 7.0
"""Inches: two columns of a journal."""

STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 8,
    "text.parse_math": False,  # A condition named $x$ stays text.
    "text.usetex": False,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.formatter.useoffset": False,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.dpi": 200,
    "svg.fonttype": "none",  # Text stays editable.
    "svg.hashsalt": "followspot",
    "pdf.fonttype": 42,
}

P = ParamSpec("P")
T = TypeVar("T")


def styled(function: Callable[P, T]) -> Callable[P, T]:
    """Run a drawing function in followspot's style, leaving the user's own settings alone."""

    @functools.wraps(function)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> T:
        with mpl.rc_context(STYLE):
            return function(*args, **kwargs)

    return in_style


class PaperFigure(Figure):
    """A figure that keeps its style whenever it is saved, and shows itself in a notebook."""

    savefig = styled(Figure.savefig)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=120)
        return image.getvalue()


def panels(
    rows: int = 1,
    columns: int = 1,
    *,
    width: float = PAGE_WIDTH,
    height: float = 1.9,
    left: float = 0.62,
    top: float = 0.3,
    bottom: float = 0.48,
    gap: tuple[float, float] = (0.7, 0.72),
    **shared: Any,
) -> tuple[Figure, NDArray[Any]]:
    """A figure and its (rows, columns) axes, with few ticks; ``sharex`` and ``sharey`` pass on.

    ``height`` is one panel's, and ``gap`` is (across, down). All lengths are in inches. Margins
    are fixed because a layout engine would draw everything twice more.
    """
    right = 0.2
    total = top + rows * height + (rows - 1) * gap[1] + bottom
    panel_width = (width - left - right - (columns - 1) * gap[0]) / columns
    figure = PaperFigure(figsize=(width, total))
    grid = {
        "left": left / width,
        "right": 1 - right / width,
        "bottom": bottom / total,
        "top": 1 - top / total,
        "wspace": gap[0] / panel_width,
        "hspace": gap[1] / height,
    }
    axes = figure.subplots(rows, columns, squeeze=False, gridspec_kw=grid, **shared)
    for ax in axes.flat:
        for axis, inches in ((ax.xaxis, panel_width), (ax.yaxis, height)):
            axis.set_major_locator(MaxNLocator(3 if inches < 1.6 else 5, steps=[1, 2, 5, 10]))
    return figure, axes


def plain_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis 1, 2, 5, 10. Call it once the scale is set and the data drawn."""
    decades = np.ptp(np.log10(axis.get_view_interval()))
    subs = (1, 1.5, 2, 3, 5, 7) if decades < 0.8 else (1, 2, 5) if decades < 2.5 else (1,)
    linear = MaxNLocator(5, steps=[1, 2, 5, 10])
    axis.set_major_locator(linear if decades < 0.45 else LogLocator(subs=subs))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())
