"""Model recovery (Appendix 3, Figure 3C): each model fitted to data from each."""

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
from ..core.wording import listing
from ..tracking.settings import DEFAULT_MODELS, PUBLISHED_MODELS, Settings
from .fits import FitJob, count_outcomes, fit_settings, run_fits, seed_for
from .recovery import PAPER_RANGES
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

PAPER_FRAMES = 500
PAPER_TRIALS = 50
PAPER_SIGMA = 6.0
PAPER_FIXED = {"sigma_p": 1.0, "sigma_s": 0.1, "sigma_v": 10.0}
DATASET = ["generating", "dataset"]


@dataclass(frozen=True, eq=False, repr=False)
class ModelRecovery(PilotResult):
    """How each model's sigma is biased on each model's data, and which model WAIC picks.

    Attributes:
        table: A row per generating model, data set, fitted model and sigma.
        fits: A row per fit. ``picked`` marks the least WAIC among a data set's converged fits,
            and ``delta_waic`` is against it.
    """

    command = "models"
    title = "Model recovery"

    table: pd.DataFrame
    fits: pd.DataFrame
    settings: Settings
    is_paper: bool

    @property
    def statistics(self) -> pd.DataFrame:
        """A row per generating and fitted model; ``sigma_ratio`` is the median of fit / truth."""
        pair = ["generating", "fitted"]
        table = self.table.assign(ratio=self.table["mean"] / self.table["true"])
        rows = self.fits.groupby(pair, sort=False).agg(
            datasets=("dataset", "size"),
            converged=("status", lambda status: (status == "converged").sum()),
            picked=("picked", "sum"),
            delta_waic=("delta_waic", "median"),
        )
        return rows.assign(sigma_ratio=table.groupby(pair)["ratio"].median()).reset_index()

    def findings(self) -> list[str]:
        lines = []
        for source, rows in self.statistics.groupby("generating", sort=False):
            picks = rows[rows["picked"] > 0].sort_values("picked", ascending=False, kind="stable")
            chosen = listing(f"{row.fitted} in {row.picked}" for row in picks.itertuples())
            fitted = rows.dropna(subset="sigma_ratio").itertuples()
            ratios = listing(f"{row.sigma_ratio:.2f} ({row.fitted})" for row in fitted)
            lines.append(
                f"Data from the {source} model: WAIC picks {chosen or 'no model in any'} of "
                f"{rows['datasets'].iloc[0]}."
                + (f" Fitted over true σ is {ratios}." if ratios else "")
            )
        return [*lines, count_outcomes(self.fits)]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"model_recovery": self.table, "statistics": self.statistics, "fits": self.fits}

    def sections(self) -> list[Section]:
        return pilot.model_recovery_page.sections(self)

    def plot_bias(self) -> Figure:
        """Fitted over true sigma (Figure 3C)."""
        return pilot.model_recovery_page.plot_bias(self)

    def plot_waic(self) -> Figure:
        """Each model's WAIC against the best (the supplement of Figure 3)."""
        return pilot.model_recovery_page.plot_waic(self)


def pilot_models(
    protocol: Protocol | str | Path | None = None,
    observer: ExpectedObserver | None = None,
    *,
    out: str | Path | None = None,
    datasets: int = 20,
    trials: int | None = None,
    models: Sequence[str] | None = None,
    generating: Sequence[str] | None = None,
    quick: bool = False,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> ModelRecovery:
    """Simulate ``datasets`` from each generating model, and fit each of ``models`` to them.

    With no protocol and no observer the settings are Appendix 3's, and the models its four.
    Otherwise the models are those of ``analyze``, and each generates with the observer's
    parameters, and with typical values for those that the observer lacks.

    Args:
        generating: The models that make data; by default all that are fitted.
    """
    check_seed(seed)
    is_paper = protocol is None and observer is None
    scenario = paper_scenario(PAPER_FRAMES) if is_paper else make_scenario(protocol, observer)
    if trials is None:
        trials = PAPER_TRIALS if is_paper else getattr(scenario.protocol.tracking, "trials", 1)
    scenario = scenario.with_trials(trials)
    default = PUBLISHED_MODELS if is_paper else (*DEFAULT_MODELS, scenario.observer.model)
    fitted = _names(default if models is None else models)
    sources = fitted if generating is None else _names(generating)
    check_datasets(datasets, len(fitted) * len(sources))
    ModelRecovery.check_folder(out)

    intervals = "posterior" if is_paper else "clustered"
    settings = fit_settings(scenario, known=is_paper, quick=quick, intervals=intervals)
    places, jobs = [], []
    for source in sources:
        for dataset in range(1, datasets + 1):
            actor = _paper_actor(scenario, seed_for(seed, dataset)) if is_paper else scenario
            own = replace(settings, seed=seed_for(seed, dataset, *source.encode()))
            for model in fitted:
                places.append({"generating": source, "dataset": dataset, "fitted": model})
                jobs.append(FitJob(actor.with_model(source), model, own))

    outcomes = run_fits(jobs, out, workers, scheduler, progress)
    table = pd.DataFrame(
        place | asdict(row) | {"status": outcome.status}
        for place, outcome in zip(places, outcomes, strict=True)
        for row in outcome.recovered
        if row.parameter == "sigma"
    ).drop(columns=["parameter", "rank"])
    fits = pd.DataFrame(
        place | {"seed": job.settings.seed, "waic": outcome.waic} | outcome.diagnostics()
        for place, job, outcome in zip(places, jobs, outcomes, strict=True)
    )
    trusted = fits.assign(waic=fits["waic"].where(fits["status"] == "converged"))
    best = trusted.groupby(DATASET)["waic"].transform("min")
    fits.insert(5, "delta_waic", fits["waic"] - best)
    fits.insert(6, "picked", trusted["waic"] == best)
    return ModelRecovery(scenario, seed, table, fits, settings, is_paper).saved(out, progress)


def _names(models: Sequence[str]) -> list[str]:
    from ..tracking.models import find_model

    listed = models.split(",") if isinstance(models, str) else models
    if not listed:
        raise UserError("No model was asked for: name at least one.")
    return list(dict.fromkeys(find_model(model).name for model in listed))


def _paper_actor(scenario: Scenario, seed: int) -> Scenario:
    rng = np.random.default_rng(seed)
    drawn = {name: rng.uniform(*PAPER_RANGES[name]) for name in ("c", "sigma_m")}
    sigma = dict.fromkeys(scenario.labels, PAPER_SIGMA)
    return scenario.with_observer(sigma=sigma, parameters=PAPER_FIXED | drawn)
