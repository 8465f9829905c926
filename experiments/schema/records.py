"""What a recording holds: the sidecar's fields, and each task's columns."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from importlib.metadata import PackageNotFoundError, version
from platform import platform, python_version
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_pascal

FORMAT_VERSION = 1

TaskName = Literal["tracking", "2ifc", "dots"]
TrialStatus = Literal["ok", "late", "repeated", "practice", "aborted", "skipped"]
KEPT: tuple[TrialStatus, ...] = ("ok", "late")
STATUSES: dict[TrialStatus, str] = {
    "ok": "Finished",
    "late": "Over 1% of its frames were late, and it was not repeated",
    "repeated": "Over 1% of its frames were late, so it was replaced by another trial",
    "practice": "Practice",
    "aborted": "Interrupted before its end",
    "skipped": "Not shown, because its condition had reached the precision asked for",
}

# Each column's description and unit.
COLUMNS = {
    "trial": ("Number of this presentation within the session and task", ""),
    "planned": ("Place in the task's plan; a repeat has that of the trial it replaces", ""),
    "block": ("Block number; 0 is practice", ""),
    "condition": ("Name of the condition in the protocol", ""),
    "status": ("What became of the trial", ""),
    "late_frames": ("Frames of the trial that came over half a period late", ""),
    "frames": ("Rows that the trial has; with fewer, writing was cut short", ""),
    "time": ("Flip time from the trial's first flip; for the robot, frames over rate", "s"),
    "flip_time": ("Flip time from the start of the run", "s"),
    "flip_times": ("Every flip time from the start of the run, in s, parted by spaces", ""),
    "target_x": ("Target, rightward of the screen's centre", "arcmin"),
    "target_y": ("Target, upward of the screen's centre", "arcmin"),
    "shown_x": ("Target as drawn, with any jitter added, rightward", "arcmin"),
    "shown_y": ("Target as drawn, with any jitter added, upward", "arcmin"),
    "response_x": ("Cursor as read when the frame was drawn, rightward", "arcmin"),
    "response_y": ("Cursor as read when the frame was drawn, upward", "arcmin"),
    "level": ("Second position minus first; positive is rightward", "arcmin"),
    "reference": ("Position in the first interval, rightward of the centre", "arcmin"),
    "response": ("1 for right, 0 for left", ""),
    "strength": ("Coherence as a proportion; positive is rightward or upward", ""),
    "choice": ("1 for right or up, 0 for left or down", ""),
    "correct": ("1 if the answer was the rewarded one, which is random at zero signal", ""),
    "rt": ("Response time: from the end of the stimulus in 2IFC, from its onset for dots", "s"),
    "duration": ("Length of a motion stimulus that the participant could not end", "s"),
    "confidence": ("A rating from 1 upward, or a place on the bar from 0 to 1", ""),
    "sure_offered": ("1 if the sure option was offered", ""),
    "sure_chosen": ("1 if the sure option was taken; there is then no direction", ""),
}
# The descriptions that change with a dimension other than position.
ALONG = {
    "target_x": "The target's {}, from its starting value, and not wrapped",
    "shown_x": "The target's {} as drawn, with any jitter added",
    "response_x": "The probe's {} as read when the frame was drawn",
    "level": "The second interval's {} minus the first's",
    "reference": "The first interval's {}",
    "response": "1 if the second interval's {} was judged greater, or else 0",
}


def software_versions() -> dict[str, str]:
    versions = {"python": python_version(), "platform": platform()}
    for package in ("followspot", "numpy", "psychopy", "pyglet", "questplus"):
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    return versions


class Sidecar(BaseModel):
    """The JSON file beside each table. Its keys are these names in PascalCase, as BIDS asks.

    Attributes:
        dimension: What was tracked or judged. It repeats after ``period``, if it has one.
        device: A protocol's device, or ``own``, ``robot`` or ``simulation``.
        rehearsal: The data are not a measurement of a person on a verified rig.
        path: The tracking target's law.
        interval: The length of one 2IFC interval as shown, in seconds.
        level_grid: By condition, the signed offsets that an adaptive 2IFC procedure drew from.
        shown: The stimulus after rounding to whole pixels and frames, with its clipping.
    """

    model_config = ConfigDict(alias_generator=to_pascal, populate_by_name=True, frozen=True)

    format_version: int = Field(default=FORMAT_VERSION, le=FORMAT_VERSION)
    task_name: TaskName
    frame_rate: float = Field(gt=0)
    unit: str = "arcmin"
    dimension: str = "position"
    period: float | None = None
    device: str
    device_setup: dict[str, Any] = {}
    rehearsal: bool = False
    seed: int
    path: Literal["walk", "centre-seeking"] | None = None
    interval: float | None = None
    level_grid: dict[str, tuple[float, ...]] = {}
    task_order: tuple[TaskName, ...] = ()
    protocol: dict[str, Any] = {}
    rig: dict[str, Any] = {}
    shown: dict[str, Any] = {}
    rig_checks: tuple[str, ...] = ()
    started: datetime = Field(default_factory=lambda: datetime.now().astimezone())
    software: dict[str, str] = Field(default_factory=software_versions)


@dataclass(frozen=True, kw_only=True, eq=False)
class Record:
    """What every trial records. ``None`` is written as n/a."""

    trial: int = 0
    planned: int | None = None
    block: int = 1
    condition: str = ""
    status: TrialStatus = "ok"
    late_frames: int = 0
    flip_times: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))

    def rows(self) -> pd.DataFrame:
        row = {column.name: getattr(self, column.name) for column in fields(self)}
        flips = " ".join(f"{time:.5f}" for time in row.pop("flip_times"))
        return pd.DataFrame([row | {"flip_times": flips or None}])


@dataclass(frozen=True, kw_only=True, eq=False)
class TrackingRecord(Record):
    """A row per frame. ``target`` and ``response`` are (frames, axes); a lost sample is NaN."""

    time: NDArray[np.float64]
    target: NDArray[np.float64]
    response: NDArray[np.float64]
    shown: NDArray[np.float64] | None = None

    def rows(self) -> pd.DataFrame:
        shared = [column.name for column in fields(Record) if column.name != "flip_times"]
        columns = {name: getattr(self, name) for name in shared}
        columns |= {"frames": len(self.time), "time": self.time}
        columns["flip_time"] = self.flip_times if len(self.flip_times) else np.nan
        for axis, name in enumerate("xy"):
            paths = {"target": self.target, "response": self.response}
            columns |= {
                f"{key}_{name}": p[:, axis] for key, p in paths.items() if axis < p.shape[1]
            }
        if self.shown is not None:
            columns |= dict(zip(("shown_x", "shown_y"), self.shown.T, strict=False))
        return pd.DataFrame(columns)


@dataclass(frozen=True, kw_only=True, eq=False)
class AnswerRecord(Record):
    """What the two tasks with a row per trial share."""

    correct: int | None = None
    rt: float | None = None
    confidence: float | None = None
    sure_offered: int | None = None
    sure_chosen: int | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class TwoIntervalRecord(AnswerRecord):
    level: float | None = None
    response: int | None = None
    reference: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class DotsRecord(AnswerRecord):
    strength: float | None = None
    choice: int | None = None
    duration: float | None = None
