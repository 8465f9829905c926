"""The precision of either task against its trials and minutes, and what follows from it."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from scipy.stats import nct, t

from ...experiments.schema.protocol import Protocol
from ..core.data import Floats
from .choice_precision import log_sigma_sds
from .scenario import Scenario
from .tracking_precision import TrackingInformation, Uncertainty

TaskName = Literal["tracking", "2ifc"]
FEWEST_TRIALS = {"tracking": 3, "2ifc": 40}
MOST_TRIALS = 5000
MOST_HOURS = 5
"""Of one task, over all conditions. What needs more is out of reach."""
BETWEEN_TRIALS = 2.0
"""Seconds to get ready for a tracking trial."""
ANSWER = 0.5
"""Seconds to answer a 2IFC trial."""
POWER = 0.8
LARGEST_GROUP = 1000


def tasks_of(protocol: Protocol) -> list[TaskName]:
    both: list[TaskName] = ["tracking", "2ifc"]
    return [task for task in both if task in protocol.tasks]


def minutes_per_trial(protocol: Protocol, task: TaskName) -> float:
    """Without practice and breaks."""
    if task == "tracking":
        assert protocol.tracking is not None
        return (protocol.tracking.duration + BETWEEN_TRIALS) / 60
    choice = protocol.two_ifc
    assert choice is not None
    return (choice.lead + 2 * choice.interval + choice.gap + ANSWER + choice.pause) / 60


class Forecast:
    """What one task of a scenario will give. Arrays have an entry per condition."""

    def __init__(self, scenario: Scenario, task: TaskName, widening: float, seed: int) -> None:
        self.scenario, self.task, self.widening, self.seed = scenario, task, widening, seed
        self.planned = scenario.protocol.tasks[task].trials
        self.minutes = minutes_per_trial(scenario.protocol, task)
        self.fewest = FEWEST_TRIALS[task]
        affordable = int(MOST_HOURS * 60 / self.minutes / len(scenario.labels))
        self.most = max(self.fewest, min(MOST_TRIALS, affordable))
        tracks = task == "tracking"
        self._information = TrackingInformation.of(scenario, widening) if tracks else None

    def uncertainty(self, trials: int) -> Uncertainty:
        if self._information:
            return self._information.uncertainty(trials, self.seed)
        sds = [log_sigma_sds(self.scenario, label, trials) for label in self.scenario.labels]
        actual, reported = (np.diag(column**2) for column in np.transpose(sds))
        return Uncertainty(actual, reported[None])

    def precision(self, trials: int) -> Floats:
        """Half the reported 95% interval, over the true sigma."""
        return 1.96 * self.uncertainty(trials).of(np.eye(len(self.scenario.labels)))[1]

    def counts(self) -> Floats:
        """Numbers of trials that span what is within reach, and the planned one."""
        return np.unique(np.r_[np.geomspace(self.fewest, self.most, 24).round(), self.planned])

    def curve(self) -> pd.DataFrame:
        """A row per number of trials and condition. ``minutes`` is for that one condition."""
        return pd.DataFrame(
            [
                (self.task, label, count, count * self.minutes, precision)
                for count in map(int, self.counts())
                for label, precision in zip(
                    self.scenario.labels, self.precision(count), strict=True
                )
            ],
            columns=["task", "condition", "trials", "minutes", "precision"],
        )

    def trials_for(self, counts: Floats, shortfall: Floats, allowed: float) -> float:
        """Where ``shortfall``, which falls with ``counts``, is down to ``allowed``; else NaN."""
        within = (counts >= self.fewest) & (counts <= self.most)
        counts, shortfall = counts[within], np.minimum.accumulate(shortfall[within])
        if not shortfall[-1] <= allowed:
            return np.nan
        logs = np.interp(-np.log(allowed), -np.log(shortfall), np.log(counts))
        return float(np.ceil(np.exp(logs) - 1e-9))

    def power(self, label: str, difference: float, spread: float) -> dict[str, float]:
        """To tell this condition from one whose sigma is higher by the share ``difference``.

        Within an observer the test is that the 95% interval of the ratio excludes 1. Between two
        groups it is a t test of log sigma, whose SD between people is ``spread``.
        """
        effect = np.log1p(difference)
        pair = Forecast(
            _twins(self.scenario, label, difference), self.task, self.widening, self.seed
        )
        counts, contrast = self.counts(), np.array([[1.0, -1.0]])
        actual, reported = np.hstack([pair.uncertainty(int(n)).of(contrast) for n in counts])
        # An interval is wider than the estimate's scatter, since it allows for more than happens.
        power = ndtr((effect - 1.96 * reported) / actual) + ndtr(
            (-effect - 1.96 * reported) / actual
        )
        detectable = 1.96 * reported + ndtri(POWER) * actual

        place = self.scenario.labels.index(label)
        between = np.sqrt(spread**2 + self.uncertainty(self.planned).actual[place, place])
        sizes = np.arange(2, LARGEST_GROUP + 1)
        limit = t.ppf(0.975, 2 * sizes - 2)
        enough = sizes[nct.sf(limit, 2 * sizes - 2, effect / between * np.sqrt(sizes / 2)) >= POWER]
        return {
            "power": float(power[counts == self.planned][0]),
            "trials_needed": self.trials_for(counts, detectable, effect),
            "group_size_needed": float(enough[0]) if len(enough) else np.nan,
        }


def _twins(scenario: Scenario, label: str, difference: float) -> Scenario:
    """Two copies of one condition, which differ only in sigma."""
    ratios = {"lower": 1.0, "higher": 1 + difference}
    condition = scenario.protocol.condition(label)
    pair = tuple(condition.model_copy(update={"name": name}) for name in ratios)
    sigma = scenario.observer.sigma[label]
    chosen = scenario.choice_sigma.get(label, sigma)
    return replace(
        scenario.with_observer(sigma={name: sigma * ratio for name, ratio in ratios.items()}),
        protocol=scenario.protocol.model_copy(update={"conditions": pair}),
        choice_sigma={name: chosen * ratio for name, ratio in ratios.items()},
    )
