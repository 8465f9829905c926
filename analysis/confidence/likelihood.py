"""The probability of each trial's response and, where there is one, its reaction time."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import logit

from ..core.data import Floats
from .behaviour import Behaviour
from .design import Design
from .observer import Observer
from .parameters import AFTER_DECISION, observer_with
from .settings import ObserverSettings

TIMES_PER_STEP = 4


class Likelihood:
    """Maps parameters to each row's log-likelihood, solving again only if the policy changes."""

    def __init__(self, design: Design, settings: ObserverSettings) -> None:
        self.design, self.settings = design, settings
        # Enough for a point and its neighbours, unless unequal noise makes each solution large.
        self._behaviour = lru_cache(2 if "noise_ratio" in settings.parameters else 6)(self._solve)

    def __call__(self, values: Mapping[str, float]) -> Floats:
        design = self.design
        observer = observer_with(values, design, self.settings)
        irrelevant: dict[str, Any] = dict.fromkeys(AFTER_DECISION, 1.0)
        behaviour = self._behaviour(replace(observer, **irrelevant))
        if design.task.timed:
            density = at_reaction_times(behaviour.choices, observer, design)
            chance = (1 - observer.lapse) * density + observer.lapse / 2 / design.task.horizon
        else:
            every = response_chances(behaviour, observer, design)
            chance = every[np.arange(len(every)), design.column("response")]
        return np.log(np.maximum(chance, 1e-300))

    def _solve(self, observer: Observer) -> Behaviour:
        design, policies = self.design, self.settings.policies
        return Behaviour(observer, design.task, design.base_rates, policies)


def response_chances(behaviour: Behaviour, observer: Observer, design: Design) -> Floats:
    """(trial, left or right or sure). A lapse picks any of the options on offer."""
    offered = design.column("sure_offered")[:, None]
    sides = design.per_trial(behaviour.choices)
    if offered.any():
        waived = behaviour.confident([sure_criterion(observer)])[0]
        sides = np.where(offered, design.per_trial(waived), sides)
    sure = offered * np.maximum(1 - sides.sum(axis=1, keepdims=True), 0)
    guess = np.where(offered, [1 / 3, 1 / 3, 1 / 3], [1 / 2, 1 / 2, 0])
    return (1 - observer.lapse) * np.hstack([sides, sure]) + observer.lapse * guess


def sure_criterion(observer: Observer) -> float:
    """The log odds of being right below which the sure option is worth more."""
    return float(logit(np.clip(observer.sure_reward, 0.5, 1 - 1e-9)))


def at_reaction_times(table: Floats, observer: Observer, design: Design) -> Floats:
    """A table on `Behaviour`'s axes, as a density at each trial's choice and reaction time."""
    task = design.task
    spacing = task.step / TIMES_PER_STEP
    position = design.column("rt") / spacing
    before = position.astype(int)
    density = with_delay(table, observer, task.times, spacing * np.arange(before.max() + 2))
    rows, choice = (design.block, design.stimulus), design.column("response")
    early, late = density[*rows, choice, before], density[*rows, choice, before + 1]
    return early + (position - before) * (late - early)


def with_delay(table: Floats, observer: Observer, decided: Floats, times: Floats) -> Floats:
    """(..., left or right, time): the density once the non-decision time is added."""
    z = (times - decided[:, None] - observer.non_decision) / observer.non_decision_sd
    near = np.abs(z) < 8
    kernel = np.exp(-0.5 * z**2, where=near, out=np.zeros_like(z))
    return np.tensordot(table, kernel, (-2, 0)) / (observer.non_decision_sd * np.sqrt(2 * np.pi))
