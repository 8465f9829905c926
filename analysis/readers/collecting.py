"""Sources in, participants out, whatever the task: files, copies, rehearsals and failures."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from ...base.errors import UserError
from ...base.progress import Progress
from ...base.tables import EmptyTable, Table, listed, read_table
from ...experiments.recording import is_run
from ..core.data import Exclusion, Participant, in_natural_order
from .arrays import read_arrays, read_mat
from .builder import is_builder
from .options import Options
from .parts import Log, Part
from .recordings import read_recording
from .sources import UNNAMED, Source, find_files, participant_in, split_participants
from .tasks import with_spare_labels

Input: TypeAlias = str | Path | pd.DataFrame | Mapping[str, Any]
INPUTS = (str, Path, pd.DataFrame, Mapping)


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


class Tasks(NamedTuple):
    """What is particular to the tasks of one command.

    Attributes:
        names: Their standard columns.
        rows: The rows of each task that a table holds.
        unknown_layout: The error for a table that holds none.
        read: One participant's rows of one task.
        join: One participant's trials, from parts of which at least one holds some.
    """

    command: str
    names: Collection[str]
    rows: Callable[[Table, Options], dict[str, Table]]
    unknown_layout: Callable[[Table], UserError]
    read: Callable[[str, Table, Options], Part]
    join: Callable[[str, list[Part], Options, Log], Participant]


class Collector:
    """Sorts sources by participant. A fault in someone's data fails them, and only them."""

    def __init__(self, tasks: Tasks, options: Options, participant: str | None = None) -> None:
        self.tasks, self.options, self.participant = tasks, options, participant
        self.parts: dict[str, list[Part]] = defaultdict(list)
        self.failures: dict[str, str] = {}
        self.skipped: list[Exclusion] = []
        self.unknown: list[tuple[Table, Path | None, bool]] = []
        self.anonymous: list[Part] = []
        self.headers: set[frozenset[str]] = set()

    def collect(self, sources: Iterable[Input | Iterable[Input]], progress: Progress) -> Reading:
        inputs = [one for each in sources for one in ([each] if isinstance(each, INPUTS) else each)]
        if not inputs or not all(isinstance(each, INPUTS) for each in inputs):
            raise UserError('Give paths, DataFrames, or arrays as {"target": …, "response": …}.')
        files = find_files(item for item in inputs if isinstance(item, (str, Path)))
        if files:
            progress(f"Reading {files[0].path.name if len(files) == 1 else f'{len(files)} files'}")
            self.add_files(files)
        for item in inputs:
            if isinstance(item, pd.DataFrame):
                self.add_table(
                    read_table(item, self.tasks.names, self.options.columns), None, named=True
                )
            elif isinstance(item, Mapping):
                part = read_arrays(item, "the arrays", self.options, self.options.frame_rate)
                self.add(self.participant or str(item.get("participant", "")), part)
        return self.finish(progress)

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
                    self.add(owner, read_recording(path, self.tasks.command))
                elif path.suffix.lower() == ".mat" and self.tasks.command != "analyze":
                    self.skipped.append(Exclusion(str(path), "it is not a table"))
                elif path.suffix.lower() == ".mat":  # such a file holds a whole observer
                    owner = owner or (path.stem if mats > 1 else None)
                    self.add(owner, read_mat(path, self.options))
                else:
                    self.add_table(
                        read_table(path, self.tasks.names, self.options.columns), path, named
                    )
            except EmptyTable as error:
                if named:
                    self.failures[str(path)] = str(error)
                else:
                    self.skipped.append(Exclusion(str(path), "it is empty"))
            except (UserError, OSError) as error:
                self.failures.setdefault(owner or str(path), str(error))

    def add_table(self, table: Table, path: Path | None, named: bool) -> None:
        table = with_spare_labels(table)
        tasks = self.tasks.rows(table, self.options)
        if not tasks:
            self.unknown.append((replace(table, cells=table.cells.head(200).copy()), path, named))
        else:
            self.headers.add(frozenset(table.cells))
        for task, rows in tasks.items():
            for name, theirs in split_participants(rows, path).items():
                try:
                    part = self.tasks.read(task, theirs, self.options)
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
        if self.parts or max(per_task.values()) > 1 or self.anonymous[0].decisions is not None:
            sources = listed(part.source for part in self.anonymous)
            verdict = "No participant is named in {sources}: read as participant {name}."
            self.anonymous[0].log.note("Participants", verdict, sources=sources, name=name)
        self.parts[name] += self.anonymous

    def _place_unknown(self) -> None:
        """A Builder file with only some of the columns of one that was read is an aborted run."""
        anything = bool(self.parts or self.failures)
        # The fullest table explains best what is wrong with all of them.
        for table, path, named in sorted(self.unknown, key=lambda u: -u[0].cells.count().sum()):
            error = str(self.tasks.unknown_layout(table))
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

    def _participant(self, name: str, parts: list[Part]) -> Participant:
        """A rehearsal is analysed only where there is nothing else."""
        log = Log()
        if any(part.has_trials and not part.is_rehearsal for part in parts):
            reason = "it is a rehearsal, and there are real runs"
            log.exclusions += [Exclusion(p.source, reason, True) for p in parts if p.is_rehearsal]
            parts = [part for part in parts if not part.is_rehearsal]
        for part in parts:
            log.findings += part.log.findings
            log.exclusions += part.log.exclusions
        if not any(part.has_trials for part in parts):
            why = "".join(f" ({each.what}: {each.reason})" for each in log.exclusions[:1])
            raise UserError(f"There is no trial to analyse{why}: give a finished run.")
        return replace(
            self.tasks.join(name, parts, self.options, log),
            findings=tuple(dict.fromkeys(log.findings)),
            exclusions=tuple(log.exclusions),
            sources=tuple(dict.fromkeys(part.source for part in parts)),
            sidecars=tuple(
                part.sidecar.model_dump(mode="json", by_alias=True)
                for part in parts
                if part.sidecar
            ),
            rehearsal=any(part.is_rehearsal for part in parts),
        )

    def finish(self, progress: Progress) -> Reading:
        self._place_anonymous()
        self._place_unknown()
        participants = []
        names = in_natural_order(set(self.parts) - set(self.failures))
        for name in names:
            if len(names) > 1:
                progress(f"Checking participant {name}")
            try:
                participants.append(self._participant(name, self.parts.pop(name)))
            except UserError as error:
                self.failures[name] = f"Participant {name}: {error}" if names[1:] else str(error)
        if not participants:
            empty = f"No file holds any trial: {listed(file.what for file in self.skipped)}."
            raise UserError(next(iter(self.failures.values()), empty))
        failures = tuple(Exclusion(what, reason) for what, reason in self.failures.items())
        return Reading(tuple(participants), failures, tuple(self.skipped))
