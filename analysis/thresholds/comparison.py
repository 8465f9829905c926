"""One observer's tracking thresholds against their 2IFC thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.estimate import Estimate, is_ruled_by_prior
from ..psychometric.fitting import ChoiceResult
from ..tracking.results import TrackingResult

COMPARED_AXIS = "x"
"""The 2IFC task asks for left or right."""
SIGNIFICANCE = 0.05
"""Shared among the tests of every condition and of the slope."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """One tracking model's sigma over the 2IFC sigma, in the conditions that have both.

    Attributes:
        ratios: By condition. That of an upper bound is an upper bound.
        overall: The geometric mean of the ratios in ``pooled``.
        sound: The conditions in which both thresholds are constrained values, and the curve fits.
        correlation: Pearson's r of the two log thresholds over the conditions that are not bounds;
            NaN with under three.
        slope: Of log tracking sigma against log 2IFC sigma; 1 if the ratio is constant. None
            unless two sound conditions clearly differ.
    """

    model: str
    tracking: dict[str, Estimate]
    choices: dict[str, Estimate]
    ratios: dict[str, Estimate]
    overall: Estimate
    sound: tuple[str, ...]
    correlation: float
    slope: Estimate | None = None

    @property
    def pooled(self) -> tuple[str, ...]:
        """The sound conditions, or all of them if none is."""
        return self.sound or tuple(self.ratios)

    def side(self, value: Estimate | None) -> int:
        """1 if a ratio or the slope is clearly above 1, -1 if clearly below, and otherwise 0."""
        if value is None:
            return 0
        tail = SIGNIFICANCE / 2 / (len(self.ratios) + bool(self.slope))
        low, high = np.quantile(value.draws, [tail, 1 - tail])
        return int(low > 1 and not value.bound) - int(high < 1)

    def conditions_on(self, side: int) -> list[str]:
        """Where tracking is clearly higher (1) or lower (-1). A bound can be clearly lower."""
        telling = (c for c, ratio in self.ratios.items() if c in self.sound or ratio.bound)
        return [condition for condition in telling if self.side(self.ratios[condition]) == side]


def compare(tracking: TrackingResult, choices: ChoiceResult, model: str) -> Comparison | None:
    """Compare the tasks, or return None if no condition has a per-frame sigma from both."""
    tracked = {
        condition: sigma
        for (condition, axis), sigma in tracking.fits[model].sigma.items()
        if axis == COMPARED_AXIS
        and (condition, axis) not in tracking.untracked
        and condition not in tracking.data.references
    }
    chosen = {
        condition: fit.sigma
        for condition, fit in choices.fits.items()
        if condition in tracked and fit.sigma is not None
    }
    if not chosen:
        return None
    tracked = {condition: tracked[condition] for condition in chosen}
    # The tasks are independent, so any pairing of their draws will do. Using the same pairing in
    # every condition keeps what the tracking thresholds share, such as the lag, in the mean.
    ratios = {c: tracked[c].over(sigma, "ratio", condition=c) for c, sigma in chosen.items()}
    values = [c for c in chosen if not tracked[c].bound]
    sound = tuple(
        c for c in values if choices.fits[c].is_sound and not is_ruled_by_prior(tracked[c])
    )
    pooled = [ratios[c] for c in sound or chosen]
    overall = np.exp(np.mean([np.log(ratio.draws) for ratio in pooled], axis=0))
    logs = np.log([[tracked[c].mean, chosen[c].mean] for c in values]).T
    varies = len(values) >= 3 and np.ptp(logs, axis=1).all()
    return Comparison(
        model=model,
        tracking=tracked,
        choices=chosen,
        ratios=ratios,
        overall=Estimate("ratio", overall, bound="upper" if any(r.bound for r in pooled) else ""),
        sound=sound,
        correlation=float(np.corrcoef(logs)[0, 1]) if varies else np.nan,
        slope=_slope([tracked[c] for c in sound], [chosen[c] for c in sound]),
    )


def _slope(tracked: Sequence[Estimate], chosen: Sequence[Estimate]) -> Estimate | None:
    """How much one task rises, over how much the other does, from the easy to the hard conditions.

    Both tasks say how hard a condition is, since the noise in either alone would tilt the line.
    """
    if len(tracked) < 2:
        return None
    hardness = np.log([a.median * b.median for a, b in zip(tracked, chosen, strict=True)])
    rise, run = (
        Estimate("rise", (hardness - hardness.mean()) @ np.log([each.draws for each in task]))
        for task in (tracked, chosen)
    )
    return rise.over(run, "slope") if np.quantile(run.draws, 0.001) > 0 else None
