"""Where a session stands. It is read from the recording alone, so it survives any crash."""

import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from ...base.errors import UserError
from ...base.files import write_atomically
from ...base.toml import validate
from ..plan import Planned, plan
from ..recording import find_runs, read_run, read_sidecar
from ..schema.protocol import Protocol
from ..schema.records import KEPT, Record, Sidecar, TaskName

SETTLED = (*KEPT, "practice", "skipped")
BEGUN = ".begun.json"
"""A session's first sidecar, kept until it has a run."""


class Tally:
    """One task's plan, and what has become of it. ``earlier`` has a row per earlier trial."""

    def __init__(self, planned: list[Planned], earlier: pd.DataFrame) -> None:
        self.planned, self.earlier = planned, earlier
        self.last_trial = 0
        self.repeats = dict.fromkeys((trial.number for trial in planned), 0)
        self.outcomes: dict[int, str] = {}
        for row in earlier.itertuples():
            self.add(row)

    def add(self, record: Record) -> None:
        assert record.planned is not None
        self.last_trial = max(self.last_trial, record.trial)
        if record.status in SETTLED:
            self.outcomes[int(record.planned)] = record.status
        elif record.status == "repeated":
            self.repeats[int(record.planned)] += 1

    @property
    def pending(self) -> list[Planned]:
        """In the order in which to show them: a repeat waits for the end of its block."""
        left = (trial for trial in self.planned if trial.number not in self.outcomes)
        return sorted(left, key=lambda trial: (trial.block, self.repeats[trial.number]))

    def kept(self, condition: str) -> int:
        return sum(
            trial.condition == condition and self.outcomes.get(trial.number) in KEPT
            for trial in self.planned
        )

    @property
    def has_counted(self) -> bool:
        return any(outcome != "practice" for outcome in self.outcomes.values())

    def repeat_practice(self) -> None:
        self.outcomes = {
            n: outcome for n, outcome in self.outcomes.items() if outcome != "practice"
        }

    def progress(self, practice: bool) -> tuple[int, int]:
        """Trials done, and trials in all."""
        trials = [trial.number for trial in self.planned if (trial.block == 0) == practice]
        outcomes = [self.outcomes.get(number) for number in trials]
        done, total = sum(outcome is not None for outcome in outcomes), len(outcomes)
        skipped = outcomes.count("skipped")
        return done - skipped, total - skipped


@dataclass(frozen=True, eq=False)
class Ledger:
    """One session. ``tallies`` are in the order in which the tasks run."""

    root: Path
    participant: str
    session: int
    seed: int
    tallies: dict[TaskName, Tally]
    began_with: Sidecar | None = None

    @property
    def folder(self) -> Path:
        return self.root / f"sub-{self.participant}" / f"ses-{self.session:02d}"

    def begin(self, sidecar: Sidecar) -> None:
        """Put the seed and the order of tasks on the disk before anything is shown."""
        if self.began_with is None:
            write_atomically(self.folder / BEGUN, sidecar.model_dump_json(by_alias=True))

    @property
    def complete(self) -> bool:
        return not any(tally.pending for tally in self.tallies.values())

    @property
    def progress(self) -> str:
        return ", ".join(
            "{}: {} of {} trials done".format(task, *tally.progress(practice=False))
            for task, tally in self.tallies.items()
        )


def new_session(root: Path, participant: str, protocol: Protocol, seed: int | None) -> Ledger:
    """A session that has recorded nothing gives up its number."""
    used = [number for number, folder in _sessions(root, participant).items() if _used(folder)]
    session = max(used, default=0) + 1
    seed = secrets.randbits(32) if seed is None else seed
    order = _task_order(protocol, _participant_number(root, participant) + session)
    tallies = {task: Tally(plan(protocol, task, seed), pd.DataFrame()) for task in order}
    return Ledger(root, participant, session, seed, tallies)


