"""The best parameters and their uncertainty.

The observer is fitted to the trials without a sure option, and then the sure reward alone to the
rest, so that wagers stay predictions. The covariance is the sandwich of these estimating
equations: it allows for the two stages, and for a model that is not exactly true. Derivatives are
finite differences, since most parameters need no new solution.
"""

from collections.abc import Mapping
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from ..core.data import Floats
from .likelihood import Likelihood
from .parameters import Parameter

LEAST_PLAIN_SHARE = 0.2  # With fewer trials free of the sure option, all are fitted at once.
ROUGH, FINE = 0.5, 0.03  # Gains in log-likelihood that are not worth more steps.
CONVERGED = 1.0  # What a further step may promise, given the slight ripples that a grid leaves.
HOPELESS = 25
MOST_STEPS, LONGEST_STEP, MEMORY = 60, 0.8, 4
TRIAL_STARTS = {"cost": (0.003, 0.015, 0.3, 1.5), "sure_reward": (0.55, 0.8, 0.9, 0.97)}


class Search:
    """Maximises the likelihood times the weak priors.

    ``point`` and ``covariance`` are those of the ``free`` parameters, on the unbounded scale.
    """

    def __init__(
        self, likelihood: Likelihood, parameters: list[Parameter], start: Mapping[str, float]
    ) -> None:
        self.likelihood, self.counts = likelihood, likelihood.design.column("n")
        self.parameters = parameters
        self.fixed = {each.name: each.value for each in parameters if not each.free}
        # The cheapest come first, while the unperturbed solution is still in the cache.
        self.free = sorted((each for each in parameters if each.free), key=lambda each: each.stage)
        self.centre = np.array([each.unbounded(each.value) for each in self.free])
        self.precision = np.array([each.spread**-2.0 for each in self.free])
        self.point = np.array(
            [each.unbounded(start.get(each.name, each.value)) for each in self.free]
        )
        self.converged = False

        offered = likelihood.design.column("sure_offered")
        wager = np.array([each.name == "sure_reward" for each in self.free])
        self.staged = bool(
            offered.any() and np.average(~offered, 0, self.counts) >= LEAST_PLAIN_SHARE
        )
        stages = [(~offered, ~wager), (offered, wager)] if self.staged else [(True, wager | True)]
        self.stages = [
            (rows * self.counts, np.flatnonzero(own)) for rows, own in stages if own.any()
        ]
        for weights, moving in self.stages:
            for index in moving:
                each, axis = self.free[index], np.arange(len(self.free)) == index
                tried = () if each.name in start else TRIAL_STARTS.get(each.name, ())
                starts = [np.where(axis, each.unbounded(x), self.point) for x in tried]
                if starts:
                    self.point = max(
                        [self.point, *starts], key=lambda at: self._height(at, weights)
                    )

    def values(self, point: Floats | None = None) -> dict[str, float]:
        pairs = zip(self.free, self.point if point is None else point, strict=True)
        return self.fixed | {each.name: float(each.bounded(x)) for each, x in pairs}

    def rows(self, point: Floats) -> Floats:
        return self.likelihood(self.values(point))

    def climb(self, tolerance: float, rival: float = -np.inf, steps: int = MOST_STEPS) -> "Search":
        """Stop when a step promises less than ``tolerance``, or little of the way to ``rival``.

        That is the log-likelihood which this model would need in order to lead.
        """
        rival = -np.inf if self.staged else rival
        reached = [self._climb(*stage, tolerance, rival, steps) for stage in self.stages]
        self.converged = all(reached)
        return self

    def gain_from(self, name: str, step: float) -> float:
        """The log-likelihood that freeing a fixed parameter promises (a score test).

        A parameter at 0, its lower limit, can only rise.
        """
        nudged = self.likelihood(self.values() | {name: self.fixed[name] + step})
        scores = np.column_stack([self._top_scores, nudged - self.rows(self.point)])
        information = scores.T @ (self.counts[:, None] * scores) + np.diag([*self.precision, 1e-9])
        slope = self.counts @ scores[:, -1]
        slope = slope if self.fixed[name] else max(slope, 0)
        return float(slope**2 * np.linalg.inv(information)[-1, -1] / 2)

    @cached_property
    def _top_scores(self) -> Floats:
        return self._scores(self.point, np.arange(len(self.free)))

    @cached_property
    def covariance(self) -> Floats:
        size, prior = len(self.free), np.diag(self.precision)
        scores, variance = self._top_scores, prior.copy()
        for weights, moving in self.stages:
            variance[np.ix_(moving, moving)] += scores[:, moving].T * weights @ scores[:, moving]
        # Curvature is taken along axes on which it is about 1, over half an SD: wide enough to
        # step over the grid's ripples. They are triangular, so the first need no new solution.
        root = np.linalg.cholesky(variance)
        axes, sums = np.linalg.inv(root) / 2, np.array([weights for weights, _ in self.stages])

        def at(shift: Floats) -> Floats:
            return sums @ self.rows(self.point + shift)

        top, curvature = at(np.zeros(size)), np.zeros((size, size, len(sums)))
        forward = [at(axis) - top for axis in axes]
        for i, axis in enumerate(axes):
            curvature[i, i] = -4 * (forward[i] + at(-axis) - top)
        for i, j in sorted(combinations(range(size), 2), key=lambda pair: pair[::-1]):
            both = at(axes[i] + axes[j]) - top
            curvature[i, j] = curvature[j, i] = -4 * (both - forward[i] - forward[j])
        slopes = prior.copy()
        for stage, (_, moving) in enumerate(self.stages):
            slopes[moving] += (root @ curvature[..., stage] @ root.T)[moving]
        # A direction that seems flat by chance must not widen every interval without bound.
        left, sizes, right = np.linalg.svd(4 * axes @ slopes @ axes.T)
        half = 2 * axes.T @ right.T / np.maximum(sizes, 0.4) @ left.T
        return half @ half.T

    def _height(self, point: Floats, weights: Floats, rows: Floats | None = None) -> float:
        rows = self.rows(point) if rows is None else rows
        return float(weights @ rows - self.precision @ (point - self.centre) ** 2 / 2)

    def _scores(self, point: Floats, moving: NDArray[np.int64]) -> Floats:
        """(row, parameter): the gradient of each row's log-likelihood."""
        base, delta = self.rows(point), 1e-4
        nudges = delta * np.eye(len(point))[moving]
        return np.column_stack([self.rows(point + nudge) - base for nudge in nudges]) / delta

    def _climb(
        self, weights: Floats, moving: NDArray[np.int64], tolerance: float, rival: float, steps: int
    ) -> bool:
        """Damped Newton steps, on the scores' outer product as corrected by the last few steps.

        A step is doubled while it goes on gaining, since a try costs far less than a gradient.
        """
        height, damping, promised = self._height(self.point, weights), 1.0, np.inf
        seen: list[tuple[Floats, Floats]] = []
        for _ in range(steps):
            scores = self._scores(self.point, moving)
            slope = weights @ scores - (self.precision * (self.point - self.centre))[moving]
            information = scores.T * weights @ scores + np.diag(self.precision[moving])
            promised = slope @ np.linalg.solve(information, slope) / 2
            if promised < max(tolerance, (rival - height) / HOPELESS):
                break
            seen = [*seen[-MEMORY:], (self.point[moving], slope)]
            for (x0, slope0), (x1, slope1) in pairwise(seen):
                information = _corrected(information, x1 - x0, slope0 - slope1)
            start, before, step = self.point, height, np.zeros_like(self.point)
            for _ in range(6):
                step[moving] = np.linalg.solve(information + damping * np.eye(len(moving)), slope)
                step /= max(1, np.abs(step).max() / LONGEST_STEP)
                while (tried := self._height(start + step, weights)) > height:
                    self.point, height = start + step, tried
                    step = 2 * step
                    if np.abs(step).max() > 2 * LONGEST_STEP:
                        break
                if height > before:
                    damping /= 4
                    break
                damping = 6 * damping + 2
            if height - before < tolerance / 10:
                if len(seen) == 1 or promised < CONVERGED:
                    break
                seen, damping = [], 1.0
        return bool(promised < CONVERGED)


def _corrected(curvature: Floats, move: Floats, change: Floats) -> Floats:
    """The BFGS update by a change in slope, with Powell's damping to keep it positive."""
    expected = curvature @ move
    size, actual = move @ expected, move @ change
    if actual < 0.2 * size:
        change = expected + (change - expected) * 0.8 * size / (size - actual)
    return (
        curvature + np.outer(change, change) / (move @ change) - np.outer(expected, expected) / size
    )
