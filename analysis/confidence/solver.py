"""The optimal policy, by backward induction.

With b the belief in right after n observations and h the chance that the stimulus ends there,

    stop(n)   = max(b, 1 - b)
    sample(n) = -cost * dt + discount^dt * E[value(n + 1)]
    value(n)  = h * stop(n) + (1 - h) * max(stop(n), sample(n)).

Later trials add a constant U to every choice. Subtracting U from all values leaves these equations
as they are, with (1 - discount^dt) * U added to the cost of a step: see `opportunity_cost`.
"""

from dataclasses import dataclass, field
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from scipy.optimize import brentq

from ..core.data import Floats
from .grid import Grid
from .observer import DecisionTask, Observer, Stimuli


@dataclass(frozen=True, eq=False)
class Policy:
    """When to stop: choose right above ``upper``, left below ``lower``, and sample in between.

    Evidence is in units of one step's noise SD at the weakest strength.

    Attributes:
        upper: (steps, rms).
        lower: (steps, rms).
        log_odds: (steps, evidence, rms). The belief in right.
        rms: (steps + 1, rms). The nodes of the second axis, from before the first step.
        value: The expected discounted reward of one trial, net of sampling and opportunity costs.
        believed: The rightward stimuli that the observer holds equally likely.
        prior: The log odds of right before any evidence.
    """

    task: DecisionTask
    grid: Grid
    upper: Floats = field(repr=False)
    lower: Floats = field(repr=False)
    log_odds: Floats = field(repr=False)
    rms: Floats = field(repr=False)
    value: float
    believed: Stimuli
    prior: float


def solve_policy(
    observer: Observer,
    task: DecisionTask,
    *,
    base_rate: float = 0.5,
    known_strength: float | None = None,
    resolution: int = 2,
) -> Policy:
    """The policy that maximises the observer's expected reward.

    Args:
        base_rate: How often right is correct in this block.
        known_strength: Solve the experimenter's POMDP, which knows the unsigned strength, instead
            of the decision maker's. Zero counts as the weakest strength above it.
        resolution: Grid cells per SD of one observation.
    """
    true = observer.stimuli(task, task.strengths)
    believed = observer.hypotheses(task, known_strength)
    widest = Grid.covering(task.steps, true, believed, resolution)
    rms = widest.rms(task.steps, true, believed)
    prior = observer.prior_log_odds(base_rate)
    hazard = task.endings / np.cumsum(task.endings[::-1])[::-1]

    def induct(cost: float) -> tuple[Grid, list[Floats]]:
        costs = task.step * (cost + observer.cost_growth * np.append(0.0, task.times))
        # Boundaries are seldom far out, and where they lie inside a narrow grid it is exact.
        for grid in (widest.narrowed(), widest) if task.timed else (widest,):
            solved = _induct(grid, believed, prior, rms, hazard, costs, task.step_discount)
            arrays = [np.asarray(array) for array in solved]
            if np.abs(arrays[:2]).max() < grid.limit / grid.resolution:
                break
        return grid, arrays

    cost = observer.cost
    if task.timed and task.wait < np.inf:
        cost += brentq(
            lambda extra: extra - opportunity_cost(task, float(induct(cost + extra)[1][-1])),
            -abs(cost) - observer.cost_growth * task.step - 1 / task.wait,
            opportunity_cost(task, 1 + abs(cost) * task.horizon),
            xtol=1e-10,
        )
    grid, (upper, lower, log_odds, value) = induct(cost)
    return Policy(task, grid, upper, lower, log_odds, rms, float(value), believed, prior)


def opportunity_cost(task: DecisionTask, value: float) -> float:
    """What a second's delay takes from all later trials, if each has this `Policy.value`."""
    later = task.discount**task.wait
    return (1 - task.step_discount) / task.step * value * later / (1 - later)


def log_posterior(
    believed: Stimuli, prior: ArrayLike, seen: ArrayLike, evidence: ArrayLike, rms: ArrayLike
) -> Array:
    """(..., left or right, strength): Bayes' rule after ``seen`` observations, unnormalised."""
    direction = np.array([[-1.0], [1.0]])
    n, x, r = (jnp.asarray(each)[..., None, None] for each in (seen, evidence, rms))
    mean = direction * believed.mean
    squared_error = n * r**2 - 2 * mean * x + n * mean**2
    return direction * prior / 2 - n * jnp.log(believed.sd) - squared_error / (2 * believed.sd**2)


def belief_log_odds(log_weights: Array) -> Array:
    """The log odds of right, from `log_posterior`."""
    by_direction = jax.nn.logsumexp(log_weights, axis=-1)
    return by_direction[..., 1] - by_direction[..., 0]


@partial(jax.jit, static_argnums=0)
def _induct(
    grid: Grid,
    believed: Stimuli,
    prior: Array,
    rms: Array,
    hazard: Array,
    costs: Array,
    discount: Array,
) -> tuple[Array, Array, Array, Array]:
    """Both boundaries, the log odds and the value. Costs and discount are per step."""
    size, width = len(grid.evidence), len(grid.observations)
    limit = grid.limit / grid.resolution
    rightward = grid.chances(believed)
    chances = jnp.concatenate([rightward[:, ::-1], rightward])
    destination = np.clip(np.arange(size)[:, None] + np.arange(width) - grid.reach, 0, size - 1)

    def step(next_value: Array, seen: Array) -> tuple[Array, tuple[Array, Array, Array, Array]]:
        log_weights = log_posterior(believed, prior, seen, grid.evidence[:, None], rms[seen])
        log_weights = log_weights.reshape(size, grid.rms_points, -1)
        posterior = jax.nn.softmax(log_weights)
        ahead = next_value[destination]
        if grid.rms_points > 1:
            moves = grid.rms_moves(seen, rms[seen], rms[jnp.minimum(seen + 1, len(hazard))])
            ahead = jnp.einsum("xzs,zrs->xzr", ahead, moves)
        expected = (jnp.einsum("xzr,hz->xrh", ahead, chances) * posterior).sum(axis=-1)
        sample = discount * expected - costs[seen]
        left, right = (half.sum(axis=-1) for half in jnp.split(posterior, 2, axis=-1))
        log_odds = jnp.log(right + 1e-300) - jnp.log(left + 1e-300)

        upper, mirrored, even = grid.crossing(
            jnp.stack([right - sample, (left - sample)[::-1], log_odds])
        )
        last = seen == len(hazard)
        upper = jnp.where(last, even, jnp.maximum(jnp.minimum(upper, limit), even))
        lower = jnp.where(last, even, jnp.minimum(-jnp.minimum(mirrored, limit), even))
        # Each maximum is taken by weighting its regions, so that its kinks may lie between cells.
        past_lower, past_even, past_upper = grid.above(jnp.stack([lower, even, upper]))
        stop = left + (right - left) * past_even
        best = left + (sample - left) * past_lower + (right - sample) * past_upper
        ends = hazard[seen - 1]
        return ends * stop + (1 - ends) * best, (upper, lower, log_odds, sample[size // 2, 0])

    nothing = jnp.zeros((size, grid.rms_points))
    _, by_step = jax.lax.scan(step, nothing, jnp.arange(len(hazard) + 1), reverse=True)
    upper, lower, log_odds, values = by_step
    return upper[1:], lower[1:], log_odds[1:], values[0]  # The first observation is always taken.
