"""The free-hand posterior. In cell c the frequency response is

    H_c = hand x gain_c x delay_c x blur_c x kalman(tau_c)

The hand is any smooth impulse response, the same in all conditions of an axis. It is linear given
the rest, so it is solved for and not sampled. tau is the filter's time constant: for a random walk,
sigma over the step. Times are in ticks of 1/60 s, so that the priors hold at any frame rate.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from numpyro.distributions import Normal

from ..engine.likelihood import with_slopes
from ..engine.nuts import run_chain
from ..engine.programs import Program

DELAY_SD = 6.0  # ticks
BLUR_SD = 4.0
"""Of the variance, in ticks², by which a condition's hand is smoother or crisper than the rest."""
GAIN_SD = 0.04
BELIEF = (-6.5, 2.0)
"""The mean and SD of log belief: the believed noise in the velocity over that in the position."""
LEAD = (2.0, 1.0)
"""The same for the ticks by which the estimated velocity leads the estimate."""
LEAD_SD = 6.0
"""Of that lead on a smooth path. There the velocity is real, so a lead of zero must be allowed."""


class Inputs(NamedTuple):
    """Arrays have a row per cell unless noted. The target's law is as in ``Task``."""

    value: Any  # (cells, bands), complex
    weight: Any
    omega: Any  # (bands,), radians per frame
    tick: Any  # frames
    stiffness: Any
    damping: Any
    is_walk: Any
    tau_of: Any  # (cells, taus): each cell's tau, from the sampled ones
    tau_prior: Any  # (4, taus): see ``_log_prior``
    hand_of: Any  # (hands, cells): ones and zeros
    basis: Any  # (bands, splines), complex
    products: Any  # (bands, splines x splines): the real part of conj(basis) x basis
    ridge: Any  # (splines,): the prior precision of each spline's share of the gain


class Values(NamedTuple):
    tau: Any
    delay: Any
    blur: Any
    gain: Any
    belief: Any
    lead: Any


def constrain(theta: Any, inputs: Inputs, numpy: Any = jnp) -> Values:
    """theta is the taus, then standard normal deviates. Further axes of theta come last."""
    (hands, cells), taus = inputs.hand_of.shape, inputs.tau_of.shape[1]
    ends = [taus + n for n in (0, cells, 2 * cells, 3 * cells, 3 * cells + hands)]
    tau, delay, blur, gain, belief, lead = numpy.split(theta, ends)
    return Values(
        tau=2 * numpy.logaddexp(0, tau),
        delay=DELAY_SD * delay,
        blur=BLUR_SD * blur,
        gain=numpy.exp(GAIN_SD * gain),
        belief=numpy.exp(BELIEF[0] + BELIEF[1] * belief),
        lead=numpy.where(inputs.is_walk, numpy.exp(LEAD[0] + LEAD[1] * lead), LEAD_SD * lead),
    )


def kalman(z: Array, sigma: Any, s: Any, v: Any, k: Any, damping: Any, lead: Any) -> Array:
    """The steady filter's estimate of x, plus ``lead`` times that of its velocity, at z = e^-iw.

    The observer believes in x' = x + u + s noise, u' = damping u - k x + v noise (Eqs. S28 to
    S30), seen with noise sigma. With a(z) for that law's denominator, a(z) times what is seen is a
    moving average m(z) of the innovations. m is fixed by the spectrum at 0 and at Nyquist, and by
    m_0 m_2 = sigma² a_2.
    """
    a1, a2 = -1 - damping, damping + k
    at_0 = jnp.sqrt((sigma * k) ** 2 + (s * (1 - damping)) ** 2 + v**2)
    at_pi = jnp.sqrt((sigma * (1 - a1 + a2)) ** 2 + (s * (1 + damping)) ** 2 + v**2)
    mean = (at_0 + at_pi) / 2
    m0 = (mean + jnp.sqrt(mean**2 - 4 * a2 * sigma**2)) / 2
    innovation = m0 * (1 + z * (a1 + z * a2)) / (m0 + z * ((at_0 - at_pi) / 2 + z * (mean - m0)))
    estimate, next_frame = 1 - (sigma / m0) ** 2 * innovation, (1 - innovation) * z.conj()
    return estimate + lead * (next_frame - estimate)


