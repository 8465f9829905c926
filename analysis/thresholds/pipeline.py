"""From data to thresholds: read, fit each task of each participant, and pool."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ...base.progress import Progress, silent
from ...experiments.schema.protocol import Protocol
from ...experiments.schema.records import Sidecar
from ..core.data import ChoiceData, Exclusion, Participant, TrackingData
from ..core.findings import Kind
from ..core.jobs import STORE, Failure, run_jobs
from ..core.limits import check_seed
from ..document.output import check_output
from ..psychometric.fitting import ChoiceResult, fit_choices
from ..readers.reading import read
from ..tracking.results import TrackingResult
from ..tracking.settings import DEFAULT_MODELS, Settings
from .group import pool, with_one_headline
from .participant import ParticipantResult
from .results import Analysis

if TYPE_CHECKING:
    from ..confidence.two_interval import ChoiceConfidence
    from ..tracking.model import Model

Fit = Callable[[Any, Progress], Any]
Runner = Callable[..., list[Any]]
"""``run_jobs``, with the place where the jobs run already chosen."""
OTHER_HEADLINE = Kind(
    "Headline", "warn", "The {asked} model did not converge, so the {leading} model leads instead."
)
SHARED_SIGMA = Kind(
    "Design",
    "note",
    "The conditions differ only in the target's speed, so they share one σ "
    "(--parameter sigma=per-condition changes that).",
)


def analyze(
    *sources: Any,
    out: str | Path | None = None,
    models: Sequence[str | Model] = DEFAULT_MODELS,
    headline: str | None = None,
    lag: float | None = None,
    keep_all: bool = False,
    quick: bool = False,
    intervals: Literal["clustered", "posterior"] = "clustered",
    axes: Literal["separate", "shared"] = "separate",
    parameters: Mapping[str, Any] | None = None,
    cross_validate: bool = False,
    seed: int = 0,
    columns: Mapping[str, str] | Sequence[str] | None = None,
    unit: str | None = None,
    frame_rate: float | None = None,
    interval: float | None = None,
    response_scale: str | float | tuple[float, float] | None = None,
    level_scale: float | None = None,
    time_scale: float | None = None,
    participant: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Analysis:
    """Fit tracking and 2IFC data, and compare the two thresholds.

    Args:
        sources: Recordings, folders, tables or ``.mat`` files; DataFrames; or dicts of arrays.
        out: A folder for the report and the tables. It also keeps the finished fits, which a
            later call reuses. Without it nothing is written until ``save``.
        models: This and the options up to ``seed`` are described in ``Settings``.
        columns: This and the options up to ``participant`` are described in ``read``.
        workers: Processes for a study; by default one per core, up to four.
        scheduler: The address of a Dask scheduler whose workers do the fits.

    Raises:
        UserError: If a task cannot be fitted for anyone. A participant who fails among others,
            or a recording's unfinished task, is listed in the result's ``failures`` instead.
    """
    check_seed(seed)
    settings = Settings(
        models=tuple(models.replace(",", " ").split() if isinstance(models, str) else models),
        headline=headline,
        lag=lag,
        keep_all=keep_all,
        quick=quick,
        intervals=intervals,
        axes=axes,
        parameters=dict(parameters or {}),
        cross_validate=cross_validate,
        seed=seed,
    )
    if out is not None:
        check_output(out, "analyze")
    options: dict[str, Any] = {
        "columns": columns,
        "unit": unit,
        "frame_rate": frame_rate,
        "interval": interval,
        "response_scale": response_scale,
        "level_scale": level_scale,
        "time_scale": time_scale,
        "participant": participant,
    }
    reading = read(*sources, **options, progress=progress)
    # The code of a user's own model may have changed since the last run, so it is fitted afresh.
    reusable = out is not None and all(isinstance(model, str) for model in settings.models)
    store = Path(out) / STORE if out is not None and reusable else None
    run = partial(run_jobs, workers=workers, scheduler=scheduler, store=store, progress=progress)
    results, failures = _fit(reading.participants, settings, run)
    analysis = Analysis(
        participants={result.name: result for result in results},
        settings=settings,
        group=pool(results, seed) if len(results) > 1 else None,
        failures=(*reading.failures, *failures),
        skipped=tuple(each for each in reading.skipped if not _is_result(Path(each.what), out)),
        read_with={name: value for name, value in options.items() if value is not None},
    )
    if out is not None:
        analysis.save(out, workers=workers, progress=progress)
    return analysis


def _is_result(path: Path, out: str | Path | None) -> bool:
    """An output folder inside the data folder brings the last run's tables before the reader."""
    return out is not None and path.resolve().parent == Path(out).resolve()


