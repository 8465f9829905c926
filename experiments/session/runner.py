"""Taking a participant through a session: instructions, practice, blocks, breaks and pauses."""

import gc
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...base.errors import UserError
from ...calibration.refresh import LATE
from ..devices.device import Device
from ..person import Interrupted
from ..plan import Planned, trial_seed
from ..recording import RunWriter
from ..schema.protocol import ThresholdSettings
from ..schema.records import Record, Sidecar, TaskName, TrialStatus
from ..stage import Stage
from ..tasks.dots import DotsTask
from ..tasks.task import TrialTask
from ..tasks.tracking import TrackingTask
from ..tasks.two_interval import TwoIntervalTask
from .ledger import Ledger

LATE_SHARE = 0.01
MAX_REPEATS = 2
REPEATS_TO_WARN = 3
DROPPING_FRAMES = (
    "Please call the experimenter. The computer is dropping frames, so trials are being repeated. "
    "Close other programs, or quit and run `followspot check`."
)

T = TypeVar("T")
Review = Callable[[Path, TaskName, Callable[[], object]], dict[str, float]]
"""Fits one task in a session's folder, calling its third argument often while it waits.

It returns, by condition, half the width of the threshold's 95% interval over the threshold; and
nothing if the fit fails.
"""


class Quit(Exception):
    """The session was ended at the pause screen."""


