"""An index fingertip over an Ultraleap camera, through Ultraleap's own Python bindings."""

import time
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...base.errors import UserError
from ...stimuli.blob import Point
from ..person import Interrupted
from ..stage import Stage
from .device import Device

INSTALL = (
    "install Ultraleap's tracking software, then the bindings from "
    "github.com/ultraleap/leapc-python-bindings (PyPI's `leap` is something else)."
)
STARTUP = 5.0
"""Seconds to wait for the service, and again for the camera."""
STALE = 0.05
"""A sample older than this many seconds no longer says where the finger is."""
LEAST_TRAVEL_MM = 20.0
PLACES = np.array([(0, 0), (-1, 1), (1, 1), (1, -1), (-1, -1)])


class Leap(Device):
    """Desktop mode: the camera lies on the table, and x and y (mm) map onto the screen."""

    def __init__(self) -> None:
        try:
            import leap

            listener, self._connection = leap.Listener(), leap.Connection()
        except Exception as error:  # Without the SDK, the import raises a plain Exception.
            raise UserError(f"Ultraleap's bindings do not load ({error}); {INSTALL}") from error
        self._tips: tuple[float, dict[Any, Point]] = (-np.inf, {})
        self._connected = False
        self._hand: Any = None
        self._gain, self._offset = np.ones(2), np.zeros(2)

        listener.on_tracking_event = self._on_tracking
        listener.on_device_lost_event = self._on_loss
        listener.on_device_failure_event = self._on_loss
        listener.on_connection_lost_event = self._on_loss
        self._connection.add_listener(listener)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)  # The bindings' thread would keep Python from ending.
            try:
                self._connection.connect(timeout=STARTUP)
                self._connection.set_tracking_mode(leap.TrackingMode.Desktop)
            except leap.LeapError as error:
                raise UserError(
                    "Ultraleap's tracking service does not answer; start it, and see that its "
                    "control panel shows the camera."
                ) from error
            deadline = time.perf_counter() + STARTUP
            while not self._connected:
                if time.perf_counter() > deadline:
                    raise UserError("Ultraleap's service has no camera; plug it in.")
                time.sleep(0.01)
            on_failure.pop_all()

    def _on_tracking(self, event: Any) -> None:
        """Runs on the bindings' thread. The event's memory is reused, so copy the numbers now."""
        joints = {hand.type: hand.index.distal.next_joint for hand in event.hands}
        self._tips = time.perf_counter(), {hand: (tip.x, tip.y) for hand, tip in joints.items()}
        self._connected = True

    def _on_loss(self, event: Any) -> None:
        self._connected = False

    def _fingertips(self) -> dict[Any, Point]:
        if not self._connected:
            raise Interrupted("The Leap is disconnected. Plug it in again.")
        stamp, tips = self._tips
        return tips if time.perf_counter() - stamp < STALE else {}

    def position(self) -> Point | None:
        """Only the hand that did the mapping counts: the other may be at the keyboard."""
        tip = self._fingertips().get(self._hand)
        if tip is None:
            return None
        x, y = self._gain * tip + self._offset
        return float(x), float(y)

    def prepare(self, stage: Stage) -> dict[str, Any]:
        """Map the hand onto the screen from five pointings, until the participant is content."""
        places = PLACES * 0.4 * np.array(stage.scene.field.size)
        stage.tell(
            "A dot will appear in five places.\n\nHold one hand above the camera, point at the "
            "dot with the index finger, and press the space bar with the other hand."
        )
        while True:
            self._hand = None
            tips = np.array([self._pointing(stage, place) for place in places])
            if not self._fit(tips, places):
                stage.tell(
                    "The finger did not follow the dots. Let us try again.\n\n"
                    "Move the whole hand, by several centimetres, towards each dot."
                )
            elif self._tried(stage):
                return {
                    "hand": str(self._hand),
                    "pixels_per_mm": self._gain.tolist(),
                    "offset_pixels": self._offset.tolist(),
                }

    def _pointing(self, stage: Stage, place: NDArray[np.float64]) -> Point:
        """The fingertip when the space bar is pressed with the hand in view."""
        note = "Point at the dot, and press the space bar."
        while True:
            stage.draw_mark(tuple(place))
            stage.draw_footer(note)
            stage.flip()
            stage.wait_for(["space"])
            tips = self._fingertips()
            if self._hand is None and len(tips) == 1:
                (self._hand,) = tips
            if self._hand in tips:
                return tips[self._hand]
            note = "Keep the pointing hand, and only that one, above the camera. Press space again."

    def _fit(self, tips: NDArray[np.float64], places: NDArray[np.float64]) -> bool:
        """A gain and an offset for each axis, unless the pointings do not support them."""
        for axis, (mm, pixels) in enumerate(zip(tips.T, places.T, strict=True)):
            if np.ptp(mm) < LEAST_TRAVEL_MM or abs(np.corrcoef(mm, pixels)[0, 1]) < 0.9:
                return False
            self._gain[axis], self._offset[axis] = np.polyfit(mm, pixels, 1)
        return True

    def _tried(self, stage: Stage) -> bool:
        while (press := stage.pressed(["space", "r"])) is None:
            stage.draw_cursor(self.position())
            stage.draw_footer("Does the red dot follow your finger?   Space: yes.   R: map again.")
            stage.flip()
        return press.key == "space"

    def close(self) -> None:
        self._connection.disconnect()
