"""The precision of either task against its trials and minutes."""

from typing import Literal

import numpy as np
import pandas as pd

from ...experiments.schema.protocol import Protocol
from ..core.data import Floats
from .choice_precision import expected_posterior
from .scenario import Scenario
from .tracking_precision import AverageSession

TaskName = Literal["tracking", "2ifc"]
FEWEST_TRIALS = {"tracking": 3, "2ifc": 40}
MOST_TRIALS = 5000
MOST_HOURS = 5
"""Of one task, over all conditions. What needs more is out of reach."""
BETWEEN_TRIALS = 2.0
"""Seconds to get ready for a tracking trial."""
ANSWER = 0.5
"""Seconds to answer a 2IFC trial."""
OFTEN_A_BOUND = 0.5
"""The precision of a filter's time constant beyond which sessions begin to give an upper bound."""


def tasks_of(protocol: Protocol) -> list[TaskName]:
    both: list[TaskName] = ["tracking", "2ifc"]
    return [task for task in both if task in protocol.tasks]


class Forecast:
    """What one task of a scenario will give. Arrays have an entry per condition."""

    def __init__(
        self,
        scenario: Scenario,
        task: TaskName,
        widening: float,
        seed: int,
        most: int | None = None,
    ) -> None:
        self.scenario, self.task, self.widening, self.seed = scenario, task, widening, seed
        self.planned = scenario.protocol.tasks[task].trials
        self.fewest = FEWEST_TRIALS[task]
        each = self.minutes(self.planned) / self.planned * len(scenario.labels)
        self.most = most or max(self.fewest, min(MOST_TRIALS, int(MOST_HOURS * 60 / each)))
        self.session = None
        if task == "tracking":
            self.session = AverageSession(scenario, self.counts(4), widening, seed)

    def minutes(self, trials: float) -> float:
        """For one condition, with its share of the references, and without practice or breaks."""
        protocol = self.scenario.protocol
        if np.isnan(trials):
            return np.nan
        if self.task == "tracking":
            assert protocol.tracking is not None
            own = self.scenario.tracked_trials(int(trials)) / len(protocol.conditions)
            return own * (protocol.tracking.duration + BETWEEN_TRIALS) / 60
        choice = protocol.two_ifc
        assert choice is not None
        return (
            trials * (choice.lead + 2 * choice.interval + choice.gap + ANSWER + choice.pause) / 60
        )

    def precision(self, trials: int) -> Floats:
        """Half the reported 95% interval, over the true sigma."""
        if self.session:
            return 1.96 * np.sqrt(self.session.variances(trials, lambda sigma: sigma.var(0))[1])
        labels = self.scenario.labels
        return np.array([expected_posterior(self.scenario, c, trials).precision for c in labels])

    def variances(self, trials: int, weights: Floats, below: bool = False) -> tuple[Floats, Floats]:
        """Of each row's weighted sum of log sigmas: between sessions, and as its interval has it.

        The second is the larger, since an interval allows for more than happens. The log of a
        small tracking sigma has a long lower tail, which the study's model does not take for
        scatter, so it is linearised. ``below`` takes instead the side that sets the lower limit.
        """

        def variance(sigma: Floats) -> Floats:
            if not below:
                return (sigma / sigma.mean(0) @ weights.T).var(0)
            sums = np.log(sigma) @ weights.T
            return 2 * ((sums - np.median(sums, axis=0)).clip(max=0) ** 2).mean(0)

        if self.session:
            return self.session.variances(trials, variance)
        found = [expected_posterior(self.scenario, c, trials) for c in self.scenario.labels]
        actual, reported = np.transpose(weights**2 @ [(f.actual**2, f.reported**2) for f in found])
        return actual, reported

    def bounds(self, trials: int) -> np.ndarray:
        """Whether the threshold may well be only an upper bound."""
        if not self.session:
            return np.zeros(len(self.scenario.labels), bool)
        return self.precision(trials) > OFTEN_A_BOUND * self.session.order

    def counts(self, number: int = 24) -> Floats:
        """Numbers of trials that span what is within reach, and the planned one."""
        return np.unique(np.r_[np.geomspace(self.fewest, self.most, number).round(), self.planned])

    def curve(self) -> pd.DataFrame:
        """A row per number of trials and condition. ``minutes`` is for that one condition."""
        return pd.DataFrame(
            [
                (self.task, label, count, self.minutes(count), precision)
                for count in map(int, self.counts())
                for label, precision in zip(
                    self.scenario.labels, self.precision(count), strict=True
                )
            ],
            columns=["task", "condition", "trials", "minutes", "precision"],
        )

    def trials_needed(self, wanted: float) -> Floats:
        """For that precision; NaN where it is out of reach."""
        curves = np.transpose([self.precision(int(count)) for count in self.counts()])
        return np.array([self.trials_for(curve, wanted) for curve in curves])

    def trials_for(self, shortfall: Floats, allowed: float) -> float:
        """Where ``shortfall``, which falls along ``counts``, is down to ``allowed``; else NaN."""
        counts = self.counts()
        within = (counts >= self.fewest) & (counts <= self.most)
        counts, shortfall = counts[within], np.minimum.accumulate(shortfall[within])
        if not shortfall[-1] <= allowed:
            return np.nan
        logs = np.interp(-np.log(allowed), -np.log(shortfall), np.log(counts))
        return float(np.ceil(np.exp(logs) - 1e-9))

    def enough(self, needed: Floats, wanted: float) -> int:
        """Trials for the neediest condition that is within reach; the planned ones if none is."""
        reachable = ~np.isnan(needed)
        if not reachable.any():
            return self.planned
        count = int(np.nanmax(needed))
        while count < self.most and (self.precision(count)[reachable] > wanted).any():
            count += 1  # The need was read off a curve, between its points.
        return count
