"""What every pilot returns: findings in words, tables, and a report."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import pandas as pd

from ...base.progress import Progress
from ..document.output import REPORT, check_output, output_folder, write_csv
from .scenario import Scenario

if TYPE_CHECKING:
    from ..document.page import Section


@dataclass(frozen=True, eq=False, repr=False)
class PilotResult(ABC):
    """``scenario`` holds the protocol and the observer that were simulated."""

    command: ClassVar[str]
    title: ClassVar[str]

    scenario: Scenario
    seed: int

    @abstractmethod
    def findings(self) -> list[str]:
        """The answer, a sentence to a line."""

    @abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]:
        """By the names of their files."""

    @abstractmethod
    def sections(self) -> list[Section]:
        """The report's content."""

    def summary(self) -> str:
        return "\n".join(self.findings())

    def __repr__(self) -> str:
        return self.summary()

    def save(self, out: str | Path) -> Path:
        """Write the report, tables and figures, and return the report's path."""
        with output_folder(out, f"pilot {self.command}") as folder:
            self.write(folder)
        return Path(out) / REPORT

    def write(self, folder: Path) -> None:
        """Write into a folder that is known to be free."""
        from ..document.page import provenance, write_page

        for name, table in self.tables().items():
            write_csv(table, folder / f"{name}.csv")
        closing = provenance([("Seed", str(self.seed))], packages=["jax", "numpyro"])
        subtitle = f"Simulated. Protocol: {self.scenario.protocol.name}"
        write_page(folder, self.title, [*self.sections(), closing], subtitle=subtitle)

    def saved(self, out: str | Path | None, progress: Progress) -> Self:
        """The result, once it is written to ``out`` if there is one."""
        if out is not None:
            progress("Writing the report")
            self.save(out)
        return self

    @classmethod
    def check_folder(cls, out: str | Path | None) -> None:
        """Refuse a folder that cannot take the report, before the long work."""
        if out is not None:
            check_output(out, f"pilot {cls.command}")
