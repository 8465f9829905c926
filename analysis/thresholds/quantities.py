"""What a study's model is fitted to: each quantity, and one fit's values of it."""

from collections import defaultdict
from typing import NamedTuple

from ..core.estimate import Estimate
from ..tracking.measures.results import MEASURES
from ..tracking.settings import FREE_HAND
from .comparison import COMPARED_AXIS
from .participant import ParticipantResult

BOTH = "tracking/2ifc"
OF_THE_HAND = {"gain": "hand_gain", "tremor": "tremor"}
"""The free-hand model's parameters, and what a study calls them."""
TITLES = {
    ("tracking", "sigma"): "Tracking σ",
    ("2ifc", "sigma"): "2IFC σ",
    ("2ifc", "psychometric_sd"): "2IFC SD",
    ("detection", "threshold"): "Detection threshold",
    (BOTH, "ratio"): "Tracking σ / 2IFC σ",
    **{("tracking", name): title for name, title in MEASURES.items()},
    ("tracking", "hand_gain"): "Hand gain",
    ("tracking", "tremor"): "Tremor",
}
THRESHOLDS = ("sigma", "psychometric_sd", "threshold")


class Quantity(NamedTuple):
    task: str
    name: str
    axis: str = COMPARED_AXIS

    @property
    def title(self) -> str:
        title = TITLES[self.task, self.name]
        return f"{title} along y" if self.axis == "y" else title

    @property
    def is_threshold(self) -> bool:
        return self.name in THRESHOLDS

    @property
    def is_log(self) -> bool:
        """Thresholds and their ratio are modelled as logarithms, and the rest as they are."""
        return self.is_threshold or self.task == BOTH

    @property
    def rank(self) -> tuple[int, str]:
        return list(TITLES).index((self.task, self.name)), self.axis


RATIO = Quantity(BOTH, "ratio")


def values_of(result: ParticipantResult, model: str | None) -> dict[Quantity, dict[str, Estimate]]:
    """By condition, which is empty for the hand's own. Sigma is per 1/60 s, under ``model``."""
    found: dict[Quantity, dict[str, Estimate]] = defaultdict(dict)
    converged = result.tracking.converged if result.tracking else []
    for t in result.thresholds:
        if t.task == "tracking" and not (t.model == model and model in converged):
            continue
        values = t.sigma_60hz, t.psychometric_sd, t.level
        for name, value in zip(THRESHOLDS, values, strict=True):
            if value and t.condition not in result.references:
                found[Quantity(t.task, name, t.axis)][t.condition] = value
                break
    if comparison := result.comparisons.get(model or ""):
        found[RATIO] = comparison.ratios
    for name in MEASURES:
        for (condition, axis), value in result.estimates(name).items():
            found[Quantity("tracking", name, axis)][condition] = value
    if result.tracking and FREE_HAND in converged:
        for each in result.tracking.fits[FREE_HAND].estimates:
            if each.name in OF_THE_HAND:
                axis = each.axis or result.tracking.data.axes[0]
                found[Quantity("tracking", OF_THE_HAND[each.name], axis)][""] = each
    return dict(found)
