"""Model recovery (Appendix 3, Figure 3C): each model fitted to data from each."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ...experiments.hands import HANDS
from ...experiments.schema.protocol import Protocol
from ..core.limits import check_datasets, check_seed
from ..tracking.models import find_model
from ..tracking.settings import DEFAULT_MODELS, FREE_HAND, PUBLISHED_MODELS
from . import model_recovery_page
from .fits import FitJob, fit_settings, model_name, run_fits, seed_for
from .result import PilotResult
from .scenario import (
    PAPER_FIXED,
    PAPER_RANGES,
    PAPER_SIGMA,
    ExpectedObserver,
    Scenario,
    make_scenario,
    paper_scenario,
)
from .tables import ModelRecoveryTables

PAPER_FRAMES = 500
PAPER_TRIALS = 50
DATASET = ["generating", "dataset"]


class ModelRecovery(ModelRecoveryTables, PilotResult):
    """How each model's sigma is biased on each model's data, and which model WAIC picks.

    Attributes:
        table: A row per generating model, data set, fitted model and sigma.
        fits: A row per fit. ``picked`` marks the least WAIC among a data set's converged fits,
            and ``delta_waic`` is against it.
    """

    command = "models"
    title = "Model recovery"
    sections = model_recovery_page.sections
    plot_bias = model_recovery_page.plot_bias
    plot_waic = model_recovery_page.plot_waic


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
        generating: The LQG models or realistic hands that make data; by default the observer's
            hand, or else all LQG models that are fitted.
    """
    check_seed(seed)
    is_paper = protocol is None and observer is None
    scenario = paper_scenario(PAPER_FRAMES) if is_paper else make_scenario(protocol, observer)
    if trials is None:
        trials = PAPER_TRIALS if is_paper else getattr(scenario.protocol.tracking, "trials", 1)
    scenario = scenario.with_trials(trials)
    default = PUBLISHED_MODELS if is_paper else (*DEFAULT_MODELS, scenario.observer.model)
    fitted = _names(default if models is None else models, model_name)
    # The observer's own hand goes by its style, unless it is a ready one.
    hands = dict(HANDS)
    if hand := scenario.hand:
        name = next((name for name, ready in HANDS.items() if ready == hand), hand.style)
        hands[name], generating = hand, generating or [name]
    actors = [name for name in fitted if name != FREE_HAND] or [scenario.observer.model]
    sources = _names(
        actors if generating is None else generating,
        lambda name: name if name in hands else find_model(name).name,
    )
    check_datasets(datasets, len(fitted) * len(sources))
    ModelRecovery.check_folder(out)

    intervals = "posterior" if is_paper else "clustered"
    settings = fit_settings(scenario, known=is_paper, quick=quick, intervals=intervals)
    places, jobs = [], []
    for source in sources:
        for dataset in range(1, datasets + 1):
            actor = _paper_actor(scenario, seed_for(seed, dataset)) if is_paper else scenario
            own = replace(settings, seed=seed_for(seed, dataset, *source.encode()))
            actor = actor.with_hand(hands[source]) if source in hands else actor.with_model(source)
            for model in fitted:
                places.append({"generating": source, "dataset": dataset, "fitted": model})
                jobs.append(FitJob(actor, model, own))

    table, fits = run_fits(places, jobs, out, workers, scheduler, progress)
    table = table[table["parameter"] == "sigma"].reset_index(drop=True)
    table = table.drop(columns=["parameter", "rank"])
    trusted = fits.assign(waic=fits["waic"].where(fits["status"] == "converged"))
    best = trusted.groupby(DATASET)["waic"].transform("min")
    fits.insert(5, "delta_waic", fits["waic"] - best)
    fits.insert(6, "picked", trusted["waic"] == best)
    return ModelRecovery(scenario, seed, table, fits, settings, is_paper).saved(out, progress)


def _names(models: Sequence[str], spelt: Callable[[str], str]) -> list[str]:
    listed = models.split(",") if isinstance(models, str) else models
    if not listed:
        raise UserError("No model was asked for: name at least one.")
    return list(dict.fromkeys(spelt(model.strip().lower()) for model in listed))


def _paper_actor(scenario: Scenario, seed: int) -> Scenario:
    rng = np.random.default_rng(seed)
    drawn = {name: rng.uniform(*PAPER_RANGES[name]) for name in ("c", "sigma_m")}
    sigma = dict.fromkeys(scenario.labels, PAPER_SIGMA)
    return scenario.with_observer(sigma=sigma, parameters=PAPER_FIXED | drawn)
