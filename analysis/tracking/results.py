"""What a tracking fit returns: plain arrays and tables, usable without JAX."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ...base.checks import Check
from ..core.data import Exclusion, Floats, TrackingData
from ..core.estimate import Estimate
from .settings import PUBLISHED_MODELS

Cell = tuple[str, str]
"""A condition and an axis."""
DIFFERENT_SIGMA = 0.25
"""In log sigma: the smallest disagreement between two fits that deserves a warning."""


@dataclass(frozen=True)
class Convergence:
    """Whether a fit can be trusted. R-hat and ESS are over the sigmas; NaN for Laplace fits."""

    converged: bool
    max_rhat: float
    min_ess: float
    divergences: int


class FittedLoop(NamedTuple):
    """One cell's closed loop at the mode: ``loop.Loop``'s matrices, on (x - centre) / scale."""

    loop: tuple[Floats, ...]
    lag: float
    offset: float
    centre: float
    scale: float


@dataclass(frozen=True, eq=False, repr=False)
class ModelFit:
    """One model fitted to one participant.

    Attributes:
        estimates: Every free parameter in the data's units, with the reported intervals.
        posterior: The plain posterior, (chains, draws, estimates).
        sigma: The threshold of every cell; cells that share one hold the same estimate.
        log_likelihood: (chains, draws, units) for the first draws of each chain. A unit is a
            trial, or a stretch of a long one.
        log_likelihood_at_mode: Summed over the scored frames.
        priors: Each parameter's prior or fixed value, in words.
    """

    model: str
    method: Literal["nuts", "laplace"]
    estimates: tuple[Estimate, ...]
    posterior: Floats
    sigma: dict[Cell, Estimate]
    log_likelihood: Floats
    log_likelihood_at_mode: float
    convergence: Convergence
    priors: dict[str, str]
    checks: tuple[Check, ...] = ()
    loops: dict[Cell, FittedLoop] = field(default_factory=dict)

    def __repr__(self) -> str:
        return "\n  ".join(
            [f"<ModelFit of {self.model}, by {self.method}>", *map(repr, self.estimates)]
        )


@dataclass(frozen=True, eq=False)
class Score:
    """How well a model predicts held-out trials.

    ``waic`` is on the deviance scale. ``elpd_diff`` is against the best model, so at most 0.
    ``pointwise`` holds ``elpd_loo``'s term for each unit. ``refitted`` says that PSIS-LOO was
    unreliable, so that ``elpd_loo`` comes from refits over folds of trials.
    """

    waic: float
    akaike_weight: float
    elpd_loo: float
    elpd_diff: float
    elpd_diff_se: float
    max_pareto_k: float
    refitted: bool
    pointwise: Floats = field(repr=False)
    n_parameters: int

    def is_level_with(self, other: "Score") -> bool:
        """At most two standard errors behind it."""
        behind = other.pointwise - self.pointwise
        return bool(behind.sum() <= 2 * standard_error(behind))


def standard_error(terms: Floats) -> float:
    """Of their sum."""
    return float(np.sqrt(len(terms) * terms.var()))


@dataclass(frozen=True, eq=False)
class Correlograms:
    """Correlation of target steps with later response steps, at ``lags`` seconds.

    ``agreement`` is, by model, the correlation of its correlograms with the observed ones.
    """

    lags: Floats
    observed: dict[Cell, Floats]
    predicted: dict[str, dict[Cell, Floats]]
    agreement: dict[str, float]


@dataclass(frozen=True, eq=False, repr=False)
class TrackingResult:
    """All models fitted to one participant's tracking, compared and checked.

    Attributes:
        data: The trials as fitted: excluded trials are gone and excluded frames are NaN.
        headline: The model to lead with; None if no fit converged.
        untracked: Cells in which the target was not tracked. They have no threshold.
        step_sd: The target's RMS step per frame.
        intervals: A sentence that says what the reported intervals are.
        methods: Sentences for the report's methods text, describing what ran.
        cross_validation: On request, a row per model and held-out condition, with the columns
            ``model, held_out, log_likelihood, delta, sigma``.
    """

    data: TrackingData
    fits: dict[str, ModelFit]
    scores: dict[str, Score]
    headline: str | None
    correlograms: Correlograms
    data_checks: tuple[Check, ...]
    exclusions: tuple[Exclusion, ...]
    untracked: tuple[Cell, ...]
    step_sd: dict[Cell, float]
    intervals: str
    methods: tuple[str, ...]
    cross_validation: pd.DataFrame | None = None

    def __repr__(self) -> str:
        return f"<TrackingResult of {', '.join(self.fits)}; the headline is {self.headline}>"

    @property
    def checks(self) -> tuple[Check, ...]:
        """Those of the data and of the headline model, and any doubt about the published one."""
        if self.headline is None:
            remedy = "Record more trials, or fix a parameter that the data do not constrain."
            return (*self.data_checks, Check("Convergence", "fail", "No fit converged.", remedy))
        others = self.fits[self.published or self.headline].checks
        doubts = (
            c for c in others if c.name.endswith(f"({self.published})") and c.status != "pass"
        )
        own = *self.fits[self.headline].checks, self._dependence_on_model(self.headline)
        return tuple(dict.fromkeys((*self.data_checks, *own, *doubts)))

    def _dependence_on_model(self, headline: str) -> Check:
        def conflict(a: Estimate, b: Estimate) -> bool:
            outside = not (a.low <= b.mean <= a.high or b.low <= a.mean <= b.high)
            return outside and abs(np.log(a.mean / b.mean)) > DIFFERENT_SIGMA

        for name, fit in self.fits.items():
            if fit.convergence.converged and self.scores[name].is_level_with(self.scores[headline]):
                for cell, ours in self.fits[headline].sigma.items():
                    if conflict(ours, theirs := fit.sigma[cell]):
                        verdict = (
                            f"The {name} model predicts about as well as the {headline} model, "
                            f"but puts a threshold at {theirs.mean:.3g} and not {ours.mean:.3g}. "
                            "These data cannot decide between them."
                        )
                        remedy = "Add a condition of another difficulty, or report both."
                        return Check("Choice of model", "warn", verdict, remedy)
        verdict = "No model that predicts about as well gives clearly other thresholds."
        return Check("Choice of model", "pass", verdict)

    @property
    def published(self) -> str | None:
        """The published method's model: the converged one of the paper's four with least WAIC."""
        candidates = [
            name
            for name, fit in self.fits.items()
            if name in PUBLISHED_MODELS and fit.convergence.converged
        ]
        return min(candidates, key=lambda name: self.scores[name].waic, default=None)
