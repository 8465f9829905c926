"""Whether a fitted model can be trusted, in plain verdicts."""

import numpy as np
from scipy.special import chdtrc

from ...base.checks import Check
from ..core.data import Floats
from ..core.estimate import is_ruled_by_prior
from .correlogram import Correlogram, cross_products
from .mode import Mode
from .results import DIFFERENT_SIGMA, ModelFit
from .sampling import MAX_RHAT, MIN_ESS
from .screening import name_of

LARGEST_AUTOCORRELATION = 0.1
LARGEST_MISFIT = 0.35  # of the observed correlograms' RMS
SIGNIFICANCE = 0.01
NEAR_RIVAL = 10.0  # nats


def check_fit(
    fit: ModelFit, mode: Mode, observed: Correlogram, predicted: Floats
) -> tuple[Check, ...]:
    """Those that are about the posterior itself end with the model's name, in brackets."""
    lanes = mode.posterior.lanes
    conditions = lanes.unit_condition
    rank, count = np.zeros((2, len(conditions)), int)
    for condition in set(conditions):
        own = conditions == condition
        trials, order = np.unique(lanes.unit_trial[own], return_inverse=True)
        # A lone trial is split by its stretches.
        rank[own] = order if len(trials) > 1 else np.arange(own.sum())
        count[own] = rank[own].max() + 1
    halves = (
        ("Split halves", rank % 2 == 0, "odd", "even", "Record more trials."),
        (
            "Drift",
            2 * rank < count,
            "early",
            "late",
            "Learning or fatigue changed the threshold: add practice or breaks, or analyse the "
            "parts separately.",
        ),
    )
    return (
        _sampler(fit),
        _whiteness(mode),
        _correlograms(observed, predicted),
        *(_halves(fit, mode, count == 1, *half) for half in halves if count.max() > 1),
        _rivals(fit, mode),
        _bounds(fit, mode),
    )


def _outcome(name: str, passed: object, verdict: str, problem: str, remedy: str) -> Check:
    if passed:
        return Check(name, "pass", verdict)
    return Check(name, "warn", f"{verdict} {problem}".strip(), remedy)


def _sampler(fit: ModelFit) -> Check:
    c = fit.convergence
    if fit.method == "laplace":
        verdict = "This is the Laplace approximation, a Gaussian around the mode."
        if not c.converged:
            return Check("Convergence", "fail", "No mode was found.", "Run without --quick.")
        return Check("Sampler", "warn", verdict, "Run without --quick before you publish.")
    share = c.divergences / fit.posterior[..., 0].size
    return _outcome(
        "Sampler",
        c.converged and share < 0.02,
        f"R-hat is at most {c.max_rhat:.3f} (limit {MAX_RHAT}) and the effective sample size at "
        f"least {c.min_ess:.0f} (limit {MIN_ESS}); {share:.1%} of the draws diverged.",
        "The chains may have missed part of the posterior.",
        "Fix a parameter that the data do not constrain, or record more trials.",
    )


def _whiteness(mode: Mode) -> Check:
    lanes = mode.posterior.lanes
    innovations, filters = mode.posterior.innovations(mode.theta)
    z = np.where(lanes.scored, innovations, 0) / np.sqrt(filters.variance[lanes.cell, None])
    products = cross_products(z, z, np.arange(round(lanes.data.frame_rate / 2) + 1)).sum(0)
    worst = 1 + np.argmax(np.abs(products[1:]))
    correlation = products[worst] / products[0]
    return _outcome(
        "Whiteness",
        abs(correlation) < max(LARGEST_AUTOCORRELATION, 4 / np.sqrt(lanes.scored.sum())),
        f"What the model leaves unexplained correlates from frame to frame by at most "
        f"{abs(correlation):.2f} (at a distance of {worst}).",
        "The movement has structure that the model lacks, which can bias small thresholds.",
        "Compare the models' thresholds, and look for smoothing or slow polling in the device.",
    )


