"""How long to test, and with which settings."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ...experiments.schema.protocol import Protocol
from .. import pilot
from ..core.limits import check_range, check_seed
from ..core.wording import listing, number
from .result import PilotResult
from .scenario import ExpectedObserver, make_scenario

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..document.page import Section
    from .precision import Forecast

PROTOCOL_FILE = "protocol.toml"
TASK_NAMES = {"tracking": "tracking", "2ifc": "2IFC"}


@dataclass(frozen=True, eq=False, repr=False)
class Design(PilotResult):
    """A forecast for the given protocol, and a protocol that reaches the wanted precision.

    A precision is half the 95% interval that ``analyze`` will report, as a share of sigma. Trials
    and minutes are for one condition, and are empty where the aim is out of reach.

    Attributes:
        table: A row per protocol (``given``, ``recommended``), task and condition: its precision,
            and the trials needed for the wanted one.
        curves: Precision against trials and minutes, for the given protocol.
        motion: Precision against the target's step SD (or spread), in degrees.
        power: By task and condition, for the given protocol: the power to detect ``difference``
            within an observer, and the trials, or the people in each of two groups, for 80%.
    """

    command = "design"
    title = "How long to test"

    wanted: float
    difference: float
    spread: float
    widening: float
    table: pd.DataFrame
    curves: pd.DataFrame
    motion: pd.DataFrame
    power: pd.DataFrame
    recommended: Protocol

    @property
    def gain(self) -> pd.Series:
        """By condition: minutes of 2IFC over minutes of tracking, for the wanted precision."""
        given = self.table[self.table["protocol"] == "given"]
        minutes = given.pivot_table("minutes_needed", "condition", "task", sort=False)
        minutes = minutes.reindex(index=self.scenario.labels, columns=list(TASK_NAMES))
        return (minutes["2ifc"] / minutes["tracking"]).rename("gain")

    @property
    def warnings(self) -> list[str]:
        """Where even the recommended protocol falls short."""
        rows = self.table[
            (self.table["protocol"] == "recommended") & self.table["trials_needed"].isna()
        ]
        return [
            f"In {TASK_NAMES[task]}, ±{100 * self.wanted:.3g}% is out of reach for condition "
            f"{listing(short['condition'])}; the recommended trials give "
            f"{_percents(short['precision'])} there."
            for task, short in rows.groupby("task", sort=False)
        ]

    @property
    def caveat(self) -> str:
        """That real trials may vary more than these, unless that has been allowed for."""
        if self.widening > 1 or self.motion.empty:
            return ""
        return (
            "The tracking figures hold for an observer who follows the model in every trial. A "
            "person's intervals can be twice as wide: --widening 2 allows for that."
        )

    def summary(self) -> str:
        return "\n".join(filter(None, (super().summary(), self.scenario.origin, self.caveat)))

    def findings(self) -> list[str]:
        lines = []
        for (protocol, task), rows in self.table.groupby(["protocol", "task"], sort=False):
            lines.append(
                f"{protocol.capitalize()} protocol, {TASK_NAMES[task]}: {rows['trials'].iloc[0]} "
                f"trials a condition ({number(rows['minutes'].sum(), 2)} min in all) give σ to "
                f"{_percents(rows['precision'])}."
            )
        if len(gain := self.gain.dropna()):
            times = " to ".join(dict.fromkeys(number(g, 2) for g in (gain.min(), gain.max())))
            lines.append(
                f"For ±{100 * self.wanted:.3g}% with the given settings, 2IFC takes {times} times "
                "as long as tracking."
            )
        return lines + self.warnings

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"design": self.table, "precision": self.curves, "power": self.power}
        return tables | ({} if self.motion.empty else {"motion": self.motion})

    def sections(self) -> list[Section]:
        return pilot.design_page.sections(self)

    def write(self, folder: Path) -> None:
        from .recommendation import as_toml

        (folder / PROTOCOL_FILE).write_text(as_toml(self.recommended), encoding="utf-8")
        super().write(folder)

    def plot_precision(self) -> Figure:
        """Precision against minutes of testing, for both tasks."""
        return pilot.design_page.plot_precision(self)

    def plot_motion(self) -> Figure:
        """Precision against the size of the target's motion."""
        if self.motion.empty:
            raise UserError("There is no target motion to plot: the protocol has no [tracking].")
        return pilot.design_page.plot_motion(self)


