"""The devices that a protocol can name."""

from collections.abc import Callable

from ..schema.protocol import DeviceName, Protocol
from .device import Device
from .gaze import EyeTracker
from .joystick import Joystick
from .leap import Leap
from .mouse import Mouse, Touch

DEVICES: dict[DeviceName, Callable[[Protocol], Device]] = {
    "mouse": lambda _: Mouse(),
    "joystick": lambda _: Joystick(),
    "touch": lambda _: Touch(),
    "leap": lambda _: Leap(),
    "gaze": lambda protocol: EyeTracker(protocol.gaze),
}
