"""The trials that a difference in latency needs, from the measures of one long simulation."""

import numpy as np
import pandas as pd

from ..tracking.measures.measuring import measure
from ..tracking.measures.resampling import ENOUGH_TRIALS
from .precision import Forecast

FRAMES = 500_000  # simulated in each condition


def latency_needs(forecast: Forecast, wanted: float) -> pd.DataFrame:
    """A row per condition, for a difference of ±``wanted`` ms from a second condition like it.

    The variance of a latency falls as one over the trials. ``precision`` is half the
    difference's 95% interval with one trial, and needs are empty where they are out of reach.
    """
    scenario, tracking = forecast.scenario, forecast.scenario.protocol.tracking
    assert tracking is not None
    frames = tracking.duration * scenario.frame_rate * tracking.axes
    simulated = int(np.clip(FRAMES / frames, ENOUGH_TRIALS, 5000))
    rows = []
    for label in scenario.labels:
        data = scenario.only(label).with_trials(simulated).simulate(forecast.seed)
        latency = measure(data, forecast.seed).of("latency").get((label, "x"))
        value, sd = (latency.mean, latency.draws.std()) if latency else (np.nan, np.nan)
        with_one_trial = 1.96 * forecast.widening * sd * np.sqrt(2 * simulated)
        trials = np.maximum(np.ceil((with_one_trial / wanted) ** 2), ENOUGH_TRIALS)
        rows.append((label, value, with_one_trial, trials if trials <= forecast.most else np.nan))
    table = pd.DataFrame(rows, columns=["condition", "latency", "precision", "trials_needed"])
    return table.assign(minutes_needed=table["trials_needed"].map(forecast.minutes))
