"""What ``analyze`` returns. Matplotlib loads with the first plot."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ...base.tables import label
from ..core.estimate import Estimate
from ..core.wording import listing
from ..document.output import REPORT, output_folder
from ..tracking.measures.results import MEASURES, Measures
from ..tracking.results import TrackingResult
from ..tracking.settings import FREE_HAND
from . import pages
from .contrasts import QUANTITIES, contrast
from .pages.summary import summarise
from .participant import ParticipantResult
from .study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..document.labels import Into

Names = str | float | Sequence[str | float] | None


class Analysis(Study):
    """The thresholds of one participant or of a study, with tables and figures.

    ``participants`` holds each one's fits by name, and ``group`` the pooled results. Where there
    are several, the methods need the participant's name.

    Each ``plot`` method returns a Matplotlib figure. With ``ax`` it draws into your own: one set
    of axes for its first panel, or a list with one, or None, for each panel in turn. ``models``
    and ``conditions`` choose what is drawn.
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

    def draws(
        self,
        quantity: str = "sigma",
        *,
        participant: str | None = None,
        task: str | None = None,
        axis: str | None = None,
        model: str | None = None,
    ) -> pd.DataFrame:
        """The draws behind the reported intervals: a column per condition, and joint rows.

        Args:
            quantity: ``sigma``, ``latency``, ``peak``, ``width``, ``gain`` or ``rms_error``.
            task: ``tracking`` or ``2ifc``; by default tracking, if there is any.
            axis: By default the first.
            model: The tracking model of a sigma; by default the headline.
        """
        found = _estimates(self._result(participant), quantity, task, axis, model)
        return pd.DataFrame({condition: estimate.draws for condition, estimate in found.items()})

    def contrast(
        self,
        quantity: str,
        condition: str | float,
        baseline: str | float | None = None,
        *,
        participant: str | None = None,
        task: str | None = None,
        axis: str | None = None,
        model: str | None = None,
    ) -> Estimate:
        """One condition against another: sigma as a ratio, and a measure as a difference.

        The result has ``mean`` (the estimate), ``low``, ``high`` and ``draws``. The baseline is by
        default the report's, and the other arguments are those of ``draws``.
        """
        result = self._result(participant)
        found = _estimates(result, quantity, task, axis, model)
        baseline = result.baseline_of(_task(result, task)) if baseline is None else baseline
        pair = _chosen([condition, baseline], found, f"conditions that have a {quantity}")
        return contrast(*(found[name] for name in pair or ()))

    def plot_thresholds(
        self, participant: str | None = None, *, ax: Into = None, models: Names = None
    ) -> Figure:
        """Both tasks' thresholds by condition, one against the other, and their ratio."""
        result = self._result(participant)
        if not result.thresholds:
            raise UserError("There is no threshold to plot. Try plot_measures.")
        chosen = _chosen(models, result.tracking.fits if result.tracking else (), "fitted models")
        return pages.threshold_figures.plot_thresholds(result, chosen, ax)

    def plot_parameters(
        self,
        participant: str | None = None,
        *,
        ax: Into = None,
        models: Names = None,
        parameters: Sequence[str] | str | None = None,
    ) -> Figure:
        """The tracking models' other parameters, a panel for each."""
        tracking = self._tracking(participant)
        chosen = _chosen(models, tracking.fits, "fitted models")
        names = [parameters] if isinstance(parameters, str) else parameters
        return pages.model_figures.plot_parameters(tracking, chosen, names, ax)

    def plot_models(
        self, participant: str | None = None, *, ax: Into = None, models: Names = None
    ) -> Figure:
        """How well each tracking model predicts held-out trials, and its WAIC."""
        tracking = self._tracking(participant)
        chosen = _chosen(models, tracking.fits, "fitted models")
        return pages.model_figures.plot_models(tracking, chosen, ax)

    def plot_posterior(
        self, participant: str | None = None, model: str | None = None, *, ax: Into = None
    ) -> Figure:
        """The joint posterior of one tracking model, by default the headline's."""
        tracking = self._tracking(participant)
        fit = tracking.fits.get(model or tracking.headline or "")
        if fit is None:
            raise UserError(f"Name one of the fitted models: {listing(tracking.fits)}.")
        return pages.posterior_figure.plot_posterior(fit, ax)

    def plot_free_hand(self, participant: str | None = None, *, ax: Into = None) -> Figure:
        """Each condition's gain and delay by frequency, with the free-hand model's fit."""
        tracking = self._tracking(participant)
        _chosen(FREE_HAND, tracking.fits, "fitted models")
        return pages.hand_figure.plot_free_hand(
            tracking, self._result(participant).condition_name, ax
        )

    def plot_correlograms(
        self,
        participant: str | None = None,
        *,
        ax: Into = None,
        models: Names = None,
        conditions: Names = None,
    ) -> Figure:
        """Correlograms of the data and the models. With ``models=[]``, the data's with bands."""
        tracking, name = (
            self._result(participant).tracking,
            self._result(participant).condition_name,
        )
        chosen = _chosen(models, tracking.fits if tracking else (), "fitted models")
        if tracking is None or chosen == []:
            measures = self._measures(participant)
            shown = _chosen(conditions, measures.data.conditions, "conditions")
            return pages.measure_figures.plot_correlograms(measures, name, shown, ax)
        shown = _chosen(conditions, tracking.data.conditions, "fitted conditions")
        return pages.data_figures.plot_correlograms(tracking, name, chosen, shown, ax)

    def plot_measures(
        self, participant: str | None = None, *, ax: Into = None, measures: Names = None
    ) -> Figure:
        """Latency, peak, width, gain and RMS error by condition, a panel for each."""
        name = self._result(participant).condition_name
        wanted = _chosen(measures, MEASURES, "measures") or list(MEASURES)
        return pages.measure_figures.plot_measures(self._measures(participant), name, wanted, ax)

    def plot_frequency_response(
        self, participant: str | None = None, *, ax: Into = None, conditions: Names = None
    ) -> Figure:
        """Gain, phase and coherence from target to response."""
        measures = self._measures(participant)
        shown = _chosen(conditions, measures.data.conditions, "conditions")
        name = self._result(participant).condition_name
        return pages.measure_figures.plot_frequency_response(measures, name, shown, ax)

    def plot_traces(
        self, participant: str | None = None, *, ax: Into = None, conditions: Names = None
    ) -> Figure:
        """Target and response in sample trials."""
        data = (self._result(participant).measures or self._tracking(participant)).data
        shown = _chosen(conditions, data.conditions, "conditions")
        name = self._result(participant).condition_name
        return pages.data_figures.plot_traces(data, name, shown, ax)

    def plot_psychometric(
        self, participant: str | None = None, *, ax: Into = None, conditions: Names = None
    ) -> Figure:
        """The 2IFC answers and fitted curves."""
        choices = self._result(participant).choices
        if choices is None:
            raise UserError("There is no 2IFC fit to plot. Add the 2IFC files to the analysis.")
        shown = _chosen(conditions, choices.fits, "fitted conditions")
        name = self._result(participant).condition_name
        return pages.data_figures.plot_psychometric(choices, name, shown, ax)

    def plot_group(self, *, ax: Into = None) -> Figure:
        """Everyone's thresholds and latency by condition, and the means of each group."""
        return pages.group_figures.plot_group(self._group(), self.results[0].condition_name, ax)

    def plot_sessions(self, *, ax: Into = None) -> Figure:
        """The same by session, as means over conditions."""
        return pages.group_figures.plot_sessions(self._group(), ax)

    def plot_reliability(self, *, ax: Into = None) -> Figure:
        """Everyone's values at one session against those at the next."""
        return pages.group_figures.plot_reliability(self._group(), ax)

    def plot_agreement(self, *, ax: Into = None) -> Figure:
        """The group's ratio of the two tasks by condition, and the Bland-Altman plot."""
        return pages.group_figures.plot_agreement(self._group(), ax)

    def _result(self, participant: str | None) -> ParticipantResult:
        if participant is None and len(self.participants) == 1:
            return self.results[0]
        if participant not in self.participants:
            raise UserError(f"Name one of the participants: {listing(self.participants)}.")
        return self.participants[participant]

    def _tracking(self, participant: str | None) -> TrackingResult:
        result = self._result(participant)
        if result.tracking is None:
            remedy = "Add tracking files to the analysis."
            if result.measures:
                remedy = "This analysis has only the model-free measures."
            raise UserError(f"There is no tracking fit to plot. {remedy}")
        return result.tracking

    def _measures(self, participant: str | None) -> Measures:
        measures = self._result(participant).measures
        if measures is None:
            raise UserError("There is no tracking to plot. Add tracking files to the analysis.")
        return measures


