"""A mean or an effect in the population, with its interval."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from ..core.estimate import Bound, Estimate

DRAWS = 4000


@dataclass(frozen=True, eq=False)
class Effect:
    """A value that follows Student's t: a ratio or a geometric mean if ``log``, else a difference.

    Attributes:
        term: The column, ``session`` or ``condition``; ``a:b`` for how a's effect changes with b.
        condition: Empty for the average over the conditions in ``over``.
        centre: The value on the model's scale; ``error`` is its standard error.
        bound: Set where it rests on a mean that cannot be told from zero.
    """

    term: str
    level: str
    condition: str
    centre: float
    error: float
    freedom: float
    log: bool
    bound: Bound = ""
    over: tuple[str, ...] = ()

    @property
    def value(self) -> float:
        return float(np.exp(self.centre) if self.log else self.centre)

    def limits(self, risk: float = 0.05) -> tuple[float, float]:
        reach = self.error * stdtrit(self.freedom, 1 - risk / 2)
        low = -np.inf if self.bound in ("upper", "neither") else self.centre - reach
        high = np.inf if self.bound in ("lower", "neither") else self.centre + reach
        with np.errstate(over="ignore"):
            return (float(np.exp(low)), float(np.exp(high))) if self.log else (low, high)

    @property
    def low(self) -> float:
        return self.limits()[0]

    @property
    def high(self) -> float:
        return self.limits()[1]

    def side(self, risk: float = 0.05) -> int:
        """1 if the interval lies above no effect, -1 if below, and otherwise 0."""
        (low, high), none = self.limits(risk), float(self.log)
        return int(low > none) - int(high < none)

    @cached_property
    def estimate(self) -> Estimate:
        """The same as evenly spaced draws, which are not joint with any other's."""
        draws = self.centre + self.error * stdtrit(self.freedom, (np.arange(DRAWS) + 0.5) / DRAWS)
        draws = np.exp(draws.clip(-300, 300)) if self.log else draws
        return Estimate(
            self.term, draws, condition=self.condition, centre=self.value, bound=self.bound
        )
