"""What the readers produce and the fits consume, whatever the file looked like."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .findings import Finding

Floats = NDArray[np.float64]
Cell = tuple[str, str]
"""A condition and an axis."""


@dataclass(frozen=True)
class Exclusion:
    """Something left out of a fit (a file, a trial, some frames) and why.

    A methods text adds up each ``kind``, such as "trial{s} without an answer", by its ``count``.
    """

    what: str
    reason: str
    is_file: bool = False
    kind: str = ""
    count: int = 1


@dataclass(frozen=True, eq=False)
class Trial:
    """One tracking trial on a regular grid of frames. Both arrays are (frames, axes).

    ``target`` is what the screen showed, so it is finite everywhere and holds its value through
    a late frame. ``response`` is NaN wherever it was not sampled; it is never interpolated.
    ``shown`` is the target as drawn, where known jitter was added to it.
    """

    target: Floats
    response: Floats
    condition: str
    label: str
    session: str = ""
    shown: Floats | None = None


@dataclass(frozen=True, eq=False)
class TrackingData:
    """One participant's tracking trials, all at one frame rate and in one unit.

    ``path`` is the target's law: a random walk, or the centre-seeking path
    x' = x + v, v' = lambda v - k x + noise. Its constants are measured from the recorded targets.
    ``sample_rate`` is that of a log that was faster than the frames, if each frame's first sample
    was taken from it. In the conditions that are ``references`` the target was plainly visible.
    """

    trials: tuple[Trial, ...] = field(repr=False)
    frame_rate: float
    unit: str
    axes: tuple[str, ...] = ("x",)
    path: Literal["walk", "centre-seeking"] = "walk"
    sample_rate: float | None = None
    references: tuple[str, ...] = ()

    @property
    def conditions(self) -> tuple[str, ...]:
        """The conditions in natural order."""
        return in_natural_order({trial.condition for trial in self.trials})


@dataclass(frozen=True, eq=False)
class ChoiceData:
    """One participant's forced-choice trials.

    ``trials`` has the columns ``condition`` (str), ``level`` (signed offset) and ``response``
    (1 for right), and ``session``, ``confidence``, ``sure_offered`` and ``sure_chosen`` where
    recorded. Around a pedestal the level has no sign. In detection among a number of
    ``alternatives`` it has none either, and ``response`` is 1 for a correct answer.
    ``interval`` is the length of one interval in seconds, and ``level_range`` the range of the
    grid that an adaptive procedure drew from, by condition.
    """

    trials: pd.DataFrame = field(repr=False)
    unit: str
    interval: float | None = None
    frame_rate: float | None = None
    level_range: dict[str, tuple[float, float]] = field(default_factory=dict)
    alternatives: int | None = None
    share_correct: float | None = None

    @property
    def task(self) -> Literal["2ifc", "detection"]:
        return "detection" if self.alternatives else "2ifc"

    @property
    def label(self) -> str:
        """The task, as a sentence names it."""
        return "detection" if self.alternatives else "2IFC"

    @property
    def is_signed(self) -> bool:
        return bool(self.trials["level"].min() < 0 < self.trials["level"].max())

    @property
    def chance(self) -> float:
        return 1 / (self.alternatives or 2)

    @property
    def share(self) -> float:
        """The share correct at a detection threshold; by default midway from chance to 1."""
        return self.share_correct or (1 + self.chance) / 2


LEFT, RIGHT, SURE, LATE = 0, 1, 2, 3
OPTIONAL = {
    "n": 1.0,
    "correct": np.nan,
    "rt": np.nan,
    "duration": np.nan,
    "confidence": np.nan,
    "sure_offered": False,
    "prior": 0.5,
}


@dataclass(frozen=True, eq=False)
class DecisionData:
    """One participant's two-direction decisions in one condition.

    ``trials`` has ``strength``, ``response`` (LEFT, RIGHT, SURE, or LATE for none) and any OPTIONAL
    columns, where ``n`` counts identical trials. If directions were not recorded, ``signed`` is
    false and every stimulus is rightward, so that RIGHT means correct.
    """

    participant: str
    condition: str
    trials: pd.DataFrame
    signed: bool = True
    notes: tuple[Finding, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.participant}, {self.condition}" if self.condition else self.participant


@dataclass(frozen=True, eq=False)
class Participant:
    """All that was read for one participant.

    ``findings`` are what the reader found or assumed. ``sidecars`` are the JSON
    sidecars of followspot's own recordings (protocol, rig, seed, software versions).
    ``unmodelled`` holds the tracking conditions whose target follows no law that the models know.
    They have measures but no threshold, and ``findings`` say why.
    Sessions that cannot be fitted together are participants with one ``person`` and two names.
    So are all sessions, if they were read apart; ``session`` then says which this is.
    """

    name: str
    tracking: TrackingData | None = None
    choices: ChoiceData | None = None
    findings: tuple[Finding, ...] = ()
    exclusions: tuple[Exclusion, ...] = ()
    sources: tuple[str, ...] = ()
    sidecars: tuple[dict[str, Any], ...] = field(default=(), repr=False)
    rehearsal: bool = False
    decisions: tuple[DecisionData, ...] = field(default=(), repr=False)
    unmodelled: TrackingData | None = None
    person: str = ""
    session: str = ""

    @property
    def sessions(self) -> set[str]:
        """The labels of those that the trials are from."""
        tracked = (data for data in (self.tracking, self.unmodelled) if data)
        found = {trial.session for data in tracked for trial in data.trials}
        found |= set(self.choices.trials.get("session", ()) if self.choices else ())
        return found - {""}

    @property
    def notes(self) -> tuple[str, ...]:
        """The findings as sentences."""
        return tuple(f"Warning: {f}" if f.is_problem else str(f) for f in self.findings)


def in_natural_order(labels: set[str]) -> tuple[str, ...]:
    """Numbers by value, then the other labels alphabetically."""
    alphabetical = sorted(labels)
    values = pd.to_numeric(pd.Series(alphabetical, dtype=object), errors="coerce")
    return tuple(alphabetical[i] for i in np.argsort(values.to_numpy(float), kind="stable"))
