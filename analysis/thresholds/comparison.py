"""One observer's tracking thresholds against their 2IFC thresholds."""

from dataclasses import dataclass

import numpy as np

from ..core.estimate import Estimate, is_ruled_by_prior
from ..psychometric.fitting import ChoiceResult
from ..tracking.results import TrackingResult

COMPARED_AXIS = "x"
"""The 2IFC task asks for left or right."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """One tracking model's sigma over the 2IFC sigma, in the conditions that have both.

    Attributes:
        ratios: By condition.
        overall: The geometric mean of the ratios in ``pooled``.
        sound: The conditions in which the data constrain both thresholds, and the curve fits.
        correlation: Pearson's r of the two log thresholds over conditions; NaN with under three.
    """

    model: str
    tracking: dict[str, Estimate]
    choices: dict[str, Estimate]
    ratios: dict[str, Estimate]
    overall: Estimate
    sound: tuple[str, ...]
    correlation: float

    @property
    def pooled(self) -> tuple[str, ...]:
        """The sound conditions, or all of them if none is."""
        return self.sound or tuple(self.ratios)


def compare(tracking: TrackingResult, choices: ChoiceResult, model: str) -> Comparison | None:
    """Compare the tasks, or return None if no condition has a per-frame sigma from both."""
    tracked = {
        condition: sigma
        for (condition, axis), sigma in tracking.fits[model].sigma.items()
        if axis == COMPARED_AXIS and (condition, axis) not in tracking.untracked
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
    count = max(len(sigma.draws) for sigma in (*tracked.values(), *chosen.values()))
    ratios = {
        condition: np.resize(tracked[condition].draws, count) / np.resize(sigma.draws, count)
        for condition, sigma in chosen.items()
    }
    sound = tuple(
        c for c in chosen if choices.fits[c].is_sound and not is_ruled_by_prior(tracked[c])
    )
    overall = np.exp(np.mean([np.log(ratios[c]) for c in sound or chosen], axis=0))
    logs = np.log([[tracked[c].mean, chosen[c].mean] for c in chosen]).T
    varies = len(chosen) >= 3 and np.ptp(logs, axis=1).all()
    return Comparison(
        model=model,
        tracking=tracked,
        choices=chosen,
        ratios={c: Estimate("ratio", draws, condition=c) for c, draws in ratios.items()},
        overall=Estimate("ratio", overall),
        sound=sound,
        correlation=float(np.corrcoef(logs)[0, 1]) if varies else np.nan,
    )
