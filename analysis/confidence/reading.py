"""Tables and recordings of two-direction decisions."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from ...base.errors import UserError
from ...base.tables import EmptyTable, Table, listed, read_table
from ...experiments.recording import is_run, read_run
from ..core.data import Exclusion, in_natural_order
from ..core.wording import counted
from ..readers.columns import likely_columns, parse_columns, unknown_layout
from ..readers.sources import (
    UNNAMED,
    find_files,
    participant_in,
    split_participants,
)
from .design import DecisionData
from .trial_tables import decision_trials, with_sure_column

Source: TypeAlias = str | Path | pd.DataFrame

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
REHEARSAL = "This is a rehearsal, not a participant's data."


class _OtherContent(UserError):
    """A file of another kind, which the search of a folder passes over."""


@dataclass
class Reading:
    """What the sources held. ``failures`` are the participants and files that could not be read."""

    data: list[DecisionData] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    skipped: list[Exclusion] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)

    def fail(self, participant: str, error: Exception) -> None:
        """A fault in someone's data fails all of theirs, and nobody else's."""
        self.failures.setdefault(f"participant {participant}", str(error))


def read_decisions(
    sources: Iterable[Source],
    columns: Mapping[str, str] | Iterable[str] | None = None,
    time_unit: str | None = None,
) -> Reading:
    """Each participant's trials in each condition. Files of one participant are joined.

    Raises:
        UserError: If nobody could be read.
    """
    if time_unit not in (None, "s", "ms"):
        raise UserError(f"The time unit cannot be {time_unit!r}: use s or ms.")
    mapping, sources, reading = parse_columns(columns, NAMES), list(sources), Reading()
    parts: list[DecisionData] = []
    for frame in (source for source in sources if isinstance(source, pd.DataFrame)):
        parts += _from_table(frame, mapping, time_unit, reading)
        reading.sources.append("a DataFrame")
    for path, named in find_files(each for each in sources if not isinstance(each, pd.DataFrame)):
        try:
            parts += (
                _from_run(path) if is_run(path) else _from_table(path, mapping, time_unit, reading)
            )
        except (UserError, OSError) as error:
            if not named and isinstance(error, _OtherContent | EmptyTable):
                if path.name != "participants.tsv":
                    reading.skipped.append(Exclusion(path.name, str(error)))
            elif owner := participant_in(path):
                reading.fail(owner, error)
            else:
                reading.failures[str(path)] = str(error)
        else:
            reading.sources.append(str(path))
    for name in in_natural_order({part.participant for part in parts}):
        if f"participant {name}" not in reading.failures:
            try:
                reading.data += _joined([part for part in parts if part.participant == name])
            except UserError as error:
                reading.fail(name, error)
    if not reading.data:
        reasons = [*reading.failures.values(), *(each.reason for each in reading.skipped)]
        raise UserError(reasons[0] if reasons else "There are no trials.")
    return reading


def _decision_table(source: Path | pd.DataFrame, mapping: Mapping[str, str]) -> Table:
    if isinstance(source, Path) and source.suffix.lower() == ".mat":
        raise _OtherContent(f"{source.name} is not a table: export its trials as CSV.")
    table = read_table(source, NAMES, mapping)
    if not any(table.has(*names) for names in LAYOUTS.values()):
        error = str(unknown_layout(table, LAYOUTS, HINTS))
        extra = " ".join(f"--column {flag}" for flag in _unused(table))
        raise _OtherContent(
            f"{error} {extra}".strip() if "Try the same command" in error else error
        )
    table.require_mapped(*NAMES)
    return table


def _unused(table: Table) -> list[str]:
    """``NAME=THEIRS`` for optional columns that seem to be there under another name."""
    taken = {table.find(name) for name in NAMES}
    return [
        shlex.quote(f"{name}={likely[0]}")
        for name in EXTRAS
        if not table.has(name)
        and (likely := [own for own in likely_columns(table, HINTS[name]) if own not in taken])
    ]


def _from_run(path: Path) -> list[DecisionData]:
    run = read_run(path)
    if run.sidecar.task_name != "dots":
        raise _OtherContent(
            f"{path.name} is a {run.sidecar.task_name} recording, not random dots: "
            "give it to followspot analyze."
        )
    if run.kept.empty:
        raise _OtherContent(f"{path.name} has no finished trial beyond practice: record some.")
    table = read_table(run.kept.drop(columns="condition"), NAMES)
    trials, notes = decision_trials(Table(path.name, table.cells, {}), "s")
    if run.sidecar.rehearsal:
        notes.append(REHEARSAL)
    # The two tasks are different experiments, even in one person.
    condition = "fixed duration" if table.has("duration") else "reaction time"
    return [DecisionData(run.participant, condition, trials, True, tuple(notes))]


def _from_table(
    source: Path | pd.DataFrame, mapping: Mapping[str, str], time_unit: str | None, reading: Reading
) -> list[DecisionData]:
    table, path = _decision_table(source, mapping), source if isinstance(source, Path) else None
    notes = [f"A column was not used; --column {flag} would use it." for flag in _unused(table)]
    answers = [
        table.column(n).notna() for n in ("strength", "choice", "correct", "n") if table.has(n)
    ]
    people = split_participants(with_sure_column(table).rows(np.logical_or.reduce(answers)), path)
    if (
        path
        and UNNAMED in people
        and not (people[UNNAMED].has("participant") or participant_in(path))
    ):
        notes.append(
            f"{path.name} names no participant, so all of it is participant {UNNAMED}'s. If a "
            "column does, add --column participant=THEIRS."
        )
    parts = []
    for name, own in people.items():
        try:
            parts += _by_condition(name, own, time_unit, notes)
        except UserError as error:
            reading.fail(name, error)
    return parts


def _by_condition(
    participant: str, table: Table, time_unit: str | None, notes: list[str]
) -> list[DecisionData]:
    """One participant's rows of a table."""
    shown = table.numbers("strength").notna()
    if not shown.any():
        raise UserError(f"{table.name} has no strength for participant {participant}: fill it in.")
    lost, table = table.cells.index[~shown], table.rows(shown)
    trials, own_notes = decision_trials(table, time_unit)
    if len(lost):
        own_notes.append(f"Left out {table.name}, row {listed(lost)}, with no strength.")
    signed = bool((trials["strength"] < 0).any())
    labels = table.labels("condition").astype(str) if table.has("condition") else None
    groups = [("", trials)] if labels is None else trials.groupby(labels.loc[trials.index])
    return [
        DecisionData(participant, str(condition), rows, signed, (*own_notes, *notes))
        for condition, rows in groups
    ]


