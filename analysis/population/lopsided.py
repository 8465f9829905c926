"""Thresholds whose likelihood is far from normal on a log scale: upper bounds and their like.

Such a likelihood levels off towards zero. Its draws come from a prior that is flat in the threshold
itself, so their density is that likelihood, and it is tabulated from their quantiles. Expectation
propagation (Minka, 2001) then finds the normal observation that moves the model as it would.
"""

from collections.abc import Sequence

import numpy as np

from ..core.data import Floats
from ..core.estimate import Estimate

SHARES = np.array([0, 0.04, 0.11, 0.22, 0.4, 0.6, 0.78, 0.9, 0.965, 0.992])
LOPSIDED = 1.35
"""How many times further the log draws must reach below their median than above it."""
VAGUEST = 4.0
"""The variance of an observation that says next to nothing, as a bound far above the rest does."""
WIDEST_BELIEF = 0.5
"""A variance. Where the others say less about a value, as when it is alone in its cell, its own
draws make up the rest. The level tail would otherwise pull it towards zero without end."""
NODES = np.linspace(-6, 6, 121)
RESOLVED = 4.0
"""Nats by which some common value must explain several bounds better than zero does."""


def is_lopsided(value: Estimate) -> bool:
    low, middle, high = np.log(np.quantile(value.draws, [0.025, 0.5, 0.975]))
    return bool(value.bound or middle - low > max(LOPSIDED * (high - middle), 0.2))


class Likelihood:
    """Of the log of one threshold."""

    def __init__(self, value: Estimate) -> None:
        edges = np.quantile(value.draws, SHARES)
        widths = np.diff(edges).clip(1e-6 * edges[-1])
        self.places, self.heights = (edges[1:] + edges[:-1]) / 2, np.log(np.diff(SHARES) / widths)
        self.is_bound = bool(value.bound)
        # Beyond the table it falls as a normal density does, in the log of the threshold.
        self.median, above = np.log(np.quantile(value.draws, [0.5, 0.975]))
        self.tail = max(above - self.median, 1e-6) / 1.96
        logs = np.log(value.draws)
        self.mean, self.variance = float(logs.mean()), float(logs.var())

    def __call__(self, y: Floats) -> Floats:
        """Its logarithm, up to a constant."""
        first, last = self.places[[0, -1]]
        value = np.exp(y.clip(max=np.log(last)))
        beyond = (y.clip(np.log(last)) - self.median) ** 2 - (np.log(last) - self.median) ** 2
        height = np.interp(value, self.places, self.heights) - beyond / (2 * self.tail**2)
        # Below the table, the fall between its first two points goes on as a normal one in y².
        fall = np.exp(2 * self.median) - np.array([first, self.places[1]]) ** 2
        rate = max(self.heights[1] - self.heights[0], 0) / max(-np.diff(fall**2)[0], 1e-300)
        below = (np.exp(2 * self.median) - value.clip(max=first) ** 2) ** 2 - fall[0] ** 2
        return height - rate * below

    def stand_in(self, mean: float, variance: float) -> tuple[float, float]:
        """The normal observation, and its variance, that updates this belief as it does itself."""
        if variance > WIDEST_BELIEF:
            mean = self.mean + (mean - self.mean) * WIDEST_BELIEF / variance
            variance = WIDEST_BELIEF
        y = np.union1d(
            mean + np.sqrt(variance) * NODES, self.mean + np.sqrt(self.variance) * NODES / 1.5
        )
        log_weight = self(y) - (y - mean) ** 2 / (2 * variance)
        weight = np.exp(log_weight - log_weight.max()) * np.gradient(y)
        updated = weight @ y / weight.sum()
        precision = weight.sum() / (weight @ (y - updated) ** 2) - 1 / variance
        own = 1 / np.clip(precision, 1 / VAGUEST, 4 / self.tail**2)
        return float(updated + (updated - mean) * own / variance), float(own)


def is_resolved(likelihoods: Sequence[Likelihood]) -> bool:
    """Whether people who all may be near zero are, taken together, clearly above it.

    Bounds alone never are: a small misfit that all share would add up as evidence does.
    """
    bounds = sum(each.is_bound for each in likelihoods)
    if bounds in (0, len(likelihoods)):
        return not bounds
    medians = [each.median for each in likelihoods]
    y = np.r_[min(medians) - 10, np.linspace(min(medians) - 1, max(medians) + 0.5, 40)]
    total = np.sum([each(y) for each in likelihoods], axis=0)
    return bool(total.max() - total[0] > RESOLVED)
