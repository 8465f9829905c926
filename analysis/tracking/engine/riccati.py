"""Steady-state gains of small systems, with gradients.

A library Riccati solver fails here: the target is uncontrollable with eigenvalue 1, so the cost
can diverge while the gain converges. Doubling copes, as long as convergence is judged on the
gain. The matrices are so small that a LAPACK call would cost more than its arithmetic, so
solves are written element-wise, where XLA fuses them.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax

MAX_DOUBLINGS = 32
TOLERANCE = 1e-7  # Convergence is quadratic, so the error left is about its square.
LARGEST_FUSED = 8


def solve(a: Array, b: Array) -> Array:
    """a^-1 b by Gauss-Jordan elimination, for an ``a`` that needs no pivoting."""
    n = len(a)
    if n > LARGEST_FUSED:
        return jnp.linalg.solve(a, b)
    table = jnp.concatenate([a, b], axis=1)
    for i in range(n):
        row = table[i : i + 1, 1:] / table[i, 0]
        table = jnp.where(jnp.arange(n)[:, None] == i, row, table[:, 1:] - table[:, :1] * row)
    return table


def optimal_gain(A: Array, B: Array, Q: Array, R: Array) -> tuple[Array, Array]:
    """L = S^-1 B'XA and S = R + B'XB, where X = Q + A'XA - L'SL.

    R may be singular if R + B'QB is not.
    """
    BX = B.T @ _cost_to_go(A, B, Q, R)
    S = R + BX @ B
    return solve(S, BX @ A), S


def kalman_gain(A: Array, C: Array, noise: Array, sensor_noise: Array) -> tuple[Array, Array]:
    """K = P C' S^-1 and S = C P C' + sensor_noise, for the steady predicted covariance P."""
    CP = C @ _cost_to_go(A.T, C.T, noise, sensor_noise)
    S = sensor_noise + CP @ C.T
    return solve(S, CP).T, S


def _gain(A: Array, B: Array, R: Array, X: Array) -> Array:
    BX = B.T @ X
    return solve(R + BX @ B, BX @ A)


def _still_moving(new: Array, old: Array) -> Array:
    return jnp.any(jnp.abs(new - old) > TOLERANCE * jnp.abs(new))


@jax.custom_vjp
def _cost_to_go(A: Array, B: Array, Q: Array, R: Array) -> Array:
    """X by structure-preserving doubling: after k rounds the horizon is 2^k + 1 steps.

    The unknown is X - Q, whose equation has R + B'QB in the place of R.
    """
    n = len(A)
    L = _gain(A, B, R, Q)
    F = A - B @ L
    G = B @ solve(R + B.T @ Q @ B, B.T)
    H = F.T @ Q @ F + L.T @ R @ L

    def double(state: tuple[Array, ...]) -> tuple[Array, ...]:
        F, G, H, _, k = state
        WF, WG = jnp.split(solve(jnp.eye(n) + G @ H, jnp.hstack([F, G])), 2, axis=1)
        longer = H + F.T @ H @ WF
        # Behind a delay the gain is still zero after fewer than n steps.
        moving = _still_moving(B.T @ longer, B.T @ H) | (k < n.bit_length())
        return F @ WF, G + F @ WG @ F.T, longer, moving, k + 1

    start: tuple[Array, ...] = (F, G, H, jnp.array(True), jnp.array(0))
    return Q + lax.while_loop(lambda s: s[3] & (s[4] < MAX_DOUBLINGS), double, start)[2]


def _forward(A: Array, B: Array, Q: Array, R: Array) -> tuple[Array, tuple[Array, ...]]:
    X = _cost_to_go(A, B, Q, R)
    return X, (A, B, R, X)


def _backward(saved: tuple[Array, ...], X_bar: Array) -> tuple[Array, ...]:
    """Implicit differentiation of X = Q + L'RL + F'XF, in which the optimal L may be held fixed."""
    A, B, R, X = saved
    L = _gain(A, B, R, X)
    F = A - B @ L

    def double(state: tuple[Array, ...]) -> tuple[Array, ...]:
        power, total, _, k = state
        longer = total + power @ total @ power.T
        return power @ power, longer, _still_moving(longer, total), k + 1

    start: tuple[Array, ...] = (F, (X_bar + X_bar.T) / 2, jnp.array(True), jnp.array(0))
    Q_bar = lax.while_loop(lambda s: s[2] & (s[3] < MAX_DOUBLINGS), double, start)[1]
    A_bar = 2 * X @ F @ Q_bar
    return A_bar, -A_bar @ L.T, Q_bar, L @ Q_bar @ L.T


_cost_to_go.defvjp(_forward, _backward)
