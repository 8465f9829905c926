"""One participant's trials, and the task that they imply."""

from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...base.errors import UserError
from ..core.data import OPTIONAL, DecisionData, Floats
from ..core.findings import Finding, Kind
from ..core.wording import counted
from .observer import DecisionTask
from .settings import ObserverSettings, Policies, TaskKind

MIN_TRIALS = 10
MAX_STRENGTHS, MAX_SINGLE_LOOK_STRENGTHS, MAX_BASE_RATES = 20, 60, 11
Indices = NDArray[np.int64]

POOLED = Kind("Pooling", "note", "The {before} {what} were pooled into {after}.")
UNTIMELY = Kind(
    "Exclusions", "note", "Left out {trials} with no reaction time within {horizon:g} s."
)
NO_DURATION = Kind("Exclusions", "note", "Left out {trials} with no duration.")


@dataclass(frozen=True, eq=False)
class Design:
    """The trials that are fitted, with each one's place on the axes of a `Behaviour`.

    ``step`` is the step at which the stimulus ended, or ``task.steps`` where that is not known.
    """

    kind: TaskKind
    task: DecisionTask
    trials: pd.DataFrame
    signed: bool
    base_rates: tuple[float, ...]
    block: Indices
    stimulus: Indices
    step: Indices
    notes: tuple[Finding, ...]

    @classmethod
    def of(cls, data: DecisionData, settings: ObserverSettings) -> "Design":
        if settings.policies not in get_args(Policies):
            raise UserError(f"policies is {settings.policies!r}: use shared or separate.")
        absent = {name: value for name, value in OPTIONAL.items() if name not in data.trials}
        trials, notes = data.trials.assign(**absent).query("n > 0"), list(data.notes)
        kind = _kind(trials, settings)
        horizon = _horizon(trials, settings) if kind == "reaction-time" else 1.0
        if kind == "reaction-time":
            timely = trials["rt"].between(0, horizon, inclusive="right")
            trials = _keep(trials, timely, notes, UNTIMELY, horizon=horizon)
        elif kind == "fixed-duration" and not len(settings.durations):
            trials = _keep(trials, trials["duration"].notna(), notes, NO_DURATION)
        _require_enough(trials, settings, notes)

        most = MAX_SINGLE_LOOK_STRENGTHS if kind == "single-look" else MAX_STRENGTHS
        size = pooled(trials["strength"].abs(), most)
        prior = pooled(trials["prior"], MAX_BASE_RATES)
        for name, before, after in (
            ("strengths", trials["strength"].abs(), size),
            ("base rates", trials["prior"], prior),
        ):
            if before.nunique() > after.nunique():
                notes.append(POOLED(before=before.nunique(), what=name, after=after.nunique()))
        trials = trials.assign(
            strength=np.sign(trials["strength"]) * size + 0.0,
            prior=prior,
            rt=trials["rt"] if kind == "reaction-time" else np.nan,
            duration=trials["duration"] if kind == "fixed-duration" else np.nan,
        ).reset_index(drop=True)

        task = _task(kind, tuple(np.unique(size)), trials, horizon, settings)
        base_rates, block = np.unique(trials["prior"], return_inverse=True)
        ended = task.to_steps(trials["duration"].fillna(0)) - 1
        return cls(
            kind,
            task,
            trials,
            data.signed,
            tuple(base_rates),
            block,
            np.searchsorted(task.signed_strengths, trials["strength"]),
            np.where(trials["duration"].isna(), task.steps, ended),
            tuple(notes),
        )

    def column(self, name: str) -> NDArray[Any]:
        return self.trials[name].to_numpy()

    def over_time(self, table: Floats) -> Floats:
        """Add to the step axis (the last but one) the entry for an unknown time."""
        weights = np.ones(self.task.steps) if self.task.timed else self.task.endings
        return np.concatenate([table, (weights @ table)[..., None, :]], axis=-2)

    def per_trial(self, table: Floats) -> Floats:
        """(trial, left or right), from a table on the axes of a `Behaviour`."""
        return self.over_time(table)[self.block, self.stimulus, self.step]


