"""The methods text: each stage's own sentences, so that it describes what ran."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from ....base.tables import listed
from ....calibration.methods import rig_methods
from ....experiments.methods import stimulus_methods, task_methods
from ....experiments.schema.protocol import Protocol
from ....experiments.schema.records import Sidecar
from ...core.data import in_natural_order
from ...core.wording import counted, listing
from ...tracking.measures.methods import measure_methods
from ...tracking.results import TrackingResult
from ...tracking.settings import FREE_HAND, Settings
from ..comparison import Comparison
from ..contrasts import Contrast, contrasts
from ..participant import ParticipantResult


def methods(results: Sequence[ParticipantResult], settings: Settings) -> list[str]:
    """For one participant, or for all of a study. What holds only for some says for how many."""
    tracked = [result.tracking for result in results if result.tracking]
    led = next((each for each in tracked if each.headline), None)
    fits = _merged([each.methods for each in tracked])
    return [
        *_set_ups(results, lambda sidecar, _: rig_methods(sidecar.rig) if sidecar.rig else ""),
        *_set_ups(results, lambda sidecar, plan: stimulus_methods(sidecar, plan) if plan else ""),
        *_set_ups(results, lambda sidecar, plan: task_methods(sidecar, plan) if plan else ""),
        _design(results),
        f"{_amount(results)} {_left_out(results, settings.keep_all)}",
        _merged([[measure_methods(result.measures)] for result in results if result.measures]),
        f"{fits} {_headline(led, settings)}" if led else fits,
        _merged([result.choices.methods for result in results if result.choices]),
        _merged([[_ratio(result, result.comparison)] for result in results if result.comparison]),
        _merged([[_contrasts(found)] for result in results if (found := contrasts(result))]),
        _merged([[result.confidence.methods] for result in results if result.confidence]),
    ]


def _merged(texts: Sequence[Sequence[str]]) -> str:
    """One paragraph from each fit's own: a sentence that they share is said once."""
    split = [re.split(r"(?<=\.) (?=[A-Z])", " ".join(text)) for text in texts]
    counts = Counter(sentence for text in split for sentence in dict.fromkeys(text) if sentence)
    return " ".join(
        sentence if count == len(texts) else f"{sentence[:-1]} (in {count} of {len(texts)} fits)."
        for sentence, count in counts.items()
    )


def _set_ups(
    results: Sequence[ParticipantResult], describe: Callable[[Sidecar, Protocol | None], str]
) -> list[str]:
    people: dict[str, set[str]] = defaultdict(set)
    for result in results:
        for sidecar in result.sidecars:
            protocol = Protocol.model_validate(sidecar.protocol) if sidecar.protocol else None
            people[describe(sidecar, protocol)].add(result.person)
    everybody = {result.person for result in results}
    return [
        text if own == everybody else f"For {len(own)} of {len(everybody)} participants: {text}"
        for text, own in people.items()
        if text
    ]


def _amount(results: Sequence[ParticipantResult]) -> str:
    counts: dict[str, list[int]] = defaultdict(list)
    for result in results:
        if tracked := result.measures or result.tracking:
            counts["tracking trial"].append(len(tracked.data.trials))
        if choices := result.choices:
            fitted = sum(int(fit.counts["n"].sum()) for fit in choices.fits.values())
            counts[f"{choices.data.label} trial"].append(fitted)
    parts = [
        counted(sum(each), noun) + (f" ({_range(each)} in each fit)" if len(each) > 1 else "")
        for noun, each in counts.items()
    ]
    text = f"The analysis rests on {listing(parts)}."
    rates = [t.data.frame_rate for r in results if (t := r.measures or r.tracking)]
    text += f" Tracking ran at {_range(rates)} Hz." if rates else ""
    return text


def _design(results: Sequence[ParticipantResult]) -> str:
    """For other people's files, which say no more than this."""
    if any(result.sidecars for result in results):
        return ""
    conditions = in_natural_order({c for result in results for c in result.conditions})
    named = f"There were {len(conditions)} conditions ({listed(conditions)}). "
    return (
        f"{named if conditions[1:] else ''}The files do not describe the display or the stimulus."
    )


def _range(values: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(f"{round(end, 1):g}" for end in (min(values), max(values))))


def _left_out(results: Sequence[ParticipantResult], keep_all: bool) -> str:
    counts: Counter[str] = Counter()
    for each in (exclusion for result in results for exclusion in result.exclusions):
        noun = "file{s}" if each.is_file else "item{s}"
        counts[each.kind or f"{noun} ({each.reason})"] += each.count
    parts = [f"{n} {kind.replace('{s}', '' if n == 1 else 's')}" for kind, n in counts.items()]
    sentences = [f"Left out before that: {listing(parts)}." if parts else "No trial was left out."]
    if keep_all and any(result.measures or result.tracking for result in results):
        sentences.append("Any lapses, pauses and jumps of the cursor were kept, by choice.")
    if lost := sum(len(result.tracking.untracked) for result in results if result.tracking):
        sentences.append(
            f"In {counted(lost, 'case')} the response did not follow the target in a condition, "
            "which then has no tracking threshold."
        )
    return " ".join(sentences)


def _ratio(result: ParticipantResult, comparison: Comparison) -> str:
    along = " along x" if result.tracking and len(result.tracking.data.axes) > 1 else ""
    text = (
        f"In each condition, draws of the tracking σ{along} were divided by draws of the "
        "2IFC σ. A participant's ratios are medians with central 95% intervals."
    )
    if len(comparison.ratios) == 1:
        return text
    return (
        f"{text} Their overall ratio is the geometric mean over the conditions in which the data "
        "constrained both thresholds, or over all if there is none."
    )


def _contrasts(found: Sequence[Contrast]) -> str:
    kinds = {"sigma": "ratios of σ (medians)"}
    made = dict.fromkeys(kinds.get(c.estimate.name, "differences of measures") for c in found)
    return f"A participant's contrasts between conditions are {listing(made)}, taken draw by draw."


def why_headline(tracking: TrackingResult, settings: Settings) -> str:
    """What follows the headline model's name."""
    whose = "the study's" if tracking.led_by_study else "the"
    if tracking.wanted not in (None, tracking.headline):
        for_whom = " for most participants" if tracking.led_by_study else ""
        return f"since the {tracking.wanted} model did not converge{for_whom}"
    if settings.headline:
        return "which was asked for by name"
    if len(tracking.fits) == 1:
        return "the only one that was fitted"
    if tracking.headline == FREE_HAND:
        return "which leads by default, since it assumes least about the hand"
    return (
        f"the simplest within two standard errors of the best at predicting {whose} held-out trials"
    )


def _headline(tracking: TrackingResult, settings: Settings) -> str:
    model, why = tracking.headline or "", why_headline(tracking, settings)
    text = f"The thresholds reported are those of the {model} model, {why}."
    return f"{text} That model is followspot's own." if "inertial" in model else text
