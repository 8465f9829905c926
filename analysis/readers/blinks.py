"""Samples in which a tracker had lost the eye, but wrote a number all the same.

Trackers repeat the last position, or write a wild one. Saccades and a hand's rests are data.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from ..core.data import Floats
from .parts import Log, Samples

SHORTEST_HOLD = 0.05  # s
LONGEST_BLINK = 1.0  # s
MOST_BLINKS = 1.0  # a second; more holds than that are a hand's rests
START = 0.5  # s in which a hand has yet to move
EYELID = (0.05, 0.1)  # s before and after a blink, in which the lid distorts the signal
RECENT = 3.0  # s around a sample, in which the target's positions are all plausible responses
WILD = 6.0  # times the usual error, beyond those positions
FLICK = (0.1, 3.0)  # s, and times the usual error: no two saccades go so far and back so soon


def without_blinks(trials: list[Samples], log: Log) -> list[Samples]:
    """Blinks become missing samples. Each trial has at least two samples, in order of time."""
    period = float(np.median([np.median(np.diff(trial.time)) for trial in trials]))
    before, after = (round(seconds / period) for seconds in EYELID)
    signals = {  # Conditions may differ in their device.
        condition: _Signal([trial for trial in trials if trial.condition == condition], period)
        for condition in {trial.condition for trial in trials}
    }
    cleaned = []
    for trial in trials:
        signal = signals[trial.condition]
        response, lost = trial.response.copy(), np.zeros(len(trial), bool)
        for start, stop in (*signal.lost(trial), *_wild(trial, period, signal.is_gaze)):
            lost[max(start - before, 0) : stop + after] = True
        if lost.any():
            response[lost] = np.nan
            reason = "the response is held or wild there, as in a blink or when the signal is lost"
            kind = "sample{s} around a blink or a lost signal"
            log.exclude(f"{trial.label}: {lost.sum()} samples", reason, kind, lost.sum())
        cleaned.append(replace(trial, response=response))
    return cleaned


class _Signal:
    """What a condition's response is like, and so what it means where it holds one value.

    A hand slows to rest and starts gently. A tracker's signal always jitters, and comes back from
    a hold with a leap. If it also has saccades it is gaze, which not even a pause keeps still.
    """

    def __init__(self, trials: list[Samples], period: float) -> None:
        holds = [_runs(_repeats(trial.response)) for trial in trials]
        self.period = period
        self.shortest, self.is_gaze, self.is_tracker = np.inf, False, False
        steps = [_relative_steps(trial.response[:, 0]) for trial in trials]
        exits = []
        for own, runs in zip(steps, holds, strict=True):
            exits.append(np.abs(own[runs[:, 1]]))
            own[runs[:, 1]] = np.nan
        step, lengths = np.concatenate(steps), np.diff(np.concatenate(holds)).ravel()
        moving = np.abs(step[np.abs(step) > 0])
        by_chance = (1 + len(lengths)) / (1 + len(moving))  # that a rounded position repeats
        if by_chance > 0.15 or lengths.sum() > len(moving):
            return
        self.shortest = max(SHORTEST_HOLD / period, np.log(1e-4 / len(moving)) / np.log(by_chance))
        turns = step[1:] * step[:-1]
        jitters = np.sum(turns < 0) > np.sum(turns > 0) / 3
        leaps = np.concatenate(exits)[lengths >= self.shortest] > 2.5
        self.is_tracker = bool(jitters or leaps.sum() > len(leaps) / 2)
        self.is_gaze = bool(jitters and np.quantile(moving, 0.995) > 10)

    def lost(self, trial: Samples) -> np.ndarray:
        """Those of a trial's holds that are no data."""
        holds = _runs(_repeats(trial.response))
        length = holds[:, 1] - holds[:, 0]
        if np.sum(length >= self.shortest) > MOST_BLINKS * len(trial) * self.period:
            return holds[:0]
        is_brief, is_begun = (
            length * self.period <= LONGEST_BLINK,
            holds[:, 0] * self.period > START,
        )
        is_blink = self.is_tracker & is_brief & is_begun
        return holds[(length >= self.shortest) & (self.is_gaze | is_blink)] - [1, 0]


def _repeats(response: Floats) -> np.ndarray:
    return np.r_[False, (np.diff(response, axis=0) == 0).all(axis=1)]


def _runs(flags: np.ndarray) -> np.ndarray:
    """The start and the stop of each."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _relative_steps(path: Floats) -> Floats:
    """The step to each sample and past the last, over the usual size of those that move."""
    steps = np.diff(path, prepend=np.nan, append=np.nan)
    moving = np.abs(steps) > 0
    return steps / np.median(np.abs(steps[moving])) if moving.any() else steps


def _wild(trial: Samples, period: float, is_gaze: bool) -> list[tuple[int, int]]:
    """Abrupt excursions far from anywhere that the target has been, and flicks of the gaze."""
    response, error = trial.response, trial.response - trial.target
    fresh = np.isfinite(error).all(axis=1) & ~_repeats(response)
    if fresh.sum() < 2:
        return []
    offset = np.median(error[fresh], axis=0)
    usual = 1.48 * np.median(np.abs(error[fresh] - offset), axis=0)
    if not usual.all():
        return []
    size = round(RECENT / period)
    low = minimum_filter1d(trial.target, size, axis=0) + offset
    high = maximum_filter1d(trial.target, size, axis=0) + offset
    overshoot = (high - low) / 3
    far = (np.fmax(low - response, response - high) > WILD * usual + overshoot).any(axis=1)
    steps = np.abs(np.diff(response, axis=0, prepend=np.nan, append=np.nan))
    abrupt = ~(steps <= WILD * usual / 3).all(axis=1)  # So is the edge of a trial, or of a gap.
    found = [
        (start, stop)
        for start, stop in _runs(far)
        if all(abrupt[max(edge - 3, 0) : edge + 4].any() for edge in (start, stop))
        and ((stop - start) * period <= LONGEST_BLINK or fresh[start:stop].mean() < 0.5)
    ]
    if is_gaze and period <= FLICK[0] / 10:  # Coarser samples cannot tell one from an overshoot.
        window = pd.DataFrame(response).rolling(2 * round(FLICK[0] / period) + 1, 1, center=True)
        flicks = np.abs(response - window.median().to_numpy()) > FLICK[1] * usual + overshoot
        found += [(start, stop) for start, stop in _runs(flicks.any(axis=1))]
    return found
