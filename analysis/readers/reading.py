"""`read`: files, folders, DataFrames and arrays in; participants out."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ...base.tables import EmptyTable, Table, listed, read_table
from ...experiments.recording import is_run
from ..core.data import Exclusion, Participant, in_natural_order
from .arrays import read_arrays, read_mat
from .builder import is_builder
from .columns import NAMES, parse_columns, unknown_layout
from .joining import join
from .options import Options, scale_per_axis
from .parts import Part
from .recordings import read_recording
from .sources import (
    UNNAMED,
    Source,
    find_files,
    participant_in,
    split_participants,
)
from .tasks import read_task, rows_by_task, with_spare_labels

Input: TypeAlias = str | Path | pd.DataFrame | Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Reading:
    """Everyone who could be read, in natural order, and what could not.

    Attributes:
        failures: A participant or a file, with the error that it would have raised alone.
        skipped: Files that hold no trials, such as a folder's other tables.
    """

    participants: tuple[Participant, ...]
    failures: tuple[Exclusion, ...] = ()
    skipped: tuple[Exclusion, ...] = ()


def read(
    *sources: Input | Iterable[Input],
    columns: Mapping[str, str] | Iterable[str] | None = None,
    unit: str | None = None,
    frame_rate: float | None = None,
    interval: float | None = None,
    response_scale: str | float | Sequence[float] | None = None,
    level_scale: float | None = None,
    time_scale: float | None = None,
    participant: str | None = None,
    progress: Progress = silent,
) -> Reading:
    """Read tracking and 2IFC data, and check them for what would give a wrong threshold.

    Args:
        sources: Files, folders, DataFrames, or dictionaries of ``target`` and ``response`` arrays
            (trials, frames[, axes]) with an optional ``condition`` and ``time``.
        columns: Standard column names mapped to your own.
        unit: The unit of length of sources that state none.
        frame_rate: In Hz, for sources without time stamps.
        interval: The length of one 2IFC interval in seconds, for sources that state none.
        response_scale: Multiplies the response into the target's unit; one factor, or one per axis.
        level_scale: Multiplies 2IFC levels into the tracking unit.
        time_scale: Multiplies time stamps into seconds.
        participant: Treat everything as this one person's.

    Raises:
        UserError: If a path is missing, or nobody could be read.
    """
    options = Options(
        parse_columns(columns),
        unit and unit.strip(),
        frame_rate,
        interval,
        scale_per_axis(response_scale),
        level_scale,
        time_scale,
    )
    inputs = [
        item
        for source in sources
        for item in ([source] if isinstance(source, (str, Path, pd.DataFrame, Mapping)) else source)
    ]
    if not inputs or not all(isinstance(i, (str, Path, pd.DataFrame, Mapping)) for i in inputs):
        raise UserError('Give paths, DataFrames, or arrays as {"target": ..., "response": ...}.')
    collector = _Collector(options, participant)
    files = find_files(item for item in inputs if isinstance(item, (str, Path)))
    if files:
        progress(f"Reading {files[0].path.name if len(files) == 1 else f'{len(files)} files'}")
        collector.add_files(files)
    for item in inputs:
        if isinstance(item, pd.DataFrame):
            collector.add_table(read_table(item, NAMES, options.columns), None, named=True)
        elif isinstance(item, Mapping):
            part = read_arrays(item, "the arrays", options, frame_rate)
            collector.add(participant or str(item.get("participant", "")), part)
    return collector.finish(progress)


class _Collector:
    """Sorts sources by participant. A fault in someone's data fails them, and only them."""

    def __init__(self, options: Options, participant: str | None) -> None:
        self.options, self.participant = options, participant
        self.parts: dict[str, list[Part]] = defaultdict(list)
        self.failures: dict[str, str] = {}
        self.skipped: list[Exclusion] = []
        self.unknown: list[tuple[Table, Path | None, bool]] = []
        self.anonymous: list[Part] = []
        self.headers: set[frozenset[str]] = set()

    def add_files(self, files: list[Source]) -> None:
        mats = sum(file.path.suffix.lower() == ".mat" for file in files)
        contents: dict[tuple[str | None, bytes], Path] = {}
        for path, named in files:
            owner = self.participant or participant_in(path)
            try:
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").digest()
                if (first := contents.setdefault((owner, digest), path)) != path:
                    self.skipped.append(Exclusion(str(path), f"it is a copy of {first}"))
                elif is_run(path):
                    self.add(owner, read_recording(path))
                elif path.suffix.lower() == ".mat":  # such a file holds a whole observer
                    owner = owner or (path.stem if mats > 1 else None)
                    self.add(owner, read_mat(path, self.options))
                else:
                    self.add_table(read_table(path, NAMES, self.options.columns), path, named)
            except EmptyTable as error:
                if named:
                    self.failures[str(path)] = str(error)
                else:
                    self.skipped.append(Exclusion(str(path), "it is empty"))
            except (UserError, OSError) as error:
                self.failures.setdefault(owner or str(path), str(error))

    def add_table(self, table: Table, path: Path | None, named: bool) -> None:
        table = with_spare_labels(table)
        tasks = rows_by_task(table, self.options)
        if not tasks:
            self.unknown.append((replace(table, cells=table.cells.head(200).copy()), path, named))
        else:
            self.headers.add(frozenset(table.cells))
        for task, rows in tasks.items():
            for name, theirs in split_participants(rows, path).items():
                try:
                    part = read_task(task, theirs, self.options)
                except UserError as error:
                    self.failures.setdefault(self.participant or name, str(error))
                else:
                    anonymous = name == UNNAMED and not theirs.has("participant")
                    self.add(self.participant or (None if anonymous else name), part)

    def add(self, owner: str | None, part: Part) -> None:
        (self.parts[owner] if owner else self.anonymous).append(part)

    def _place_anonymous(self) -> None:
        """Data that name nobody are one person's: the only one named, if that adds a task."""
        if not self.anonymous:
            return
        name = "unnamed" if self.parts else UNNAMED
        if len(self.parts) == 1:
            only, parts = next(iter(self.parts.items()))
            tasks = {bool(part.tracking) for part in parts}
            if tasks.isdisjoint(bool(part.tracking) for part in self.anonymous):
                name = only
        per_task = Counter(bool(part.tracking) for part in self.anonymous)
        if self.parts or max(per_task.values()) > 1:
            sources = listed(part.source for part in self.anonymous)
            verdict = "No participant is named in {sources}: read as participant {name}."
            self.anonymous[0].log.note("Participants", verdict, sources=sources, name=name)
        self.parts[name] += self.anonymous

    def _place_unknown(self) -> None:
        """A Builder file with only some of the columns of one that was read is an aborted run."""
        anything = bool(self.parts or self.failures)
        # The fullest table explains best what is wrong with all of them.
        for table, path, named in sorted(self.unknown, key=lambda u: -u[0].cells.count().sum()):
            error = str(unknown_layout(table))
            if is_builder(table) and any(set(table.cells) <= header for header in self.headers):
                owner = self.participant or next(iter(split_participants(table, path)))
                reason = "it has no finished trial, as in an aborted run"
                exclusion = Exclusion(table.name, reason, is_file=True)
                parts = self.parts.get(owner)
                (parts[-1].log.exclusions if parts else self.skipped).append(exclusion)
            elif named or not anything:
                self.failures[str(path or table.name)] = error
            else:
                self.skipped.append(Exclusion(str(path), error))

    def finish(self, progress: Progress) -> Reading:
        self._place_anonymous()
        self._place_unknown()
        participants = []
        names = in_natural_order(set(self.parts) - set(self.failures))
        for name in names:
            if len(names) > 1:
                progress(f"Checking participant {name}")
            try:
                participants.append(join(name, self.parts.pop(name), self.options))
            except UserError as error:
                self.failures[name] = f"Participant {name}: {error}" if names[1:] else str(error)
        if not participants:
            empty = f"No file holds any trial: {listed(file.what for file in self.skipped)}."
            raise UserError(next(iter(self.failures.values()), empty))
        failures = tuple(Exclusion(what, reason) for what, reason in self.failures.items())
        return Reading(tuple(participants), failures, tuple(self.skipped))
