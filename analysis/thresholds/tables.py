"""The tables of an analysis: a row per threshold, parameter, model, ratio, check or exclusion."""

from collections.abc import Sequence
from dataclasses import asdict, astuple

import numpy as np
import pandas as pd

from ..core.data import Exclusion
from ..core.estimate import Estimate
from .group import Group
from .participant import PSYCHOMETRIC_MODEL, ParticipantResult

Results = Sequence[ParticipantResult]


def thresholds_table(results: Results) -> pd.DataFrame:
    rows = [
        (
            *(result.name, t.task, t.model, t.condition, t.axis, *_mean_and_interval(t.sigma)),
            *(each.mean if each else np.nan for each in (t.sigma_60hz, t.psychometric_sd)),
            *(t.unit, t.frame_rate, t.headline, t.note),
        )
        for result in results
        for t in result.thresholds
    ]
    return _table(
        rows,
        "participant task model condition axis sigma sigma_low sigma_high sigma_60hz "
        "psychometric_sd unit frame_rate headline note",
    )


def parameters_table(results: Results) -> pd.DataFrame:
    rows = []
    for result in results:
        fits = result.tracking.fits if result.tracking else {}
        estimates = [(model, e) for model, fit in fits.items() for e in fit.estimates]
        curves = result.choices.fits.values() if result.choices else ()
        estimates += [(PSYCHOMETRIC_MODEL, e) for c in curves for e in (c.sd, c.bias, c.lapse)]
        rows += [
            (result.name, model, e.name, e.condition, e.axis, *_mean_and_interval(e), e.unit)
            for model, e in estimates
        ]
    return _table(rows, "participant model parameter condition axis mean low high unit")


def models_table(results: Results) -> pd.DataFrame:
    rows = [
        {"participant": result.name, "model": model, "method": fit.method}
        | (vars(tracking.scores[model]) if model in tracking.scores else {})
        | asdict(fit.convergence)
        | {"correlogram_r": tracking.correlograms.agreement.get(model, np.nan)}
        for result in results
        if (tracking := result.tracking)
        for model, fit in tracking.fits.items()
    ]
    return _table(
        rows,
        "participant model waic elpd_loo elpd_diff_se max_pareto_k akaike_weight max_rhat min_ess "
        "divergences elpd_diff refitted converged method n_parameters correlogram_r",
    )


def ratios_table(results: Results) -> pd.DataFrame:
    """The row with no condition is the overall ratio, and holds the correlation."""
    rows = [
        (
            *(result.name, model, ratio.condition, ratio.median, ratio.low, ratio.high),
            comparison.correlation if ratio is comparison.overall else np.nan,
            model == result.headline,
        )
        for result in results
        for model, comparison in result.comparisons.items()
        for ratio in (*comparison.ratios.values(), comparison.overall)
    ]
    return _table(rows, "participant model condition ratio low high correlation headline")


def checks_table(results: Results) -> pd.DataFrame:
    rows = [(result.name, *astuple(check)) for result in results for check in result.checks]
    return _table(rows, "participant check status verdict remedy")


def exclusions_table(results: Results, others: Sequence[Exclusion]) -> pd.DataFrame:
    rows = [
        (result.name, each.what, each.reason)
        for result in results
        for each in (*result.failures, *result.exclusions)
    ]
    rows += [("", each.what, each.reason) for each in others]
    return _table(rows, "participant what reason")


def cross_validation_table(results: Results) -> pd.DataFrame:
    return _stacked({r.name: r.tracking.cross_validation for r in results if r.tracking})


def confidence_table(results: Results) -> pd.DataFrame:
    return _stacked({r.name: r.confidence.table for r in results if r.confidence})


def group_table(group: Group) -> pd.DataFrame:
    pooled = [(*key, "sigma_60hz", group.unit, mean) for key, mean in group.means.items()]
    if group.ratio:
        pooled.append(("tracking/2ifc", "", "x", "ratio", "", group.ratio))
    rows = [
        (*key, g.mean.median, g.mean.low, g.mean.high, g.spread.median, len(g.members))
        for *key, g in pooled
    ]
    return _table(rows, "task condition axis quantity unit mean low high sd_log participants")


def _mean_and_interval(estimate: Estimate | None) -> tuple[float, float, float]:
    return (estimate.mean, estimate.low, estimate.high) if estimate else (np.nan,) * 3


def _table(rows: Sequence[object], columns: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=columns.split())


def _stacked(by_participant: dict[str, pd.DataFrame | None]) -> pd.DataFrame:
    tables = {name: table for name, table in by_participant.items() if table is not None}
    if not tables:
        return _table([], "participant")
    return pd.concat(tables, names=["participant"]).reset_index(level=0).reset_index(drop=True)
