"""Parameter recovery (Appendix 3, Figure 3B), and simulation-based calibration of the sampler."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ...experiments.schema.protocol import Protocol
from .. import pilot
from ..core.limits import check_datasets, check_seed
from ..core.wording import counted
from ..tracking.settings import Settings
from .fits import (
    RANK_DRAWS,
    FitJob,
    count_outcomes,
    fit_settings,
    run_fits,
    seed_for,
)
from .result import PilotResult
from .scenario import (
    ExpectedObserver,
    Scenario,
    make_scenario,
    paper_scenario,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..document.page import Section

PAPER_RANGES = {
    "sigma": (0.5, 100.0),
    "sigma_m": (0.05, 1.0),
    "sigma_p": (0.5, 50.0),
    "c": (0.05, 2.0),
    "sigma_s": (0.1, 2.0),
    "sigma_v": (0.1, 2.0),
}
PAPER_TRIALS = (10, 25, 50)
PAPER_FRAMES = 720
PAPER_INTERVAL = (0.8, 1.3)
"""The paper's mean 95% interval of sigma from ten trials, relative to the truth."""
CALIBRATION_SPREAD = 0.5
"""The SD in log units of the priors around a given observer."""


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(PilotResult):
    """How well fits recover the parameters that made their data.

    Attributes:
        table: A row per data set, number of trials and estimate. A failed fit keeps its rows,
            with no estimates.
        fits: A row per fit, with its seed and whether it converged.
        is_paper: The observers come from the paper's ranges, not from ``scenario``.
        sbc: The truths were drawn from the fit's own priors, so their ranks should be uniform.
    """

    command = "recovery"
    title = "Parameter recovery"

    table: pd.DataFrame
    fits: pd.DataFrame
    settings: Settings
    is_paper: bool
    sbc: bool

    @property
    def statistics(self) -> pd.DataFrame:
        """A row per parameter, condition and number of trials, over the fits that did not fail.

        Bias, limits and width are relative to the truth, and empty where that is 0. ``low`` and
        ``high`` are means, as in Figure 3B; the widths are half the 95% interval.
        """
        table = self.table
        true = table["true"].replace(0, np.nan)
        relative = table.assign(
            error=table["mean"] / true - 1,
            low=table["low"] / true,
            high=table["high"] / true,
            width=(table["high"] - table["low"]) / (2 * true.abs()),
            covered=table["true"].between(table["low"], table["high"]).astype(float),
        )
        relative.loc[table["mean"].isna(), "covered"] = np.nan
        rows = relative.groupby(["parameter", "condition", "trials"], sort=False).agg(
            estimates=("mean", "count"),
            failed=("mean", lambda means: means.isna().sum()),
            bias=("error", "mean"),
            median_bias=("error", "median"),
            low=("low", "mean"),
            high=("high", "mean"),
            half_width=("width", "mean"),
            median_half_width=("width", "median"),
            coverage=("covered", "mean"),
        )
        order = {key: place for place, key in enumerate(rows.index.droplevel("trials").unique())}
        return rows.loc[sorted(rows.index, key=lambda key: order[key[:2]])].reset_index()

    @property
    def calibration(self) -> pd.DataFrame:
        """By parameter and number of trials: a test that the truth's ranks are uniform.

        Only with ``sbc`` does a small p point to the sampler (Talts et al., 2018).
        """
        from scipy.stats import kstest

        ranked = self.table.dropna(subset="rank")
        # A uniform jitter makes whole ranks continuous, so that the test is exact.
        jitter = np.random.default_rng(0).random(len(ranked))
        quantiles = (ranked["rank"] + jitter) / (RANK_DRAWS + 1)
        groups = quantiles.groupby(
            [ranked[k] for k in ("parameter", "condition", "axis", "trials")], sort=False
        )
        rows = [(*key, len(q), kstest(q, "uniform").pvalue) for key, q in groups]
        return pd.DataFrame(
            rows, columns=["parameter", "condition", "axis", "trials", "ranks", "p"]
        )

    def findings(self) -> list[str]:
        lines = []
        for row in self.statistics.query("parameter == 'sigma' and estimates > 0").itertuples():
            where = "" if len(self.scenario.labels) == 1 else f" of condition {row.condition}"
            lines.append(
                f"With {counted(row.trials, 'trial')}{where}, the 95% interval of σ runs on "
                f"average from {row.low:.2f} to {row.high:.2f} times the truth (median ±"
                f"{row.median_half_width:.0%}) and covers it in {row.coverage:.0%} of "
                f"{row.estimates}; the median bias is {row.median_bias:+.1%}."
            )
        if self.sbc and lines:
            p = self.calibration["p"]
            overall = min(1.0, p.min() * len(p))
            verdict = "show no departure from uniform" if overall > 0.05 else "are not uniform"
            lines.append(f"Calibration: the ranks {verdict} (Bonferroni p = {overall:.2g}).")
        return [*lines, count_outcomes(self.fits)]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"recovery": self.table, "statistics": self.statistics, "fits": self.fits}
        return tables | ({"calibration": self.calibration} if self.sbc else {})

    def sections(self) -> list[Section]:
        return pilot.recovery_page.sections(self)

    def plot_intervals(self) -> Figure:
        """Mean estimates and intervals relative to the truth, against trials (Figure 3B)."""
        return pilot.recovery_page.plot_intervals(self)

    def plot_estimates(self) -> Figure:
        """Every estimate against its truth, at the largest number of trials."""
        return pilot.recovery_page.plot_estimates(self)

    def plot_ranks(self) -> Figure:
        """Where the truth falls among the posterior draws."""
        return pilot.recovery_page.plot_ranks(self)


