"""Gaze, from any eye tracker that PsychoPy's ioHub drives."""

import importlib
import socket
from typing import Any

import numpy as np

from ...base.errors import UserError
from ...calibration.window import Window
from ...stimuli.blob import Point
from ..person import Interrupted
from ..schema.protocol import Gaze
from ..stage import Stage
from .device import Device


class EyeTracker(Device):
    def __init__(self, gaze: Gaze) -> None:
        from psychopy.plugins import activatePlugins

        self._gaze = gaze
        self._hub: Any = None
        if not gaze.simulated:
            activatePlugins()
        module, _, name = gaze.tracker.rpartition(".")
        try:
            getattr(importlib.import_module(f"psychopy.iohub.devices.{module}"), name)
        except (ImportError, AttributeError) as error:
            raise UserError(
                f"ioHub has no eye tracker {gaze.tracker}; check its name in [gaze], and install "
                "its maker's SDK and its PsychoPy plugin (psychopy-eyetracker-...)."
            ) from error

    def prepare(self, stage: Stage) -> dict[str, Any]:
        """Start ioHub, and run the tracker's own calibration."""
        from psychopy.iohub.util import hideWindow, showWindow

        if self._hub is None:  # A pause brings us here again, and ioHub starts only once.
            self._start(stage.window)
        calibration = None
        while not self._gaze.simulated:
            hideWindow(stage.window)
            calibration = self._tracker.runSetupProcedure()
            showWindow(stage.window)
            if stage.tell("Was the calibration good?", {"space": "go on", "r": "repeat it"}) != "r":
                break
        self._tracker.setRecordingState(True)
        # ioHub counts in the system's pixels, which on a Retina screen are two of those drawn.
        self._scale = float(stage.window.getContentScaleFactor())
        self._limits = np.array(stage.scene.rig.resolution) / 2 / self._scale
        return {"tracker": self._gaze.tracker, "calibration": str(calibration)}

    def _start(self, window: Window) -> None:
        from psychopy.iohub import launchHubServer

        settings = {self._gaze.tracker: self._gaze.settings | {"name": "tracker"}}
        try:
            self._hub = launchHubServer(window=window, udp_port=_free_port(), **settings)
            self._tracker = self._hub.getDevice("tracker")
            if self._tracker is not None and not self._tracker.isConnected():
                self._tracker.setConnectionState(True)
            if self._tracker is None or not self._tracker.isConnected():
                raise ConnectionError("it is not connected")
        except Exception as error:  # ioHub passes on whatever its server raised.
            cause = str(error).strip().splitlines()[-1:]
            raise UserError(
                f"The eye tracker did not start ({''.join(cause)}); switch it on, connect it, "
                "and check [gaze.settings]."
            ) from error

    def position(self) -> Point | None:
        """In a blink, trackers give None, NaN, an error code or a place far off the screen."""
        gaze = self._tracker.getLastGazePosition()
        if isinstance(gaze, list | tuple) and np.all(np.abs(np.array(gaze, float)) < self._limits):
            return self._scale * float(gaze[0]), self._scale * float(gaze[1])
        if not self._tracker.isConnected():
            raise Interrupted("The eye tracker is disconnected.")
        return None

    def close(self) -> None:
        if self._hub is not None:
            self._hub.quit()


def _free_port() -> int:
    """ioHub's usual port may be held by a server that an earlier crash left behind."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
