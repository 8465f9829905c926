"""One participant's fit, from trials to estimates, predictions and checks."""

from dataclasses import replace

import numpy as np

from ...base.progress import Progress, silent
from ..core.data import DecisionData, Floats
from ..core.estimate import Estimate
from .behaviour import Behaviour
from .checks import check_fit
from .design import Design
from .estimation import Optimum, estimate
from .fits import Fit
from .likelihood import Likelihood
from .parameters import AFTER_DECISION, observer_with, parameters_for
from .prediction import (
    BELIEFS,
    RatingMap,
    belief_bins,
    predict_trials,
)
from .settings import ObserverSettings
from .solver import opportunity_cost, solve_policy

DRAWS = 4000
MOST_RATINGS = 11  # With more distinct reports, the scale counts as continuous.


def fit_observer(job: tuple[DecisionData, ObserverSettings], progress: Progress = silent) -> Fit:
    """Fit the observer to choices and times, and predict the rest."""
    data, settings = job
    progress(f"Fitting participant {data.label}")
    design = Design.of(data, settings)
    likelihood = Likelihood(design, settings)
    parameters = parameters_for(design, settings)
    optimum = estimate(likelihood, parameters)
    values = optimum.values(optimum.point)
    observer = observer_with(values, design, settings)

    rng = np.random.default_rng(settings.seed)
    shifts = rng.multivariate_normal(np.zeros_like(optimum.point), optimum.covariance, DRAWS)
    estimates = [
        Estimate(each.name, each.bounded(draws), each.unit, data.condition)
        for each, draws in zip(optimum.free, (optimum.point + shifts).T, strict=True)
    ]
    estimates.sort(key=lambda each: [known.name for known in parameters].index(each.name))
    estimates += [
        Estimate(name, draws, unit, data.condition)
        for name, unit, draws in _derived(optimum, shifts, likelihood, rng)
    ]

    behaviour = Behaviour(observer, design.task, design.base_rates, settings.policies)
    bins = belief_bins(behaviour)
    trials = predict_trials(behaviour, bins, design)
    rated = trials["confidence"].notna().any()
    return Fit(
        participant=data.participant,
        condition=data.condition,
        design=design,
        observer=observer,
        estimates=tuple(estimates),
        fixed=optimum.fixed,
        log_likelihood=float(design.column("n") @ likelihood(values)),
        trials=trials,
        policy=solve_policy(observer, design.task),
        decisions=behaviour.choices,
        rating_map=np.array([BELIEFS, RatingMap(design, bins).reports]) if rated else None,
        checks=check_fit(trials, optimum),
    )


def _derived(
    optimum: Optimum, shifts: Floats, likelihood: Likelihood, rng: np.random.Generator
) -> list[tuple[str, str, Floats]]:
    """The rating criteria and the cost of sampling alone, linearised about the optimum."""
    design, settings = likelihood.design, likelihood.settings
    usage = design.trials.groupby("confidence")["n"].sum()
    ratings = usage if 1 < len(usage) <= MOST_RATINGS else usage[:0]
    linked = design.task.timed and settings.wait != np.inf
    if ratings.empty and not linked:
        return []

    def solved(point: Floats) -> tuple[RatingMap, float]:
        observer = observer_with(optimum.values(point), design, settings)
        behaviour = Behaviour(observer, design.task, design.base_rates)
        value = solve_policy(observer, design.task).value
        delay = opportunity_cost(replace(design.task, wait=settings.wait), value)
        return RatingMap(design, belief_bins(behaviour)), delay

    shares = ratings.cumsum().to_numpy()[:-1] / usage.sum()
    rating_map, delay = solved(optimum.point)
    criteria, delays = np.zeros((DRAWS, len(shares))), np.full(DRAWS, delay)
    if len(shares):
        resampled = rng.dirichlet(ratings.to_numpy(), DRAWS).cumsum(axis=1)[:, :-1]
        criteria += rating_map.criteria(resampled)
    for index, each in enumerate(optimum.free):
        if each.name not in AFTER_DECISION:
            step = min(0.5, np.sqrt(optimum.covariance[index, index]))
            moved_map, moved = solved(optimum.point + step * np.eye(len(optimum.free))[index])
            delays += shifts[:, index] / step * (moved - delay)
            if len(shares):
                change = moved_map.criteria(shares) - rating_map.criteria(shares)
                criteria += np.outer(shifts[:, index] / step, change)
    derived = [
        (f"criterion_{rating:g}", "belief", np.clip(draws, 0.5, 1.0))
        for rating, draws in zip(ratings.index[1:], criteria.T, strict=True)
    ]
    if linked:
        costs = np.array([optimum.values(optimum.point + shift)["cost"] for shift in shifts])
        derived.append(("sampling_cost", "rewards per s", costs - delays))
    return derived
