"""Fits to simulated sessions, as jobs whose results depend on nothing but their seeds."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ...base.errors import UserError
from ...base.progress import Progress
from ..core.estimate import Estimate
from ..core.jobs import STORE, Failure, run_jobs
from ..core.wording import counted
from ..tracking.engine.lanes import lay_out
from ..tracking.fitting import fit_model
from ..tracking.free_hand.fitting import fit_free_hand
from ..tracking.models import find_model
from ..tracking.results import Convergence, ModelFit
from ..tracking.scores import waic
from ..tracking.screening import screen
from ..tracking.settings import FREE_HAND, Settings
from .scenario import Scenario

RANK_DRAWS = 99
"""The truth is ranked among so many draws, spread over all chains to be nearly independent."""


@dataclass(frozen=True)
class FitJob:
    """``settings.seed`` seeds the data too, so jobs that differ only in ``model`` share them."""

    scenario: Scenario
    model: str
    settings: Settings


@dataclass(frozen=True)
class Recovered:
    """One estimate beside its truth. ``rank`` counts the posterior draws below the truth.

    An upper bound has a ``low`` of 0.
    """

    parameter: str
    condition: str
    axis: str
    true: float
    mean: float = np.nan
    low: float = np.nan
    high: float = np.nan
    rank: float = np.nan


@dataclass(frozen=True)
class Outcome:
    """What is kept of a fit. One that failed has an ``error``, and its truths with no estimates."""

    recovered: tuple[Recovered, ...]
    convergence: Convergence = Convergence(False, np.nan, np.nan, 0)  # noqa: RUF009
    waic: float = np.nan
    error: str = ""

    @property
    def status(self) -> str:
        if self.error:
            return "failed"
        return "converged" if self.convergence.converged else "not converged"


def seed_for(seed: int, *place: int) -> int:
    """A seed of its own for each place in a study, whatever the study's size."""
    return int(np.random.SeedSequence(seed, spawn_key=place).generate_state(1)[0])


def model_name(name: str) -> str:
    """Of a model that can be fitted, as it is spelt in tables."""
    return FREE_HAND if name.strip().lower() == FREE_HAND else find_model(name).name


def fit_settings(scenario: Scenario, *, known: bool, quick: bool, intervals: str) -> Settings:
    """With ``known``, the fit is told the observer's lag and offset."""
    if intervals not in ("clustered", "posterior"):
        raise UserError(f"--intervals is clustered or posterior, not {intervals!r}.")
    settings = Settings(
        quick=quick, intervals="clustered" if intervals == "clustered" else "posterior"
    )
    told = {"lag": scenario.observer.lag, "offset": scenario.observer.offset}
    return replace(settings, parameters=told) if known else settings


def run_fits(
    places: Sequence[dict[str, object]],
    jobs: Sequence[FitJob],
    out: str | Path | None,
    workers: int | None,
    scheduler: str | None,
    progress: Progress,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row per estimate and a row per fit, each opening with its job's entry in ``places``.

    Finished jobs are kept in ``out``, and never run twice.
    """
    progress(f"Simulating and fitting, {len(jobs)} in all")
    results = run_jobs(
        simulate_and_fit,
        jobs,
        workers=joblib.cpu_count() if workers is None else workers,
        scheduler=scheduler,
        store=None if out is None else Path(out) / STORE,
        progress=progress,
    )
    estimates, fits = [], []
    for place, job, fit in zip(places, jobs, results, strict=True):
        if isinstance(fit, Failure):
            fit = Outcome(_truths(job), error=fit.message)
        estimates += [place | asdict(row) | {"status": fit.status} for row in fit.recovered]
        fits.append(
            place
            | {"seed": job.settings.seed, "waic": fit.waic, "status": fit.status}
            | {key: getattr(fit.convergence, key) for key in ("max_rhat", "min_ess", "divergences")}
            | {"error": fit.error}
        )
    return pd.DataFrame(estimates), pd.DataFrame(fits)


def simulate_and_fit(job: FitJob, progress: Progress) -> Outcome:
    # One BLAS thread: the sums then round alike however many workers there are.
    with threadpool_limits(1):
        fit = _fit(job)
    draws = fit.posterior.reshape(-1, len(fit.estimates))
    thinned = draws[np.linspace(0, len(draws) - 1, RANK_DRAWS).astype(int)]

    def beside_truth(estimate: Estimate, draws: np.ndarray) -> Recovered:
        true = _truth(job.scenario, estimate.name, estimate.condition)
        return Recovered(
            *(estimate.name, estimate.condition, estimate.axis, true),
            mean=estimate.mean,
            low=estimate.low,
            high=estimate.high,
            rank=float((draws < true).sum()),
        )

    is_actor = job.model != FREE_HAND
    recovered = (
        beside_truth(estimate, own)
        for estimate, own in zip(fit.estimates, thinned.T, strict=True)
        if is_actor or (estimate.name == "sigma" and estimate.condition in job.scenario.labels)
    )
    return Outcome(tuple(recovered), fit.convergence, waic(fit) if is_actor else np.nan)


def _fit(job: FitJob) -> ModelFit:
    """An actor's own data are fitted as they are. All else is screened, as in ``analyze``."""
    scenario = job.scenario
    data = scenario.simulate(job.settings.seed)
    cells = tuple((condition, axis) for condition in data.conditions for axis in data.axes)
    if scenario.hand or job.model == FREE_HAND:
        data, cells, *_ = screen(data, keep_all=False)
    if job.model == FREE_HAND:
        return fit_free_hand(data, cells, job.settings)
    measured = tuple(cell for cell in cells if cell[0] in scenario.labels)
    return fit_model(lay_out(data, measured), job.model, job.settings)[0]


def count_outcomes(fits: pd.DataFrame) -> str:
    """A sentence on a table with a row per fit."""
    counts = fits["status"].value_counts()
    if counts.get("converged", 0) == len(fits):
        text = f"All {len(fits)} fits converged." if len(fits) > 1 else "The fit converged."
    else:
        text = (
            f"Of {counted(len(fits), 'fit')}, {counts.get('not converged', 0)} did not converge "
            f"and {counts.get('failed', 0)} failed; fits.csv has the details."
        )
    diverged = (fits["divergences"] > 0).sum()
    return f"{text} {diverged} had divergent transitions." if diverged else text


def _truth(scenario: Scenario, name: str, condition: str) -> float:
    """NaN for a parameter that the observer's own model lacks."""
    observer = scenario.observer
    if name == "sigma":
        return observer.sigma[condition]
    values = {**observer.parameters, "lag": observer.lag, "offset": observer.offset}
    if "sigma_r" in values:  # To the fit, rounding to whole pixels is read-out noise.
        values["sigma_r"] = float(np.hypot(values["sigma_r"], observer.pixel / 12**0.5))
    return values.get(name, np.nan)


def _truths(job: FitJob) -> tuple[Recovered, ...]:
    scenario = job.scenario
    assert scenario.protocol.tracking is not None
    others = [name for name, value in scenario.observer.parameters.items() if value]
    others += [name for name in ("lag", "offset") if name not in job.settings.parameters]
    names = [("sigma", label) for label in scenario.labels]
    names += [(name, "") for name in others if job.model != FREE_HAND]
    return tuple(
        Recovered(name, label, axis, _truth(scenario, name, label))
        for name, label in names
        for axis in "xy"[: scenario.protocol.tracking.axes]
    )
