"""The power of the tests that ``analyze`` reports: that a ratio's 95% interval excludes 1.

Within a person that ratio is a contrast of conditions. Between groups or visits it is an effect in
the hierarchical model, which with complete data is a t test of log sigma. But that model never
takes a person's value for surer than its own interval, however well the people agree.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from scipy.stats import nct, t

from ..core.data import Floats
from .people import CONDITION_SHARE
from .precision import Forecast
from .scenario import Scenario

POWER = 0.8
PEOPLE = np.arange(2, 1001)


@dataclass(frozen=True)
class Comparison:
    """A sigma that is higher by the share ``difference``.

    ``spread`` is the SD of log sigma between people, and ``retest`` between one person's visits.
    """

    difference: float
    spread: float
    retest: float

    @property
    def effect(self) -> float:
        return float(np.log1p(self.difference))

    def table(self, forecast: Forecast) -> pd.DataFrame:
        """A row per condition and, if there are several, one with no condition for their mean."""
        labels = forecast.scenario.labels
        rows = self.within(forecast).reindex([*labels, ""])
        rows["group_size_needed"] = _fewest(self.between_groups(forecast, PEOPLE))
        rows["people_for_change"] = _fewest(self.between_visits(forecast, PEOPLE))
        rows = rows.rename_axis("condition").reset_index()
        rows.insert(0, "task", forecast.task)
        return rows if len(labels) > 1 else rows[:1]

    def within(self, forecast: Forecast) -> pd.DataFrame:
        """To tell each condition from a second like it: the power, and the trials for 80%.

        ``ideal_power`` is that of a test which knew how little the estimates really scatter.
        """
        scenario = forecast.scenario
        pairs = Forecast(
            with_twins(scenario, 1 + self.difference),
            *(forecast.task, forecast.widening, forecast.seed),
            most=forecast.most,
        )
        weights, counts = np.kron([[-1, 1]], np.eye(len(scenario.labels))), forecast.counts()
        variances = [pairs.variances(int(count), weights, below=True) for count in counts]
        actual, reported = np.sqrt(variances).transpose(1, 2, 0).clip(1e-9)
        detectable = 1.96 * reported + ndtri(POWER) * actual
        at = list(counts).index(forecast.planned)

        def power(assumed: Floats) -> Floats:
            beyond = np.array([[self.effect], [-self.effect]]) - 1.96 * assumed[:, at]
            return ndtr(beyond / actual[:, at]).sum(0)

        columns = {
            "power": power(reported),
            "ideal_power": power(actual),
            "trials_needed": [forecast.trials_for(each, self.effect) for each in detectable],
        }
        return pd.DataFrame(columns, scenario.labels)

    def between_groups(self, forecast: Forecast, people: np.ndarray) -> Floats:
        """(conditions and their mean, people): with so many in each of two groups, seen once."""
        return self._power(forecast, np.hypot(self.spread, self.retest), people, 2 * people - 2)

    def between_visits(self, forecast: Forecast, people: np.ndarray) -> Floats:
        """The same for so many people, each seen twice."""
        return self._power(forecast, self.retest, people, people - 1)

    def _power(
        self, forecast: Forecast, sd: float, people: np.ndarray, freedom: np.ndarray
    ) -> Floats:
        count = len(forecast.scenario.labels)
        weights = np.vstack([np.eye(count), np.full(count, 1 / count)])
        actual, reported = forecast.variances(forecast.planned, weights)
        total = actual + sd**2 * (1 - CONDITION_SHARE**2 * (1 - (weights**2).sum(1)))
        total = total.clip(1e-12)[:, None]
        limit = t.ppf(0.975, freedom) * np.sqrt(np.maximum(reported[:, None] / total, 1))
        return nct.sf(limit, freedom, np.minimum(self.effect * np.sqrt(people / 2 / total), 1e3))


def _fewest(power: Floats) -> Floats:
    enough = power >= POWER
    return np.where(enough.any(1), PEOPLE[enough.argmax(1)], np.nan)


def with_twins(scenario: Scenario, ratio: float) -> Scenario:
    """Every condition, then each again with its sigma times ``ratio``."""
    protocol, sigma = scenario.protocol, scenario.observer.sigma
    twins = [c.model_copy(update={"name": f"{c.label}+"}) for c in protocol.conditions]
    tracked, chosen = (
        {**own, **{f"{label}+": ratio * value for label, value in own.items()}}
        for own in (sigma, scenario.choice_sigma)
    )
    return replace(
        scenario.with_observer(sigma=tracked),
        protocol=protocol.model_copy(update={"conditions": (*protocol.conditions, *twins)}),
        choice_sigma=chosen,
    )
