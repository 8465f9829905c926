"""Targets that jump or that step slowly, told apart from resets and from stray samples."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from ..core.data import Floats
from .parts import NO_CONDITION, Log, Samples

JUMP = 8.0  # step SDs
STRAY = 12  # samples
OFTEN = 8.0  # s between jumps, under which they are the stimulus and not the starts of trials


def jumps_in(path: Floats) -> np.ndarray:
    """Which steps of (samples, axes) are far larger than usual, and than their neighbours."""
    steps = np.diff(path, axis=0)
    sizes = np.linalg.norm(steps, axis=1)
    if not sizes.any():
        return sizes > 0
    jumps = sizes > JUMP * 1.48 * np.median(sizes[sizes > 0])
    return jumps & (sizes > 3 * median_filter(sizes, 7)) if jumps.any() else jumps


def keeps_jumping(trial: Samples) -> bool:
    """Whether the target often jumps away from the response. A reset moves both at once."""
    at = np.flatnonzero(jumps_in(trial.target))
    target, response = (path[at + 1] - path[at] for path in (trial.target, trial.response))
    alone = ~(np.linalg.norm(response, axis=1) > np.linalg.norm(target, axis=1) / 2)
    return bool(alone.sum() >= max(2, np.ptp(trial.time) / OFTEN))


def without_strays(trial: Samples, log: Log) -> Samples:
    """Drop a few first or last samples that lie elsewhere, such as an array's unfilled zeros."""
    at = np.flatnonzero(jumps_in(trial.target)) + 1
    first = at[at < STRAY].max(initial=0)
    last = at[at > max(len(trial) - STRAY, first)].min(initial=len(trial))
    for count, end in ((first, "first"), (len(trial) - last, "last")):
        if count:
            what = f"the {end} sample" if count == 1 else f"the {end} {count} samples"
            reason = "the target is far from the rest of its path"
            log.exclude(f"{trial.label}: {what}", reason, "sample{s} with a stray target", count)
    return trial[first:last]


def with_jumps_apart(trials: list[Samples], log: Log) -> list[Samples]:
    """Trials with and without jumps measure different things, so they are different conditions."""
    jumping = [keeps_jumping(trial) for trial in trials]
    counts = Counter((trial.condition, kind) for trial, kind in zip(trials, jumping, strict=True))
    mixed = {name for name, _ in counts if min(counts[name, True], counts[name, False]) >= 2}
    if mixed:
        verdict = "The target jumps in some trials and not in others, so they were kept apart as "
        log.note("Conditions", verdict + "two conditions.")

    def renamed(trial: Samples, jumps: bool) -> Samples:
        kind = "with jumps" if jumps else "no jumps"
        name = kind if trial.condition == NO_CONDITION else f"{trial.condition}, {kind}"
        return replace(trial, condition=name) if trial.condition in mixed else trial

    return list(map(renamed, trials, jumping))
