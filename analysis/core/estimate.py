"""A fitted quantity with its uncertainty."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .data import Floats

INTERVAL = (0.025, 0.975)
VAGUE = 0.7
"""The SD of log sigma above which a tracking threshold is ruled by its prior, whose SD is 1.57."""


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """One scalar, as draws from the distribution that its reported interval comes from.

    ``condition`` and ``axis`` are empty where the quantity is shared between them. Draws of the
    estimates of one fit are joint: draw i of each belongs together. ``centre`` is the posterior
    mean of draws that were widened, which would otherwise raise the mean of a positive quantity.
    """

    name: str
    draws: Floats
    unit: str = ""
    condition: str = ""
    axis: str = ""
    centre: float | None = None

    @property
    def mean(self) -> float:
        return float(np.mean(self.draws)) if self.centre is None else self.centre

    @property
    def median(self) -> float:
        return float(np.median(self.draws))

    @property
    def low(self) -> float:
        return float(np.quantile(self.draws, INTERVAL[0]))

    @property
    def high(self) -> float:
        return float(np.quantile(self.draws, INTERVAL[1]))

    def scaled(self, factor: float) -> Self:
        """The same quantity times a positive ``factor``."""
        return replace(self, draws=factor * self.draws, centre=self.centre and factor * self.centre)

    def __repr__(self) -> str:
        where = "".join(f", {part}" for part in (self.condition, self.axis) if part)
        value = f"{self.mean:.4g} [{self.low:.4g}, {self.high:.4g}] {self.unit}".strip()
        return f"<Estimate of {self.name}{where}: {value}>"


def is_ruled_by_prior(sigma: Estimate) -> bool:
    """Whether the data say too little about a tracking threshold."""
    return bool(np.log(sigma.draws).std() > VAGUE)
