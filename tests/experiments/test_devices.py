"""The rule for lost input, and the mouse on a Mac."""

import ast
import math
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from followspot.calibration.pointer import move_pointer
from followspot.experiments.devices import device
from followspot.experiments.devices.device import Device, Sample
from followspot.experiments.person import Interrupted


def unplugged():
    raise OSError("No such device")


@pytest.mark.parametrize(
    "fault",
    [
        lambda: None,
        lambda: Sample(None),
        lambda: Sample((math.nan, 0)),
        lambda: Sample((1, 2), time.perf_counter() - 0.06),
        unplugged,
    ],
)
def test_input_that_is_invalid_stale_or_silent_is_lost_and_then_pauses(fault, monkeypatch):
    monkeypatch.setattr(device, "PATIENCE", 0.05)
    pointer = Device()
    for _ in range(2):  # A good sample starts the patience afresh.
        pointer.read = lambda: Sample((1, 2), math.inf)
        assert pointer.position() == (1, 2)
        pointer.read = fault
        assert pointer.position() is None
        time.sleep(0.06)
    with pytest.raises(Interrupted):
        pointer.position()


def test_on_a_macs_second_screen_the_pointer_lands_in_the_window(monkeypatch):
    """pyglet's own Cocoa method runs here, with the system's calls replaced."""
    import pyglet

    source = Path(pyglet.__file__).with_name("window") / "cocoa" / "__init__.py"
    nodes = ast.walk(ast.parse(source.read_text()))
    method = next(node for node in nodes if getattr(node, "name", "") == "set_mouse_position")
    names = {"quartz": (quartz := MagicMock()), "CGPoint": lambda *point: point}
    exec(ast.unparse(method), names)

    # A screen of 1920x1080 to the right of one of 1440x900, with their top edges level.
    handle = MagicMock(get_size=lambda: (1920, 1080))
    handle._nswindow.frame().origin = SimpleNamespace(x=1440, y=-180)
    handle.display.get_screens = lambda: [SimpleNamespace(height=900)]
    handle.set_mouse_position = names["set_mouse_position"].__get__(handle)
    monkeypatch.setattr(sys, "platform", "darwin")
    move_pointer(SimpleNamespace(winHandle=handle), 0.5, 0.25)
    quartz.CGWarpMouseCursorPosition.assert_called_once_with((1440 + 960, 810))
