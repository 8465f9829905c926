"""What a session asks of a device."""

from typing import Any

from ..person import Person
from ..stage import Stage


class Device(Person):
    """A device is made before the window opens, so that a missing one is explained first."""

    def prepare(self, stage: Stage) -> dict[str, Any]:
        """Get ready in the open window, and return what the recording should say about it."""
        return {}

    def close(self) -> None:
        """Release the hardware."""
