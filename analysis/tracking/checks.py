"""Whether a fitted model can be trusted, in plain verdicts."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from ..core.data import Floats
from ..core.estimate import is_ruled_by_prior
from ..core.findings import Finding, Kind, checked
from .correlogram import Correlogram, cross_products
from .mode import Mode
from .results import DIFFERENT_SIGMA, LAPLACE, PRIORS, RIVALS, Convergence, ModelFit
from .sampling import MAX_RHAT, MIN_ESS
from .screening import name_of

LARGEST_AUTOCORRELATION = 0.1
LARGEST_MISFIT = 0.35  # of the observed correlograms' RMS
SIGNIFICANCE = 0.01
NEAR_RIVAL = 10.0  # nats
NO_MODE = Kind("Convergence", "fail", "No mode was found.", "Run without --quick.")


def check_fit(
    fit: ModelFit, mode: Mode, observed: Correlogram, predicted: Floats
) -> tuple[Finding, ...]:
    lanes = mode.posterior.lanes
    conditions = lanes.cluster_condition
    rank, count = np.zeros((2, len(conditions)), int)
    for condition in set(conditions):
        own = conditions == condition
        trials, order = np.unique(lanes.cluster_trial[own], return_inverse=True)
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
    checks = (
        _sampler(fit),
        _whiteness(mode),
        _correlograms(observed, predicted),
        *(_halves(fit, mode, count == 1, *half) for half in halves if count.max() > 1),
        _rivals(mode),
        _bounds(fit, mode),
    )
    return tuple(replace(check, task="tracking", model=fit.model) for check in checks)


def _sampler(fit: ModelFit) -> Finding:
    if fit.method == "laplace":
        return LAPLACE() if fit.convergence.converged else NO_MODE()
    return check_sampler(fit.convergence, fit.posterior[..., 0].size)


def check_sampler(c: Convergence, draws: int) -> Finding:
    share = c.divergences / draws
    return checked(
        "Sampler",
        c.converged and share < 0.02,
        "R-hat is at most {max_rhat:.3f} (limit {rhat_limit}) and the effective sample size at "
        "least {min_ess:.0f} (limit {ess_limit}); {share:.1%} of the draws diverged.",
        "The chains may have missed part of the posterior.",
        "Fix a parameter that the data do not constrain, or record more trials.",
    )(**vars(c), share=share, rhat_limit=MAX_RHAT, ess_limit=MIN_ESS)


def _whiteness(mode: Mode) -> Finding:
    lanes = mode.posterior.lanes
    innovations, filters = mode.posterior.innovations(mode.theta)
    z = np.where(lanes.scored, innovations, 0) / np.sqrt(filters.variance[lanes.cell, None])
    products = cross_products(z, z, np.arange(round(lanes.data.frame_rate / 2) + 1)).sum(0)
    worst = 1 + np.argmax(np.abs(products[1:]))
    correlation = products[worst] / products[0]
    return checked(
        "Whiteness",
        abs(correlation) < max(LARGEST_AUTOCORRELATION, 4 / np.sqrt(lanes.scored.sum())),
        "What the model leaves unexplained correlates from frame to frame by at most "
        "{correlation:.2f} (at a distance of {frames}).",
        "The movement has structure that the model lacks, which can bias small thresholds.",
        "Compare the models' thresholds, and look for smoothing or slow polling in the device.",
    )(correlation=abs(correlation), frames=worst)


def _correlograms(observed: Correlogram, predicted: Floats) -> Finding:
    excess = np.mean((observed.mean - predicted) ** 2 - 1.2 * observed.error**2)
    misfit = np.sqrt(np.maximum(excess, 0) / np.mean(observed.mean**2))
    return checked(
        "Correlograms",
        misfit < LARGEST_MISFIT,
        "Beyond their noise, the correlograms differ from the model's by {misfit:.0%}.",
        "The model does not follow the target as the participant did.",
        "Look at the correlograms; try another model, or --parameter lag=per-condition.",
    )(misfit=misfit)


def _halves(
    fit: ModelFit,
    mode: Mode,
    lone: np.ndarray,
    name: str,
    first: np.ndarray,
    a: str,
    b: str,
    remedy: str,
) -> Finding:
    """Each half has twice the whole's variance, so their difference has four times.

    A condition's ``lone`` cluster goes in both halves.
    """
    one, other = (np.log(mode.sigma(mode.refit(half | lone))) for half in (first, ~first))
    draws = np.log([e.draws for e in fit.estimates if e.name == "sigma"])
    difference = other - one
    squares = np.sum((difference / (2 * draws.std(1))) ** 2)
    # Satterthwaite's correction, since the conditions' errors are correlated.
    scale = np.sum(np.corrcoef(draws) ** 2) / len(draws)
    ratios = np.exp(difference)
    span = " (by condition, {least:.2f} to {most:.2f})" if len(draws) > 1 else ""
    return checked(
        name,
        chdtrc(len(draws) / scale, squares / scale) > SIGNIFICANCE,
        f"Thresholds from the {b} trials are {{ratio:.2f}} times those from the {a} ones{span}.",
        "That is more than their uncertainty allows.",
        remedy,
    )(ratio=np.exp(difference.mean()), least=ratios.min(), most=ratios.max())


def _rivals(mode: Mode) -> Finding:
    sigma = mode.sigma(mode.theta)
    for theta, behind, set_aside in mode.rivals:
        other = mode.sigma(theta)
        if behind < NEAR_RIVAL and np.abs(np.log(other / sigma)).max() > DIFFERENT_SIGMA:
            standing = (
                "fits single frames about as well or better ({ahead:+.0f} nats). It was set "
                "aside, because it predicts the response's path much worse"
                if set_aside
                else "fits only {behind:.1f} nats worse. Clustered intervals allow for it"
            )
            verdict = f"Another solution, with sigma {{sigma}}, {standing}."
            remedy = "Trust this model only where others agree with it."
            kind = Kind(RIVALS, "warn", verdict, remedy, mark="rival mode")
            return kind(sigma=[f"{value:.3g}" for value in other], behind=behind, ahead=-behind)
    return Kind(RIVALS, "pass", "No search found a close rival with other thresholds.")()


def _bounds(fit: ModelFit, mode: Mode) -> Finding:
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
    if not problems:
        return Kind(
            PRIORS, "pass", "The data constrain every sigma, and nothing presses on a bound."
        )()
    remedy = "Record more trials, or try another prior with --parameter and see what moves."
    return Kind(PRIORS, "warn", "In this fit, {problems}.", remedy)(problems=problems)
