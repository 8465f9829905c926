"""What a policy does: the evidence's distribution is pushed forward, with no Monte Carlo."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from ..core.data import Floats
from .grid import Grid
from .observer import DecisionTask, Observer, Stimuli
from .settings import Policies
from .solver import Policy, solve_policy


class Played(NamedTuple):
    """A policy, and the mass that arrives under it at some signed strengths.

    ``cumulative`` is (step, stimulus, evidence, rms), summed along the evidence.
    """

    policy: Policy
    signed: Floats
    cumulative: Floats

    def beyond(self, low: Floats, high: Floats) -> Floats:
        """(stimulus, step, left or right): the mass below ``low``, and that above ``high``."""
        grid, total = self.policy.grid, self.cumulative[:, :, -1].sum(axis=-1).T
        left, inner = (grid.mass_below(self.cumulative, level) for level in (low, high))
        return np.stack([left, total - inner], axis=-1)

    def choices(self, criteria: ArrayLike) -> Floats:
        """(criterion, stimulus, step, left or right)."""
        policy = self.policy

        def confident(criterion: float) -> Floats:
            if policy.task.timed and not criterion:
                return self.beyond(policy.lower, policy.upper)
            low, high = (policy.grid.crossing(policy.log_odds + s * criterion) for s in (1, -1))
            stopped = self.beyond(np.minimum(low, policy.lower), np.maximum(high, policy.upper))
            if policy.task.timed:
                return stopped
            return np.cumsum(stopped, axis=1) - stopped + self.beyond(low, high)

        return np.maximum([confident(criterion) for criterion in np.ravel(criteria)], 0.0)


@dataclass(frozen=True, eq=False)
class Behaviour:
    """The observer's choices before lapses and non-decision time, solved when first asked for.

    Probabilities have the axes (base rate, signed strength, step, left or right). In a
    reaction-time task they are joint with deciding at that step. In a fixed-duration task they
    are given that the stimulus lasted that long.
    """

    observer: Observer
    task: DecisionTask
    base_rates: Sequence[float] = (0.5,)
    policies: Policies = "shared"

    @cached_property
    def choices(self) -> Floats:
        """The experimenter's view, in which each strength is known."""
        if self.policies == "shared":
            return self.decided
        by_strength = [
            [self._play(rate, [signed], abs(signed)).choices([0.0])[0] for rate in self.base_rates]
            for signed in self.task.signed_strengths
        ]
        return np.concatenate(by_strength, axis=1)

    @cached_property
    def decided(self) -> Floats:
        """The decision maker's view."""
        return self.confident([0.0])[0]

    def confident(self, criteria: ArrayLike) -> Floats:
        """The decision maker's choices with confidence above each criterion (log odds; axis 0)."""
        return self.mirrored(np.stack([each.choices(criteria) for each in self.decision_maker], 1))

    def mirrored(self, found: Floats) -> Floats:
        """Tables (axis 0) for all signed strengths, from those for the strengths played."""
        mirrored = len(self.task.signed_strengths) - found.shape[2]
        return np.concatenate([found[:, :, ::-1, :, ::-1][:, :, :mirrored], found], axis=2)

    @cached_property
    def decision_maker(self) -> list[Played]:
        """With nothing to favour a side, leftward stimuli are left to be mirrored."""
        even = set(self.base_rates) == {0.5} and self.observer.bias == self.observer.offset == 0
        signed = self.task.strengths if even else self.task.signed_strengths
        return [self._play(rate, signed, None) for rate in self.base_rates]

    def _play(self, rate: float, signed: ArrayLike, known: float | None) -> Played:
        policy = solve_policy(
            self.observer,
            self.task,
            base_rate=rate,
            known_strength=known,
            resolution=8 if self.task.steps == 1 else 2,  # One look has few cells to spare.
        )
        # Single looks come with any number of strengths; padded, they share a compiled program.
        count = np.size(signed)
        padded = np.resize(signed, 64 * -(-count // 64)) if self.task.steps == 1 else signed
        stimuli = self.observer.stimuli(self.task, padded)
        arriving = _push(policy.grid, stimuli, policy.rms, policy.upper, policy.lower)
        cumulative = np.cumsum(np.asarray(arriving)[:, :count], axis=2)
        return Played(policy, np.asarray(signed, float), cumulative)


@partial(jax.jit, static_argnums=0)
def _push(grid: Grid, stimuli: Stimuli, rms: Array, upper: Array, lower: Array) -> Array:
    """(step, stimulus, evidence, rms): the chance of arriving there without having stopped."""
    size, width = len(grid.evidence), len(grid.observations)
    chances = grid.chances(stimuli)
    sampling = grid.above(lower) - grid.above(upper)

    def step(mass: Array, seen: Array) -> tuple[Array, Array]:
        padded = jnp.pad(mass, ((0, 0), (grid.reach, grid.reach), (0, 0)))
        if grid.rms_points > 1:
            origins = padded[:, np.arange(size)[:, None] + np.arange(width)[::-1]]
            moves = grid.rms_moves(seen, rms[seen], rms[seen + 1])
            arriving = jnp.einsum("sxzr,szrt->sxt", origins, chances[:, :, None, None] * moves)
        else:  # Slices fuse into one pass, several times faster than the gather above.
            terms = (chances[:, -1 - z, None, None] * padded[:, z : z + size] for z in range(width))
            arriving = sum(terms, jnp.zeros_like(mass))
        return arriving * sampling[seen], arriving

    start = jnp.zeros((len(chances), size, grid.rms_points)).at[:, size // 2, 0].set(1.0)
    return jax.lax.scan(step, start, jnp.arange(len(upper)))[1]
