"""A target and a response that are angles, and wrap round."""

from dataclasses import replace

import numpy as np

from ...base.errors import UserError
from ..core.data import Floats
from .parts import Log, Samples

USUAL_PERIODS = (360.0, 180.0, 2 * np.pi, np.pi)
WRAP = 0.8  # of the target's whole range, crossed in one sample


def unwrapped(trials: list[Samples], period: float, log: Log) -> list[Samples]:
    """The target runs on through each wrap, and the response stays within half a turn of it."""
    log.note("Angles", "The traces were read as angles that repeat every {turn:g}.", turn=period)
    return [_unwrapped(trial, period) for trial in trials]


def _unwrapped(trial: Samples, period: float) -> Samples:
    target, response = trial.target.copy(), trial.response.copy()
    for path, follower in zip(target.T, response.T, strict=True):
        known = np.isfinite(path)
        path[known] = np.unwrap(path[known], period=period)
        error = _within_half_a_turn(follower - path, period)
        # Where the error passes half a turn, the response would seem to leap by a whole one.
        error[np.abs(np.diff(error, prepend=np.nan)) > period / 2] = np.nan
        follower[:] = path + error
    shown = trial.shown
    if shown is not None:
        shown = target + _within_half_a_turn(shown - target, period)
    return replace(trial, target=target, response=response, shown=shown)


def _within_half_a_turn(angles: Floats, period: float) -> Floats:
    return (angles + period / 2) % period - period / 2


def refuse_wrapping(trials: list[Samples]) -> None:
    """Stop if the target leaps from one end of its range to the other, and no hand follows it."""
    for axis in range(trials[0].target.shape[1]):
        targets = [trial.target[:, axis] for trial in trials]
        responses = [trial.response[:, axis] for trial in trials]
        low, high = np.nanquantile(np.concatenate(targets), [0, 1])
        steps, moves = _sizes(targets), _sizes(responses)
        wraps = steps > WRAP * (high - low)
        if wraps.sum() < 2 or wraps.sum() < 0.9 * np.sum(steps > (high - low) / 4):
            continue
        turn = float(np.median(steps[wraps]))
        wraps_too = np.sum(moves > WRAP * turn) >= max(2, wraps.sum() / 20)
        runs_on = np.ptp(np.nanquantile(np.concatenate(responses), [0.01, 0.99])) > 1.8 * turn
        if np.sum((steps > 0) & ~wraps) > wraps.sum() and (wraps_too or runs_on):
            guess = next(
                (p for p in USUAL_PERIODS if 0.9 * p < high - low <= 1.001 * p), high - low
            )
            raise UserError(
                f"The target leaps between {low:.3g} and {high:.3g}, as an angle that wraps does: "
                f"give the length of one turn, such as --period {guess:.7g}."
            )


def _sizes(paths: list[Floats]) -> Floats:
    return np.abs(np.concatenate([np.diff(path) for path in paths]))
