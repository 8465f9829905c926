"""One fit of the observer, and the fits of a study, with their tables."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from ..core.data import Exclusion, Floats
from ..core.estimate import Estimate
from ..core.findings import Finding, findings_table
from . import summaries
from .design import Design
from .observer import Observer
from .settings import ObserverSettings
from .solver import Policy


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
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
    checks: tuple[Finding, ...]

    def __getitem__(self, name: str) -> Estimate:
        return {each.name: each for each in self.estimates}[name]

    @property
    def label(self) -> str:
        return f"{self.participant}, {self.condition}" if self.condition else self.participant

    @property
    def findings(self) -> list[Finding]:
        """The notes on the data, and then the checks."""
        whose = (self.participant, "confidence", "", self.condition)
        suffix = " ({condition})" if self.condition else ""
        return [
            Finding(replace(each.kind, name=each.kind.name + suffix), each.facts, *whose)
            for each in (*self.design.notes, *self.checks)
        ]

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


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Every fit, with the participants that failed and the files that were skipped."""

    fits: tuple[Fit, ...]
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

    @property
    def checks(self) -> pd.DataFrame:
        """``checks.csv``."""
        return findings_table(each for fit in self.fits for each in fit.findings)
