"""Whether the response is a pursuit of the target, in the target's own coordinates.

Swapped columns, a flipped axis and a wrong scale all give a fit that converges to a wrong sigma.
Each test needs clear evidence that the two signals move together, so poor tracking passes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from ...base.errors import UserError
from ..core.data import Floats, TrackingData, Trial
from .parts import Log

Pair = tuple[Floats, Floats]
"""A target and a response on one axis."""

Z = 6.0
MOVE = 0.25  # seconds over which a move is measured
REACH = 1.5  # seconds of lag, either way
STRETCH = 30.0  # seconds
GAIN_LIMITS = (0.62, 1.6)
GAIN_NOTED = (0.85, 1.18)
SIZE_LIMITS = (0.1, 1.8)  # of the response's SD over that of a target that is not modelled


class Coupling(NamedTuple):
    """The strongest correlation between moves, and each pair's share in it.

    ``opposite`` is the strongest of the other sign, and ``following`` the strongest positive one at
    which the response does not lead. A periodic target makes either as strong as the first.
    """

    lag: int
    correlation: float
    opposite: float
    following: float
    clear: bool
    by_pair: Floats


def check_pairing(data: TrackingData, modelled: bool, scale_stated: bool, log: Log) -> None:
    """Raise for swapped columns, a flipped axis, crossed axes or different units.

    Where the target is not ``modelled``, a low gain may be the finding and cannot spoil a sigma.
    """
    trials, frame_rate, axes = data.trials, data.frame_rate, data.axes
    for i, axis in enumerate(axes):
        pairs = _pairs(trials, i, i, frame_rate)
        coupling = _coupling(pairs, frame_rate)
        if not coupling.clear:
            if len(axes) == 2 and _coupling(_pairs(trials, i, 1 - i, frame_rate), frame_rate).clear:
                raise UserError(
                    f"target_{axis} is followed by response_{axes[1 - i]}, not by response_{axis}: "
                    "exchange the two response columns with --column."
                )
            continue
        if abs(coupling.correlation) < 1.15 * coupling.following and not modelled:
            _judge_size(pairs, axis, axes, scale_stated)
            continue
        if coupling.lag / frame_rate < -0.05:
            raise UserError(
                f"response_{axis} moves {-coupling.lag / frame_rate:.2f} s before target_{axis}, "
                "so the columns look swapped: exchange them with --column."
            )
        if coupling.correlation < 0:
            if -coupling.correlation > 1.15 * coupling.opposite:
                raise UserError(
                    f"response_{axis} moves against target_{axis}, so its axis is flipped: "
                    f"{_scale_remedy(-1, axis, axes, scale_stated)}."
                )
            continue
        best = np.argsort(-coupling.by_pair)[: max(4, len(pairs) // 3)]
        tracked = [pairs[j] for j in best if coupling.by_pair[j] > coupling.by_pair.max() / 2]
        _judge_gain(tracked, coupling.lag, frame_rate, axis, axes, scale_stated, log)


def _judge_size(pairs: list[Pair], axis: str, axes: tuple[str, ...], scale_stated: bool) -> None:
    known = [(target, response) for target, response in pairs if np.isfinite(response).sum() > 1]
    ratio = np.median(
        [np.nanstd(response) / (target.std() or np.inf) for target, response in known]
    )
    if not (scale_stated or SIZE_LIMITS[0] < ratio < SIZE_LIMITS[1]):
        raise _other_units(float(ratio), axis, axes)


def _other_units(gain: float, axis: str, axes: tuple[str, ...]) -> UserError:
    return UserError(
        f"response_{axis} moves {gain:.3g} times as far as target_{axis}, so their units differ: "
        f"{_scale_remedy(1 / gain, axis, axes, False)} (better, the exact factor), or "
        "--response-scale 1 if the units are the same."
    )


def _scale_remedy(factor: float, axis: str, axes: tuple[str, ...], stated: bool) -> str:
    if stated:
        return f"multiply the --response-scale of {axis} by {factor:.3g}"
    if axes == ("x",):
        return f"add --response-scale {factor:.3g}"
    return f"add --response-scale X,Y with {axis.upper()} = {factor:.3g}"


def _pairs(
    trials: Sequence[Trial], target_axis: int, response_axis: int, rate: float
) -> list[Pair]:
    """Long trials in stretches, so that each can be judged by itself."""
    return [
        pair
        for trial in trials
        for pieces in [max(1, round(len(trial.target) / (STRETCH * rate)))]
        for pair in zip(
            np.array_split(trial.target[:, target_axis], pieces),
            np.array_split(trial.response[:, response_axis], pieces),
            strict=True,
        )
    ]


def _moves(path: Floats, frames: int) -> Floats:
    """Standardised moves: zero where unknown, and clipped so that one jump decides nothing."""
    moves = path[frames:] - path[:-frames]
    known = np.isfinite(moves)
    if known.sum() < 2 or not moves[known].std():
        return np.zeros_like(moves)
    return np.where(known, (moves - moves[known].mean()) / moves[known].std(), 0.0).clip(-4, 4)


def _coupling(pairs: list[Pair], frame_rate: float) -> Coupling:
    span, reach = max(round(MOVE * frame_rate), 1), round(REACH * frame_rate)
    lags = np.arange(-reach, reach + 1)
    products, counts, variance = np.zeros((len(pairs), len(lags))), np.ones(len(pairs)), 0.0
    for i, (target, response) in enumerate(pairs):
        if len(target) > span:
            counts[i] = len(target) - span
            size = fft.next_fast_len(len(target) + 2 * reach, real=True)
            first, second = (fft.rfft(_moves(path, span), size) for path in (target, response))
            cross = fft.irfft(first.conj() * second, size)
            products[i] = cross[lags]
            # Bartlett's variance of a sum of products of two unrelated series.
            variance += cross @ cross / counts[i]
    total = products.sum(axis=0)
    peak = int(np.argmax(np.abs(total)))
    sign = np.sign(total[peak])
    return Coupling(
        lag=int(lags[peak]),
        correlation=total[peak] / counts.sum(),
        opposite=np.max(-sign * total) / counts.sum(),
        following=np.max(total[lags >= 0]) / counts.sum(),
        clear=bool(abs(total[peak]) > Z * np.sqrt(variance)),
        by_pair=sign * products[:, peak] / counts,
    )


def _gain(pairs: list[Pair], lag: int, frame_rate: float) -> tuple[float, float, float]:
    """Where the response would settle per unit of a resting target, however slowly it gets there.

    The response is regressed on its own past and the target's, and the gain is the sum of the
    target's weights over one minus the response's. Returns it with the SE of its log, and the
    correlation of the two positions.
    """
    span = max(round(MOVE * frame_rate), 1)
    back = max(lag, 0) + 4 * span
    rows = []
    for target, response in pairs:
        now = np.arange(back, len(target), span)
        before = np.c_[response[now - span], response[now - 2 * span]]
        targets = target[now[:, np.newaxis] - np.linspace(0, back, 12).astype(int)]
        rows.append(np.c_[response[now], before, targets])
    data = np.concatenate(rows)
    data = data[np.isfinite(data).all(axis=1)]
    if len(data) < 40:
        return 1.0, np.inf, 0.0
    data -= data.mean(axis=0)
    scale = data[:, 0].std() / data[:, 3].std()
    response, design = data[:, 0], np.c_[data[:, 1:3], data[:, 3:] * scale]
    inverse = np.linalg.pinv(design.T @ design)
    weights = inverse @ design.T @ response
    pull, leak = weights[2:].sum(), 1 - weights[:2].sum()
    if pull <= 0 or leak <= 0:
        return 1.0, np.inf, 0.0
    slope = np.r_[np.full(2, 1 / leak), np.full(len(weights) - 2, 1 / pull)]
    error = np.linalg.norm((design @ inverse @ slope) * (response - design @ weights))
    return scale * pull / leak, float(error), np.corrcoef(response, data[:, 3:].mean(axis=1))[0, 1]


def _judge_gain(
    pairs: list[Pair],
    lag: int,
    frame_rate: float,
    axis: str,
    axes: tuple[str, ...],
    scale_stated: bool,
    log: Log,
) -> None:
    gain, error, correlation = _gain(pairs, lag, frame_rate)

    def outside(limits: tuple[float, float], errors: float) -> bool:
        beyond = max(np.log(limits[0] / gain), np.log(gain / limits[1]))
        return beyond > 0 and abs(np.log(gain)) > errors * error

    # Someone who hardly sees the target rightly stays nearer the centre than it does.
    timid = 0.1 < gain < 1 and correlation < 0.9
    if outside(GAIN_LIMITS, Z) and not timid and not scale_stated:
        raise _other_units(gain, axis, axes)
    if outside(GAIN_NOTED, Z):
        verdict = "response_{axis} moves {gain:.3g} times as far as target_{axis}."
        remedy = _scale_remedy(1 / gain, axis, axes, scale_stated)
        remedy = f"If their units differ, sigma is wrong: {remedy}."
        log.warn("Units", verdict, remedy, axis=axis, gain=gain)