def _chosen(names: Names, known: Collection[str], what: str) -> list[str] | None:
    """The user's one or several names as ``known`` spells them: 11.0 is "11"."""
    if names is None:
        return None
    given = [names] if isinstance(names, str | int | float) else names
    chosen = [str(name) if str(name) in known else label(name) for name in given]
    if unknown := [name for name in chosen if name not in known]:
        raise UserError(f"{unknown[0]} is not among the {what}: {listing(known) or 'none'}.")
    return chosen


def _task(result: ParticipantResult, task: str | None) -> str:
    return task.lower() if task else "tracking" if result.tracking or result.measures else "2ifc"


def _estimates(
    result: ParticipantResult, quantity: str, task: str | None, axis: str | None, model: str | None
) -> dict[str, Estimate]:
    """By condition."""
    _chosen(quantity, QUANTITIES, "quantities")
    _chosen(model, result.tracking.fits if result.tracking else (), "fitted models")
    found = result.estimates(quantity, _task(result, task), model)
    if not found:
        raise UserError(f"There is no {quantity} from {_task(result, task)} in this analysis.")
    axes = sorted({axis for _, axis in found})
    _chosen(axis, axes, f"axes that have a {quantity}")
    return {condition: e for (condition, along), e in found.items() if along == (axis or axes[0])}
