"""What every pilot returns: its tables, and the means to write them as a report."""

from abc import abstractmethod
from pathlib import Path
from typing import ClassVar, Self

from ...base.progress import Progress
from ..document.output import REPORT, check_output, output_folder, write_csv
from ..document.page import Section, provenance, write_page
from .tables import PilotTables


class PilotResult(PilotTables):
    command: ClassVar[str]
    title: ClassVar[str]

    @abstractmethod
    def sections(self) -> list[Section]:
        """The report's content."""

    def save(self, out: str | Path) -> Path:
        """Write the report, tables and figures, and return the report's path."""
        with output_folder(out, f"pilot {self.command}") as folder:
            self.write(folder)
        return Path(out) / REPORT

    def write(self, folder: Path) -> None:
        """Write into a folder that is known to be free."""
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
