"""What ``analyze`` returns. The tables need only pandas; Matplotlib loads with the first plot."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ..core.data import Exclusion
from ..core.wording import listing
from ..document.output import REPORT, output_folder
from ..tracking.results import TrackingResult
from ..tracking.settings import Settings
from . import pages, tables
from .group import Group
from .pages.summary import summarise
from .participant import ParticipantResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """The thresholds of one participant or of a study, with tables and figures.

    Each ``plot`` method returns a Matplotlib figure. Name the participant if there are several.

    Attributes:
        participants: Each participant's fits, by name.
        group: The pooled results, if there are several participants.
        failures: Participants or tasks that could not be read or fitted, and why.
        skipped: Files that hold no data.
        read_with: The options that the files were read with.
    """

    participants: dict[str, ParticipantResult]
    settings: Settings
    group: Group | None = None
    failures: tuple[Exclusion, ...] = ()
    skipped: tuple[Exclusion, ...] = ()
    read_with: dict[str, object] = field(default_factory=dict)

    @property
    def results(self) -> list[ParticipantResult]:
        return list(self.participants.values())

    @property
    def headline(self) -> str | None:
        """The one tracking model that the report leads with."""
        return next((result.headline for result in self.results if result.headline), None)

    @property
    def thresholds(self) -> pd.DataFrame:
        """A row per participant, task, model, condition and axis."""
        return tables.thresholds_table(self.results)

    @property
    def parameters(self) -> pd.DataFrame:
        """Every fitted parameter with its 95% interval."""
        return tables.parameters_table(self.results)

    @property
    def models(self) -> pd.DataFrame:
        """How well each tracking model predicts, and whether it converged."""
        return tables.models_table(self.results)

    @property
    def ratios(self) -> pd.DataFrame:
        """Tracking over 2IFC, by condition and (where the condition is empty) overall."""
        return tables.ratios_table(self.results)

    @property
    def checks(self) -> pd.DataFrame:
        """Each check's status, verdict and remedy."""
        return tables.checks_table(self.results)

    @property
    def exclusions(self) -> pd.DataFrame:
        """Everything that was left out, and why."""
        left_out = self.group.left_out if self.group else ()
        unpooled = (Exclusion(f"Group: {each.what}", each.reason) for each in left_out)
        others = (*self.failures, *self.skipped, *unpooled)
        return tables.exclusions_table(self.results, others)

    @property
    def cross_validation(self) -> pd.DataFrame:
        """A row per model and held-out condition, if it was asked for."""
        return tables.cross_validation_table(self.results)

    @property
    def confidence(self) -> pd.DataFrame:
        """Accuracy and confidence in a 2IFC task with ratings or a sure option."""
        return tables.confidence_table(self.results)

    @property
    def group_means(self) -> pd.DataFrame:
        """Hierarchical means of sigma per 1/60 s, and of the ratio."""
        return tables.group_table(self._group())

    def summary(self) -> str:
        """The thresholds, their precision and any problems, as a few lines of plain text."""
        return summarise(self)

    def __repr__(self) -> str:
        return self.summary()

    def save(
        self, out: str | Path, *, workers: int | None = None, progress: Progress = silent
    ) -> Path:
        """Write the report, tables, figures and posteriors, and return the report's path."""
        with output_folder(out, "analyze") as folder:
            pages.analysis_files.write_analysis(self, folder, workers, progress)
        return Path(out) / REPORT

    def plot_thresholds(self, participant: str | None = None) -> Figure:
        """Both tasks' thresholds by condition, and their ratio."""
        return pages.threshold_figures.plot_thresholds(self._result(participant))

    def plot_parameters(self, participant: str | None = None) -> Figure:
        """Each tracking model's other parameters."""
        return pages.model_figures.plot_parameters(self._tracking(participant))

    def plot_models(self, participant: str | None = None) -> Figure:
        """How well each tracking model predicts held-out trials."""
        return pages.model_figures.plot_models(self._tracking(participant))

    def plot_posterior(self, participant: str | None = None, model: str | None = None) -> Figure:
        """The joint posterior of one tracking model, by default the headline's."""
        tracking = self._tracking(participant)
        fit = tracking.fits.get(model or tracking.headline or "")
        if fit is None:
            raise UserError(f"Name one of the fitted models: {listing(tracking.fits)}.")
        return pages.posterior_figure.plot_posterior(fit)

    def plot_correlograms(self, participant: str | None = None) -> Figure:
        """Cross-correlograms of the data and of the models."""
        return pages.data_figures.plot_correlograms(self._tracking(participant))

    def plot_traces(self, participant: str | None = None) -> Figure:
        """Target and response in sample trials."""
        return pages.data_figures.plot_traces(self._tracking(participant).data)

    def plot_psychometric(self, participant: str | None = None) -> Figure:
        """The 2IFC answers and fitted curves."""
        choices = self._result(participant).choices
        if choices is None:
            raise UserError("There is no 2IFC fit to plot. Add the 2IFC files to the analysis.")
        return pages.data_figures.plot_psychometric(choices)

    def plot_group(self) -> Figure:
        """Every participant's thresholds, and the hierarchical means."""
        return pages.group_figures.plot_group(self._group(), self.results)

    def plot_agreement(self) -> Figure:
        """Each participant's ratio, and the Bland-Altman plot."""
        group = self._group()
        if group.ratio is None or group.agreement is None:
            raise UserError("Agreement needs two or more participants who did both tasks.")
        return pages.group_figures.plot_agreement(group.ratio, group.agreement, group.unit)

    def _result(self, participant: str | None) -> ParticipantResult:
        if participant is None and len(self.participants) == 1:
            return self.results[0]
        if participant not in self.participants:
            raise UserError(f"Name one of the participants: {listing(self.participants)}.")
        return self.participants[participant]

    def _tracking(self, participant: str | None) -> TrackingResult:
        tracking = self._result(participant).tracking
        if tracking is None:
            raise UserError("There is no tracking fit to plot. Add tracking files to the analysis.")
        return tracking

    def _group(self) -> Group:
        if self.group is None:
            raise UserError("Group results need two or more participants.")
        return self.group
