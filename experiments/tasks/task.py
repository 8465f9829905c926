"""What the runner needs from a task."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from ..plan import Planned
from ..schema.records import Record

R = TypeVar("R", bound=Record)


class TrialTask(ABC, Generic[R]):
    instructions: str
    unseen: R
    """The record of a trial that is not shown. The runner numbers and labels every record."""

    @abstractmethod
    def present(self, planned: Planned, seed: Sequence[int]) -> R:
        """Show one trial inside `Stage.trial`, and return what it gave, even if interrupted."""

    @abstractmethod
    def conclude(self, record: R, progress: str) -> None:
        """Take in a finished trial that is safely on the disk, and give feedback."""

    @abstractmethod
    def performance(self, record: R) -> float:
        """From 0 to 1, for the criterion of practice."""