def pilot_design(
    protocol: Protocol | str | Path = "standard",
    observer: ExpectedObserver | None = None,
    *,
    out: str | Path | None = None,
    precision: float = 0.2,
    difference: float = 0.3,
    spread: float = 0.25,
    widening: float = 1.0,
    seed: int = 0,
    progress: Progress = silent,
) -> Design:
    """Forecast a protocol's precision and power, and recommend one that reaches ``precision``.

    Nothing is fitted: the forecast comes from each task's expected likelihood.

    Args:
        precision: The wanted half-width of sigma's 95% interval, as a share of sigma.
        difference: The share by which a sigma to be detected is higher.
        spread: The SD of log sigma between people, for comparing groups.
        widening: The factor by which tracking trials differ more than the model says.
    """
    check_seed(seed)
    check_range("--precision", precision, 0.001, 0.9, " (0.2 is ±20%)")
    check_range("--difference", difference, 0.001, 9, " (0.3 is 30% higher)")
    check_range("--spread", spread, 0, 2)
    check_range("--widening", widening, 1, 20)
    Design.check_folder(out)
    progress("Working out the precision")
    given = make_scenario(protocol, observer)

    from . import recommendation
    from .precision import MOST_HOURS, Forecast, tasks_of

    tasks = tasks_of(given.protocol)
    suited, motion = given, pd.DataFrame()
    if "tracking" in tasks:
        motion = recommendation.scan_motion(given, widening, seed)
        suited = recommendation.scale_motion(given, motion.loc[motion["chosen"], "factor"].iloc[0])
    if "2ifc" in tasks:
        suited = recommendation.suit_offsets(suited)
    best = [Forecast(suited, task, widening, seed) for task in tasks]
    needed = [_trials_needed(forecast, forecast.curve(), precision) for forecast in best]
    if np.isnan(needed).all():
        limits = (f"±{f.precision(f.most).min():.1%} by {TASK_NAMES[f.task]}" for f in best)
        raise UserError(
            f"±{100 * precision:.3g}% is out of reach for this observer: {MOST_HOURS} hours of a "
            f"task give at best {listing(limits)}. Give a larger --precision."
        )

    forecasts = [Forecast(given, task, widening, seed) for task in tasks]
    curves = [forecast.curve() for forecast in forecasts]
    rows = [
        _rows("given", forecast, forecast.planned, _trials_needed(forecast, curve, precision))
        for forecast, curve in zip(forecasts, curves, strict=True)
    ]
    counts = {}
    for forecast, need in zip(best, needed, strict=True):
        count = _enough(forecast, need, precision)
        counts["tracking" if forecast.task == "tracking" else "two_ifc"] = count
        rows.append(_rows("recommended", forecast, count, need))
    power = pd.DataFrame(
        {"task": forecast.task, "condition": label} | forecast.power(label, difference, spread)
        for forecast in forecasts
        for label in given.labels
    )
    renamed = suited.protocol.model_copy(update={"name": f"{given.protocol.name}-planned"})
    return Design(
        *(given, seed, precision, difference, spread, widening),
        table=pd.concat(rows, ignore_index=True),
        curves=pd.concat(curves, ignore_index=True),
        motion=motion,
        power=power.astype({"trials_needed": "Int64", "group_size_needed": "Int64"}),
        recommended=recommendation.with_counts(renamed, counts),
    ).saved(out, progress)


def _trials_needed(forecast: Forecast, curve: pd.DataFrame, wanted: float) -> list[float]:
    return [
        forecast.trials_for(rows["trials"].to_numpy(), rows["precision"].to_numpy(), wanted)
        for _, rows in curve.groupby("condition", sort=False)
    ]


def _enough(forecast: Forecast, needed: list[float], wanted: float) -> int:
    """Trials for the neediest condition that is within reach; the planned ones if none is."""
    reachable = ~np.isnan(needed)
    if not reachable.any():
        return forecast.planned
    count = int(np.nanmax(needed))
    while count < forecast.most and (forecast.precision(count)[reachable] > wanted).any():
        count += 1  # The need was read off a curve, between its points.
    return count


def _rows(protocol: str, forecast: Forecast, trials: int, needed: list[float]) -> pd.DataFrame:
    scenario = forecast.scenario
    sigma = {
        **scenario.observer.sigma,
        **(scenario.choice_sigma if forecast.task == "2ifc" else {}),
    }
    return pd.DataFrame(
        {
            "protocol": protocol,
            "task": forecast.task,
            "condition": scenario.labels,
            "sigma": [sigma[label] for label in scenario.labels],
            "trials": trials,
            "minutes": trials * forecast.minutes,
            "precision": forecast.precision(trials),
            "trials_needed": pd.array(needed, "Int64"),
            "minutes_needed": np.array(needed) * forecast.minutes,
        }
    )


def _percents(shares: pd.Series) -> str:
    return listing(f"±{number(100 * share, 2)}%" for share in shares)
