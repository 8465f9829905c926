"""How far the response moves, and how far it is from the target."""

import numpy as np

from ...core.data import Floats
from .resampling import Resampling

MEMORY = (0, 0.1, 0.2, 0.3, 0.4, 0.55, 0.75, 1, 1.4, 2, 3)  # s


def rms_error(resampled: Resampling, axis: int) -> Floats:
    """Of response minus target at the same moment, with no shift and no offset removed."""
    sums = [
        (np.nansum(squares), np.isfinite(squares).sum())
        for target, response, stretches in resampled.paths(axis)
        for squares in ((response[frames] - target[frames]) ** 2 for frames in stretches)
    ]
    total, count = resampled.totals(np.array(sums)).T
    return np.sqrt(total / count)


def gain(resampled: Resampling, axis: int) -> Floats:
    """How far the response finally moves for each unit that the target moves.

    The response's position is regressed on the target's mean position in bins of the last three
    seconds, with an offset for each trial. The gain is the sum of the weights, so a late or
    sluggish response does not lower it.
    """
    edges = np.unique(np.round(np.array(MEMORY) * resampled.frame_rate).astype(int))
    sums = []
    for target, response, stretches in resampled.paths(axis):
        running = np.cumsum(np.pad(target - target[0], (edges[-1], 0)))
        ago = running[np.arange(edges[-1], len(running))[:, np.newaxis] - edges]
        means = -np.diff(ago) / np.diff(edges)
        # On the first bin and the differences between bins, the first weight is the sum.
        rows = np.c_[means[:, 0], np.diff(means), response]
        used = np.isfinite(response) & (np.arange(len(response)) >= stretches[0].start)
        rows = np.where(used[:, np.newaxis], rows - rows[used].mean(axis=0), 0)
        sums += [rows[frames].T @ rows[frames] for frames in stretches]
    totals = resampled.totals(sums)
    gains = regression(totals[:, :-1, :-1], totals[:, :-1, -1:])[:, 0, 0]
    # Stretches that share their trial's offset have one degree of freedom less between them.
    shared = sum(len(stretches) > 1 for stretches in resampled.stretches)
    return gains[0] + (gains - gains[0]) * np.sqrt(len(sums) / (len(sums) - shared))


def regression(gram: Floats, moments: Floats) -> Floats:
    """Least-squares weights in each resample. A trace of ridge keeps a singular design finite."""
    ridge = 1e-9 * np.diagonal(gram[0]) + np.finfo(float).tiny
    return np.linalg.solve(gram + np.diag(ridge), moments)
