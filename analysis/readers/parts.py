"""What one file gives for one participant, before the files are joined and checked."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ...base.errors import UserError
from ...experiments.schema.records import Sidecar
from ..core.data import ChoiceData, Exclusion, Floats
from ..core.findings import Finding, Kind

NO_CONDITION = "all"
POOLED = Kind(
    "Pooling",
    "warn",
    "All trials were pooled, although {columns} may tell conditions apart.",
    "To separate them, name one, as in --column condition={columns[0]}.",
)


class NoTrials(UserError):
    """A file that holds other things, which the search of a folder passes over."""


@dataclass(frozen=True, eq=False)
class Samples:
    """One trial as it was logged. ``target``, ``response`` and ``shown`` are (samples, axes)."""

    time: Floats
    target: Floats
    response: Floats
    condition: str
    label: str
    session: str = ""
    shown: Floats | None = None

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        shown = None if self.shown is None else self.shown[rows]
        time, target, response = self.time[rows], self.target[rows], self.response[rows]
        return replace(self, time=time, target=target, response=response, shown=shown)

    def with_shown(self, shown: Floats) -> Self:
        """Where nothing is given, the target was drawn at its place."""
        shown = np.where(np.isnan(shown), self.target, shown)
        same = np.array_equal(shown, self.target, equal_nan=True)
        return replace(self, shown=None if same else shown)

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

    def exclude(self, what: str, reason: str, kind: str = "", count: int = 1) -> None:
        self.exclusions.append(Exclusion(what, reason, kind=kind, count=int(count)))


@dataclass(eq=False)
class Part:
    """One source's data for one participant, session and task. "" stands for what is not stated.

    Attributes:
        choices: Its answers are still the file's words: see `choice_trials`.
        stated: The participant that the source's own content names.
        among_others: The source names other participants too.
        labels: The value of each column that might name a participant, and has only one.
        owner: Whose it is, once that is settled.
        error: Why it could not be read.
    """

    source: str
    unit: str = ""
    tracking: list[Samples] = field(default_factory=list)
    choices: ChoiceData | None = None
    sidecar: Sidecar | None = None
    log: Log = field(default_factory=Log)
    decisions: pd.DataFrame | None = None
    path: Path | None = None
    task: str = ""
    session: str = ""
    stated: str = ""
    among_others: bool = False
    labels: dict[str, str] = field(default_factory=dict)
    owner: str = ""
    error: str = ""

    @property
    def place(self) -> str:
        return str(self.path or self.source)

    @property
    def rows(self) -> pd.DataFrame | None:
        """The trials of a task that has a row for each."""
        return self.choices.trials if self.choices else self.decisions

    @property
    def size(self) -> int:
        """Its samples or its trials."""
        return sum(map(len, self.tracking)) if self.rows is None else len(self.rows)

    @property
    def has_trials(self) -> bool:
        return bool(self.tracking or self.choices) or self.decisions is not None

    @property
    def is_rehearsal(self) -> bool:
        return bool(self.sidecar and self.sidecar.rehearsal)
