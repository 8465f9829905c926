"""Draws from a posterior: NUTS started from the mode's curvature, or that Gaussian itself."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from arviz_stats.base import array_stats

from ..core.data import Floats
from ..core.jax_setup import THREADS
from .engine.nuts import ChainState
from .mode import Mode
from .results import Convergence

CHAINS = 4
WARM_UP = 25
FIRST_DRAWS = 160
MAX_RHAT = 1.01
MIN_ESS = 400
MAX_LEAPFROGS = 150_000  # over all chains; a fit that needs more is marked as not converged
NEARLY = 1.05
PATIENCE = 4
"""Multiplies that for a fit that is to be reported, if its R-hat is by then at most NEARLY."""
SCORED_DRAWS = 100  # per chain, for which every cluster's log-likelihood is kept


class Sample(NamedTuple):
    """``theta`` is (chains, draws, size). Its first SCORED_DRAWS draws have a ``log_likelihood``,
    (chains, SCORED_DRAWS, clusters)."""

    theta: Floats
    log_likelihood: Floats
    convergence: Convergence


class Density(NamedTuple):
    """The potential with its gradient, and ``run_chain`` from its ``state`` argument on."""

    potential: Callable[[Floats], tuple[float, Floats]]
    chain: Callable[..., Any]


def laplace(mode: Mode, rng: np.random.Generator) -> Sample:
    """Each cluster's log-likelihood is taken as quadratic too, with an equal share of curvature."""
    posterior, size = mode.posterior, len(mode.theta)
    z = rng.standard_normal((CHAINS, 250, size))
    z = np.stack([z, -z], axis=2).reshape(CHAINS, -1, size)
    at_mode, step = posterior.pointwise(mode.theta), 1e-3
    slopes = [posterior.pointwise(mode.theta + step * axis) - at_mode for axis in mode.root.T]
    scored = z[:, :SCORED_DRAWS]
    bend = (scored**2).sum(-1, keepdims=True) / (2 * len(at_mode))
    log_likelihood = at_mode + scored @ np.array(slopes) / step - bend
    stationary = np.linalg.norm(posterior.potential(mode.theta)[1] @ mode.root) < 0.5
    convergence = Convergence(bool(stationary), np.nan, np.nan, 0)
    return Sample(mode.theta + z @ mode.root.T, log_likelihood, convergence)


def nuts(mode: Mode, rng: np.random.Generator, patient: bool = False) -> Sample:
    posterior = mode.posterior
    density = Density(posterior.potential, partial(posterior.programs.chain, posterior.inputs))
    theta, convergence = sample(
        density, mode.theta, mode.root, posterior.layout.terms["sigma"].at, rng, patient
    )
    scored = theta[:, :SCORED_DRAWS]
    log_likelihood = np.array([[posterior.pointwise(t) for t in chain] for chain in scored])
    return Sample(theta, log_likelihood, convergence)


def sample(
    density: Density,
    mode: Floats,
    root: Floats,
    watched: slice,
    rng: np.random.Generator,
    patient: bool,
    is_skewed: bool = False,
) -> tuple[Floats, Convergence]:
    """(chains, draws, size), once the ``watched`` part of theta has converged."""
    chains = _Chains(density, mode, root, rng)
    chains.run(WARM_UP, adapt=True)
    if is_skewed or chains.step_size < 0.15:  # It is far from the mode's Gaussian: learn its shape.
        draws = chains.run(2 * WARM_UP, adapt=True).reshape(-1, len(mode))
        chains.covariance = 0.95 * np.cov(draws.T) + 0.05 * chains.covariance
        chains.run(WARM_UP, adapt=True)
    theta = chains.run(FIRST_DRAWS)
    if chains.divergences > 0.02 * theta[..., 0].size:  # It has a narrow part: take shorter steps.
        chains.step_size, chains.divergences = chains.step_size / 2, 0
        theta = chains.run(FIRST_DRAWS)

    while True:
        sigma = theta[..., watched]
        rhat = float(np.max(array_stats.rhat(sigma, chain_axis=0, draw_axis=1)))
        ess = float(np.min(array_stats.ess(sigma, chain_axis=0, draw_axis=1)))
        converged = rhat <= MAX_RHAT and ess >= MIN_ESS
        if converged or chains.leapfrogs > MAX_LEAPFROGS * (
            PATIENCE if patient and rhat <= NEARLY else 1
        ):
            return theta, Convergence(converged, rhat, ess, chains.divergences)
        theta = np.hstack([theta, chains.run(min(200, theta.shape[1] // 4))])


class _Chains:
    """Chains that share a step size and a mass matrix, run side by side in threads."""

    def __init__(
        self, density: Density, mode: Floats, root: Floats, rng: np.random.Generator
    ) -> None:
        self.density, self.rng = density, rng
        self.covariance = root @ root.T
        self.step_size = 0.6
        self.leapfrogs = self.divergences = 0
        self.states = [self._start(mode, root) for _ in range(CHAINS)]

    def _start(self, mode: Floats, root: Floats) -> ChainState:
        """A draw from the mode's Gaussian, pulled in if it fell off a curved ridge."""
        move = root @ self.rng.standard_normal(len(mode))
        limit = self.density.potential(mode)[0] + 3 * len(move)
        while (found := self.density.potential(mode + move))[0] > limit:
            move /= 2
        return ChainState(mode + move, np.array(found[0]), found[1], None)

    def run(self, steps: int, adapt: bool = False) -> Floats:
        root = np.linalg.cholesky(np.linalg.inv(self.covariance))

        def one(state: ChainState, seed: np.int64) -> object:
            state = state._replace(step_size=np.array(self.step_size))
            control = (np.array(seed), np.array(steps), np.array(adapt))
            return self.density.chain(state, self.covariance, root, *control)

        with ThreadPoolExecutor(THREADS) as pool:
            seeds = self.rng.integers(2**62, size=CHAINS)
            runs = jax.device_get(list(pool.map(one, self.states, seeds)))
        self.states = [run.state for run in runs]
        self.leapfrogs += sum(int(run.leapfrogs) for run in runs)
        if adapt:
            self.step_size = float(np.median([state.step_size for state in self.states]))
        else:
            self.divergences += sum(int(run.divergences) for run in runs)
        return np.array([run.draws[:steps] for run in runs])