def pooled(values: pd.Series, most: int) -> pd.Series:
    """At most this many distinct values: beyond that, the means of equally filled bins."""
    values = values.round(12)
    if values.nunique() <= most:
        return values
    bins = np.ceil(values.rank(pct=True) * most)
    return values.groupby(bins).transform("mean").reindex(values.index)


def _kind(trials: pd.DataFrame, settings: ObserverSettings) -> TaskKind:
    timed, shown = (trials[name].notna().any() for name in ("rt", "duration"))
    if shown and len(settings.durations):
        raise UserError("The data have their own durations: leave out --durations.")
    shown = shown or len(settings.durations) > 0
    kind = settings.task
    if kind is None and timed and shown and not len(settings.durations):
        raise UserError(
            "The data have both rt and duration. Give --task reaction-time if the answer ended "
            "the stimulus, or --task fixed-duration if it did not."
        )
    kind = kind or ("fixed-duration" if shown else "reaction-time" if timed else "single-look")
    if kind not in get_args(TaskKind):
        raise UserError(f"There is no task {kind!r}: use {', '.join(get_args(TaskKind))}.")
    if kind == "reaction-time" and not timed:
        raise UserError("A reaction-time task needs the column rt: name it with --column rt=NAME.")
    if kind == "fixed-duration" and not shown:
        raise UserError("A fixed-duration task needs the column duration, or --durations.")
    if kind == "reaction-time" and trials["sure_offered"].any():
        raise UserError(
            "The sure option is modelled only after a stimulus of fixed duration: "
            "give --durations, or --task single-look."
        )
    return kind


def _require_enough(trials: pd.DataFrame, settings: ObserverSettings, notes: list[Finding]) -> None:
    if trials["n"].sum() < MIN_TRIALS:
        raise UserError(
            f"There are {counted(int(trials['n'].sum()), 'usable trial')}, and a fit needs "
            f"{MIN_TRIALS}. {' '.join(map(str, notes))}".strip()
        )
    if not trials["strength"].any():
        raise UserError("Every strength is zero: name the right column with --column.")

    largest = trials["strength"].abs().max()
    believed = (
        largest
        if settings.believed_strengths is None
        else max(settings.believed_strengths, default=0)
    )
    if not largest / 30 < believed < largest * 30:
        raise UserError(
            f"The believed strengths reach {believed:g} and the data's {largest:g}: "
            "give them unsigned, in the data's unit."
        )


def _horizon(trials: pd.DataFrame, settings: ObserverSettings) -> float:
    """Well past the slowest responses, though not as far as an odd stray one."""
    if settings.horizon is not None:
        return settings.horizon
    slowest = trials["rt"][trials["rt"] <= 3 * trials["rt"].quantile(0.9)].max()
    return max(1.0, float(np.ceil(2.4 * slowest) / 2))


def _keep(
    trials: pd.DataFrame, kept: pd.Series, notes: list[Finding], kind: Kind, **facts: float
) -> pd.DataFrame:
    if not kept.all():
        notes.append(kind(trials=counted(int(trials["n"][~kept].sum()), "trial"), **facts))
    return trials[kept]


def _task(
    kind: TaskKind,
    strengths: tuple[float, ...],
    trials: pd.DataFrame,
    horizon: float,
    settings: ObserverSettings,
) -> DecisionTask:
    if kind == "single-look":
        return DecisionTask(strengths, durations=(1.0,), step=1.0)
    if kind == "reaction-time":
        step = max(0.02, horizon / 400) if settings.step is None else settings.step
        linked = DecisionTask(strengths, (), horizon, settings.discount, settings.wait, step)
        # Later trials only add to the cost of time, so the fit finds the total without them.
        return replace(linked, wait=np.inf)
    shown = trials["duration"].notna()
    durations = np.repeat(trials["duration"][shown].to_numpy(), trials["n"][shown].astype(int))
    durations = durations if shown.any() else np.asarray(settings.durations, float)
    step = max(min(0.02, durations.min() / 8), durations.max() / 200)
    return DecisionTask(strengths, durations, step=step if settings.step is None else settings.step)
