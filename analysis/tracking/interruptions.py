"""Stretches of a trial that are not tracking: pauses, and the recovery from a jump of the cursor.

Each is judged against the habits of the same person.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from ..core.data import Exclusion, Floats, TrackingData, Trial

RECOVERY = 1.5  # s in which the participant brings the cursor back
JUMP = 2.7  # times the 99.8th percentile of the innovations: 8.3 SD, if they are Gaussian
ABRUPT = 3.0  # times the largest step in the same direction within two frames
THROWN = 6.0  # times the trial's median error, a tenth of a second later
PAUSES = (1.4, 1.8, 2.3, 3.0, 4.0)  # s: the shortest pause, for ever more restful trackers
RESTS = (0.5, 1.0)  # s: ordinary rests, whose numbers say how many longer ones to expect
MISTAKEN = 0.1
"""At most this share of the pauses found may be expected as ordinary rests."""
STEADYING = 0.2  # s over which the cursor is averaged, so that a tremor does not hide a pause
STILL = 0.15  # of its RMS move in half a second


class Stretch(NamedTuple):
    trial: Trial
    start: int
    stop: int
    reason: str


def without(
    data: TrackingData, stretches: list[Stretch], noun: str
) -> tuple[TrackingData, list[Exclusion]]:
    """The response is missing in each stretch and in the recovery from it."""
    responses = {each.trial: each.trial.response.copy() for each in stretches}
    exclusions = []
    for trial, start, stop, reason in stretches:
        stop = min(stop + round(RECOVERY * data.frame_rate), len(trial.response))
        if np.isfinite(responses[trial][start : start + 3]).any():  # Or it lies in an earlier one.
            responses[trial][start:stop] = np.nan
            what = f"{trial.label}, frames {start + 1} to {stop}"
            kind = f"{noun}{{s}} with the {RECOVERY:g} s that followed"
            exclusions.append(Exclusion(what, reason, kind=kind))
    trials = (replace(t, response=responses[t]) if t in responses else t for t in data.trials)
    return replace(data, trials=tuple(trials)), exclusions


def pauses(data: TrackingData) -> Iterator[Stretch]:
    """Where the cursor stands for longer than the person's ordinary rests can explain.

    Many people move in bursts, and leaving out their rests would make them seem quicker. Rests
    end at a steady rate, so their number falls exponentially with their length.
    """
    rate = data.frame_rate
    for condition in data.conditions:
        trials = [trial for trial in data.trials if trial.condition == condition]
        paths = [_steadied(trial.response, rate) for trial in trials]
        half = round(rate / 2)
        reach = STILL * np.sqrt(np.mean(np.vstack([p[half:] - p[:-half] for p in paths]) ** 2))
        short, long = (len(_stills(trials, paths, reach, s * rate)) for s in RESTS)
        for seconds in PAUSES:
            found = _stills(trials, paths, reach, seconds * rate)
            fewer, more = max(long - len(found), 0) + 0.5, max(short - len(found), 0) + 1
            expected = fewer * (fewer / more) ** ((seconds - RESTS[1]) / np.ptp(RESTS))
            if expected <= MISTAKEN * len(found):
                break
        else:
            continue
        if 2 * sum(stop - start for _, start, stop in found) > sum(map(len, paths)):
            continue  # The person hardly moved at all.
        for trial, start, stop in found:
            reason = f"the participant paused for {(stop - start) / rate:.1f} s"
            yield Stretch(trial, start, stop, reason)


def _stills(
    trials: list[Trial], paths: list[Floats], reach: float, frames: float
) -> list[tuple[Trial, int, int]]:
    """The stretches of at least so many frames in which a recorded path stays within reach."""
    found, window = [], round(frames) | 1
    for trial, path in zip(trials, paths, strict=True):
        known = uniform_filter1d(np.isfinite(trial.response).all(1) * 1.0, window) > 0.8
        extent = maximum_filter1d(path, window, 0) - minimum_filter1d(path, window, 0)
        middles = (extent.max(axis=1) <= reach) & known
        middles[: window // 2] = middles[-(window // 2) :] = False
        edges = np.flatnonzero(np.diff(middles * 1, prepend=0, append=0)).reshape(-1, 2)
        found += [(trial, a - window // 2, b + window // 2) for a, b in edges.tolist()]
    return found


def _steadied(response: Floats, frame_rate: float) -> Floats:
    frames = np.arange(len(response))
    filled = [np.interp(frames, frames[np.isfinite(r)], r[np.isfinite(r)]) for r in response.T]
    return uniform_filter1d(np.transpose(filled), max(1, round(STEADYING * frame_rate)), axis=0)


def jumps(data: TrackingData) -> Iterator[Stretch]:
    """Steps far larger than any others, which lead away from the target.

    A fast movement of the hand's own gathers speed over several frames and ends near the target.
    So a jump is abrupt, or else it throws the cursor far off, as a slip of the mouse does.
    """
    sizes: dict[Trial, Floats] = {}
    for condition in data.conditions:
        trials = [trial for trial in data.trials if trial.condition == condition]
        by_axis = [_innovations(trials, axis) for axis in range(len(data.axes))]
        sizes |= {t: np.fmax.reduce(axes) for t, *axes in zip(trials, *by_axis, strict=True)}
    moving = np.concatenate(list(sizes.values()))
    moving = moving[moving > 0]
    limit = JUMP * np.quantile(moving, 0.998) if len(moving) else np.inf
    for trial in data.trials:
        for frame in np.flatnonzero(sizes[trial] > limit).tolist():
            start = max(frame - 3, 0)
            steps = np.nan_to_num(np.diff(trial.response[start : frame + 3], axis=0))
            step = steps[frame - start - 1]
            alone = np.sum(ABRUPT * steps @ step > step @ step) == 1
            largest = 2 * np.linalg.norm(step) > np.linalg.norm(steps, axis=1).max()
            errors = np.linalg.norm(trial.response - trial.target, axis=1)
            before, after = errors[frame - 1], errors[frame]
            settled = errors[min(frame + round(0.1 * data.frame_rate), len(errors) - 1)]
            thrown = settled > max(2 * before, THROWN * np.nanmedian(errors))
            if largest and (thrown or (alone and after > before)):
                reason = f"the cursor jumped, by {sizes[trial][frame]:.0f} SD"
                yield Stretch(trial, max(frame - 2, 0), frame, reason)


def _innovations(trials: list[Trial], axis: int, order: int = 3) -> list[Floats]:
    """The size, in SDs, of what a frame's step adds to the prediction from earlier steps."""
    steps = [np.diff(trial.response[:, axis], prepend=[np.nan] * (order + 1)) for trial in trials]
    windows = np.vstack([sliding_window_view(step, order + 1) for step in steps])
    past, now = np.nan_to_num(windows[:, :-1]), windows[:, -1]
    known = np.isfinite(now)
    weights = np.linalg.lstsq(past[known].T @ past[known], now[known] @ past[known])[0]
    sizes = np.nan_to_num(np.abs(now - past @ weights))
    spread = np.sqrt((sizes**2).sum() / max(known.sum(), 1))
    return np.split(sizes / (spread or 1), np.cumsum([len(t.target) for t in trials[:-1]]))
