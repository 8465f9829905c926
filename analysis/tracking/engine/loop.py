"""An actor in closed loop with the target, and the experimenter's filter for its response."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from ....base.errors import UserError
from ..model import Actor, System
from .programs import exportable
from .riccati import kalman_gain, optimal_gain


@exportable
class Loop(NamedTuple):
    """What is hidden from the experimenter, driven by the target x (Eq. S26, given the target).

    z holds the true states other than the target, then the observer's estimates::

        z[t] = F z[t-1] + previous x[t-1] + current x[t] + G noise
        response[t] = H z[t] + readout_sd noise

    ``start`` maps the first frame's (target, response) to z, and ``belief`` picks from z the
    estimate of the target.
    """

    F: Array
    previous: Array
    current: Array
    G: Array
    H: Array
    readout_sd: Array
    start: Array
    belief: Array


@exportable
class Filter(NamedTuple):
    """The steady-state filter, on d = (target, response)::

        innovation[t] = D d[t] - H h[t],    h[t+1] = M h[t] + N d[t],    h[0] = start d[0]

    The innovations are white with the given variance. h[t] is the prediction of
    z[t] - current x[t].
    """

    M: Array
    N: Array
    H: Array
    D: Array
    start: Array
    variance: Array


def close_loop(actor: Actor) -> Loop:
    """Eq. S25 with converged gains, keeping the term for an observer who misjudges the hand."""
    A, B, V, C, W = _arrays(actor.world)
    As, Bs, Vs, Cs, Ws = _arrays(actor.belief or actor.world)
    n, m = len(A), len(As)
    K, _ = kalman_gain(As, Cs, Vs @ Vs.T, Ws @ Ws.T)
    if actor.Q is None:
        L = jnp.zeros((B.shape[1], m))
    else:
        L, _ = optimal_gain(As, Bs, jnp.asarray(actor.Q, float), jnp.asarray(actor.R, float))

    # The recorded target replaces state 0's own equation.
    moved = jnp.hstack([A, -B @ L])[1:]
    sensed = K @ C
    expected = (jnp.eye(m) - K @ Cs) @ (As - Bs @ L)
    estimated = sensed[:, 1:] @ moved + jnp.pad(expected, ((0, 0), (n, 0)))
    dynamics = jnp.vstack([moved, estimated])
    G = jnp.block([[V[1:], jnp.zeros((n - 1, W.shape[1]))], [sensed[:, 1:] @ V[1:], K @ W]])
    unit = jnp.eye(n - 1 + m)
    belief = unit[n - 1]
    if actor.Q is None:
        H, start = belief, jnp.stack([0 * belief, belief], axis=1)
    else:
        H, start = unit[0], jnp.vstack([_at_rest(A)[1:], _at_rest(As)])
    current = jnp.pad(sensed[:, 0], (n - 1, 0))
    readout_sd = jnp.asarray(actor.readout_sd, float)
    return Loop(dynamics[:, 1:], dynamics[:, 0], current, G, H, readout_sd, start, belief)


def response_filter(loop: Loop) -> Filter:
    """With the target known, the filter is time-invariant: no covariance moves through time."""
    H = loop.H[None]
    gain, variance = kalman_gain(loop.F, H, loop.G @ loop.G.T, loop.readout_sd[None, None] ** 2)
    gain = loop.F @ gain
    M = loop.F - gain * H
    drive = M @ loop.current[:, None] + loop.previous[:, None]
    return Filter(
        M=M,
        N=jnp.hstack([drive, gain]),
        H=loop.H,
        D=jnp.stack([-(loop.H * loop.current).sum(), 1.0]),
        start=loop.start - loop.current[:, None] * jnp.array([1.0, 0.0]),
        variance=variance[0, 0],
    )


def _at_rest(A: Array) -> Array:
    """The state for a given (target, response): velocities are zero, and memories have filled."""
    positions = jnp.eye(len(A), 2)
    held = jnp.vstack([positions.T, A[2:]])
    return lax.fori_loop(2, len(A), lambda _, state: held @ state, positions)


def _arrays(system: System) -> System:
    arrays = A, B, V, C, W = System(*(jnp.asarray(matrix, float) for matrix in system))
    if {a.ndim for a in arrays} != {2} or (
        {*A.shape, len(B), len(V), C.shape[1]} != {len(A)} or len(W) != len(C)
    ):
        shapes = ", ".join(f"{name} {a.shape}" for name, a in arrays._asdict().items())
        raise UserError(
            f"The model's matrices do not fit together: {shapes}. A is square; B and V have a row "
            "and C a column for each state; W has a row for each row of C."
        )
    return arrays
