"""The methods text: each stage's own sentences, so that it describes what ran."""

from ....calibration.methods import rig_methods
from ....experiments.methods import stimulus_methods, task_methods
from ....experiments.schema.protocol import Protocol
from ...core.wording import listing
from ...tracking.measures.methods import measure_methods
from ...tracking.results import TrackingResult
from ...tracking.settings import FREE_HAND
from ..contrasts import contrasts
from ..participant import ParticipantResult


def participant_methods(result: ParticipantResult, asked: str | None = None) -> list[str]:
    paragraphs = [rig_methods(sidecar.rig) for sidecar in result.sidecars if sidecar.rig]
    described = [(s, Protocol.model_validate(s.protocol)) for s in result.sidecars if s.protocol]
    paragraphs += [stimulus_methods(sidecar, protocol) for sidecar, protocol in described]
    paragraphs += [task_methods(sidecar, protocol) for sidecar, protocol in described]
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
