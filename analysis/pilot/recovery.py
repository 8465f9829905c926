"""Parameter recovery (Appendix 3, Figure 3B), and simulation-based calibration of the sampler."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ...experiments.schema.protocol import Protocol
from ..core.limits import check_datasets, check_seed
from ..tracking.settings import FREE_HAND
from . import recovery_page
from .fits import FitJob, fit_settings, model_name, run_fits, seed_for
from .result import PilotResult
from .scenario import PAPER_RANGES, ExpectedObserver, Scenario, make_scenario, paper_scenario
from .tables import RecoveryTables

PAPER_TRIALS = (10, 25, 50)
PAPER_FRAMES = 720
CALIBRATION_SPREAD = 0.5
"""The SD in log units of the priors around a given observer."""


class Recovery(RecoveryTables, PilotResult):
    """How well fits recover the parameters that made their data.

    Attributes:
        table: A row per data set, number of trials and estimate. A failed fit keeps its rows,
            with no estimates.
        fits: A row per fit, with its seed and whether it converged.
        model: The model that was fitted.
        is_paper: The observers come from the paper's ranges, not from ``scenario``.
        sbc: The truths were drawn from the fit's own priors, so their ranks should be uniform.
    """

    command = "recovery"
    title = "Parameter recovery"
    sections = recovery_page.sections
    plot_intervals = recovery_page.plot_intervals
    plot_estimates = recovery_page.plot_estimates
    plot_ranks = recovery_page.plot_ranks


def pilot_recovery(
    protocol: Protocol | str | Path | None = None,
    observer: ExpectedObserver | None = None,
    *,
    out: str | Path | None = None,
    datasets: int = 200,
    trials: int | Sequence[int] | None = None,
    headline: str | None = None,
    sbc: bool = False,
    quick: bool = False,
    intervals: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Recovery:
    """Simulate data sets, fit each, and compare with the truth.

    With no protocol and no observer this is the paper's study: subjective actors from its ranges,
    a known lag and plain posterior intervals. Otherwise the one observer repeats the protocol, and
    is fitted as ``analyze`` would: by default with the free-hand model, whose only truth is sigma.

    Args:
        out: The folder for the report. It also keeps finished fits, so that a run can resume.
        trials: Per condition; by default the paper's 10, 25 and 50, or the protocol's.
        headline: The model to fit. By default the observer's ``model`` if that is named, or with
            ``sbc``; otherwise ``free-hand``.
        sbc: Simulation-based calibration: draw the truths from the priors that the fit uses.
        quick: The Laplace approximation instead of sampling.
        workers: Local processes; by default one per core.
        scheduler: The address of a Dask scheduler, to use its workers instead.
    """
    check_seed(seed)
    is_paper = protocol is None and observer is None
    scenario = paper_scenario(PAPER_FRAMES) if is_paper else make_scenario(protocol, observer)
    plain, own_model = is_paper or sbc, scenario.observer.model
    named = plain or (observer and observer.model)
    model = model_name(headline or (own_model if named else FREE_HAND))
    if sbc and (scenario.hand or model != own_model):
        raise UserError("--sbc fits an LQG model to its own data: leave out --hand and --headline.")
    if sbc:  # The data must come from exactly the fitted model: no rounding, no blend of frames.
        lag = round(scenario.observer.lag * scenario.frame_rate) / scenario.frame_rate
        scenario = scenario.with_observer(pixel=0.0, lag=lag)
    if trials is None:
        trials = PAPER_TRIALS if is_paper else getattr(scenario.protocol.tracking, "trials", 1)
    counts = sorted(set(np.atleast_1d(trials).tolist()))
    if not counts:
        raise UserError("--trials is empty: give at least one number.")
    designs = [scenario.with_trials(count) for count in counts]
    check_datasets(datasets, len(counts))
    Recovery.check_folder(out)

    default = "posterior" if plain else "clustered"
    settings = fit_settings(scenario, known=plain, quick=quick, intervals=intervals or default)
    priors = _Priors.of(scenario, is_paper) if plain else None
    if sbc and priors:
        settings = replace(settings, parameters={**settings.parameters, **priors.as_text()})
    places: list[dict[str, object]] = []
    jobs = []
    for dataset in range(1, datasets + 1):
        for count, design in zip(counts, designs, strict=True):
            drawn = priors.draw(design, seed_for(seed, dataset)) if priors else design
            own = seed_for(seed, dataset, count)
            places.append({"dataset": dataset, "trials": count})
            jobs.append(FitJob(drawn, model, replace(settings, seed=own)))

    table, fits = run_fits(places, jobs, out, workers, scheduler, progress)
    fits = fits.drop(columns="waic")
    first = ["dataset", "trials", "parameter", "true", "mean", "low", "high"]
    table = table[[*first, "condition", "axis", "rank", "status"]]
    result = Recovery(scenario, seed, table, fits, settings, is_paper, sbc, model)
    return result.saved(out, progress)


@dataclass(frozen=True)
class _Priors:
    """One family for all parameters, with each one's two arguments. The others are fixed at 0."""

    family: str
    arguments: dict[str, tuple[float, float]]
    fixed: tuple[str, ...] = ()

    @classmethod
    def of(cls, scenario: Scenario, is_paper: bool) -> _Priors:
        if is_paper:
            return cls("Uniform", PAPER_RANGES)
        observer = scenario.observer
        middle = np.exp(np.log(list(observer.sigma.values())).mean())
        values = {"sigma": middle, **observer.parameters}
        around = {n: (float(np.log(v)), CALIBRATION_SPREAD) for n, v in values.items() if v}
        return cls("LogNormal", around, tuple(name for name in values if name not in around))

    def as_text(self) -> dict[str, str]:
        texts = {name: f"{self.family}({a}, {b})" for name, (a, b) in self.arguments.items()}
        return texts | dict.fromkeys(self.fixed, "0")

    def draw(self, scenario: Scenario, seed: int) -> Scenario:
        sample = getattr(np.random.default_rng(seed), self.family.lower())
        sigma = {label: sample(*self.arguments["sigma"]) for label in scenario.labels}
        others = {name: sample(*two) for name, two in self.arguments.items() if name != "sigma"}
        others |= dict.fromkeys(self.fixed, 0.0)
        return scenario.with_observer(sigma=sigma, parameters=others)