def pilot_recovery(
    protocol: Protocol | str | Path | None = None,
    observer: ExpectedObserver | None = None,
    *,
    out: str | Path | None = None,
    datasets: int = 200,
    trials: int | Sequence[int] | None = None,
    sbc: bool = False,
    quick: bool = False,
    intervals: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Recovery:
    """Simulate data sets, fit each with the model that made it, and compare with the truth.

    With no protocol and no observer this is the paper's study: subjective actors from its ranges,
    a known lag and plain posterior intervals. Otherwise the one observer repeats the protocol, and
    is fitted as ``analyze`` would: with the lag estimated and intervals clustered by trial.

    Args:
        out: The folder for the report. It also keeps finished fits, so that a run can resume.
        trials: Per condition; by default the paper's 10, 25 and 50, or the protocol's.
        sbc: Simulation-based calibration: draw the truths from the priors that the fit uses.
        quick: The Laplace approximation instead of sampling.
        workers: Local processes; by default one per core.
        scheduler: The address of a Dask scheduler, to use its workers instead.
    """
    check_seed(seed)
    is_paper = protocol is None and observer is None
    scenario = paper_scenario(PAPER_FRAMES) if is_paper else make_scenario(protocol, observer)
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

    plain = is_paper or sbc
    default = "posterior" if plain else "clustered"
    settings = fit_settings(scenario, known=plain, quick=quick, intervals=intervals or default)
    priors = _Priors.of(scenario, is_paper) if plain else None
    if sbc and priors:
        settings = replace(settings, parameters={**settings.parameters, **priors.as_text()})
    places, jobs = [], []
    for dataset in range(1, datasets + 1):
        for count, design in zip(counts, designs, strict=True):
            drawn = priors.draw(design, seed_for(seed, dataset)) if priors else design
            own = seed_for(seed, dataset, count)
            places.append({"dataset": dataset, "trials": count})
            jobs.append(FitJob(drawn, drawn.observer.model, replace(settings, seed=own)))

    outcomes = run_fits(jobs, out, workers, scheduler, progress)
    table = pd.DataFrame(
        place | asdict(row) | {"status": outcome.status}
        for place, outcome in zip(places, outcomes, strict=True)
        for row in outcome.recovered
    )
    fits = pd.DataFrame(
        place | {"seed": job.settings.seed} | outcome.diagnostics()
        for place, job, outcome in zip(places, jobs, outcomes, strict=True)
    )
    first = ["dataset", "trials", "parameter", "true", "mean", "low", "high"]
    table = table[[*first, "condition", "axis", "rank", "status"]]
    return Recovery(scenario, seed, table, fits, settings, is_paper, sbc).saved(out, progress)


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
