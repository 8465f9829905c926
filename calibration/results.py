"""What calibrating or checking a rig returns."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..base.checks import Check
from .rig import LEVELS, Luminance, Rig

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "0.9"


@dataclass(frozen=True)
class RigReport:
    """A rig and the verdicts on it. ``files`` are those that were written."""

    rig: Rig
    checks: tuple[Check, ...]
    files: tuple[Path, ...] = ()

    @property
    def passed(self) -> bool:
        """True unless a check failed; warnings are allowed."""
        return all(check.status != "fail" for check in self.checks)

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(map(asdict, self.checks))

    def summary(self) -> str:
        """A line for each check, with its fix below it."""
        width = max((len(check.name) for check in self.checks), default=0)
        lines = []
        for check in self.checks:
            lines.append(f"{check.status.upper()}  {check.name:{width}}  {check.verdict}")
            if check.remedy:
                lines.append(f"      {'':{width}}  Fix: {check.remedy}")
        return "\n".join([*lines, *(f"Saved {path}" for path in self.files)])

    def plot(self) -> "Figure":
        """The luminance readings, their fit, and what is left after linearising."""
        return plot_luminance(self.rig.grey_scale)


def plot_luminance(luminance: Luminance) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    response, residual = figure.subplots(1, 2)
    black, table = luminance.black or 0, luminance.table
    span = (luminance.white or 1) - black

    response.plot(LEVELS, black + span * table, color="black", linewidth=1, label="fit")
    response.set(
        title=f"Response: gamma {luminance.gamma:.2f} ({luminance.source})",
        xlabel="Grey level",
        ylabel="Luminance (cd/m²)" if luminance.white else "Relative luminance",
    )
    residual.axhspan(-1, 1, color=GREY, label="±1%")
    residual.axhline(0, color="black", linewidth=1)
    residual.set(
        title="After linearising",
        xlabel="Intended output (% of full scale)",
        ylabel="Residual (% of full scale)",
    )
    if readings := luminance.readings:
        intended, found = table[list(readings.levels)], np.array(readings.luminances)
        misses = (found - black) / span - intended
        response.plot(readings.levels, found, ".", color=BLUE, label="readings")
        residual.plot(100 * intended, 100 * misses, ".", color=BLUE, label="readings")
    if luminance.verification and luminance.residuals is not None:
        intended = 100 * table[list(luminance.verification.levels)]
        style = {"color": ORANGE, "markersize": 4, "label": "measured again"}
        residual.plot(intended, 100 * luminance.residuals, "s-", **style)
    limit = max(2, 1.4 * np.abs(residual.get_ylim()).max())
    residual.set_ylim(-limit, limit)
    for axes, columns in ((response, 1), (residual, 3)):
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="upper left", ncols=columns, columnspacing=1)
    return figure
