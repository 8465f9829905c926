"""Which law the recorded target follows, since every model assumes one.

A random walk has uncorrelated steps. On the centre-seeking path, step' = lambda step - k x + noise,
so what is left after that regression is uncorrelated. Anything else is named and refused. A
departure counts only if it is both large enough to move sigma and beyond chance.
"""

from collections import defaultdict
from typing import Literal

import numpy as np

from ...base.errors import UserError
from ..core.data import Floats, Trial
from .parts import Log

Law = Literal["walk", "centre-seeking"]

Z = 5.0
CORRELATED = 0.1
LAGS = 8
STEP_RATIO = 1.5
REMEDY = "The models need a random walk or the centre-seeking path"


def target_law(trials: list[Trial], frame_rate: float, axes: tuple[str, ...], log: Log) -> Law:
    """The law of all conditions and axes, or an error that names how they depart from both."""
    by_condition = _by_condition(trials)
    laws: dict[Law, str] = {}
    for condition, group in by_condition.items():
        for i, axis in enumerate(axes):
            where = "The target" + f" of condition {condition}" * (len(by_condition) > 1)
            where += f" ({axis})" * (len(axes) > 1)
            paths = [_shown(trial)[:, i] for trial in group]
            if law := _law(paths, frame_rate, where, log):
                laws.setdefault(law, where)
    if len(laws) > 1:
        raise UserError(
            f"{laws['centre-seeking']} is smoothed, while other trials have a random walk: "
            "analyse them separately."
        )
    return next(iter(laws), "walk")


def refuse_mixed_steps(trials: list[Trial]) -> None:
    """The fit takes one step SD for a random walk in each condition and axis."""
    for group in _by_condition(trials).values():
        for paths in zip(*(_shown(trial).T for trial in group), strict=True):
            _compare_steps(list(paths), [trial.label for trial in group])


def _by_condition(trials: list[Trial]) -> dict[str, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.condition].append(trial)
    return groups


def _shown(trial: Trial) -> Floats:
    """The target without the frames through which it was held."""
    held = np.isnan(trial.response[1:]).all(axis=1) & ~np.diff(trial.target, axis=0).any(axis=1)
    return trial.target[np.r_[True, ~held]]


def _law(paths: list[Floats], frame_rate: float, where: str, log: Log) -> Law | None:
    """None where there are too few steps to tell."""
    paths = [path for path in paths if np.ptp(path) > 0]
    steps = [np.diff(path) for path in paths]
    if not steps:
        return None
    chance = Z / np.sqrt(sum(map(len, steps)))
    correlation = _autocorrelations(steps)[0]
    if correlation > max(CORRELATED, chance):
        _refuse_unless_centre_seeking(paths, chance, where)
        return "centre-seeking"
    if correlation < -max(CORRELATED, chance):
        raise UserError(
            f"{where} is rounded, jittered or tightly bounded: successive steps correlate at "
            f"{correlation:.2f}. {REMEDY}: log the position as it was computed, with all decimals."
        )
    _judge_spread(paths, frame_rate, where, log)
    return "walk" if chance < 0.5 else None


def _autocorrelations(series: list[Floats]) -> Floats:
    """At lags 1 to LAGS, with each series scaled to one RMS, as the step SD may differ."""
    scaled = np.concatenate(
        [np.r_[values / (np.sqrt(np.mean(values**2)) or 1.0), np.zeros(LAGS)] for values in series]
    )
    products = [scaled[lag:] @ scaled[:-lag] for lag in range(1, LAGS + 1)]
    return np.array(products) / (scaled @ scaled or 1.0)


def _refuse_unless_centre_seeking(paths: list[Floats], chance: float, where: str) -> None:
    position = np.concatenate([path[:-2] for path in paths])
    step = np.concatenate([np.diff(path)[:-1] for path in paths])
    following = np.concatenate([np.diff(path)[1:] for path in paths])
    design = np.c_[step, position - position.mean(), np.full_like(step, step.std())]
    noise = following - design @ np.linalg.lstsq(design, following)[0]
    series = np.split(noise, np.cumsum([len(path) - 2 for path in paths])[:-1])
    worst = np.abs(_autocorrelations([values for values in series if len(values)])).max()
    if worst > max(1.5 * CORRELATED, chance) or noise.std() < 1e-4 * step.std():
        raise UserError(
            f"{where} is smoothed, interpolated, periodic or coarsely rounded: its steps predict "
            f"one another. {REMEDY}: give the target as it was generated, and check that the "
            "target column is not the response."
        )
    # Normal noise almost never reaches 4.5 SD; a bounce reverses the whole velocity at once.
    kicks = sum(np.sum(np.abs(values) > 4.5 * np.std(values)) for values in series if len(values))
    if kicks > max(5, len(noise) / 2000):
        raise UserError(
            f"{where} is smooth but turns abruptly {kicks} times, as at a boundary. {REMEDY}: "
            "record again with a path that does not bounce."
        )


def _spread(paths: list[Floats], frames: int) -> tuple[float, float]:
    """The variance of moves over so many frames, relative to a walk's; and its log's SE."""
    long = [path for path in paths if len(path) > 2 * frames]
    if not long:
        return 1.0, np.inf
    ratios = np.concatenate(
        [(path[frames:] - path[:-frames]) ** 2 / np.mean(np.diff(path) ** 2) for path in long]
    )
    return max(float(ratios.mean()) / frames, 1e-9), float(np.sqrt(4 * frames / (3 * len(ratios))))


def _judge_spread(paths: list[Floats], frame_rate: float, where: str, log: Log) -> None:
    """Bounds and drift matter if they show within the second or so that an observer remembers."""
    verdict = (
        "{where} is {fault}: over {seconds:g} s it spreads with {ratio:.2f} of the variance of a "
        "random walk."
    )
    facts = {}
    for seconds in (0.25, 1.0, 4.0):
        ratio, error = _spread(paths, max(round(seconds * frame_rate), 2))
        if abs(np.log(ratio)) >= max(Z * error, np.log(1.25)):
            fault = "bounded or pulled to the centre" if ratio < 1 else "smoothed or drifting"
            facts = {"where": where, "fault": fault, "seconds": seconds, "ratio": ratio}
            if seconds <= 1 and not 0.7 < ratio < 1.4:
                raise UserError(f"{verdict.format(**facts)} {REMEDY}: record a free walk.")
    if facts:
        log.warn("Target", verdict, "The models assume a free walk.", **facts)


def _compare_steps(paths: list[Floats], labels: list[str]) -> None:
    moving = [i for i, path in enumerate(paths) if np.ptp(path) > 0]
    if not moving:
        return
    sds = np.array([np.sqrt(np.mean(np.diff(paths[i]) ** 2)) for i in moving])
    margins = np.exp([Z / np.sqrt(2 * len(paths[i])) for i in moving])
    small, large = np.argmin(sds * margins), np.argmax(sds / margins)
    chance = margins[small] * margins[large]
    if sds[large] / sds[small] > max(STEP_RATIO, chance):
        raise UserError(
            f"The target's step SD is {sds[small]:.3g} in {labels[moving[small]]} but "
            f"{sds[large]:.3g} in {labels[moving[large]]}, within one condition: use one unit, "
            "analyse the sessions separately, or give each step SD its own condition with "
            "--column condition=THEIRS."
        )