def _correlograms(observed: Correlogram, predicted: Floats) -> Check:
    excess = np.mean((observed.mean - predicted) ** 2 - 1.2 * observed.error**2)
    misfit = np.sqrt(np.maximum(excess, 0) / np.mean(observed.mean**2))
    return _outcome(
        "Correlograms",
        misfit < LARGEST_MISFIT,
        f"Beyond their noise, the correlograms differ from the model's by {misfit:.0%}.",
        "The model does not follow the target as the participant did.",
        "Look at the correlograms; try another model, or --parameter lag=per-condition.",
    )


def _halves(
    fit: ModelFit,
    mode: Mode,
    lone: np.ndarray,
    name: str,
    first: np.ndarray,
    a: str,
    b: str,
    remedy: str,
) -> Check:
    """Each half has twice the whole's variance, so their difference has four times.

    A condition's ``lone`` unit goes in both halves.
    """
    one, other = (np.log(mode.sigma(mode.refit(half | lone))) for half in (first, ~first))
    draws = np.log([e.draws for e in fit.estimates if e.name == "sigma"])
    difference = other - one
    squares = np.sum((difference / (2 * draws.std(1))) ** 2)
    # Satterthwaite's correction, since the conditions' errors are correlated.
    scale = np.sum(np.corrcoef(draws) ** 2) / len(draws)
    ratios = np.exp(difference)
    span = f" (by condition, {ratios.min():.2f} to {ratios.max():.2f})" if len(draws) > 1 else ""
    return _outcome(
        name,
        chdtrc(len(draws) / scale, squares / scale) > SIGNIFICANCE,
        f"Thresholds from the {b} trials are {np.exp(difference.mean()):.2f} times those from the "
        f"{a} ones{span}.",
        "That is more than their uncertainty allows.",
        remedy,
    )


def _rivals(fit: ModelFit, mode: Mode) -> Check:
    name, sigma = f"Rival modes ({fit.model})", mode.sigma(mode.theta)
    for theta, behind, set_aside in mode.rivals:
        other = mode.sigma(theta)
        if behind < NEAR_RIVAL and np.abs(np.log(other / sigma)).max() > DIFFERENT_SIGMA:
            standing = (
                f"fits single frames about as well or better ({-behind:+.0f} nats). It was set "
                "aside, because it predicts the response's path much worse"
                if set_aside
                else f"fits only {behind:.1f} nats worse. Clustered intervals allow for it"
            )
            values = ", ".join(f"{value:.3g}" for value in other)
            verdict = f"Another solution, with sigma {values}, {standing}."
            return Check(name, "warn", verdict, "Trust this model only where others agree with it.")
    return Check(name, "pass", "No search found a close rival with other thresholds.")


def _bounds(fit: ModelFit, mode: Mode) -> Check:
    problems = []
    for term in mode.posterior.layout.free:
        low, high = np.array(term.bounds) * term.shown
        draws = fit.posterior[..., term.at]
        margin = 0.03 * (high - low) if np.isfinite(high - low) else 0
        # Near zero a noise is merely absent, but a lag is suspect.
        pressing = (draws > high - margin) | (draws < low + margin) * (
            low != 0 or term.name == "lag"
        )
        if pressing.mean((0, 1)).max() > 0.25:
            problems.append(f"{term.name} presses on a bound of its prior")
    problems += [
        f"sigma in {name_of(cell)} is ruled by its prior"
        for cell, sigma in fit.sigma.items()
        if is_ruled_by_prior(sigma)
    ]
    name = f"Priors and bounds ({fit.model})"
    if not problems:
        return Check(
            name, "pass", "The data constrain every sigma, and nothing presses on a bound."
        )
    remedy = "Record more trials, or try another prior with --parameter and see what moves."
    return Check(name, "warn", f"In this fit, {'; '.join(problems)}.", remedy)
