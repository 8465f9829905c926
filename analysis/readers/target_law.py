"""Which law the recorded target follows, since every model assumes one.

A random walk has uncorrelated steps. On the centre-seeking path, step' = lambda step - k x + noise,
so what is left after that regression is uncorrelated. Anything else is named, and gets the
model-free measures alone. A departure counts only if it is both large enough to move sigma and
beyond chance.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from ...base.errors import UserError
from ..core.data import Floats, TrackingData, Trial
from ..core.findings import Kind
from ..core.motion import sine_frequencies
from ..core.wording import counted, listing
from .jumps import jumps_in
from .parts import Log

Law = Literal["walk", "centre-seeking"]

Z = 5.0
CORRELATED = 0.1
LAGS = 8
STEP_RATIO = 1.5
NO_THRESHOLD = Kind(
    "Target",
    "note",
    "There is no tracking threshold{where}, because the target {cause}. The models need a random "
    "walk, a walk in velocity or the centre-seeking path. The measures need no model.",
)


class Departure(NamedTuple):
    """How a target departs from both laws, as the end of a sentence that begins "The target"."""

    cause: str


def sort_by_law(data: TrackingData, log: Log) -> tuple[TrackingData | None, TrackingData | None]:
    """The conditions that the models can be fitted to, with their law; and the others."""
    laws: dict[str, Law | Departure | None] = {}
    groups = _by_condition(data.trials)
    for condition in data.conditions:
        shown = [_shown(trial) for trial in groups[condition]]
        where = f" of condition {condition}" if len(groups) > 1 else ""
        found = []
        for i, axis in enumerate(data.axes):
            name = f"The target{where}" + (f" ({axis})" if len(data.axes) > 1 else "")
            found.append(_law([path[:, i] for path in shown], data.frame_rate, name, log))
        known = list(dict.fromkeys(filter(None, found)))
        if known[1:] and all(isinstance(law, str) for law in known):
            known = [Departure("is smooth along one axis and a random walk along the other")]
        laws[condition] = min(known, key=lambda law: isinstance(law, str), default=None)

    votes = Counter[Law](
        law for trial in data.trials if isinstance(law := laws[trial.condition], str)
    )
    path: Law = max(votes, key=lambda law: votes[law], default="walk")
    unmodelled = defaultdict(list)
    for condition, law in laws.items():
        if isinstance(law, Departure):
            unmodelled[law.cause].append(condition)
        elif law not in (path, None):
            cause = "follows another law than in the other conditions, and must be analysed apart"
            unmodelled[cause].append(condition)
    for cause, conditions in unmodelled.items():
        where = f" in condition {listing(conditions)}" if len(conditions) < len(laws) else ""
        log.findings.append(NO_THRESHOLD(where=where, cause=cause))
    others = {condition for conditions in unmodelled.values() for condition in conditions}
    return _only(replace(data, path=path), laws.keys() - others), _only(data, others)


def _only(data: TrackingData, conditions: Collection[str]) -> TrackingData | None:
    trials = tuple(trial for trial in data.trials if trial.condition in conditions)
    references = tuple(name for name in data.references if name in conditions)
    return replace(data, trials=trials, references=references) if trials else None


def refuse_mixed_steps(trials: Sequence[Trial]) -> None:
    """The fit takes one step SD for a random walk in each condition and axis."""
    for group in _by_condition(trials).values():
        for paths in zip(*(_shown(trial).T for trial in group), strict=True):
            _compare_steps(list(paths), [trial.label for trial in group])


def _by_condition(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.condition].append(trial)
    return groups


def _shown(trial: Trial) -> Floats:
    """The target without the frames through which it was held."""
    held = np.isnan(trial.response[1:]).all(axis=1) & ~np.diff(trial.target, axis=0).any(axis=1)
    return trial.target[np.r_[True, ~held]]


def _law(paths: list[Floats], frame_rate: float, where: str, log: Log) -> Law | Departure | None:
    """None where there are too few steps to tell."""
    paths = [path for path in paths if np.ptp(path) > 0]
    steps = [np.diff(path) for path in paths]
    if not steps:
        return None
    if departure := _rests_or_jumps(paths, frame_rate):
        return departure
    chance = Z / np.sqrt(sum(map(len, steps)))
    correlation = _autocorrelations(steps)[0]
    if correlation > max(CORRELATED, chance):
        departure = _unlike_centre_seeking(paths, chance)
        if departure and (count := len(sine_frequencies(paths, frame_rate))):
            return Departure(f"is periodic: {counted(count, 'sine')}")
        return departure or "centre-seeking"
    if correlation < -max(CORRELATED, chance):
        return Departure(
            f"is rounded, jittered or tightly bounded: successive steps correlate at "
            f"{correlation:.2f} (if it is rounded, log it with all its decimals)"
        )
    return _judge_spread(paths, frame_rate, where, log) or ("walk" if chance < 0.5 else None)


def _rests_or_jumps(paths: list[Floats], frame_rate: float) -> Departure | None:
    steps = np.concatenate([np.diff(path) for path in paths])
    waits = np.concatenate([np.diff(np.flatnonzero(np.diff(path))) for path in paths])
    if not len(waits) or np.quantile(waits, 0.1) > 1:
        usual = f"for {np.median(waits):.0f} frames " if len(waits) else ""
        return Departure(f"is held {usual}between its steps")
    jumps = np.concatenate([jumps_in(path[:, np.newaxis]) for path in paths])
    if jumps.sum() >= 2 and np.sum(steps[jumps] ** 2) > 0.2 * np.sum(steps**2):
        return Departure(f"jumps, about every {len(steps) / frame_rate / jumps.sum():.2g} s")
    return None


def _autocorrelations(series: list[Floats]) -> Floats:
    """At lags 1 to LAGS, with each series scaled to one RMS, as the step SD may differ."""
    scaled = np.concatenate(
        [np.r_[values / (np.sqrt(np.mean(values**2)) or 1.0), np.zeros(LAGS)] for values in series]
    )
    products = [scaled[lag:] @ scaled[:-lag] for lag in range(1, LAGS + 1)]
    return np.array(products) / (scaled @ scaled or 1.0)


def _unlike_centre_seeking(paths: list[Floats], chance: float) -> Departure | None:
    position = np.concatenate([path[:-2] for path in paths])
    step = np.concatenate([np.diff(path)[:-1] for path in paths])
    following = np.concatenate([np.diff(path)[1:] for path in paths])
    design = np.c_[step, position - position.mean(), np.full_like(step, step.std())]
    noise = following - design @ np.linalg.lstsq(design, following)[0]
    series = np.split(noise, np.cumsum([len(path) - 2 for path in paths])[:-1])
    worst = np.abs(_autocorrelations([values for values in series if len(values)])).max()
    if worst > max(1.5 * CORRELATED, chance) or noise.std() < 1e-4 * step.std():
        return Departure("is smoothed or interpolated: its steps predict one another")
    # Normal noise almost never reaches 4.5 SD; a bounce reverses the whole velocity at once.
    kicks = sum(np.sum(np.abs(values) > 4.5 * np.std(values)) for values in series if len(values))
    if kicks > max(5, len(noise) / 2000):
        return Departure(f"is smooth but turns abruptly {kicks} times, as at a boundary")
    return None


def _spread(paths: list[Floats], frames: int) -> tuple[float, float]:
    """The variance of moves over so many frames, relative to a walk's; and its log's SE."""
    long = [path for path in paths if len(path) > 2 * frames]
    if not long:
        return 1.0, np.inf
    ratios = np.concatenate(
        [(path[frames:] - path[:-frames]) ** 2 / np.mean(np.diff(path) ** 2) for path in long]
    )
    return max(float(ratios.mean()) / frames, 1e-9), float(np.sqrt(4 * frames / (3 * len(ratios))))


def _judge_spread(paths: list[Floats], frame_rate: float, where: str, log: Log) -> Departure | None:
    """Bounds and drift matter if they show within the second or so that an observer remembers."""
    verdict = (
        "is {fault}: over {seconds:g} s it spreads with {ratio:.2f} of a random walk's variance"
    )
    facts = {}
    for seconds in (0.25, 1.0, 4.0):
        ratio, error = _spread(paths, max(round(seconds * frame_rate), 2))
        if abs(np.log(ratio)) >= max(Z * error, np.log(1.25)):
            fault = "bounded or pulled to the centre" if ratio < 1 else "smoothed or drifting"
            facts = {"where": where, "fault": fault, "seconds": seconds, "ratio": ratio}
            if seconds <= 1 and not 0.7 < ratio < 1.4:
                return Departure(verdict.format(**facts))
    if facts:
        log.warn("Target", f"{{where}} {verdict}.", "The models assume a free walk.", **facts)
    return None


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
