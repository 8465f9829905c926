"""The methods text: each stage's own sentences, so that it describes what ran."""

from ....calibration.methods import rig_methods
from ....experiments.schema.protocol import ARCMIN, Protocol
from ....experiments.schema.records import Sidecar
from ...core.wording import listing
from ...tracking.measures.methods import measure_methods
from ...tracking.results import TrackingResult
from ...tracking.settings import FREE_HAND
from ..contrasts import contrasts
from ..participant import ParticipantResult

DEVICES = {
    "mouse": "a mouse",
    "leap": "a fingertip, followed by an Ultraleap controller",
    "gaze": "their gaze",
}


def participant_methods(result: ParticipantResult, asked: str | None = None) -> list[str]:
    paragraphs = [rig_methods(sidecar.rig) for sidecar in result.sidecars if sidecar.rig]
    described = [(s, Protocol.model_validate(s.protocol)) for s in result.sidecars if s.protocol]
    paragraphs += [_stimulus(sidecar, protocol) for sidecar, protocol in described]
    paragraphs += [_task(sidecar, protocol) for sidecar, protocol in described]
    if result.measures:
        paragraphs.append(measure_methods(result.measures))
    if tracking := result.tracking:
        sentences = [*tracking.methods]
        if result.headline:
            sentences.append(_headline(result.headline, tracking, asked))
        paragraphs.append(" ".join(sentences))
    if result.choices:
        paragraphs.append(" ".join(result.choices.methods))
    if comparison := result.comparison:
        pooled = "conditions"
        if len(comparison.pooled) < len(comparison.ratios):
            pooled = "the conditions in which the data constrained both thresholds"
        paragraphs.append(
            "In each condition, draws of the horizontal tracking σ were divided by draws of the "
            f"2IFC σ. The overall ratio is the geometric mean over {pooled}. Ratios are given as "
            "medians with central 95% intervals."
        )
    if found := contrasts(result):
        kinds = {"sigma": "ratios of σ (medians)"}
        made = dict.fromkeys(kinds.get(c.estimate.name, "differences of measures") for c in found)
        paragraphs.append(f"Contrasts between conditions are {listing(made)}, taken draw by draw.")
    return [*paragraphs, result.confidence.methods if result.confidence else ""]


def _headline(model: str, tracking: TrackingResult, asked: str | None) -> str:
    text = f"The thresholds reported are those of the {model} model"
    if tracking.wanted not in (None, model):
        text += f", since the {tracking.wanted} model did not converge"
    elif asked:
        text += ", which was chosen in advance"
    elif model == FREE_HAND and len(tracking.fits) > 1:
        text += ", which leads by default"
    elif len(tracking.fits) > 1:
        text += (
            ", the simplest within two standard errors of the best at predicting held-out trials"
        )
    return f"{text}. That model is followspot's own." if "inertial" in model else f"{text}."


def _stimulus(sidecar: Sidecar, protocol: Protocol) -> str:
    stimulus, conditions = protocol.stimulus, protocol.conditions
    widths = listing(dict.fromkeys(f"{c.width * ARCMIN:.3g}" for c in conditions))
    if sidecar.device == "simulation":
        return f"The data were simulated for the protocol “{protocol.name}”; nothing was displayed."
    contrasts = listing(dict.fromkeys(f"{protocol.contrast(c):.2g}" for c in conditions))
    shape = "Gaussian blob of SD" if stimulus.shape == "blob" else "disc of radius"
    text = (
        f"The target was a {shape} {widths} arcmin (peak contrast {contrasts}) on a "
        f"{stimulus.field[0]:g} × {stimulus.field[1]:g}° field"
    )
    if stimulus.noise_contrast:
        shown = sidecar.shown.get  # What whole pixels and frames made of the protocol's values.
        contrast = shown("noise_contrast", stimulus.noise_contrast)
        element = shown("noise_element_arcmin", stimulus.noise_element * ARCMIN)
        rate = shown("noise_rate", stimulus.noise_rate)
        text += (
            f" of Gaussian noise (RMS contrast {contrast:.2g}, elements of {element:.3g} arcmin, "
            f"renewed at {rate:.3g} Hz; after Bonnen et al., 2015)"
        )
    return f"{text}, drawn with PsychoPy (Peirce et al., 2019)."


def _task(sidecar: Sidecar, protocol: Protocol) -> str:
    if sidecar.task_name == "tracking" and (tracking := protocol.tracking):
        steps = (protocol.step_per_frame(c, sidecar.frame_rate) for c in protocol.conditions)
        path = (
            f"a random walk with steps of SD {listing(dict.fromkeys(f'{s:.3g}' for s in steps))} "
            "arcmin per frame"
            if tracking.path == "walk"
            else f"a smooth, centre-seeking path (SD {tracking.spread:g}°, period "
            f"{tracking.period:g} s, damping ratio {tracking.damping:g})"
        )
        device = DEVICES.get(sidecar.device)
        return (
            f"In tracking trials of {tracking.duration:g} s, the target moved "
            f"{'horizontally' if tracking.axes == 1 else 'in two dimensions'} on {path} at "
            f"{sidecar.frame_rate:.4g} Hz."
            + (f" The participant followed it with {device}." if device else "")
        )
    if sidecar.task_name == "2ifc" and (two_ifc := protocol.two_ifc):
        placement = (
            "by QUEST+ (Watson, 2017)" if two_ifc.method == "adaptive" else "from a fixed set"
        )
        return (
            "In two-interval forced-choice (2IFC) trials, the target appeared twice for "
            f"{1000 * (sidecar.interval or two_ifc.interval):.0f} ms, {1000 * two_ifc.gap:.0f} ms "
            "apart, and the task was to say whether the second lay left or right of the first. "
            f"Offsets were chosen {placement}."
        )
    return ""
