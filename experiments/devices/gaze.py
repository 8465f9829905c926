"""Gaze, from an eye tracker that PsychoPy's ioHub drives."""

import importlib
import time
from typing import Any

import numpy as np

from ...base.errors import UserError
from ...calibration.window import Window
from ..schema.sections import Gaze
from ..stage import Stage
from .device import NOTHING, Device, Sample
from .iohub import Hub

STARTUP = 5.0
"""Seconds in which a tracker that has been told to record sends a sample."""
EYES = {21: "left", 22: "right"}
"""ioHub's codes."""


class EyeTracker(Device):
    description = "their gaze"
    go_on = "go_on_dwell"
    stale = 0.1  # ioHub passes samples on every 10 ms, and some trackers take only 30 a second.

    def __init__(self, gaze: Gaze) -> None:
        self._gaze = gaze
        self._hub: Hub | None = None
        # ioHub would import whatever class these name, and a protocol is to run no code.
        self._calibration = {
            key: value
            for key, value in gaze.settings.get("calibration", {}).items()
            if key not in ("target_type", "target_attributes")
        }

    def connect(self) -> None:
        from psychopy.plugins import activatePlugins

        if not self._gaze.simulated:
            activatePlugins()
        module, _, name = self._gaze.tracker.rpartition(".")
        try:
            getattr(importlib.import_module(f"psychopy.iohub.devices.{module}"), name)
        except (ImportError, AttributeError) as error:
            raise UserError(
                f"ioHub has no eye tracker {self._gaze.tracker}; check its name in [gaze], and "
                "install its maker's SDK and its PsychoPy plugin (psychopy-eyetracker-...)."
            ) from error

    def prepare(self, stage: Stage) -> dict[str, Any]:
        """Start ioHub, and calibrate until the tracker and the experimenter are both content."""
        self._hub = hub = self._hub or self._start(stage.window)  # A pause brings us here again.
        # ioHub counts in the system's pixels, which on a Retina screen are two of those drawn.
        self._scale = float(stage.window.getContentScaleFactor())
        self._limits = np.array(stage.scene.rig.resolution) / 2
        result = None
        while not self._gaze.simulated:
            result = self._calibrate(hub, stage.window)
            if not calibrated(result):
                stage.tell(stage.words("gaze_failed"))
            elif _content(stage, "gaze_good"):
                break
        hub.tracker.setRecordingState(True)
        deadline = time.perf_counter() + STARTUP
        while (sample := hub.last_sample()) is None:
            if time.perf_counter() > deadline:
                raise UserError("The eye tracker sends no samples; see that it is connected.")
            time.sleep(0.01)
        return {
            "tracker": self._gaze.tracker,
            "eye": EYES.get(sample.get("eye", 0), "cyclopean"),
            "calibration": str(result),
        }

    def _start(self, window: Window) -> Hub:
        settings = {k: v for k, v in self._gaze.settings.items() if k != "calibration"}
        hub = None
        try:
            hub = Hub(window, self._gaze.tracker, settings, mouse=self._gaze.simulated)
            if not hasattr(hub.tracker, "isConnected"):
                raise ConnectionError("ioHub could not load it")
            if not hub.tracker.isConnected():
                hub.tracker.setConnectionState(True)
            if not hub.tracker.isConnected():
                raise ConnectionError("it is not connected")
        except Exception as error:  # ioHub passes on whatever its server raised.
            if hub:
                hub.close()
            cause = str(error).strip().splitlines()[-1:]
            raise UserError(
                f"The eye tracker did not start ({''.join(cause)}); switch it on, connect it, "
                "and check [gaze.settings]. Then the same command goes on."
            ) from error
        return hub

    def _calibrate(self, hub: Hub, window: Window) -> Any:
        """The plugin's own procedure, which opens a window over ours, and needs a target."""
        from psychopy import visual
        from psychopy.hardware.eyetracker import EyetrackerCalibration
        from psychopy.iohub.errors import ioHubError
        from psychopy.iohub.util import hideWindow, showWindow

        target = visual.TargetStim(window, radius=16, innerRadius=4, units="pix", lineWidth=2)
        usual = EyetrackerCalibration(window, hub.tracker, target, units="pix", colorSpace="rgb")
        hub.tracker.setRecordingState(False)
        hideWindow(window)
        try:
            return hub.tracker.runSetupProcedure(dict(usual) | self._calibration)
        except ioHubError:
            return None
        finally:
            showWindow(window)
            window.winHandle.activate()

    def read(self) -> Sample:
        """The mean of the eyes that were seen. ioHub's own "gaze position" may be filtered, and
        stays as it was through a blink or when the tracker is unplugged.
        """
        from psychopy.iohub.devices import Computer

        if self._hub is None or (sample := self._hub.last_sample()) is None:
            return NOTHING
        arrived = time.perf_counter() - (Computer.getTime() - sample["logged_time"])
        left, right = divmod(sample["status"], 10)  # Each is 0 if that eye was seen.
        faults = {"": sample["status"]} if "gaze_x" in sample else {"left_": left, "right_": right}
        seen = [(sample[f"{e}gaze_x"], sample[f"{e}gaze_y"]) for e in faults if not faults[e]]
        gaze = self._scale * np.mean(seen or [(np.nan, np.nan)], axis=0)
        return Sample(tuple(gaze) if np.all(np.abs(gaze) < self._limits) else None, arrived)

    def recover(self, stage: Stage) -> dict[str, Any] | None:
        """A tracker that has fallen silent needs a new server, and so a new calibration."""
        if time.perf_counter() - self.read().time > STARTUP / 5:
            self.close()
        elif self._gaze.simulated or _content(stage, "gaze_keep"):
            return None
        return self.prepare(stage)

    def close(self) -> None:
        hub, self._hub = self._hub, None
        if hub is not None:
            hub.close()


def _content(stage: Stage, question: str) -> bool:
    return stage.tell(stage.words(question), stage.words("gaze_keys"), ("r", "space")) != "r"


def calibrated(result: Any) -> bool:
    """Whether what ``runSetupProcedure`` returned is a success. Each plugin has its own way."""
    from psychopy.iohub.constants import EyeTrackerConstants

    match result:
        case {"status": status}:  # Tobii
            return str(status).startswith("calibration_status_success")
        case {"SUMMARY": summary}:  # Gazepoint
            points = sum(key.startswith("CALX") for key in result)
            return summary.get("VALID_POINTS", 0) >= max(points, 1)
        case {"result": code}:  # EyeLink
            return code == 0
    return result == EyeTrackerConstants.EYETRACKER_OK