def unfinished_session(root: Path, participant: str, protocol: Protocol) -> Ledger | None:
    """The participant's latest session with this very protocol, unless it is complete."""
    for session, folder in sorted(_sessions(root, participant).items(), reverse=True):
        first = _first_sidecar(folder)
        if first is None or not _same(first.protocol, protocol):
            continue
        if not first.task_order:  # A simulation wrote it.
            return None
        runs = [read_run(table) for table in find_runs(folder)]
        tallies = {}
        for task in first.task_order:
            rows = [r.rows.drop_duplicates("trial") for r in runs if r.sidecar.task_name == task]
            earlier = pd.concat(rows) if rows else pd.DataFrame()
            tallies[task] = Tally(plan(protocol, task, first.seed), earlier)
        ledger = Ledger(root, participant, session, first.seed, tallies, first if runs else None)
        return None if ledger.complete else ledger
    return None


def _same(recorded: dict[str, Any], protocol: Protocol) -> bool:
    """Keys that an earlier version did not know take their defaults."""
    try:
        return Protocol.model_validate(recorded).measures_as(protocol)
    except ValidationError:
        return False


def study_protocol(root: Path, preset: Protocol, rehearsal: bool) -> Protocol | None:
    """What a study last ran under a preset's name, if the preset has since become another."""
    sidecars = []
    for table in find_runs(root):
        with suppress(UserError):  # Someone else's damaged file need not stop this session.
            sidecar = read_sidecar(table)
            named = sidecar.protocol.get("name") == preset.name and sidecar.task_order
            if named and (rehearsal or not sidecar.rehearsal):
                sidecars.append(sidecar)
    if not sidecars:
        return None
    latest = max(sidecars, key=lambda sidecar: (not sidecar.rehearsal, sidecar.started))
    recorded = validate(latest.protocol | {"device": preset.device}, Protocol, str(root))
    return None if recorded.measures_as(preset) else recorded


def check_same_observer(root: Path, participant: str, rehearsal: bool) -> None:
    """The analysis pools a participant's sessions, so a rehearsal must not join real ones."""
    for folder in root.glob("sub-*"):
        if folder.name != f"sub-{participant}" and folder.name[4:].lower() == participant.lower():
            raise UserError(
                f"{root} has {folder.name}, which differs from {participant} only in case; "
                "spell the ID the same way, or choose another."
            )
    for table in find_runs(root / f"sub-{participant}"):
        if read_sidecar(table).rehearsal != rehearsal:
            held = "a real session" if rehearsal else "a rehearsal"
            raise UserError(
                f"Participant {participant} in {root} already has {held}, and real data and "
                "rehearsals must not mix; use another --participant or --data."
            )


def _used(folder: Path) -> bool:
    return any(path.is_file() for path in folder.rglob("[!.]*"))


def _first_sidecar(folder: Path) -> Sidecar | None:
    """Of the first run. If a crash left no table, of the run that was about to be."""
    lone = [*sorted(folder.glob("beh/sub-*_run-*_beh.json")), *folder.glob(BEGUN)]
    for table in find_runs(folder):
        return read_sidecar(table)
    for path in lone:
        with suppress(UserError):
            return read_sidecar(path)
    return None


def _sessions(root: Path, participant: str) -> dict[int, Path]:
    folders = (root / f"sub-{participant}").glob("ses-*")
    return {int(folder.name[4:]): folder for folder in folders if folder.name[4:].isdecimal()}


def _participant_number(root: Path, participant: str) -> int:
    """The digits that end the ID or, without any, the order of arrival. Only its parity counts."""
    if digits := re.search(r"\d+$", participant):
        return int(digits[0])
    if first := _first_sidecar(root / f"sub-{participant}" / "ses-01"):  # Others may have come.
        return 1 if first.task_order[:1] == ("tracking",) else 2
    return len({*root.glob("sub-*"), root / f"sub-{participant}"})


def _task_order(protocol: Protocol, turn: int) -> list[TaskName]:
    """Counterbalanced: odd participants track first in their odd sessions. Dots come last."""
    balanced = "2ifc-first" if turn % 2 else "tracking-first"
    first = balanced if protocol.order == "counterbalanced" else protocol.order
    return sorted(protocol.tasks, key=lambda task: (task == "dots", f"{task}-first" != first))
