"""What one file gives for one participant, before the files are joined and checked."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ...experiments.schema.records import Sidecar
from ..core.data import ChoiceData, Exclusion, Floats
from ..core.findings import Finding, Kind

NO_CONDITION = "all"
POOLED = Kind(
    "Pooling",
    "warn",
    "All trials were pooled, although {columns} may tell conditions apart.",
    "To separate them, add --column condition={columns[0]}.",
)


@dataclass(frozen=True, eq=False)
class Samples:
    """One trial as it was logged. ``target`` and ``response`` are (samples, axes)."""

    time: Floats
    target: Floats
    response: Floats
    condition: str
    label: str

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return replace(
            self, time=self.time[rows], target=self.target[rows], response=self.response[rows]
        )

    def split(self, starts: np.ndarray) -> list[Self]:
        """The stretches that begin at these samples, and the one before them."""
        if not len(starts):
            return [self]
        edges = [0, *starts, len(self)]
        return [
            replace(self[edges[i] : edges[i + 1]], label=f"{self.label} (part {i + 1})")
            for i in range(len(edges) - 1)
        ]


@dataclass
class Log:
    """What the reader found, assumed and left out. Sentences are templates: see ``Kind``."""

    findings: list[Finding] = field(default_factory=list)
    exclusions: list[Exclusion] = field(default_factory=list)

    def note(self, name: str, verdict: str, /, **facts: Any) -> None:
        self.findings.append(Kind(name, "note", verdict)(**facts))

    def warn(self, name: str, verdict: str, remedy: str, /, **facts: Any) -> None:
        self.findings.append(Kind(name, "warn", verdict, remedy)(**facts))

    def exclude(self, what: str, reason: str) -> None:
        self.exclusions.append(Exclusion(what, reason))


@dataclass(eq=False)
class Part:
    """One source's data for one participant. ``unit`` is "" where nothing states it."""

    source: str
    unit: str = ""
    tracking: list[Samples] = field(default_factory=list)
    choices: ChoiceData | None = None
    sidecar: Sidecar | None = None
    log: Log = field(default_factory=Log)
    decisions: pd.DataFrame | None = None

    @property
    def has_trials(self) -> bool:
        return bool(self.tracking or self.choices) or self.decisions is not None

    @property
    def is_rehearsal(self) -> bool:
        return bool(self.sidecar and self.sidecar.rehearsal)
