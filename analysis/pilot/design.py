"""How long to test, and with which settings."""

from pathlib import Path

import numpy as np
import pandas as pd

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ...experiments.schema.protocol import Protocol
from ..core.limits import check_range, check_seed
from ..core.wording import listing
from . import design_page, recommendation
from .latency_precision import latency_needs
from .precision import MOST_HOURS, Forecast, tasks_of
from .result import PilotResult
from .scenario import ExpectedObserver, make_scenario
from .tables import TASK_NAMES, DesignTables


class Design(DesignTables, PilotResult):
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
        latency: If one was asked for, by condition, for the recommended protocol: the latency,
            the precision in ms of a difference from a second like it, and the trials needed.
    """

    command = "design"
    title = "How long to test"
    sections = design_page.sections
    plot_precision = design_page.plot_precision
    plot_motion = design_page.plot_motion

    def write(self, folder: Path) -> None:
        text = recommendation.as_toml(self.recommended)
        (folder / design_page.PROTOCOL_FILE).write_text(text, encoding="utf-8")
        super().write(folder)


def pilot_design(
    protocol: Protocol | str | Path = "standard",
    observer: ExpectedObserver | None = None,
    *,
    out: str | Path | None = None,
    precision: float = 0.2,
    difference: float = 0.3,
    spread: float = 0.25,
    widening: float = 1.0,
    latency: float | None = None,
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
        latency: Also plan for differences in latency with a 95% interval of ± so many ms.
    """
    check_seed(seed)
    check_range("--precision", precision, 0.001, 0.9, " (0.2 is ±20%)")
    check_range("--difference", difference, 0.001, 9, " (0.3 is 30% higher)")
    check_range("--spread", spread, 0, 2)
    check_range("--widening", widening, 1, 20)
    if latency is not None:
        check_range("--latency", latency, 0.1, 500, " ms")
    Design.check_folder(out)
    progress("Working out the precision")
    given = make_scenario(protocol, observer)

    tasks = tasks_of(given.protocol)
    if latency is not None and "tracking" not in tasks:
        raise UserError("--latency is measured by tracking: add [tracking] to the protocol.")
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
    counts, delays = {}, pd.DataFrame()
    for forecast, need in zip(best, needed, strict=True):
        count = _enough(forecast, need, precision)
        if latency and forecast.task == "tracking":
            progress("Simulating latencies")
            delays = latency_needs(forecast, latency)
            count = int(np.nanmax([count, *delays["trials_needed"]]))
            delays = delays.assign(precision=delays["precision"] / np.sqrt(count))
            delays = delays.astype({"trials_needed": "Int64"})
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
        wanted_latency=latency,
        latency=delays,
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
