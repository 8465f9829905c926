"""What an observer is expected to do and to believe, in a task or on each recorded trial."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from ..core.data import LEFT, RIGHT, SURE, Floats
from .behaviour import Behaviour
from .design import Design
from .likelihood import (
    at_reaction_times,
    response_chances,
    sure_criterion,
)
from .observer import DecisionTask, Observer
from .settings import Policies

EDGES = 12 * np.linspace(0, 1, 80) ** 2
"""The lower edges of the bins of confidence, in log odds. The last bin has no upper edge."""
BELIEFS = (expit(EDGES) + expit(np.append(EDGES[1:], np.inf))) / 2


def predict_decisions(
    observer: Observer, task: DecisionTask, *, base_rate: float = 0.5, policies: Policies = "shared"
) -> pd.DataFrame:
    """Exact expectations, before lapses, with a row for each unsigned ``strength`` and ``time``.

    ``time`` is the duration, or in a reaction-time task the decision time, and ``share`` its
    probability at that strength. ``accuracy`` is the experimenter's view and ``confidence`` the
    decision maker's mean belief; with separate policies, times of decision are the experimenter's
    in ``share`` and the decision maker's in ``share_believed``. A fixed-duration task also has
    ``sure`` (how often the sure option is taken) and ``accuracy_waived`` (when it is not).
    """
    behaviour = Behaviour(observer, task, (base_rate,), policies)
    signed = task.signed_strengths
    sides = np.where(np.array([signed <= 0, signed >= 0]).T, [1 - base_rate, base_rate], 0.0)
    folding = (np.abs(signed) == np.array(task.strengths)[:, None]).astype(float)

    def total(table: Floats) -> Floats:
        return folding * sides.sum(axis=1) @ table[0].sum(axis=-1)

    def correct(table: Floats) -> Floats:
        return folding @ np.einsum("stc,sc->st", table[0], sides)

    bins = belief_bins(behaviour)
    decided, believed = total(behaviour.choices), total(bins.sum(axis=0))
    columns = {
        "strength": np.array(task.strengths)[:, None],
        "time": task.times,
        "share": decided if task.timed else task.endings,
        "accuracy": _ratio(correct(behaviour.choices), decided),
        "confidence": _ratio(total(np.tensordot(BELIEFS, bins, 1)), believed),
    }
    if task.timed and policies == "separate":
        columns["share_believed"] = believed
    if not task.timed:
        waived = behaviour.confident([sure_criterion(observer)])[0]
        columns["sure"] = np.maximum(1 - total(waived), 0)
        columns["accuracy_waived"] = _ratio(correct(waived), total(waived))
    table = pd.DataFrame(
        {name: np.broadcast_to(values, decided.shape).ravel() for name, values in columns.items()}
    )
    return table if task.timed else table[table["share"] > 0].reset_index(drop=True)


def belief_bins(behaviour: Behaviour) -> Floats:
    """The decision maker's choices, split along a first axis into the bins of confidence."""
    return -np.diff(np.minimum.accumulate(behaviour.confident(EDGES)), axis=0, append=0.0)


@dataclass(frozen=True, eq=False)
class RatingMap:
    """The monotone map from belief to report that uses each report as often as the data do.

    Nothing about strength, time or accuracy enters it. For two reports it is one criterion.
    """

    design: Design
    bins: Floats

    @cached_property
    def _rated(self) -> pd.DataFrame:
        return self.design.trials.dropna(subset="confidence")

    @cached_property
    def usage(self) -> pd.Series:
        """How many trials have each report, in ascending order of the reports."""
        return self._rated.groupby("confidence")["n"].sum()

    @cached_property
    def _quantiles(self) -> Floats:
        """The share of the rated trials whose belief is expected below each edge, and then 1."""
        design, rows = self.design, self._rated.index
        table = design.over_time(self.bins).sum(axis=-1)
        counts = np.zeros(table.shape[1:])
        cells = (design.block[rows], design.stimulus[rows], design.step[rows])
        np.add.at(counts, cells, self._rated["n"].to_numpy())
        cumulative = np.cumsum(np.tensordot(table, counts, 3))
        return np.append(0.0, cumulative / cumulative[-1])

    def criteria(self, shares: Floats) -> Floats:
        """The beliefs below which these shares of the trials lie."""
        return expit(np.interp(shares, self._quantiles[:-1], EDGES))

    @cached_property
    def reports(self) -> Floats:
        """The mean report in each bin of confidence: that of the data between its quantiles."""
        values, shares = self.usage.index.to_numpy(), self.usage.to_numpy() / self.usage.sum()
        knots = np.append(0.0, np.cumsum(shares))
        area = np.interp(self._quantiles, knots, np.append(0.0, np.cumsum(shares * values)))
        widths = np.diff(self._quantiles)
        nearest = values[np.searchsorted(knots[1:-1], self._quantiles[:-1])]
        return np.divide(np.diff(area), widths, where=widths > 1e-9, out=nearest.astype(float))


