"""One chain of NumPyro's NUTS, for a number of steps that is chosen at run time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from numpyro.infer.hmc_util import (
    IntegratorState,
    build_tree,
    dual_averaging,
    euclidean_kinetic_energy,
    velocity_verlet,
)

from .programs import exportable

LONGEST_RUN = 200
TARGET_ACCEPTANCE = 0.8
MAX_TREE_DEPTH = 7


@exportable
class ChainState(NamedTuple):
    theta: Any
    potential: Any
    gradient: Any
    step_size: Any


@exportable
class Run(NamedTuple):
    """``draws`` has LONGEST_RUN rows, of which the first ``steps`` are filled."""

    state: ChainState
    draws: Any
    leapfrogs: Any
    divergences: Any


def run_chain(
    potential: Callable[[Array, Any], Array],
    inputs: Any,
    state: ChainState,
    covariance: Array,
    root: Array,
    seed: Array,
    steps: Array,
    adapt: Array,
) -> Run:
    """``covariance`` is the inverse mass matrix, and ``root`` times its transpose the mass."""
    _, leapfrog = velocity_verlet(lambda z: potential(z, inputs), euclidean_kinetic_energy)
    start_averaging, average = dual_averaging()
    key = jax.random.key(seed)

    def transition(i: Array, carry: tuple[Run, Any]) -> tuple[Run, Any]:
        run, averaging = carry
        theta, energy, gradient, step_size = run.state
        for_momentum, for_tree = jax.random.split(jax.random.fold_in(key, i))
        momentum = root @ jax.random.normal(for_momentum, theta.shape)
        tree = build_tree(
            leapfrog,
            euclidean_kinetic_energy,
            IntegratorState(theta, momentum, energy, gradient),
            covariance,
            step_size,
            for_tree,
            max_tree_depth=MAX_TREE_DEPTH,
        )
        acceptance = tree.sum_accept_probs / tree.num_proposals
        averaging = average(TARGET_ACCEPTANCE - acceptance, averaging)
        log_step = jnp.where(i == steps - 1, averaging[1], averaging[0])
        step_size = jnp.where(adapt, jnp.exp(log_step), step_size)
        return Run(
            ChainState(tree.z_proposal, tree.z_proposal_pe, tree.z_proposal_grad, step_size),
            run.draws.at[i].set(tree.z_proposal),
            run.leapfrogs + tree.num_proposals,
            run.divergences + tree.diverging,
        ), averaging

    empty = Run(state, jnp.zeros((LONGEST_RUN, len(state.theta))), jnp.array(0), jnp.array(0))
    return lax.fori_loop(0, steps, transition, (empty, start_averaging(jnp.log(state.step_size))))[
        0
    ]
