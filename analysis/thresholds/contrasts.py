"""One condition against another, within a participant."""

from dataclasses import dataclass, replace

from ..core.estimate import Estimate
from ..tracking.measures.results import MEASURES
from .participant import ParticipantResult

QUANTITIES = ("sigma", *MEASURES)
RATIO = "ratio"


@dataclass(frozen=True, eq=False)
class Contrast:
    """``estimate`` names the quantity, condition and axis; ``doubt`` is either threshold's."""

    task: str
    baseline: str
    estimate: Estimate
    doubt: str = ""

    @property
    def note(self) -> str:
        bounds = {"upper": "upper bound", "lower": "lower bound", "neither": "ratio of two bounds"}
        return "; ".join(filter(None, (bounds.get(self.estimate.bound), self.doubt)))


def contrast(value: Estimate, baseline: Estimate) -> Estimate:
    """Sigma as a ratio, and any other quantity as a difference, draw by draw.

    The draws of one fit are joint, so what its conditions share, such as the hand, cancels.
    """
    where = value.condition, value.axis
    if value.name == "sigma":
        ratio = value.over(baseline, value.name, value.condition)
        return replace(ratio, unit=RATIO, axis=value.axis, centre=ratio.median)
    differences = value.draws - baseline.draws
    return Estimate(value.name, differences, value.unit, *where, value.mean - baseline.mean)


def contrasts(result: ParticipantResult) -> list[Contrast]:
    """Every quantity in every condition against the baseline, but for a sigma that they share."""
    doubts = {(str(t.task), t.condition, t.axis): t.doubt for t in result.thresholds if t.headline}
    found = []
    for task, quantity in (("2ifc", "sigma"), *(("tracking", name) for name in QUANTITIES)):
        estimates = result.estimates(quantity, task)
        baseline = result.baseline_of(task)
        for (condition, axis), value in estimates.items():
            base = estimates.get((baseline, axis))
            if base is None or value.draws is base.draws:
                continue
            pair = (doubts.get((task, each, axis), "") for each in (condition, baseline))
            doubt = "; ".join(dict.fromkeys(filter(None, pair))) if quantity == "sigma" else ""
            found.append(Contrast(task, baseline, contrast(value, base), doubt))
    return found