def predict_trials(behaviour: Behaviour, bins: Floats, design: Design) -> pd.DataFrame:
    """The design's trials, each with the model's expectations in columns that end in ``_model``.

    ``forced_model`` is the accuracy had there been no sure option.
    ``confidence_given_choice`` knows the trial's choice, and ``confidence_given_rt`` its time too.
    """
    observer, task, trials = behaviour.observer, design.task, design.trials.copy()
    strength, offered = design.column("strength"), design.column("sure_offered")
    # With no signal, the direction that counts as correct is drawn at the base rate.
    rightward = np.where(strength == 0, design.column("prior"), strength > 0)
    if not design.signed:
        rightward = np.where(strength == 0, 0.5, 1.0)
    chances = response_chances(behaviour, observer, design)
    hits = rightward * chances[:, RIGHT] + (1 - rightward) * chances[:, LEFT]
    chosen = trials["response"] != SURE
    agrees = ((trials["response"] == RIGHT) == (strength >= 0)).astype(float)
    trials["correct"] = trials["correct"].fillna(agrees.where(strength != 0)).where(chosen)
    trials["correct_model"] = hits / np.maximum(1 - chances[:, SURE], 1e-300)
    forced = (1 - observer.lapse) * design.per_trial(behaviour.choices) + observer.lapse / 2
    trials["forced_model"] = rightward * forced[:, RIGHT] + (1 - rightward) * forced[:, LEFT]
    trials["right_model"] = chances[:, RIGHT] / np.maximum(1 - chances[:, SURE], 1e-300)
    trials["sure"] = (~chosen).astype(float).where(offered)
    trials["sure_model"] = np.where(offered, chances[:, SURE], np.nan)
    trials["rt_model"] = np.nan
    if task.timed:
        deciding = design.per_trial(behaviour.choices * task.times[:, None]).sum(axis=1)
        attentive = deciding + observer.non_decision
        trials["rt_model"] = attentive + observer.lapse * (task.horizon / 2 - attentive)

    rated = trials["confidence"].notna().any()
    belief = np.tensordot(BELIEFS, bins, 1)
    report = np.tensordot(RatingMap(design, bins).reports, bins, 1) if rated else belief
    trials["belief_model"] = design.per_trial(belief).sum(axis=1)
    trials["confidence_model"] = design.per_trial(report).sum(axis=1)
    tables = (report, bins.sum(axis=0))
    trials["confidence_given_choice"] = _ratio(*(_at_choice(t, observer, design) for t in tables))
    if task.timed:
        trials["confidence_given_rt"] = _ratio(*(_at_rt(t, observer, design) for t in tables))
    return trials


def _at_choice(table: Floats, observer: Observer, design: Design) -> Floats:
    """A table's value at each trial's choice. A lapse leaves the belief as it was."""
    sides = design.per_trial(table)
    chosen = np.where(design.column("response") == RIGHT, sides[:, RIGHT], sides[:, LEFT])
    return (1 - observer.lapse) * chosen + observer.lapse * sides.mean(axis=1)


def _at_rt(table: Floats, observer: Observer, design: Design) -> Floats:
    guess = design.per_trial(table).mean(axis=1) / design.task.horizon
    return (1 - observer.lapse) * at_reaction_times(
        table, observer, design
    ) + observer.lapse * guess


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, where=whole > 1e-12, out=np.full(np.shape(part), np.nan))