def _joined(parts: list[DecisionData]) -> list[DecisionData]:
    """One participant's files, by condition."""
    participant, joined = parts[0].participant, []
    for condition in in_natural_order({part.condition for part in parts}):
        own, left_out = _real_and_distinct([part for part in parts if part.condition == condition])
        largest = [size for part in own if (size := part.trials["strength"].abs().max()) > 0]
        if largest and max(largest) > 20 * min(largest):
            raise UserError(
                f"Participant {participant}'s strengths reach {max(largest):g} in one file and "
                f"{min(largest):g} in another: put them in one unit."
            )
        if len({part.signed for part in own}) > 1:
            raise UserError(
                f"Only some of participant {participant}'s files give directions: "
                "fit them separately."
            )
        trials = pd.concat([part.trials for part in own], ignore_index=True)
        notes = (*dict.fromkeys(note for part in own for note in part.notes), *left_out)
        joined.append(DecisionData(participant, condition, trials, own[0].signed, notes))
    return joined


def _real_and_distinct(parts: list[DecisionData]) -> tuple[list[DecisionData], list[str]]:
    """A rehearsal is fitted only where there is nothing else, and a copied file counts once."""
    real = [part for part in parts if REHEARSAL not in part.notes] or parts
    kept: list[DecisionData] = []
    for part in real:
        if not any(part.trials.equals(other.trials) for other in kept):
            kept.append(part)
    counts = {"rehearsal": len(parts) - len(real), "copied file": len(real) - len(kept)}
    return kept, [f"Left out {counted(count, what)}." for what, count in counts.items() if count]
