"""The free-hand posterior's mode and draws, allowing for how trials vary."""

from dataclasses import dataclass
from functools import partial

import jax
import numpy as np
from scipy.optimize import minimize

from ...core.data import Floats
from ..intervals import FALLBACK_WIDENING, student_widening
from ..results import Convergence
from ..sampling import Density, sample
from . import model
from .design import Design
from .transfer import HERTZ, Complex

UNSEEN_SD = 5.0
"""Of tau², in ticks²: a lag or lead in one condition's hand that is shaped like the filter itself.
Time constants add as squares, and no data can tell such a lag from noise in the percept."""


@dataclass(frozen=True, eq=False)
class Peak:
    """The mode. ``hand`` and ``filters`` are (cells, bands), and their product is the fitted H."""

    design: Design
    inputs: model.Inputs
    theta: Floats
    hand: Complex
    filters: Complex

    @property
    def tau(self) -> Floats:
        """Of each cell."""
        return self.inputs.tau_of @ model.constrain(self.theta, self.inputs, np).tau

    def trial_scores(self) -> list[tuple[Floats, Floats]]:
        """For each cell: how hard each cluster pulls on log tau, and its information about it.

        What a cluster's own latency and gain would explain is taken out first.
        """
        scores = []
        for t, fitted, tau in zip(
            self.design.transfers, self.hand * self.filters, self.tau.clip(5), strict=True
        ):
            lag = 2j * np.pi * HERTZ / 60 * tau
            slope, *others = fitted * [-lag / (1 + lag), lag, 1 + 0 * lag]
            for other in others:  # The two are orthogonal.
                slope = slope - other * (t.weight @ (slope * other.conj()).real) / (
                    t.weight @ abs(other) ** 2
                )
            pulls = (t.pulls + t.shares * (t.value - fitted)) @ slope.conj()
            scores.append((pulls.real, t.shares @ abs(slope) ** 2))
        return scores


def find_peak(design: Design, inputs: model.Inputs, start: Floats | None = None) -> Peak:
    potential = partial(_potential, jax.device_put(inputs))
    hands, cells = inputs.hand_of.shape
    # The ceiling is the nearest guess that needs no fit.
    guess = np.linalg.lstsq(inputs.tau_of, design.tau(design.ceiling).clip(max=100))[0] / 2
    starts = [np.r_[share * guess, np.zeros(3 * cells + 2 * hands)] for share in (0.15, 0.7)]
    found = (
        minimize(potential, theta, jac=True, method="BFGS", options={"gtol": 0.01, "maxiter": 300})
        for theta in (starts if start is None else [start])
    )
    theta = min(found, key=lambda result: result.fun).x
    return Peak(design, inputs, theta, *jax.device_get(model.explain(theta, inputs)))


def overdispersion(peak: Peak) -> float:
    """How many times more the clusters disagree about tau than their noise explains."""
    squares, freedom = 0.0, 0
    for pulls, information in peak.trial_scores():
        known = information > 0
        pulls, information = pulls[known], information[known]
        squares += np.sum(
            (pulls - information * pulls.sum() / information.sum()) ** 2 / information
        )
        freedom += len(pulls) - 1
    if freedom < 2:
        return FALLBACK_WIDENING
    return max(1.0, float(squares / freedom * student_widening(freedom + 1) ** 2))


def draw(peak: Peak, rng: np.random.Generator) -> tuple[model.Values, Convergence]:
    """Each value is (parameters, chains, draws)."""
    inputs = jax.device_put(peak.inputs)
    potential = partial(_potential, inputs)
    moves = 1e-4 * np.eye(len(peak.theta))
    slopes = [potential(peak.theta + move)[1] - potential(peak.theta - move)[1] for move in moves]
    values, vectors = np.linalg.eigh((np.array(slopes) + np.transpose(slopes)) / 4e-4)
    root = vectors / np.sqrt(np.abs(values).clip(0.02))
    density = Density(potential, partial(model.chain, inputs))
    watched = slice(peak.inputs.tau_of.shape[1])
    theta, convergence = sample(density, peak.theta, root, watched, rng, True, is_skewed=True)
    return model.constrain(np.moveaxis(theta, 2, 0), peak.inputs, np), convergence


def with_unseen_lag(tau: Floats, rng: np.random.Generator) -> Floats:
    """(draws, taus) of the filter as it acts, to those of the percept alone."""
    return np.sqrt(np.abs(tau**2 + rng.normal(0, UNSEEN_SD, tau.shape)))


def _potential(inputs: model.Inputs, theta: Floats) -> tuple[float, Floats]:
    both = np.asarray(model.gradient(theta, inputs))
    return (both[0], both[1:]) if np.isfinite(both).all() else (np.inf, np.zeros_like(theta))
