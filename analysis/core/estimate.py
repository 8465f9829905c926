"""A fitted quantity with its uncertainty."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from .data import Floats

Bound = Literal["", "upper", "lower", "neither"]
INTERVAL = (0.025, 0.975)
VAGUE = 0.7
"""The SD of log sigma above which a tracking threshold is ruled by its prior, whose SD is 1.57."""


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """One scalar, as draws from the distribution that its reported interval comes from.

    ``condition`` and ``axis`` are empty where the quantity is shared between them. Draws of the
    estimates of one fit are joint: draw i of each belongs together. ``centre`` is the posterior
    mean of draws that were widened, which would otherwise raise the mean of a positive quantity.
    Where the data limit a quantity from one side only, ``bound`` says which: an ``upper`` bound has
    a ``low`` of 0, and a ``lower`` bound an infinite ``high``. The ratio of two upper bounds is
    limited from ``neither`` side.
    """

    name: str
    draws: Floats
    unit: str = ""
    condition: str = ""
    axis: str = ""
    centre: float | None = None
    bound: Bound = ""

    @property
    def mean(self) -> float:
        return float(np.mean(self.draws)) if self.centre is None else self.centre

    @property
    def median(self) -> float:
        return float(np.median(self.draws))

    @property
    def low(self) -> float:
        is_open = self.bound in ("upper", "neither")
        return 0.0 if is_open else float(np.quantile(self.draws, INTERVAL[0]))

    @property
    def high(self) -> float:
        is_open = self.bound in ("lower", "neither")
        return np.inf if is_open else float(np.quantile(self.draws, INTERVAL[1]))

    def scaled(self, factor: float) -> Self:
        """The same quantity times a positive ``factor``."""
        return replace(self, draws=factor * self.draws, centre=self.centre and factor * self.centre)

    def over(self, other: "Estimate", name: str, condition: str = "") -> "Estimate":
        """The ratio, draw by draw, to a value or an upper bound. The fewer draws are used again."""
        count = max(len(self.draws), len(other.draws))
        draws = np.resize(self.draws, count) / np.resize(other.draws, count)
        flipped: Bound = "neither" if self.bound else "lower"
        return Estimate(
            name, draws, condition=condition, bound=flipped if other.bound else self.bound
        )

    def __repr__(self) -> str:
        where = "".join(f", {part}" for part in (self.condition, self.axis) if part)
        value = f"{self.mean:.4g} [{self.low:.4g}, {self.high:.4g}] {self.unit}".strip()
        value += f" ({self.bound} bound)" if self.bound else ""
        return f"<Estimate of {self.name}{where}: {value}>"


def is_ruled_by_prior(sigma: Estimate) -> bool:
    """Whether the data say too little about a tracking threshold."""
    return not sigma.bound and bool(np.log(sigma.draws).std() > VAGUE)
