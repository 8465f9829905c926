"""The best parameters and their uncertainty.

The observer is fitted to the trials without a sure option, and then the sure reward alone to the
rest, so that wagers stay predictions. The covariance is the sandwich of these estimating
equations: it allows for the two stages, and for a model that is not exactly true.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import OptimizeResult, minimize

from ..core.data import Floats
from .likelihood import Likelihood
from .parameters import AFTER_DECISION, Parameter

LEAST_PLAIN_SHARE = 0.2  # With fewer trials free of the sure option, all are fitted at once.
TOLERANCE = 0.005  # A gain in log-likelihood that is not worth more steps.
CONVERGED = 0.3  # What a further step may promise, given the slight ripples that a grid leaves.
TRIAL_STARTS = {"cost": (0.003, 0.015, 0.3, 1.5), "sure_reward": (0.55, 0.8, 0.9, 0.97)}


@dataclass(frozen=True, eq=False)
class Optimum:
    """``point`` and ``covariance`` are those of the ``free`` parameters, on the unbounded scale."""

    free: list[Parameter]
    fixed: dict[str, float]
    point: Floats
    covariance: Floats
    converged: bool
    staged: bool

    def values(self, point: Floats) -> dict[str, float]:
        return _values(self.free, self.fixed, point)


def estimate(likelihood: Likelihood, parameters: list[Parameter]) -> Optimum:
    """Maximise the likelihood times the weak priors."""
    problem = _Problem(likelihood, parameters)
    offered = likelihood.design.column("sure_offered")
    wager = np.array([each.name == "sure_reward" for each in problem.free])
    counts = problem.counts
    staged = bool(offered.any() and counts @ ~offered >= LEAST_PLAIN_SHARE * counts.sum())
    everything = (np.ones_like(offered), np.ones_like(wager))
    stages = [(~offered, ~wager), (offered, wager)] if staged else [everything]

    point, converged = problem.centre.copy(), True
    for rows, moving in stages:
        if moving.any():
            converged &= problem.climb(point, rows * counts, np.flatnonzero(moving))
    informs = np.sum([np.outer(rows, moving) for rows, moving in stages], axis=0)
    covariance = problem.sandwich(point, informs)
    return Optimum(problem.free, problem.fixed, point, covariance, converged, staged)


def _values(free: list[Parameter], fixed: dict[str, float], point: Floats) -> dict[str, float]:
    return fixed | {each.name: float(each.bounded(x)) for each, x in zip(free, point, strict=True)}


class _Problem:
    """Derivatives are finite differences, since most parameters need no new solution."""

    def __init__(self, likelihood: Likelihood, parameters: list[Parameter]) -> None:
        self.likelihood, self.counts = likelihood, likelihood.design.column("n")
        self.fixed = {each.name: each.value for each in parameters if not each.free}
        free = [each for each in parameters if each.free]
        # These come first, while the unperturbed solution is still in the cache.
        self.free = sorted(free, key=lambda each: each.name not in AFTER_DECISION)
        self.centre = np.array([each.unbounded(each.value) for each in self.free])
        self.precision = np.array([each.spread**-2.0 for each in self.free])

    def rows(self, point: Floats) -> Floats:
        return self.likelihood(_values(self.free, self.fixed, point))

    def loss(self, point: Floats, weights: Floats) -> float:
        return float(self.precision @ (point - self.centre) ** 2 / 2 - weights @ self.rows(point))

    def scores(self, point: Floats, moving: NDArray[np.int64]) -> Floats:
        """(row, parameter): the gradient of each row's log-likelihood."""
        base, delta = self.rows(point), 1e-5
        nudges = delta * np.eye(len(point))[moving]
        return np.column_stack([self.rows(point + nudge) - base for nudge in nudges]) / delta

    def climb(self, point: Floats, weights: Floats, moving: NDArray[np.int64]) -> bool:
        """Improve ``point`` in place by trust-region scoring, and say whether that converged."""

        def whole(part: Floats) -> Floats:
            moved = point.copy()
            moved[moving] = part
            return moved

        @lru_cache(maxsize=2)
        def slopes(*part: float) -> tuple[Floats, Floats]:
            at = whole(np.array(part))
            scores = self.scores(at, moving)
            pull = (self.precision * (at - self.centre))[moving]
            information = scores.T @ (weights[:, None] * scores) + np.diag(self.precision[moving])
            return pull - weights @ scores, information

        def promised(part: Floats) -> float:
            gradient, information = slopes(*part)
            return float(gradient @ np.linalg.solve(information, gradient) / 2)

        losses: list[float] = []

        def stop_at_top(intermediate_result: OptimizeResult) -> None:
            losses.append(intermediate_result.fun)
            left = promised(intermediate_result.x)
            stalled = len(losses) > 4 and losses[-5] - losses[-1] < 2 * TOLERANCE
            if left < TOLERANCE or (stalled and left < CONVERGED):
                raise StopIteration

        for index in moving:
            each, axis = self.free[index], np.arange(len(point)) == index
            starts = [
                np.where(axis, each.unbounded(x), point) for x in TRIAL_STARTS.get(each.name, ())
            ]
            point[:] = min([point, *starts], key=lambda start: self.loss(start, weights))
        best = minimize(
            lambda part: self.loss(whole(part), weights),
            point[moving],
            method="trust-exact",
            jac=lambda part: slopes(*part)[0],
            hess=lambda part: slopes(*part)[1],
            callback=stop_at_top,
            options={"maxiter": 100, "initial_trust_radius": 0.7, "max_trust_radius": 2.0},
        )
        point[moving] = best.x
        return promised(best.x) < CONVERGED

    def sandwich(self, point: Floats, informs: Floats) -> Floats:
        """``informs`` is (row, parameter): whether that row was used to estimate that parameter."""
        every, prior = np.arange(len(point)), np.diag(self.precision)
        scores = informs * self.scores(point, every)
        variance = scores.T @ (self.counts[:, None] * scores) + prior
        steps = 0.5 / np.sqrt(np.diag(variance))  # Wide enough to step over the grid's ripples.

        def total(at: Floats) -> Floats:
            return self.counts @ (informs * self.scores(at, every))

        changes = [total(point - nudge) - total(point + nudge) for nudge in np.diag(steps)]
        inverse = np.linalg.inv(np.column_stack(changes) / (2 * steps) + prior)
        return inverse @ variance @ inverse.T
