"""The power of the tests that ``analyze`` reports: that a ratio's 95% interval excludes 1.

Within a person that ratio is a contrast of conditions. Between groups or visits it is an effect in
the hierarchical model, which with complete data is a t test of log sigma. But that model never
takes a person's value for surer than its own interval, however well the people agree.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import ndtr, ndtri
from scipy.stats import nct, t

from ..core.data import Floats
from .people import CONDITION_SHARE
from .precision import Forecast
from .scenario import Scenario

WANTED = 0.8
PEOPLE = np.arange(2, 1001)


class Power:
    """To find a sigma that is higher by the share ``difference``, with the forecast's protocol.

    ``spread`` is the SD of log sigma between people, and ``retest`` between one person's visits.
    """

    def __init__(self, forecast: Forecast, difference: float, spread: float, retest: float) -> None:
        self.effect, self.spread, self.retest = float(np.log1p(difference)), spread, retest
        self.forecast, self.labels = forecast, forecast.scenario.labels
        self.pairs = Forecast(
            with_twins(forecast.scenario, 1 + difference),
            *(forecast.task, forecast.widening, forecast.seed),
            most=forecast.most,
        )

    def table(self) -> pd.DataFrame:
        """A row per condition and, if there are several, one with no condition for their mean."""
        rows = self.within().reindex([*self.labels, ""])
        rows["group_size_needed"] = _fewest(self.between_groups())
        rows["people_for_change"] = _fewest(self.between_visits())
        rows = rows.rename_axis("condition").reset_index()
        rows.insert(0, "task", self.pairs.task)
        return rows if len(self.labels) > 1 else rows[:1]

    def within(self) -> pd.DataFrame:
        """To tell each condition from a second like it: the power, and the trials for 80%.

        ``ideal_power`` is that of a test which knew how little the estimates really scatter.
        """
        pairs, own = self.pairs, np.eye(len(self.labels))
        weights, counts = np.hstack([-own, own]), pairs.counts()
        variances = [pairs.variances(int(count), weights, below=True) for count in counts]
        actual, reported = np.sqrt(variances).transpose(1, 2, 0).clip(1e-9)
        detectable = 1.96 * reported + ndtri(WANTED) * actual
        at = list(counts).index(pairs.planned)

        def power(assumed: Floats) -> Floats:
            beyond = np.array([[self.effect], [-self.effect]]) - 1.96 * assumed[:, at]
            return ndtr(beyond / actual[:, at]).sum(0)

        columns = {
            "power": power(reported),
            "ideal_power": power(actual),
            "trials_needed": [pairs.trials_for(each, self.effect) for each in detectable],
        }
        return pd.DataFrame(columns, self.labels)

    def between_groups(self) -> Floats:
        """(conditions and their mean, PEOPLE): with so many in each of two groups, seen once."""
        return self._t_test(np.hypot(self.spread, self.retest), 2 * PEOPLE - 2)

    def between_visits(self) -> Floats:
        """The same for so many people, each seen twice."""
        return self._t_test(self.retest, PEOPLE - 1, pooled=True)

    def _t_test(self, sd: float, freedom: np.ndarray, pooled: bool = False) -> Floats:
        """The errors of measurement are the mean of the lower sigma's and the higher's.

        Between visits the conditions' own variances are ``pooled``, which adds degrees of freedom.
        """
        count = len(self.labels)
        weights = np.vstack([np.eye(count), np.full(count, 1 / count)])
        both = self.pairs.variances(self.pairs.planned, block_diag(weights, weights))
        actual, reported = np.reshape(both, (2, 2, -1, 1)).mean(1)
        given = self.forecast
        if given.session and not given.scenario.protocol.references:
            # Only the conditions measure the hand then, and a real session has no twins to help.
            if given.bounds(given.planned).all():
                return np.zeros((len(weights), len(PEOPLE)))
            actual, reported = np.array(given.variances(given.planned, weights))[..., None]
        true = sd**2 * (1 - CONDITION_SHARE**2 * (1 - (weights**2).sum(1, keepdims=True)))
        total = (actual + true).clip(1e-12)
        if pooled and count > 1:
            common = (total[-1] / total).clip(max=1)
            freedom = freedom / (common**2 + (1 - common) ** 2 / (count - 1))
        limit = t.ppf(0.975, freedom) * np.sqrt(np.maximum(reported / total, 1))
        return nct.sf(limit, freedom, np.minimum(self.effect * np.sqrt(PEOPLE / 2 / total), 1e3))


def _fewest(power: Floats) -> Floats:
    enough = power >= WANTED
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
