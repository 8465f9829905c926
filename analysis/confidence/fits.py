"""One fit of the observer, and the fits of a study, with their tables."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from ..core.data import Exclusion, Floats
from ..core.estimate import Estimate
from ..core.findings import Finding, findings_table
from . import summaries
from .design import Design
from .models import PAPER
from .observer import Observer
from .settings import ObserverSettings
from .solver import Policy


@dataclass(frozen=True, eq=False)
class ModelFit:
    """One model's best fit.

    Attributes:
        observer: With ``design.task`` it can be solved or simulated.
        fixed: The parameters that were not fitted.
        parameters: How many were, with the criteria.
        log_likelihood: Of the choices, times in seconds, wagers and reports.
        estimates: Only for the paper's model and the leading one.
    """

    name: str
    observer: Observer
    fixed: Mapping[str, float]
    trials: int
    parameters: int
    log_likelihood: float
    estimates: tuple[Estimate, ...] = ()

    @property
    def bic(self) -> float:
        return self.parameters * math.log(self.trials) - 2 * self.log_likelihood

    def __getitem__(self, name: str) -> Estimate:
        return {each.name: each for each in self.estimates}[name]


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The models fitted to one participant in one condition.

    Attributes:
        design: The trials as fitted, the task that they imply, and notes on what was assumed.
        models: Each fit by name, the paper's first.
        lead: The model of lowest BIC, which all that follows is about.
        trials: Each trial with the model's expectations for it.
        policy: The decision maker's, where both directions are equally frequent.
        decisions: `Behaviour.choices` for the fitted observer.
    """

    participant: str
    condition: str
    design: Design
    models: dict[str, ModelFit]
    lead: str
    trials: pd.DataFrame
    policy: Policy
    decisions: Floats
    checks: tuple[Finding, ...]

    @property
    def paper(self) -> ModelFit:
        """The paper's model, fitted to choices and times alone."""
        return self.models[PAPER.name]

    @property
    def observer(self) -> Observer:
        return self.models[self.lead].observer

    @property
    def estimates(self) -> tuple[Estimate, ...]:
        return self.models[self.lead].estimates

    @property
    def fixed(self) -> Mapping[str, float]:
        return self.models[self.lead].fixed

    @property
    def log_likelihood(self) -> float:
        return self.models[self.lead].log_likelihood

    def __getitem__(self, name: str) -> Estimate:
        """The leading model's estimate, or the paper's of a parameter that it lacks."""
        return {each.name: each for each in (*self.paper.estimates, *self.estimates)}[name]

    @property
    def comparison(self) -> pd.DataFrame:
        """This fit's rows of ``models.csv``."""
        return pd.DataFrame(
            {
                "participant": self.participant,
                "condition": self.condition,
                "model": each.name,
                "trials": each.trials,
                "parameters": each.parameters,
                "log_likelihood": each.log_likelihood,
                "bic": each.bic,
                "leads": each.name == self.lead,
            }
            for each in self.models.values()
        )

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
        table.insert(table.columns.get_loc("confidence_predicted"), "condition", self.condition)
        return table

    @property
    def roc(self) -> pd.DataFrame:
        """The type-2 ROC: ``correct`` against ``error``, and both with ``_model``."""
        return summaries.roc(self.trials)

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
                "model": model.name,
                "parameter": each.name,
                "condition": self.condition,
                "axis": "",
                "mean": each.mean,
                "low": each.low,
                "high": each.high,
                "unit": each.unit,
                "median": each.median,
            }
            for model in self.models.values()
            for each in model.estimates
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
    def models(self) -> pd.DataFrame:
        """``models.csv``."""
        return pd.concat([fit.comparison for fit in self.fits], ignore_index=True)

    @property
    def checks(self) -> pd.DataFrame:
        """``checks.csv``."""
        return findings_table(each for fit in self.fits for each in fit.findings)
