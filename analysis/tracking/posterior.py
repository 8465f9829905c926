"""One model's posterior on one participant's lanes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax
import numpy as np

from ..core.data import Floats
from .density import Dynamics, Inputs, Programs, programs_of
from .engine import gaps
from .engine.lanes import WIDTH, Lanes
from .engine.likelihood import Blocks
from .engine.loop import Filter
from .engine.packing import pack, unpack, weigh
from .parameters import Layout
from .results import FittedLoop


@dataclass(frozen=True, eq=False)
class Posterior:
    """``included`` says which clusters count; the others are filtered but not scored."""

    layout: Layout
    lanes: Lanes
    completion: gaps.Completion
    packed: Blocks
    included: Floats

    @classmethod
    def of(cls, layout: Layout, lanes: Lanes) -> "Posterior":
        guess = gaps.first_guess(lanes)
        return cls(
            layout, lanes, guess, pack(lanes, guess.response), np.ones(len(lanes.cluster_trial))
        )

    @cached_property
    def missing(self) -> Floats:
        """Missing frames in each scored block."""
        return self.lanes.by_block(np.isnan(self.lanes.response)) * (self.lanes.cluster >= 0)

    @cached_property
    def programs(self) -> Programs:
        return programs_of(self.layout)

    @cached_property
    def inputs(self) -> Inputs:
        lanes = self.lanes
        weight = np.r_[self.included, 0.0][lanes.cluster]
        in_cell = np.bincount(lanes.cell, (weight * self._share).sum(1))
        weight[lanes.spare] = in_cell[lanes.cell[lanes.spare], None]
        observed = 1 - self.missing.sum() / ((lanes.cluster >= 0).sum() * lanes.block)
        weighed = weigh(lanes, self.completion.response, self.packed, weight)
        return jax.device_put(Inputs(self.layout.factors, lanes.task, *weighed, observed))

    @cached_property
    def _share(self) -> Floats:
        """Each block's part of its cell's missing frames."""
        total = np.bincount(self.lanes.cell, self.missing.sum(1))
        return self.missing / np.maximum(total, 1)[self.lanes.cell, None]

    def only(self, clusters: Any) -> "Posterior":
        return replace(self, included=np.asarray(clusters, float))

    def completed(self, theta: Floats) -> "Posterior":
        """With the missing samples integrated out at theta."""
        completion = gaps.complete(self.lanes, self.completion, *self.innovations(theta))
        return replace(self, completion=completion, packed=pack(self.lanes, completion.response))

    def potential(self, theta: Floats) -> tuple[float, Floats]:
        """The potential and its gradient; infinite where the model breaks down."""
        both = np.asarray(self.programs.gradient(theta, self.inputs))
        return (both[0], both[1:]) if np.isfinite(both).all() else (np.inf, np.zeros_like(theta))

    def dynamics(self, theta: Floats) -> Dynamics:
        return jax.device_get(self._explain(theta)[1])

    def loops(self, theta: Floats) -> list[FittedLoop]:
        """Each cell's closed loop."""
        dynamics, lanes = self.dynamics(theta), self.lanes
        matrices = zip(*dynamics.loop, strict=True)
        per_cell = zip(matrices, dynamics.lag, dynamics.offset, lanes.centre, strict=True)
        return [FittedLoop(*values, lanes.scale) for values in per_cell]

    def _explain(self, theta: Floats) -> tuple[Floats, Dynamics]:
        tiles, dynamics = self.programs.explain(theta, self.inputs)
        return np.asarray(tiles)[: len(self.lanes.cell) // WIDTH], dynamics

    def innovations(self, theta: Floats) -> tuple[Floats, Filter]:
        """(lanes, frames), of the completed response, and the cells' filters that gave them."""
        tiles, dynamics = self._explain(theta)
        return unpack(self.lanes, tiles), jax.device_get(dynamics.filter)

    def pointwise(self, theta: Floats) -> Floats:
        """The log-likelihood of each cluster, included or not, in the data's unit of length."""
        lanes = self.lanes
        tiles, dynamics = self._explain(theta)
        squares = unpack(lanes, np.einsum("ctrk,ctrk->ctk", tiles, tiles)[:, :, None])
        of_gaps = np.bincount(
            lanes.cell[lanes.spare], squares[lanes.spare].sum(1), len(lanes.cells)
        )
        squares = squares + self._share * of_gaps[lanes.cell, None]
        variance = np.asarray(dynamics.filter.variance)[lanes.cell, None]
        terms = -(squares / variance + lanes.block * np.log(2 * np.pi * variance)) / 2
        jacobian = (lanes.block - self.missing) * np.log(lanes.scale)
        return lanes.by_cluster(terms + self.completion.entropy - jacobian)
