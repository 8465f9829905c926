"""The grid of sufficient statistics on which the POMDP is solved.

After n observations z, the belief depends on the evidence x = sum(z) and, if the observer holds
that the SD differs by strength, on the root mean square of z. Arrays on the grid have the axes
(evidence, rms); the second has length 1 when it does not matter. The unit is one step's noise SD.
"""

from typing import NamedTuple, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from ..core.data import Floats
from ..core.jax_setup import prepare_jax
from .observer import Stimuli

RMS_POINTS = 20
Values = TypeVar("Values", Array, Floats)  # JAX inside a compiled recursion, NumPy after it.


class Grid(NamedTuple):
    """Sizes, in cells. They fix the shapes of a compiled program."""

    resolution: int  # Cells per SD of one observation.
    limit: int  # No boundary lies further out than this.
    reach: int  # No observation moves the evidence further than this.
    rms_points: int

    @classmethod
    def covering(cls, steps: int, true: Stimuli, believed: Stimuli, resolution: int) -> "Grid":
        prepare_jax()  # Every solution starts here.
        widest = np.ceil(2 * max(true.sd.max(), believed.sd.max())) / 2
        return cls(
            resolution,
            limit=int(resolution * (3 * np.sqrt(steps) + 1)),
            reach=int(resolution * (5 * widest + 3)),
            rms_points=RMS_POINTS if np.ptp(believed.sd) > 1e-12 else 1,
        )

    def narrowed(self) -> "Grid":
        return self._replace(limit=min(self.limit, max(self.limit // 3, 12 * self.resolution)))

    @property
    def evidence(self) -> Floats:
        edge = self.limit + self.reach + 2
        return np.arange(-edge, edge + 1) / self.resolution

    @property
    def observations(self) -> Floats:
        return np.arange(-self.reach, self.reach + 1) / self.resolution

    def rms(self, steps: int, *stimuli: Stimuli) -> Floats:
        """(steps + 1, rms): the nodes after 0, 1, ... steps, narrowing as the rms settles."""
        typical = np.concatenate([np.hypot(*each) for each in stimuli])
        spread = 3.5 / np.sqrt(2 * np.maximum(np.arange(steps + 1), 1))
        low, high = typical.min() * np.maximum(1 - spread, 0), typical.max() * (1 + spread)
        return np.linspace(low, high, self.rms_points, axis=1)

    def chances(self, stimuli: Stimuli) -> Array:
        """(stimulus, observation): the probability of each observation."""
        log = -0.5 * ((self.observations - stimuli.mean[:, None]) / stimuli.sd[:, None]) ** 2
        weights = jnp.exp(log - log.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def rms_moves(self, seen: Array, before: Array, after: Array) -> Array:
        """(observation, rms before, rms after): where one more observation takes each node.

        The weights are those of cubic interpolation, which, unlike linear weights, adds no spread.
        """
        moved = jnp.sqrt((seen * before**2 + self.observations[:, None] ** 2) / (seen + 1))
        position = jnp.clip((moved - after[0]) / (after[1] - after[0]), 0, self.rms_points - 1)
        first = jnp.clip(jnp.floor(position) - 1, 0, self.rms_points - 4)
        nodes = np.arange(self.rms_points)
        stencil = nodes == first[..., None] + np.arange(4)[:, None, None, None]
        return (jnp.stack(_lagrange(position - first))[..., None] * stencil).sum(axis=0)

    def above(self, level: Array) -> Array:
        """(..., evidence, rms): quadrature weights for the evidence above a level (..., rms)."""
        return _smooth_step(
            jnp.subtract(self.evidence[:, None], level[..., None, :]) * self.resolution
        )

    def mass_below(self, cumulative: Floats, level: Floats) -> Floats:
        """(stimulus, steps): the sum of mass * (1 - above(level)), from the five nearest cells.

        ``cumulative`` is (steps, stimulus, evidence, rms): the mass, summed along the evidence.
        """
        position = ((level - self.evidence[0]) * self.resolution)[:, None, None, :]
        first = np.clip(np.floor(position).astype(int) - 2, 0, len(self.evidence) - 5)
        cells = first + np.arange(5)[:, None]
        totals = np.take_along_axis(cumulative, cells, axis=2)
        excess = np.diff(totals, axis=2) * _smooth_step(cells[:, :, 1:] - position)
        return (totals[:, :, -1] - excess.sum(axis=2)).sum(axis=-1).T

    def crossing(self, values: Values) -> Values:
        """(..., rms): the evidence at which values (..., evidence, rms) first rise through zero."""
        xp, size = values.__array_namespace__(), len(self.evidence)
        index = xp.where(values > 0, np.arange(size)[:, None], size).min(axis=-2)
        first = xp.clip(index - 2, 0, size - 4)
        near = xp.take_along_axis(values, first[..., None, :] + np.arange(4)[:, None], axis=-2)
        around = [near[..., offset, :] for offset in range(4)]
        rise = xp.maximum(around[2] - around[1], 1e-100)
        position = xp.clip(1 - around[1] / rise, 1, 2)
        for _ in range(2):  # Move from the chord's root to the cubic's.
            miss = sum(w * value for w, value in zip(_lagrange(position), around, strict=True))
            position = xp.clip(position - miss / rise, 1, 2)
        return self.evidence[0] + (first + position) / self.resolution


def _smooth_step(cells: Values) -> Values:
    """The integral of Keys' cubic kernel.

    As quadrature weights it is accurate to the third order, and smooth in a boundary that lies
    between grid points, which keeps the likelihood smooth.
    """
    xp = cells.__array_namespace__()
    d = xp.minimum(xp.abs(cells), 2.0)
    near = d - d**3 * (5 / 6 - 3 / 8 * d)
    far = 0.5 + (2 - d) ** 3 * (1 / 6 - (2 - d) / 8)
    return 0.5 + xp.sign(cells) * xp.where(d < 1, near, far)


def _lagrange(t: Array) -> tuple[Array, ...]:
    """The weights at t of the cubic through the points 0, 1, 2 and 3."""
    a, b, c, d = t, t - 1, t - 2, t - 3
    return -b * c * d / 6, a * c * d / 2, -a * b * d / 2, a * b * c / 6
