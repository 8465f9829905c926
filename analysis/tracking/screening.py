"""What must stay out of a fit: short trials, lapses, pauses, jumps and untracked conditions.

None of this depends on the models asked for, so that all are scored on the same frames.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.fft import irfft, rfft

from ...base.errors import UserError
from ..core.data import Cell, Exclusion, TrackingData, Trial
from ..core.findings import Finding, Kind
from . import interruptions
from .settings import RUN_IN

SHORTEST_TRIAL = RUN_IN + 1.0  # s of recorded response
LOST_ERROR = 3.0  # times the RMS error of the condition's median trial
STILL = (5.0, 3.0)  # s, and times the longest pause of the condition's median trial
TRACKED_Z = 3.0


class Screened(NamedTuple):
    data: TrackingData
    cells: tuple[Cell, ...]
    untracked: tuple[Cell, ...]
    exclusions: tuple[Exclusion, ...]
    checks: tuple[Finding, ...]


def screen(data: TrackingData, keep_all: bool) -> Screened:
    """``keep_all`` keeps all that can be fitted; what it would have excluded is still reported."""
    data, short = _without(data, dict(_too_short(data)), "too short")
    if not data.trials:
        raise UserError(
            f"The trials are too short to fit: each needs {SHORTEST_TRIAL:g} s of recorded "
            f"response, at {data.frame_rate:.4g} frames a second. Check the time column."
        )
    attentive, lapses = _without(data, dict(_lapses(data)), "in which the target was not followed")
    leaps = list(interruptions.jumps(attentive))
    steady, jumps = interruptions.without(attentive, leaps, "cursor jump")
    steady, pauses = interruptions.without(steady, list(interruptions.pauses(steady)), "pause")
    steady, remnants = _without(steady, dict(_too_short(steady)), "too short")
    data = data if keep_all else steady
    cells = tuple((condition, axis) for condition in data.conditions for axis in data.axes)
    untracked = tuple(cell for cell in cells if not _is_tracked(data, cell))
    if all(cell in untracked or cell[0] in data.references for cell in cells):
        raise UserError(
            "The response does not follow the target in any condition, so there is no threshold. "
            "Check the columns and the device, or record more trials of an easier target."
        )
    fate = "Kept, as asked; without --keep-all they are left out" if keep_all else "Left out"
    checks = (
        _count(
            "Attention",
            len(lapses),
            "No trial had to be left out for lack of tracking.",
            f"Trials in which the participant stopped tracking: {{count}}. {fate}.",
            "Shorter blocks and more breaks help.",
        ),
        _count(
            "Pauses",
            len(pauses),
            "No pause was found within a trial.",
            f"Pauses, in which the cursor stood while the target moved on: {{count}}. {fate}.",
            "If they are frequent, try shorter trials.",
        ),
        _count(
            "Cursor jumps",
            len(jumps),
            "The cursor never jumped.",
            f"Jumps of the cursor: {{count}}. {fate}.",
            "If they are frequent, check the device and the room that it has to move.",
        ),
        _count(
            "Target tracked",
            len(untracked),
            "The response follows the target in every condition.",
            "The response does not follow the target in {cells}.",
            "There is no threshold there. Use a more visible target, larger steps or more trials.",
            cells=list(map(name_of, untracked)),
        ),
    )
    tracked = tuple(cell for cell in cells if cell not in untracked)
    exclusions = short if keep_all else (*short, *remnants, *lapses, *pauses, *jumps)
    return Screened(data, tracked, untracked, exclusions, checks)


def name_of(cell: Cell) -> str:
    condition, axis = cell
    name = f"condition {condition}" if condition else "all trials"
    return name if axis in ("", "x") else f"{name} ({axis})"


def _count(name: str, count: int, none: str, some: str, remedy: str, **facts: object) -> Finding:
    kind = Kind(name, "warn", some, remedy) if count else Kind(name, "pass", none)
    return kind(task="tracking", count=count, **facts)


def _without(
    data: TrackingData, reasons: dict[Trial, str], cause: str
) -> tuple[TrackingData, tuple[Exclusion, ...]]:
    kept = tuple(trial for trial in data.trials if trial not in reasons)
    kind = f"tracking trial{{s}} {cause}"
    exclusions = tuple(Exclusion(trial.label, why, kind=kind) for trial, why in reasons.items())
    return replace(data, trials=kept), exclusions


def _too_short(data: TrackingData) -> Iterator[tuple[Trial, str]]:
    for trial in data.trials:
        frames = np.isfinite(trial.response).sum(0).min()
        if frames < max(SHORTEST_TRIAL * data.frame_rate, 40):
            yield trial, f"only {frames} frames of response were recorded: too short to fit"


def _lapses(data: TrackingData) -> Iterator[tuple[Trial, str]]:
    """Trials far from the target, or with a long pause, for their condition."""
    for condition in data.conditions:
        trials = [trial for trial in data.trials if trial.condition == condition]
        differences = [trial.response - trial.target for trial in trials]
        offset = np.nanmedian(np.vstack(differences), axis=0)
        errors = np.array([np.sqrt(np.nanmean((d - offset) ** 2)) for d in differences])
        pauses = np.array([_longest_pause(trial) for trial in trials]) / data.frame_rate
        for trial, error, pause in zip(trials, errors, pauses, strict=True):
            if pause > max(STILL[0], STILL[1] * np.median(pauses)):
                yield trial, f"the participant stopped tracking: no movement for {pause:.1f} s"
            elif error > LOST_ERROR * np.median(errors):
                times = error / np.median(errors)
                yield trial, f"the participant lost the target: {times:.1f} times the usual error"


def _longest_pause(trial: Trial) -> int:
    recorded = trial.response[np.isfinite(trial.response).all(1)]
    moves = np.flatnonzero(np.diff(recorded, axis=0).any(1))
    return int(np.diff(np.r_[0, moves, len(recorded)]).max())


def _is_tracked(data: TrackingData, cell: Cell) -> bool:
    """Whether response steps follow recent target steps more than they follow unrelated ones.

    The trials are joined end to end, and circular shifts of the target give the null.
    """
    axis = data.axes.index(cell[1])
    trials = [trial for trial in data.trials if trial.condition == cell[0]]
    target = np.concatenate([np.diff(trial.target[:, axis]) for trial in trials])
    response = np.concatenate([np.nan_to_num(np.diff(t.response[:, axis])) for t in trials])
    shared = rfft(target).conj() * rfft(response)
    shift = np.exp(2j * np.pi * np.arange(len(shared)) / len(target))
    far = round(min(10 * data.frame_rate, len(target) / 4))
    for memory in (0.2, 1.0):  # s: for a quick and a slow tracker
        matches = irfft(shared / (1 - np.exp(-1 / (memory * data.frame_rate)) * shift), len(target))
        best = matches[[0, round(0.2 * data.frame_rate)]].max()
        if best > TRACKED_Z * np.sqrt(np.mean(matches[far:-far] ** 2)):
            return True
    return False
