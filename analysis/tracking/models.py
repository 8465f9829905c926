"""The ready models: the paper's four (Appendix 2 and Eq. S30), and ours."""

import re
from dataclasses import replace
from functools import cache, partial
from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import block_diag
from numpyro.distributions import HalfCauchy, LogNormal, TruncatedCauchy

from ...base.errors import UserError
from .model import Actor, Model, Parameter, System, Task

LONGEST_DELAY = 15  # frames; each adds four hidden states

SIGMA = Parameter(HalfCauchy(50.0), start=10.0, per_condition=True)
MOTOR = {
    "sigma_m": Parameter(HalfCauchy(0.5), start=0.4),
    "sigma_p": Parameter(HalfCauchy(25.0), start=8.0),
}
EFFORT = {"c": Parameter(HalfCauchy(1.0), start=0.03, unit="s^2")}
# Beyond sigma_s = 3 lies a mode that explains smooth movement by perceptual noise.
BELIEFS = {
    "sigma_s": Parameter(TruncatedCauchy(0.0, 1.0, low=0.0, high=3.0), start=1.0),
    "sigma_v": Parameter(HalfCauchy(1.0), start=0.5, unit="{length}/s"),
}
HAND = {
    "tau": Parameter(LogNormal(-3.5, 1.5), start=0.03, unit="s"),
    "sigma_r": Parameter(HalfCauchy(0.5), start=0.2),
}


def _diagonal(*values: Any) -> Array:
    return jnp.diag(jnp.array(values, float))


def _target(task: Task) -> tuple[Array, Array]:
    """A and V of the target's own states: its position, and its velocity if it has one."""
    if task.is_walk:
        return jnp.eye(1), _diagonal(task.step_sd)
    return jnp.array([[1, 1], [-task.stiffness, task.damping]]), _diagonal(0, task.drive_sd)


def _believed_target(task: Task, sigma_s: Any, sigma_v: Any) -> tuple[Array, Array]:
    """Eqs. S28 and S29: the observer's own noise on position, and on a velocity per second."""
    A = jnp.array([[1, task.dt], [0, 1]]) if task.is_walk else _target(task)[0]
    return A, _diagonal(sigma_s, sigma_v if task.is_walk else sigma_v * task.dt)


def _weightless_hand(task: Task, sigma_m: Any) -> tuple[Array, Array, Array]:
    """A, B and V of a cursor whose speed is the command."""
    return jnp.eye(1), jnp.array([[task.dt]]), _diagonal(sigma_m)


def _inertial_hand(task: Task, sigma_m: Any, tau: Any) -> tuple[Array, Array, Array]:
    """v' = a v + (1 - a) u + noise and position' = position + dt v', with a = exp(-dt / tau).

    The second state is dt v, so that sigma_m is a length per frame as in the other models.
    """
    a = jnp.exp(-task.dt / tau)
    both = jnp.ones((2, 1))
    return jnp.array([[1, a], [0, a]]), (1 - a) * task.dt * both, sigma_m * both


def _system(target: tuple[Array, ...], hand: tuple[Array, ...], sigma: Any, sigma_p: Any) -> System:
    """Target and hand side by side, the two positions first, each seen with its own noise."""
    A, V = block_diag(target[0], hand[0]), block_diag(target[1], hand[2])
    k = len(target[0])
    B = jnp.pad(hand[1], ((k, 0), (0, 0)))

    def positions_first(M: Array) -> Array:
        return jnp.vstack([M[:1], M[k : k + 1], M[1:k], M[k + 1 :]])

    A = positions_first(positions_first(A).T).T
    W = _diagonal(sigma, sigma_p)
    return System(A, positions_first(B), positions_first(V), jnp.eye(2, len(A)), W)


def _tracker(world: System, c: Any, belief: System | None = None, sigma_r: Any = 0.0) -> Actor:
    """The cost is (target - response)^2 + c u^2."""
    n = len((belief or world).A)
    error = jnp.eye(n)[0] - jnp.eye(n)[1]
    return Actor(world, jnp.outer(error, error), [[c]], belief, sigma_r)


def kalman(task: Task, sigma: Any) -> Actor:
    A, V = _target(task)
    return Actor(System(A, jnp.zeros((len(A), 1)), V, jnp.eye(1, len(A)), [[sigma]]))


