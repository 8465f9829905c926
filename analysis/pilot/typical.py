"""What is assumed of an observer where the user gives no numbers."""

from ...experiments.hands import UNIT
from ...experiments.schema.protocol import ARCMIN, Protocol
from ..simulation.session import HAND
from ..tracking.models import find_model

PAPER_ACTOR = {"sigma_m": 0.66, "sigma_p": 4.0, "c": 0.5, "sigma_s": 1.06, "sigma_v": 0.53}
"""Figure 3A's observer, in arcmin for a step of 1.32."""
OVER_NOISE = 3.36
"""Sigma over noise contrast x element / target contrast: 4.2 times the ideal observer's."""
LEAST_NOISE = 0.2
"""In contrast x arcmin. In less noise than this, the observer's own is taken to rule."""
STEPS = 10
"""Sigma on a dimension other than position, in the target's steps."""


def guess_sigma(protocol: Protocol, frame_rate: float) -> dict[str, float]:
    """Per frame, by the label of the condition."""
    guesses = {}
    for condition in protocol.conditions:
        look = protocol.look(condition)
        noise = look.noise_contrast * look.noise_element * ARCMIN * (60 / look.noise_rate) ** 0.5
        sigma = OVER_NOISE * max(noise, LEAST_NOISE) / look.contrast
        if not protocol.dimension.is_position:
            sigma = STEPS * UNIT * hand_scale(protocol)
        guesses[condition.label] = sigma * (frame_rate / 60) ** 0.5
    return guesses


def typical_parameters(model: str, protocol: Protocol) -> dict[str, float]:
    """A ready model's parameters besides sigma."""
    own = {name: each for name, each in find_model(model).parameters.items() if name != "sigma"}
    values = PAPER_ACTOR | (HAND if "tau" in own else {})
    if protocol.tracking and protocol.tracking.path == "centre-seeking":
        values["sigma_p"] = 0.0  # As its fit assumes (Eq. S30).
    scale = hand_scale(protocol)
    return {name: values[name] * (scale if each.is_length else 1) for name, each in own.items()}


def hand_scale(protocol: Protocol) -> float:
    """A typical hand is known for position. On another dimension it keeps its size in steps."""
    if protocol.dimension.is_position:
        return 1.0
    if protocol.tracking is None:
        return protocol.dimension.defaults["step_sd"] / 60**0.5 / UNIT
    return protocol.step_per_frame(protocol.conditions[0], 60) / UNIT