def before_hand(theta: Array, inputs: Inputs) -> Array:
    """(cells, bands): all of H but the hand."""
    values, tick, walk = constrain(theta, inputs), inputs.tick, inputs.is_walk
    tau = tick * (inputs.tau_of * values.tau).sum(1, keepdims=True)
    belief, lead = ((inputs.hand_of.T * x).sum(1, keepdims=True) for x in values[-2:])
    # The true source of noise has SD 1. On a smooth path, the one imagined is in the position.
    s, v = jnp.where(walk, 1, 100 * belief * tick), jnp.where(walk, belief / tick, 1)
    law = inputs.stiffness[:, None], inputs.damping[:, None]
    sigma, z = jnp.where(walk, tau, tau**2), jnp.exp(-1j * inputs.omega)
    omega = inputs.omega * tick
    smoothing = values.blur[:, None] / 2 * omega**2 / (1 + 6 * omega**2)
    own = values.gain[:, None] * jnp.exp(-smoothing - 1j * omega * values.delay[:, None])
    return own * kalman(z, sigma, s, v, *law, tick * lead)


def best_hand(filters: Array, inputs: Inputs) -> tuple[Array, Array]:
    """The hand's frequency response in each cell, and its penalty, by ridge regression."""
    size = len(inputs.ridge)
    power = inputs.hand_of @ (inputs.weight * (filters.real**2 + filters.imag**2))
    gram = (power @ inputs.products).reshape(-1, size, size) + jnp.diag(inputs.ridge)
    cross = inputs.weight * filters * inputs.value.conj()
    right = inputs.hand_of @ (cross.real @ inputs.basis.real - cross.imag @ inputs.basis.imag)

    def eliminate(i: Array, table: Array) -> Array:  # LAPACK cannot run inside one kernel.
        row = table[:, i, None] / table[:, i, i, None, None]
        return jnp.where(jnp.arange(size)[:, None] == i, row, table - table[:, :, i, None] * row)

    shares = lax.fori_loop(0, size, eliminate, jnp.dstack([gram, right[..., None]]))[..., -1]
    per_cell = inputs.hand_of.T @ shares
    response = per_cell @ inputs.basis.real.T + 1j * (per_cell @ inputs.basis.imag.T)
    return response, (inputs.ridge * shares**2).sum()


def _log_prior(theta: Array, inputs: Inputs) -> Array:
    """tau is flat up to a knee and then falls as a power; or it is log-normal, or both."""
    knee, power, centre, precision = inputs.tau_prior
    raw, rest = jnp.split(theta, [len(knee)])
    log_tau = jnp.log(constrain(theta, inputs).tau)
    falling = jax.nn.softplus(power * (log_tau - jnp.log(knee)))
    normal = precision * (log_tau - jnp.log(centre)) ** 2 / 2 + (precision > 0) * log_tau
    return (jax.nn.log_sigmoid(raw) - falling - normal).sum() + Normal().log_prob(rest).sum()


@jax.jit
def _gradient(theta: Array, inputs: Inputs) -> Array:
    """The potential, then its gradient. At its best, the hand's own slope adds nothing.

    The hand is maximised over and not integrated out: the volume of a flat prior on it would
    favour large tau, which no data asked for.
    """

    def potential(theta: Array) -> Array:
        filters = before_hand(theta, inputs)
        hand, penalty = best_hand(lax.stop_gradient(filters), inputs)
        miss = inputs.value - hand * filters
        squares = (inputs.weight * (miss.real**2 + miss.imag**2)).sum()
        return (squares + penalty) / 2 - _log_prior(theta, inputs)

    return jnp.append(*jax.value_and_grad(potential)(theta))


def _potential(theta: Array, inputs: Inputs) -> Array:
    both = _gradient(lax.stop_gradient(theta), inputs)
    return with_slopes(both[0], both[1:], theta)


def _explain(theta: Array, inputs: Inputs) -> tuple[Array, Array]:
    """The hand, and all that comes before it."""
    filters = before_hand(theta, inputs)
    return best_hand(filters, inputs)[0], filters


gradient = Program(_gradient, "free-hand gradient")
explain = Program(_explain, "free-hand explain")
chain = Program(partial(run_chain, _potential), "free-hand chain")