def _fit(
    people: Sequence[Participant], settings: Settings, run: Runner
) -> tuple[list[ParticipantResult], list[Exclusion]]:
    """The participants with something fitted, and every failure.

    A task that fails for everyone points to a wrong option, so it stops the run. The exception is
    a recording under plain options: there the task is unfinished, and the other one still stands.
    """
    recorded = all(person.sidecars for person in people)
    tuned = any(
        (settings.parameters, settings.headline, settings.lag is not None, settings.cross_validate)
    )

    def fit_each(function: Fit, jobs: dict[str, Any], task: str, needed: bool) -> dict[str, Any]:
        outcomes = run(function, list(jobs.values()), label=f"{task} fit")
        all_failed = outcomes and all(isinstance(outcome, Failure) for outcome in outcomes)
        if all_failed and (needed or outcomes[0].traceback):
            raise outcomes[0].error()
        return dict(zip(jobs, outcomes, strict=True))

    tracked = {p.name: (p.tracking, _settings_for(p, settings)) for p in people if p.tracking}
    if tracked:
        _check_models(settings)
    rates = {name: data.frame_rate for name, (data, _) in tracked.items()}
    chosen = {p.name: (p.choices, rates.get(p.name), settings.seed) for p in people if p.choices}
    choices = fit_each(_fit_choices, chosen, "2IFC", not recorded)
    rated = {
        name: (data, settings.seed)
        for name, (data, *_) in chosen.items()
        if not isinstance(choices[name], Failure)
        and data.trials.filter(["confidence", "sure_offered"]).notna().any(axis=None)
    }
    confidence = fit_each(_fit_confidence, rated, "confidence", False)
    tracking = fit_each(_fit_tracking, tracked, "tracking", tuned or not recorded)
    tracking |= with_one_headline(_succeeded(tracking), settings.headline)

    results, failures = [], []
    tasks = {"tracking": tracking, "2IFC": choices, "confidence": confidence}
    for person in people:
        outcomes = {task: by_name.get(person.name) for task, by_name in tasks.items()}
        fits = _succeeded(outcomes)
        lost = tuple(Exclusion(t, o.message) for t, o in outcomes.items() if isinstance(o, Failure))
        failures += [Exclusion(f"{person.name} ({each.what})", each.reason) for each in lost]
        if any(fits.values()):
            person = _with_notes(person, fits.get("tracking"), settings)
            results.append(
                ParticipantResult(
                    person, fits.get("tracking"), fits.get("2IFC"), fits.get("confidence"), lost
                )
            )
    if not results:
        raise next(iter((choices | tracking).values())).error()
    return results, failures


def _settings_for(person: Participant, settings: Settings) -> Settings:
    """Conditions that differ only in the target's speed show one stimulus, so they share sigma."""
    recorded = (Sidecar.model_validate(sidecar).protocol for sidecar in person.sidecars)
    protocols = [Protocol.model_validate(protocol) for protocol in recorded if protocol]
    looks = {(p.stimulus, c.width, p.contrast(c)) for p in protocols for c in p.conditions}
    speeds = {p.step_sd(c) for p in protocols for c in p.conditions}
    if len(looks) != 1 or len(speeds) == 1:
        return settings
    sigma = ["shared", settings.parameters.get("sigma", [])]  # The user's own choice comes last.
    return replace(settings, parameters={**settings.parameters, "sigma": sigma})


def _with_notes(person: Participant, fit: TrackingResult | None, settings: Settings) -> Participant:
    """Say where the fit departs from what the user may expect."""
    if fit is None or fit.headline is None:
        return person
    found = []
    if settings.headline and settings.headline.strip().lower() != fit.headline.lower():
        found.append(OTHER_HEADLINE(asked=settings.headline, leading=fit.headline))
    if "sigma" not in settings.parameters and _settings_for(person, settings) is not settings:
        found.append(SHARED_SIGMA())
    return replace(person, findings=(*person.findings, *found))


def _succeeded(outcomes: dict[str, Any]) -> dict[str, Any]:
    return {name: outcome for name, outcome in outcomes.items() if not isinstance(outcome, Failure)}


def _fit_confidence(job: tuple[ChoiceData, int], progress: Progress) -> ChoiceConfidence | None:
    from ..confidence.two_interval import fit_choice_confidence

    progress("Fitting confidence in the 2IFC task")
    return fit_choice_confidence(*job)


def _fit_choices(job: tuple[ChoiceData, float | None, int], progress: Progress) -> ChoiceResult:
    data, frame_rate, seed = job
    return fit_choices(data, frame_rate, seed=seed, progress=progress)


def _fit_tracking(job: tuple[TrackingData, Settings], progress: Progress) -> TrackingResult:
    from ..tracking.fitting import fit_tracking

    return fit_tracking(*job, progress)


def _check_models(settings: Settings) -> None:
    """A mistyped name is refused before anything is fitted."""
    from ..tracking.models import find_model

    for model in settings.models:
        find_model(model)
