"""Simulated observers for the tracking benchmarks, in units of the step SD at 60 Hz."""

import jax.numpy as jnp
import numpy as np
from numpyro.distributions import LogNormal

from followspot import Actor, Model, Parameter, System, simulate_response
from followspot.analysis.core.data import TrackingData, Trial
from followspot.analysis.tracking.models import MODELS

SIGMAS = (3.0, 7.0, 18.0, 45.0)


def second_order(task, sigma, sigma_m, sigma_p, c, tau, sigma_r, tau_2):
    """The command passes through a muscle, and then moves a hand with momentum."""
    a, b = jnp.exp(-task.dt / tau), jnp.exp(-task.dt / tau_2)
    A = [[1, 0, 0, 0], [0, 1, a, (1 - a) * b], [0, 0, a, (1 - a) * b], [0, 0, 0, b]]
    B = (1 - b) * task.dt * jnp.array([[0], [1 - a], [1 - a], [1]])
    V = [[task.step_sd, 0], [0, sigma_m], [0, sigma_m], [0, 0]]
    error = jnp.array([1.0, -1, 0, 0])
    world = System(A, B, V, jnp.eye(2, 4), [[sigma, 0], [0, sigma_p]])
    return Actor(world, jnp.outer(error, error), [[c]], readout_sd=sigma_r)


SECOND_ORDER = Model(
    "second-order",
    second_order,
    {**MODELS["inertial"].parameters, "tau_2": Parameter(LogNormal(-3.5, 1.5), 0.03, "s")},
)


def draw_hand(rng, model):
    """Parameters spread around those of the real observer."""
    ranges = {"sigma_m": (0.3, 0.6), "sigma_p": (5, 20), "c": (0.003, 0.03)}
    if model != "bounded":
        ranges |= {"tau": (0.012, 0.04), "sigma_r": (0.01, 0.1)}
    if model == "second-order":
        ranges |= {"tau_2": (0.015, 0.04)}
    return {name: np.exp(rng.uniform(*np.log(ends))) for name, ends in ranges.items()}


def observe(rng, model="inertial", sigmas=SIGMAS, trials=20, frames=1200, spread=0.0, whole=True):
    """One observer's trials, with an offset and a lag of 8 to 18 frames.

    Sigma and the motor noise vary between trials by a log-normal factor of SD ``spread``.
    ``whole`` rounds the cursor to whole step SDs.
    """
    hand, lag, offset = draw_hand(rng, model), rng.uniform(8, 18), rng.uniform(-5, 5)
    model, recorded = SECOND_ORDER if model == "second-order" else model, []
    for i in range(trials * len(sigmas)):
        sigma, factors = sigmas[i % len(sigmas)], np.exp(rng.normal(0, spread, 2))
        target = np.cumsum(rng.normal(size=(1, frames)), axis=1)
        varied = {"sigma": sigma * factors[0], "sigma_m": hand["sigma_m"] * factors[1]}
        response = offset + simulate_response(
            model, hand | varied, target, step_sd=1, frame_rate=60, lag=lag, rng=rng
        )
        response = response.round() if whole else response
        recorded.append(Trial(target.T, response.T, f"{sigma:g}", f"trial {i + 1}"))
    return TrackingData(tuple(recorded), 60.0, "px")


def summary(fit):
    """(conditions, 3): sigma's mean and the ends of its interval."""
    return np.array([(e.mean, e.low, e.high) for e in fit.sigma.values()])