@dataclass
class Runner:
    """``facts`` are the sidecar's fields that the stage and the ledger do not know."""

    stage: Stage
    device: Device
    ledger: Ledger
    rehearsal: bool
    facts: dict[str, Any]
    review: Review | None = None
    _setup: dict[str, Any] | None = None
    _writers: dict[TaskName, RunWriter] = field(default_factory=dict)

    def run(self) -> None:
        """Go on until the session is complete or the user quits."""
        try:
            self._setup = self._despite_pauses(lambda: self.device.prepare(self.stage)) or {}
            self._welcome()
            self.ledger.begin(self._sidecar(next(iter(self.ledger.tallies))))
            for name, tally in self.ledger.tallies.items():
                if tally.pending:
                    self._run_task(name)
            self._tell("That was all. Thank you!")
        except Quit:
            pass
        finally:
            gc.unfreeze()

    def _welcome(self) -> None:
        """The window hides the terminal, so this is where a mistyped ID or rig is noticed."""
        ledger, rig = self.ledger, self.stage.scene.rig
        self._tell(
            "Welcome back." if ledger.began_with or ledger.session > 1 else "Welcome.",
            f"Participant {ledger.participant}, "
            f"{'rehearsal' if self.rehearsal else 'session'} {ledger.session}",
            "" if rig.nominal else f"Keep your eyes {rig.screen.distance_cm:g} cm from the screen.",
            "There will be breaks, and Escape pauses at any time.",
        )

    def _run_task(self, name: TaskName) -> None:
        ledger, stage = self.ledger, self.stage
        tally, section = ledger.tallies[name], stage.scene.protocol.tasks[name]
        task: TrialTask[Any]
        if name == "2ifc":
            task = TwoIntervalTask(stage, tally.earlier)
        else:
            task = TrackingTask(stage) if name == "tracking" else DotsTask(stage)
        # What exists now stays, so that collections between trials have little to look through.
        gc.collect()
        gc.freeze()

        block, streak, warned = tally.pending[0].block, 0, False
        self._tell(
            section.instructions or task.instructions, "" if block else "First, some practice."
        )
        while pending := tally.pending:
            if pending[0].block == block:
                status = self._run_trial(name, task, pending[0])
                streak = streak + 1 if status == "repeated" else 0
                if streak == REPEATS_TO_WARN and not warned:
                    warned = True
                    self._pause(DROPPING_FRAMES)
                continue
            if not block:
                self._tell("That was the practice. The trials that follow count.")
            else:
                for planned in self._precise_enough(name):
                    self._save(name, task.unseen, planned, "skipped")
                if not tally.pending:
                    break
                self._tell("Take a break.", tally.progress(practice=False))
            block = tally.pending[0].block

    def _run_trial(self, name: TaskName, task: TrialTask[Any], planned: Planned) -> TrialStatus:
        stage, tally = self.stage, self.ledger.tallies[name]
        record = task.present(planned, trial_seed(self.ledger.seed, name, tally.last_trial + 1))
        flips = np.array(stage.flips)
        late = int(np.sum(np.diff(flips) > LATE / stage.scene.rig.refresh_rate))
        record = replace(record, flip_times=np.round(flips, 6), late_frames=late)
        if stage.interruption:
            self._save(name, record, planned, "aborted")
            self._pause(stage.interruption)
            return "aborted"
        status: TrialStatus = "ok"
        if planned.block == 0:
            status = "practice"
        elif late > LATE_SHARE * len(flips):
            again = not self.rehearsal and tally.repeats[planned.number] < MAX_REPEATS
            status = "repeated" if again else "late"
        record = self._save(name, record, planned, status)
        try:
            task.conclude(record, tally.progress(practice=planned.block == 0))
        except Interrupted as interruption:
            self._pause(interruption)
        return status

    def _save(
        self, name: TaskName, record: Record, planned: Planned, status: TrialStatus
    ) -> Record:
        tally = self.ledger.tallies[name]
        record = replace(record, trial=tally.last_trial + 1, condition=planned.condition)
        record = replace(record, planned=planned.number, block=planned.block, status=status)
        try:
            self._writer(name).append(record)
        except OSError as error:
            raise UserError(
                f"The last trial could not be saved in {self.ledger.root} ({error.strerror}). "
                "The earlier ones are safe: make room, or close any program that has the table "
                "open, then run the same command to resume."
            ) from error
        tally.add(record)
        return record

    def _precise_enough(self, name: TaskName) -> list[Planned]:
        """In a break: fit if the protocol asks, and return the trials that are no longer needed."""
        protocol, tally = self.stage.scene.protocol, self.ledger.tallies[name]
        section = protocol.tasks[name]
        if self.review is None or not isinstance(section, ThresholdSettings):
            return []
        unfinished = {trial.condition for trial in tally.pending} if section.precision else set()
        may_end = {label for label in unfinished if tally.kept(label) >= section.min_trials}
        if not (may_end or protocol.fit_in_breaks):
            return []
        self.stage.show("Take a break.\n\nThe computer needs a moment.")
        try:
            precision = self.review(self.ledger.folder, name, self.stage.pressed)
        except Interrupted as interruption:
            self._pause(interruption)
            return []
        ended = {c for c in may_end if precision.get(c, np.inf) <= (section.precision or 0)}
        return [trial for trial in tally.pending if trial.condition in ended]

    def _tell(self, *paragraphs: str) -> None:
        self._despite_pauses(lambda: self.stage.tell("\n\n".join(filter(None, paragraphs))))

    def _despite_pauses(self, step: Callable[[], T]) -> T:
        """Do a step, from its start again after each pause."""
        while True:
            try:
                return step()
            except Interrupted as interruption:
                self._pause(interruption)

    def _pause(self, reason: Interrupted | str) -> None:
        """If the device is set up anew after it, the trials go on in a new run."""
        while self.stage.pause(str(reason)):
            try:
                if self._setup is not None and (setup := self.device.recover(self.stage)):
                    self._setup, self._writers = setup, {}
                return
            except Interrupted as interruption:
                reason = interruption
        raise Quit

    def _writer(self, name: TaskName) -> RunWriter:
        if name not in self._writers:
            root, participant = self.ledger.root, self.ledger.participant
            self._writers[name] = RunWriter(
                root, participant, self._sidecar(name), self.ledger.session
            )
        return self._writers[name]

    def _sidecar(self, name: TaskName) -> Sidecar:
        scene = self.stage.scene
        protocol, rate = scene.protocol, scene.rig.refresh_rate
        return Sidecar(
            task_name=name,
            frame_rate=rate,
            device_setup=self._setup or {},
            rehearsal=self.rehearsal,
            seed=self.ledger.seed,
            path=protocol.tracking.path if protocol.tracking and name == "tracking" else None,
            interval=len(scene.intervals[0]) / rate if name == "2ifc" else None,
            level_grid=protocol.adaptive_grids if name == "2ifc" else {},
            task_order=tuple(self.ledger.tallies),
            protocol=protocol.model_dump(mode="json"),
            rig=scene.rig.model_dump(mode="json"),
            shown=scene.shown(),
            **self.facts,
        )
