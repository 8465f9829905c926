"""A lab's own stimulus, drawn with PsychoPy."""

from typing import Any, NamedTuple

from .blob import Point


class Look(NamedTuple):
    """How the target should look in this frame.

    Attributes:
        condition: The condition's name.
        position: In pixels from the centre, rightward and upward.
        width: Half of the target's size, in pixels.
        contrast: The protocol's, for this condition.
        orientation: In degrees, clockwise, as PsychoPy's ``ori``.
        value: Its place on a tracked dimension other than position, in that dimension's unit.
    """

    condition: str
    position: Point
    width: float
    contrast: float
    orientation: float
    value: float


class Stimulus:
    """Subclass this, and pass an instance to `run_session`. Both tasks then show it.

    What it draws is taken as linear light, in which PsychoPy's colour 0 is the mean luminance and
    1 is twice that. The noise and the rig's calibration are applied afterwards.

    Attributes:
        description: For the methods text, as in "The target was ...".
    """

    description = "a stimulus of the lab's own"

    def prepare(self, window: Any) -> None:
        """Make the PsychoPy objects, once. The window's unit is the pixel."""

    def draw(self, look: Look) -> None:
        """Draw one frame."""
        raise NotImplementedError
