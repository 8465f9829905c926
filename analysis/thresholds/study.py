"""Everyone's results, and their tables. They need only pandas."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import numpy as np
import pandas as pd

from ...base.errors import UserError
from ..core.data import Exclusion
from ..core.estimate import Estimate
from ..core.findings import findings_table
from ..tracking.settings import Settings
from . import group_tables
from .contrasts import contrasts
from .group import Group
from .participant import PSYCHOMETRIC_MODEL, ParticipantResult


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The thresholds of one participant or of a study, and their tables.

    Attributes:
        participants: Each participant's fits, by name.
        group: The pooled results, if there are several participants.
        failures: Participants or tasks that could not be read or fitted, and why.
        skipped: Files that hold no data.
        read_with: The options that the files were read with.
        model_free: Only the measures were asked for.
    """

    participants: dict[str, ParticipantResult]
    settings: Settings
    group: Group | None = None
    failures: tuple[Exclusion, ...] = ()
    skipped: tuple[Exclusion, ...] = ()
    read_with: dict[str, object] = field(default_factory=dict)
    model_free: bool = False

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
        rows = [
            (
                *(result.label, t.task, t.model, t.condition, t.axis, *_mean_and_interval(t.sigma)),
                *(each.mean if each else np.nan for each in (t.sigma_60hz, t.psychometric_sd)),
                *(t.unit, t.frame_rate, t.headline, t.note),
                *(*_mean_and_interval(t.level), t.share_correct, result.participant.session),
            )
            for result in self.results
            for t in result.thresholds
        ]
        return _table(
            rows,
            "participant task model condition axis sigma sigma_low sigma_high sigma_60hz "
            "psychometric_sd unit frame_rate headline note threshold threshold_low threshold_high "
            "share_correct session",
        )

    @property
    def measures(self) -> pd.DataFrame:
        """The model-free measures: a row per participant, condition, axis and measure."""
        rows = [
            (
                result.label,
                result.participant.session,
                *cell,
                e.name,
                *_mean_and_interval(e),
                e.unit,
            )
            for result in self.results
            for cell, found in (result.measures.cells if result.measures else {}).items()
            for e in found.estimates.values()
        ]
        return _table(rows, "participant session condition axis measure value low high unit")

    @property
    def correlograms(self) -> pd.DataFrame:
        """Each correlogram with its 95% band, at lags in seconds."""
        rows = [
            (result.label, result.participant.session, *cell, *point)
            for result in self.results
            for cell, found in (result.measures.cells if result.measures else {}).items()
            for point in zip(found.lags, *found.correlogram, strict=True)
        ]
        return _table(rows, "participant session condition axis lag value low high")

    @property
    def frequency_responses(self) -> pd.DataFrame:
        """Gain and phase (degrees) with their 95% bands, and coherence, at frequencies in Hz."""
        rows = [
            (result.label, result.participant.session, *cell, *point)
            for result in self.results
            for cell, found in (result.measures.cells if result.measures else {}).items()
            for hz, gain, phase, coherence in [found.frequency_response]
            for point in zip(hz, *gain, *phase, coherence, strict=True)
        ]
        return _table(
            rows,
            "participant session condition axis frequency gain gain_low gain_high phase phase_low "
            "phase_high coherence",
        )

    @property
    def contrasts(self) -> pd.DataFrame:
        """Each condition against the baseline: sigma as a ratio, the measures as differences."""
        rows = [
            (
                *(result.label, result.participant.session, each.task, e.name, e.condition),
                *(each.baseline, e.axis),
                *(*_mean_and_interval(e), e.unit, each.note),
            )
            for result in self.results
            for each in contrasts(result)
            for e in [each.estimate]
        ]
        return _table(
            rows,
            "participant session task quantity condition baseline axis estimate low high unit note",
        )

    @property
    def parameters(self) -> pd.DataFrame:
        """Every fitted parameter with its 95% interval."""
        rows = []
        for result in self.results:
            fits = result.tracking.fits if result.tracking else {}
            estimates = [(model, e) for model, fit in fits.items() for e in fit.estimates]
            curves = result.choices.fits.values() if result.choices else ()
            estimates += [(PSYCHOMETRIC_MODEL, e) for c in curves for e in c.estimates]
            rows += [
                (result.name, model, e.name, e.condition, e.axis, *_mean_and_interval(e), e.unit)
                for model, e in estimates
            ]
        columns = "participant model parameter condition axis mean low high unit"
        return self._with_sessions(_table(rows, columns))

    @property
    def models(self) -> pd.DataFrame:
        """How well each tracking model predicts, and whether it converged."""
        rows = [
            {"participant": result.name, "model": model, "method": fit.method}
            | (vars(s) | {"elpd_loo": s.elpd_loo} if (s := tracking.scores.get(model)) else {})
            | asdict(fit.convergence)
            | {"correlogram_r": tracking.correlograms.agreement.get(model, np.nan)}
            for result in self.results
            if (tracking := result.tracking)
            for model, fit in tracking.fits.items()
        ]
        table = _table(
            rows,
            "participant model waic elpd_loo elpd_diff_se max_pareto_k akaike_weight max_rhat "
            "min_ess divergences elpd_diff refitted converged method n_parameters correlogram_r",
        )
        return self._with_sessions(table)

    @property
    def ratios(self) -> pd.DataFrame:
        """Tracking over 2IFC, by condition and (where the condition is empty) overall."""
        rows = [
            (
                *(result.name, model, ratio.condition, ratio.median, ratio.low, ratio.high),
                comparison.correlation if ratio is comparison.overall else np.nan,
                model == result.headline,
                result.ratio_note(model, ratio),
            )
            for result in self.results
            for model, comparison in result.comparisons.items()
            for ratio in (*comparison.ratios.values(), comparison.overall)
        ]
        columns = "participant model condition ratio low high correlation headline note"
        return self._with_sessions(_table(rows, columns))

    @property
    def checks(self) -> pd.DataFrame:
        """Every finding: its status, verdict and remedy."""
        found = [each for result in self.results for each in result.findings]
        found += [*self.group.outliers, *self.group.findings] if self.group else []
        return self._with_sessions(findings_table(found))

    @property
    def exclusions(self) -> pd.DataFrame:
        """Everything that was left out, and why."""
        rows = [
            (result.name, each.what, each.reason)
            for result in self.results
            for each in (*result.failures, *result.exclusions)
        ]
        rows += [("", each.what, each.reason) for each in (*self.failures, *self.skipped)]
        rows += (
            [("", f"Group: {e.what}", e.reason) for e in self.group.left_out] if self.group else []
        )
        return self._with_sessions(_table(rows, "participant what reason"))

    @property
    def cross_validation(self) -> pd.DataFrame:
        """A row per model and held-out condition, if it was asked for."""
        folds = {r.name: r.tracking.cross_validation for r in self.results if r.tracking}
        return self._with_sessions(_stacked(folds))

    @property
    def confidence(self) -> pd.DataFrame:
        """Accuracy and confidence in a 2IFC task with ratings or a sure option."""
        tables = {r.name: r.confidence.table for r in self.results if r.confidence}
        return self._with_sessions(_stacked(tables))

    @property
    def group_means(self) -> pd.DataFrame:
        """The model's means of sigma per 1/60 s and of the ratio, also by group and session."""
        return group_tables.means(self._group())

    @property
    def effects(self) -> pd.DataFrame:
        """Of groups, covariates, sessions and conditions, on the thresholds and the measures."""
        return group_tables.effects(self._group())

    @property
    def reliability(self) -> pd.DataFrame:
        """From one session to another: the ICC, the repeatability and the mean change."""
        return group_tables.reliability(self._group())

    def _with_sessions(self, table: pd.DataFrame) -> pd.DataFrame:
        """Where sessions were fitted apart, a last column takes them out of the names."""
        sessions = {result.name: result.participant.session for result in self.results}
        if not any(sessions.values()):
            return table
        names, labels = table["participant"], {r.name: r.label for r in self.results}
        return table.assign(
            participant=[labels.get(name, name) for name in names],
            session=[sessions.get(name, "") for name in names],
        )

    def _group(self) -> Group:
        if self.group is None:
            raise UserError("Group results need two or more participants.")
        return self.group


def _mean_and_interval(estimate: Estimate | None) -> tuple[float, float, float]:
    return (estimate.mean, estimate.low, estimate.high) if estimate else (np.nan,) * 3


def _table(rows: Sequence[object], columns: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=columns.split())


def _stacked(by_participant: dict[str, pd.DataFrame | None]) -> pd.DataFrame:
    tables = {name: table for name, table in by_participant.items() if table is not None}
    if not tables:
        return _table([], "participant")
    return pd.concat(tables, names=["participant"]).reset_index(level=0).reset_index(drop=True)
