"""What `fit_confidence` returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ...base.checks import Check
from ..core.data import Exclusion, Floats
from ..core.estimate import Estimate
from . import summaries
from .design import Design
from .observer import Observer
from .settings import ObserverSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .solver import Policy


@dataclass(frozen=True, eq=False, repr=False)
class ObserverFit:
    """The observer fitted to one participant in one condition.

    Attributes:
        design: The trials as fitted, the task that they imply, and notes on what was assumed.
        observer: The best fit. With ``design.task`` it can be solved or simulated.
        estimates: The free parameters, then any rating criteria and the cost of sampling alone.
        fixed: The other parameters.
        log_likelihood: Of the choices, times and wagers, never of the ratings.
        trials: Each trial with the model's expectations for it.
        policy: The decision maker's, where both directions are equally frequent.
        decisions: `Behaviour.choices` for the fitted observer.
        rating_map: Beliefs, and in a second row the mean report at each; None without reports.
    """

    participant: str
    condition: str
    design: Design
    observer: Observer
    estimates: tuple[Estimate, ...]
    fixed: Mapping[str, float]
    log_likelihood: float
    trials: pd.DataFrame
    policy: Policy
    decisions: Floats
    rating_map: Floats | None
    checks: tuple[Check, ...]

    def __repr__(self) -> str:
        from .report import fit_summary

        return fit_summary(self)

    def __getitem__(self, name: str) -> Estimate:
        return {each.name: each for each in self.estimates}[name]

    @property
    def label(self) -> str:
        return f"{self.participant}, {self.condition}" if self.condition else self.participant

    @property
    def table(self) -> pd.DataFrame:
        """Data and model by unsigned strength: this fit's rows of ``confidence.csv``."""
        table = summaries.by_strength(self.trials)
        table.insert(0, "participant", self.participant)
        return table.assign(condition=self.condition)

    @property
    def errors(self) -> dict[str, float]:
        """The root-mean-square error across strengths of each measure that was observed."""
        return summaries.errors(self.table)

    @property
    def parameters(self) -> pd.DataFrame:
        """This fit's rows of ``parameters.csv``: the mean, the median and the 95% interval."""
        return pd.DataFrame(
            {
                "participant": self.participant,
                "model": "pomdp",
                "parameter": each.name,
                "condition": self.condition,
                "axis": "",
                "mean": each.mean,
                "low": each.low,
                "high": each.high,
                "unit": each.unit,
                "median": each.median,
            }
            for each in self.estimates
        )

    def plot(self) -> Figure:
        """Accuracy, time, confidence and wagers against strength, and the hard-easy effect."""
        from .figures import plot_strength

        return plot_strength(self)

    def plot_time(self) -> Figure:
        """The same against duration or reaction time."""
        from .figures import plot_time

        return plot_time(self)

    def plot_policy(self) -> Figure:
        """The stopping boundary, and the map from belief to report."""
        from .figures import plot_policy

        return plot_policy(self)


@dataclass(frozen=True, eq=False, repr=False)
class ConfidenceResult:
    """Every fit, with the participants that failed and the files that were skipped."""

    fits: tuple[ObserverFit, ...]
    settings: ObserverSettings
    sources: tuple[str, ...] = ()
    failures: tuple[Exclusion, ...] = ()
    skipped: tuple[Exclusion, ...] = ()

    @property
    def table(self) -> pd.DataFrame:
        """``confidence.csv``."""
        return pd.concat([fit.table for fit in self.fits], ignore_index=True)

    @property
    def parameters(self) -> pd.DataFrame:
        """``parameters.csv``."""
        return pd.concat([fit.parameters for fit in self.fits], ignore_index=True)

    def plot(self, index: int = 0) -> Figure:
        """`ObserverFit.plot` for one of the fits."""
        return self.fits[index].plot()

    def summary(self) -> str:
        """A few lines of plain text for each fit."""
        from .report import summary

        return summary(self)

    def __repr__(self) -> str:
        return self.summary()

    def save(self, out: str | Path) -> Path:
        """Write the report, the tables and the figures, and return the report's path."""
        from .report import save

        return save(self, Path(out))
