"""What ``analyze`` returns. Matplotlib loads with the first plot."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ..core.wording import listing
from ..document.output import REPORT, output_folder
from ..tracking.results import TrackingResult
from . import pages
from .pages.summary import summarise
from .participant import ParticipantResult
from .study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Analysis(Study):
    """The thresholds of one participant or of a study, with tables and figures.

    Each ``plot`` method returns a Matplotlib figure. Name the participant if there are several.
    ``participants`` holds each one's fits by name, and ``group`` the pooled results.
    """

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
