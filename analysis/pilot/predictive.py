"""What the models do before they see any data (Figure 2 and its supplement)."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ...experiments.schema.protocol import Protocol
from ..core.limits import check_range, check_seed
from ..tracking.correlogram import lags_of
from ..tracking.models import find_model
from ..tracking.settings import DEFAULT_ACTORS
from . import predictive_page
from .fits import seed_for
from .result import PilotResult
from .scenario import ExpectedObserver, Scenario, make_scenario
from .spectra import spectra_of
from .tables import PredictionTables

TRACED_DRAWS = 5
EFFORT_COSTS = np.geomspace(1e-4, 10, 26)


class Prediction(PredictionTables, PilotResult):
    """Each model's behaviour in one condition, along x, in arcmin and seconds.

    Draw 0 has the expected observer's parameters, and the others are draws from the fit's priors.
    All keep the observer's lag and offset.

    Attributes:
        draws: A row per model and draw: its parameters, and its RMS tracking error. That is empty
            if the draw has no steady state.
        traces: Responses to one target, for the first few draws.
        correlograms: By model and lag: the observer's, and the priors' median and 90% range.
        trade_off: The bounded actor's mean squared error and effort, for two levels each of
            sigma and motor noise, as the cost of effort varies.
    """

    command = "predict"
    title = "What the models predict"
    sections = predictive_page.sections
    plot_behaviour = predictive_page.plot_behaviour
    plot_trade_off = predictive_page.plot_trade_off


def pilot_predict(
    protocol: Protocol | str | Path = "standard",
    observer: ExpectedObserver | None = None,
    *,
    out: str | Path | None = None,
    condition: str | None = None,
    draws: int = 200,
    seed: int = 0,
    progress: Progress = silent,
) -> Prediction:
    """Prior predictive traces and correlograms, and the trade-off between error and effort.

    Args:
        condition: A label of the protocol's; by default the middle one.
        draws: From each model's priors.
    """
    check_seed(seed)
    check_range("--draws", draws, 1, 5000)
    Prediction.check_folder(out)
    whole = make_scenario(protocol, observer).with_trials(1)
    if whole.hand:
        raise UserError("`pilot predict` shows what the LQG models predict: leave out --hand.")
    label = whole.labels[len(whole.labels) // 2] if condition is None else condition
    if label not in whole.labels:
        raise UserError(f"There is no condition {label}. Choose from {', '.join(whole.labels)}.")

    tables = []
    for model in dict.fromkeys((*DEFAULT_ACTORS, whole.observer.model)):
        progress(f"Drawing from the {model} model's priors")
        own = whole.with_model(model)
        actors = [own, *_prior_actors(own, label, draws, seed_for(seed, *model.encode()))]
        tables.append(_behaviour(actors, label, seed))
    parts = (pd.concat(part, ignore_index=True) for part in zip(*tables, strict=True))
    drawn, traces, correlograms = parts
    trade_off = _trade_off(whole.with_model("bounded"), label)
    return Prediction(whole, seed, label, drawn, traces, correlograms, trade_off).saved(
        out, progress
    )


def _prior_actors(scenario: Scenario, label: str, draws: int, seed: int) -> list[Scenario]:
    # The priors' unit of length is the geometric mean of the conditions' step SDs.
    unit = np.exp(np.mean([np.log(spectra_of(scenario, c).target_step) for c in scenario.labels]))
    rng, tracking = np.random.default_rng(seed), scenario.protocol.tracking
    assert tracking is not None
    columns = {
        name: np.asarray(each.prior.icdf(rng.random(draws))) * (unit if each.is_length else 1)
        for name, each in find_model(scenario.observer.model).parameters.items()
    }
    if tracking.path != "walk" and "sigma_p" in columns:
        columns["sigma_p"] = np.zeros(draws)
    return [
        scenario.with_observer(sigma={label: values.pop("sigma")}, parameters=values)
        for values in pd.DataFrame(columns).to_dict("records")
    ]


def _behaviour(actors: list[Scenario], label: str, seed: int) -> tuple[pd.DataFrame, ...]:
    """The rows of ``draws``, ``traces`` and ``correlograms`` for one model."""
    model, rate = actors[0].observer.model, actors[0].frame_rate
    lags = lags_of(rate)
    rows, traces, curves = [], [], []
    for draw, actor in enumerate(actors):
        place = {"model": model, "draw": draw}
        rows.append(
            place
            | {"rms_error": np.nan, "sigma": actor.observer.sigma[label]}
            | dict(actor.observer.parameters)
        )
        try:
            spectra = spectra_of(actor, label)
        except UserError:
            if draw == 0:
                raise
            continue
        rows[-1]["rms_error"] = spectra.error_variance**0.5
        curves.append(spectra.correlogram(lags))
        if draw <= TRACED_DRAWS:
            (trial,) = actor.only(label).simulate(seed).trials
            time = np.arange(len(trial.target)) / rate
            frames = {"time": time, "target": trial.target[:, 0], "response": trial.response[:, 0]}
            traces.append(pd.DataFrame(place | frames))
    low, median, high = np.quantile(curves[1:] or curves, [0.05, 0.5, 0.95], axis=0)
    prior = {"prior_low": low, "prior_median": median, "prior_high": high}
    correlograms = {"model": model, "lag": lags / rate, "observer": curves[0]} | prior
    return pd.DataFrame(rows), pd.concat(traces), pd.DataFrame(correlograms)


def _trade_off(scenario: Scenario, label: str) -> pd.DataFrame:
    """The cursor's step is dt u plus motor noise, which gives the effort u² from its variance."""
    observer, rows = scenario.observer, []
    sigmas = observer.sigma[label] * np.array([1, 2])
    noises = observer.parameters["sigma_m"] * np.array([1, 2])
    for sigma, sigma_m, c in product(sigmas, np.unique(noises), EFFORT_COSTS):
        parameters = {**observer.parameters, "sigma_m": sigma_m, "c": c}
        actor = scenario.with_observer(sigma={label: sigma}, parameters=parameters, lag=0, pixel=0)
        spectra = spectra_of(actor, label)
        effort = (spectra.step_variance - sigma_m**2) * scenario.frame_rate**2
        rows.append((sigma, sigma_m, c, spectra.error_variance, effort))
    return pd.DataFrame(rows, columns=["sigma", "sigma_m", "c", "squared_error", "effort"])
