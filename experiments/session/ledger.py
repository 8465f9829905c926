"""Where a session stands. It is read from the recording alone, so it survives any crash."""

import re
import secrets
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...base.errors import UserError
from ..plan import Planned, plan
from ..recording import find_runs, read_run, read_sidecar
from ..schema.protocol import Protocol
from ..schema.records import KEPT, Record, Sidecar, TaskName

SETTLED = (*KEPT, "practice", "skipped")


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

    def progress(self, practice: bool) -> str:
        trials = [trial.number for trial in self.planned if (trial.block == 0) == practice]
        outcomes = [self.outcomes.get(number) for number in trials]
        done, total = sum(outcome is not None for outcome in outcomes), len(outcomes)
        skipped = outcomes.count("skipped")
        return f"{done - skipped} of {total - skipped} {'practice ' if practice else ''}trials done"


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

    @property
    def complete(self) -> bool:
        return not any(tally.pending for tally in self.tallies.values())

    @property
    def progress(self) -> str:
        return ", ".join(
            f"{task}: {tally.progress(practice=False)}" for task, tally in self.tallies.items()
        )


def new_session(root: Path, participant: str, protocol: Protocol, seed: int | None) -> Ledger:
    session = max(_sessions(root, participant), default=0) + 1
    seed = secrets.randbits(32) if seed is None else seed
    order = _task_order(protocol, _participant_number(root, participant) + session)
    tallies = {task: Tally(plan(protocol, task, seed), pd.DataFrame()) for task in order}
    return Ledger(root, participant, session, seed, tallies)


def unfinished_session(root: Path, participant: str, protocol: Protocol) -> Ledger | None:
    """The participant's latest session with this very protocol, unless it is complete."""
    wanted = protocol.model_dump(mode="json")
    for session, folder in sorted(_sessions(root, participant).items(), reverse=True):
        tables = find_runs(folder)
        if not tables or (first := read_sidecar(tables[0])).protocol != wanted:
            continue
        if not first.task_order:  # A simulation wrote it.
            return None
        runs = [read_run(table) for table in tables]
        tallies = {}
        for task in first.task_order:
            rows = [r.rows.drop_duplicates("trial") for r in runs if r.sidecar.task_name == task]
            earlier = pd.concat(rows) if rows else pd.DataFrame()
            tallies[task] = Tally(plan(protocol, task, first.seed), earlier)
        ledger = Ledger(root, participant, session, first.seed, tallies, first)
        return None if ledger.complete else ledger
    return None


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


def _sessions(root: Path, participant: str) -> dict[int, Path]:
    folders = (root / f"sub-{participant}").glob("ses-*")
    return {int(folder.name[4:]): folder for folder in folders if folder.name[4:].isdecimal()}


def _participant_number(root: Path, participant: str) -> int:
    """The digits that end the ID or, without any, the order of arrival. Only its parity counts."""
    if digits := re.search(r"\d+$", participant):
        return int(digits[0])
    if tables := find_runs(root / f"sub-{participant}"):  # Others may have arrived since.
        return 1 if read_sidecar(tables[0]).task_order[:1] == ("tracking",) else 2
    return len({*root.glob("sub-*"), root / f"sub-{participant}"})


def _task_order(protocol: Protocol, turn: int) -> list[TaskName]:
    """Counterbalanced: odd participants track first in their odd sessions. Dots come last."""
    balanced = "2ifc-first" if turn % 2 else "tracking-first"
    first = balanced if protocol.order == "counterbalanced" else protocol.order
    return sorted(protocol.tasks, key=lambda task: (task == "dots", f"{task}-first" != first))