def bounded(task: Task, sigma: Any, sigma_m: Any, sigma_p: Any, c: Any) -> Actor:
    return _tracker(_system(_target(task), _weightless_hand(task, sigma_m), sigma, sigma_p), c)


def subjective(
    task: Task, sigma: Any, sigma_m: Any, sigma_p: Any, c: Any, sigma_s: Any, sigma_v: Any
) -> Actor:
    hand = _weightless_hand(task, sigma_m)
    belief = _system(_believed_target(task, sigma_s, sigma_v), hand, sigma, sigma_p)
    return _tracker(_system(_target(task), hand, sigma, sigma_p), c, belief)


def inertial(
    task: Task, sigma: Any, sigma_m: Any, sigma_p: Any, c: Any, tau: Any, sigma_r: Any
) -> Actor:
    hand = _inertial_hand(task, sigma_m, tau)
    return _tracker(_system(_target(task), hand, sigma, sigma_p), c, sigma_r=sigma_r)


def inertial_subjective(task: Task, sigma_s: Any, sigma_v: Any, **p: Any) -> Actor:
    hand = _inertial_hand(task, p["sigma_m"], p["tau"])
    belief = _system(_believed_target(task, sigma_s, sigma_v), hand, p["sigma"], p["sigma_p"])
    return _tracker(inertial(task, **p).world, p["c"], belief, p["sigma_r"])


def relative(task: Task, sigma: Any, sigma_m: Any, c: Any) -> Actor:
    """A bounded actor who sees only the distance from cursor to target.

    Where the pair stands is then unknowable, and the filter's covariance would grow without
    end. A second sense of the cursor, too noisy to matter, keeps it finite.
    """
    world = bounded(task, sigma, sigma_m, 1e4 * sigma, c).world
    return _tracker(world._replace(C=world.C.at[0, 1].set(-1)), c)


def delayed(frames: int, task: Task, sigma: Any, sigma_m: Any, sigma_p: Any, c: Any) -> Actor:
    """A bounded actor who sees target and cursor as they were ``frames`` ago, and knows it."""
    A, B, V, C, W = bounded(task, sigma, sigma_m, sigma_p, c).world
    n, line = len(A), 2 * frames
    older = block_diag(C, jnp.eye(line - 2, line))
    A = jnp.vstack([jnp.pad(A, ((0, 0), (0, line))), older])
    B, V = (jnp.pad(M, ((0, line), (0, 0))) for M in (B, V))
    return _tracker(System(A, B, V, jnp.eye(2, n + line, n + line - 2), W), c)


_BOUNDED = {"sigma": SIGMA, **MOTOR, **EFFORT}
MODELS = {
    model.name: model
    for model in (
        Model("kalman", kalman, {"sigma": SIGMA}),
        Model("optimal", partial(bounded, c=0.0), {"sigma": SIGMA, **MOTOR}),
        Model("bounded", bounded, _BOUNDED),
        Model("subjective", subjective, _BOUNDED | BELIEFS),
        Model("inertial", inertial, _BOUNDED | HAND),
        Model("inertial-subjective", inertial_subjective, _BOUNDED | HAND | BELIEFS),
        Model("relative", relative, {"sigma": SIGMA, "sigma_m": MOTOR["sigma_m"], **EFFORT}),
    )
}


@cache
def _ready_model(name: str) -> Model | None:
    match = re.fullmatch(r"delayed-([1-9]\d?)", name)
    if match and int(match[1]) <= LONGEST_DELAY:
        return replace(MODELS["bounded"], name=name, actor=partial(delayed, int(match[1])))
    return MODELS.get(name)


def is_ready(model: Model) -> bool:
    return _ready_model(model.name) is model


def find_model(model: str | Model) -> Model:
    """A ready model by name, or the user's own as it is."""
    found = model if isinstance(model, Model) else _ready_model(model.strip().lower())
    if found is None:
        raise UserError(
            f"There is no model {model!r}. Choose from free-hand, {', '.join(MODELS)} and "
            f"delayed-N (N frames, 1 to {LONGEST_DELAY})."
        )
    if _ready_model(found.name.lower()) not in (None, found):
        raise UserError(f"{found.name!r} is the name of a ready model: give yours another.")
    return found
