"""The two psychometric functions, and one condition's fit of each."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ..core.data import Floats
from ..core.estimate import Estimate

# psignifit's width runs from 5% to 95% of a curve's rise.
WIDTH_IN_SDS = float(2 * ndtri(0.95))
WIDTH_TIMES_BETA = float(np.log(np.log(0.05) / np.log(0.95)))


def gaussian(z: Floats) -> Floats:
    """The rise from 0 to 1, at ``z`` widths from its middle."""
    return ndtr(z * WIDTH_IN_SDS)


def weibull(z: Floats) -> Floats:
    """The same for a Weibull function on a log axis."""
    return -np.expm1(-np.log(2) * np.exp(np.minimum(z * WIDTH_TIMES_BETA, 50)))


@dataclass(frozen=True, eq=False, kw_only=True)
class CurveFit:
    """What both kinds of fit have.

    Attributes:
        counts: A row per level, with the columns ``level, n_right, n``. In detection,
            ``n_right`` counts the correct answers.
        sigma: Per-frame position uncertainty; None in detection, and where the interval's length
            is unknown.
        constrained: False where the levels cannot constrain the estimate, so that it rests on
            the prior.
        fits_well: False where the answers depart from the curve by more than chance allows.
    """

    condition: str
    counts: pd.DataFrame = field(repr=False)
    lapse: Estimate
    sigma: Estimate | None = None
    constrained: bool = True
    fits_well: bool = True

    @property
    def is_sound(self) -> bool:
        return self.constrained and self.fits_well


@dataclass(frozen=True, eq=False, kw_only=True)
class PsychometricFit(CurveFit):
    """P(right) = lapse + (1 - 2 lapse) Phi((level - bias) / sd).

    Around a pedestal, ``bias`` is the curve's midpoint.
    """

    sd: Estimate
    bias: Estimate

    @property
    def estimates(self) -> tuple[Estimate, ...]:
        return self.sd, self.bias, self.lapse

    def curve(self, levels: Floats) -> Floats:
        """P(right) for every posterior draw, (draws, levels)."""
        sd, bias, lapse = (e.draws[:, np.newaxis] for e in self.estimates)
        return lapse + (1 - 2 * lapse) * ndtr((levels - bias) / sd)


@dataclass(frozen=True, eq=False, kw_only=True)
class DetectionFit(CurveFit):
    """P(correct) = chance + (1 - chance - lapse) (1 - exp(-(level / alpha)^beta)).

    ``threshold`` is the level at which that equals ``share_correct``.
    """

    threshold: Estimate
    alpha: Estimate
    beta: Estimate
    chance: float
    share_correct: float

    @property
    def estimates(self) -> tuple[Estimate, ...]:
        return self.threshold, self.alpha, self.beta, self.lapse

    def curve(self, levels: Floats) -> Floats:
        """P(correct) for every posterior draw, (draws, levels)."""
        alpha, beta, lapse = (e.draws[:, np.newaxis] for e in self.estimates[1:])
        rise = weibull((beta * np.log(levels / alpha) - np.log(np.log(2))) / WIDTH_TIMES_BETA)
        return self.chance + (1 - self.chance - lapse) * rise


Fit = PsychometricFit | DetectionFit
