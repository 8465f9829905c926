"""From one participant's trials to fitted, compared and checked models."""

import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ...base.toml import did_you_mean
from ..core.data import Floats, TrackingData
from ..core.jax_setup import THREADS
from . import methods, scores
from .checks import check_fit
from .correlogram import correlogram, lags_of
from .engine.lanes import Lanes, lay_out
from .intervals import widen
from .mode import Mode, find_mode
from .model import Model
from .models import find_model
from .parameters import RESPONSE, arrange
from .posterior import Posterior
from .prediction import predict
from .results import Correlograms, ModelFit, TrackingResult, best_predictor
from .sampling import laplace, nuts
from .screening import screen
from .settings import Settings


def fit_model(lanes: Lanes, model: str | Model, settings: Settings) -> tuple[ModelFit, Mode]:
    """One model on trials as they are: no screening, comparison or checks."""
    layout = arrange(find_model(model), lanes, settings)
    rng = np.random.default_rng([settings.seed, zlib.crc32(layout.model.name.encode())])
    mode = find_mode(Posterior.of(layout, lanes))
    sample = (laplace if settings.quick else nuts)(mode, rng)
    draws = sample.theta.reshape(-1, layout.size)
    if settings.intervals == "clustered":
        draws = widen(sample, mode, rng)
    posterior = layout.in_data_units(sample.theta)
    estimates = layout.estimates(draws, posterior.mean((0, 1)))
    sigma = layout.terms["sigma"]
    return ModelFit(
        model=layout.model.name,
        method="laplace" if settings.quick else "nuts",
        estimates=estimates,
        posterior=posterior,
        sigma={c: estimates[sigma.at][i] for c, i in zip(lanes.cells, sigma.index, strict=True)},
        log_likelihood=sample.log_likelihood,
        log_likelihood_at_mode=float(mode.posterior.pointwise(mode.theta).sum()),
        convergence=sample.convergence,
        priors={name: term.describe() for name, term in layout.terms.items()},
        loops=dict(zip(lanes.cells, mode.posterior.loops(mode.theta), strict=True)),
    ), mode


def fit_tracking(
    data: TrackingData, settings: Settings | None = None, progress: Progress = silent
) -> TrackingResult:
    """Fit every model of the settings to the same frames, compare them and check them."""
    settings = settings or Settings()
    models = _models(settings)
    screened = screen(data, settings.keep_all)
    lanes = lay_out(screened.data, screened.cells)
    if settings.cross_validate:
        _check_design(lanes, models, settings)
    observed = correlogram(lanes, lanes.response)

    def work(model: Model) -> tuple[ModelFit, Mode, Floats]:
        progress(f"Fitting the {model.name} model")
        fit, mode = fit_model(lanes, model, settings)
        noisy = predict(mode.posterior, mode.theta, np.random.default_rng(settings.seed))
        predicted = correlogram(lanes, predict(mode.posterior, mode.theta), noisy).mean
        return replace(fit, checks=check_fit(fit, mode, observed, predicted)), mode, predicted

    names = [model.name for model in models]
    with threadpool_limits(1), ThreadPoolExecutor(THREADS) as pool:
        # The later models are the slower ones, so they start first.
        done = list(pool.map(work, models[::-1]))[::-1]
        fits, modes, predicted = (dict(zip(names, p, strict=True)) for p in zip(*done, strict=True))
        progress("Comparing the models")
        compared = scores.compare(fits, modes.values(), pool.map)

    converged = [name for name in names if fits[name].convergence.converged]
    asked = settings.headline and settings.headline.strip().lower()
    chosen = [name for name in converged if name.lower() == asked]
    return TrackingResult(
        data=screened.data,
        fits=fits,
        scores=compared,
        headline=best_predictor(compared, chosen or converged),
        correlograms=Correlograms(
            lags=lags_of(data.frame_rate) / data.frame_rate,
            observed=dict(zip(lanes.cells, observed.mean, strict=True)),
            predicted={n: dict(zip(lanes.cells, p, strict=True)) for n, p in predicted.items()},
            agreement={
                name: float(np.corrcoef(p.ravel(), observed.mean.ravel())[0, 1])
                for name, p in predicted.items()
            },
        ),
        data_checks=screened.checks,
        exclusions=screened.exclusions,
        untracked=screened.untracked,
        step_sd=dict(zip(lanes.cells, (lanes.task.step_sd * lanes.scale).tolist(), strict=True)),
        intervals=methods.describe_intervals(lanes, settings),
        methods=tuple(methods.describe_fit(modes, settings, compared[names[0]].refitted)),
        cross_validation=_across_conditions(modes) if settings.cross_validate else None,
    )


def _models(settings: Settings) -> list[Model]:
    """The models asked for, once the settings are known to make sense for them."""
    models = list(dict.fromkeys(map(find_model, settings.models)))
    names = [model.name.lower() for model in models]
    if len(set(names)) < len(names):
        raise UserError("Two different models have the same name: give each its own.")
    if not models:
        raise UserError("No model was asked for: name at least one with --models.")
    if settings.headline and settings.headline.strip().lower() not in names:
        raise UserError(f"The headline model {settings.headline} is not among --models.")
    known = sorted({name for model in models for name in model.parameters} | RESPONSE.keys())
    for name in settings.parameters.keys() - known:
        raise UserError(f"No model here has a parameter {name!r}: {did_you_mean(name, known)}")
    return models


def _check_design(lanes: Lanes, models: Sequence[Model], settings: Settings) -> None:
    terms = [term for model in models for term in arrange(model, lanes, settings).free]
    per_condition = [term.name for term in terms if term.groups[0][0]]
    if len(set(lanes.cluster_condition)) < 2:
        raise UserError("Leaving out a condition needs at least two: drop --cross-validate.")
    if per_condition:
        raise UserError(
            f"A condition that is left out has no {per_condition[0]} of its own to predict from: "
            f"add --parameter {per_condition[0]}=shared."
        )


def _across_conditions(modes: dict[str, Mode]) -> pd.DataFrame:
    """Leave-one-condition-out cross-validation (Appendix 5), at the mode."""
    rows = []
    for name, mode in modes.items():
        lanes = mode.posterior.lanes
        for condition in dict.fromkeys(condition for condition, _ in lanes.cells):
            held_out = lanes.cluster_condition == condition
            theta = mode.refit(~held_out)
            score = mode.posterior.pointwise(theta)[held_out].sum()
            rows.append((name, condition, score, np.exp(np.log(mode.sigma(theta)).mean())))
    table = pd.DataFrame(rows, columns=["model", "held_out", "log_likelihood", "sigma"])
    best = table.groupby("held_out")["log_likelihood"].transform("max")
    table.insert(3, "delta", table["log_likelihood"] - best)
    return table
