"""`read_decisions`: tables and recordings of two-direction decisions in; participants out."""

import shlex
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ...base.tables import Table
from ..core.data import DecisionData, Participant, in_natural_order
from ..core.findings import Kind
from .collecting import Collector, Input, Reading, Tasks
from .columns import parse_columns
from .decision_tables import decision_trials, with_sure_column
from .options import Options
from .parts import Log, Part
from .suggestions import likely_columns, unknown_layout

LAYOUTS = {
    "signed choice": ("strength", "choice"),
    "accuracy": ("strength", "correct"),
    "count": ("strength", "n", "n_correct"),
}
EXTRAS = ("rt", "duration", "confidence", "sure_offered", "sure_chosen", "prior")
NAMES = ("strength", "choice", "correct", "n", "n_correct", *EXTRAS, "participant", "condition")
HINTS = {
    "strength": r"coh|strength|contrast|^(signed_?)?stim",
    "choice": r"^choice|^resp(onse)?$|answer|\.keys$",
    "correct": r"^(is_?)?corr(ect)?$|^acc(uracy)?$|\.corr$",
    "rt": r"(^|[^a-z])rts?($|[^a-z])|reaction|response.?time|latency",
    "duration": r"dur",
    "confidence": r"^(?!.*(rt|time)$).*(conf|rating)",
    "prior": r"prior|base.?rate",
    "sure_offered": r"sure.*(offer|avail|shown)",
    "sure_chosen": r"sure.*(cho|taken)",
}
TIME_SCALES = {None: None, "s": 1.0, "ms": 0.001}

LEFT_OUT = Kind("Exclusions", "note", "Left out {what}: {reason}.")


def read_decisions(
    *sources: Input | Iterable[Input],
    columns: Mapping[str, str] | Iterable[str] | None = None,
    time_unit: str | None = None,
    participant: str | None = None,
    participant_from: str | None = None,
    progress: Progress = silent,
) -> Reading:
    """Each participant's ``decisions`` in each condition. The arguments are `fit_confidence`'s."""
    if time_unit not in TIME_SCALES:
        raise UserError(f"The time unit cannot be {time_unit!r}: use s or ms.")
    options = Options(
        parse_columns(columns, NAMES),
        time_scale=TIME_SCALES[time_unit],
        participant_from=participant_from,
    )
    tasks = Tasks("confidence", NAMES, _rows, _unknown_layout, _read, _join)
    return Collector(tasks, options, participant).collect(sources, progress)


def _rows(table: Table, options: Options) -> dict[str, Table]:
    if not any(table.has(*names) for names in LAYOUTS.values()):
        return {}
    names = filter(table.has, ("strength", "choice", "correct", "n"))
    filled = np.logical_or.reduce([table.column(name).notna() for name in names])
    return {"dots": with_sure_column(table).rows(filled)}


def _unknown_layout(table: Table) -> UserError:
    return unknown_layout(table, LAYOUTS, HINTS, _unused(table))


def _read(task: str, table: Table, options: Options) -> Part:
    table.require_mapped(*NAMES)
    part = Part(table.name)
    trials = decision_trials(table, options.time_scale, part.log)
    for flag in _unused(table):
        part.log.note("Columns", "A column was not used; --column {flag} would use it.", flag=flag)
    labels = table.labels("condition").astype(str) if table.has("condition") else ""
    part.decisions = trials.assign(condition=labels)
    return part


def _join(name: str, parts: list[Part], options: Options, log: Log) -> Participant:
    if any(part.is_rehearsal for part in parts):
        log.note("Rehearsal", "This is a rehearsal, not a participant's data.")
    notes = (*dict.fromkeys(log.findings), *(LEFT_OUT(**vars(each)) for each in log.exclusions))
    files = [part.decisions for part in parts if part.decisions is not None]
    trials, joined = pd.concat(files, keys=range(len(files))), []
    for condition in in_natural_order(set(trials["condition"])):
        own = trials[trials["condition"] == condition]
        largest = own["strength"].abs()[own["strength"] != 0].groupby(level=0).max()
        if largest.max() > 20 * largest.min():
            raise UserError(
                f"Strengths reach {largest.max():g} in one file and {largest.min():g} in "
                "another: put them in one unit."
            )
        if own["signed"].nunique() > 1:
            raise UserError("Only some of the files give directions: fit them separately.")
        rows = own.drop(columns=["condition", "signed"]).reset_index(drop=True)
        joined.append(DecisionData(name, condition, rows, own["signed"].all(), notes))
    return Participant(name, decisions=tuple(joined))


def _unused(table: Table) -> list[str]:
    """``NAME=THEIRS`` for optional columns that seem to be there under another name."""
    taken = {table.find(name) for name in NAMES}
    return [
        shlex.quote(f"{name}={likely[0]}")
        for name in EXTRAS
        if not table.has(name)
        and (likely := [own for own in likely_columns(table, HINTS[name]) if own not in taken])
    ]
