"""An index fingertip over an Ultraleap camera, through Ultraleap's own Python bindings."""

import threading
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...base.errors import UserError
from ...stimuli.blob import Point
from ..stage import Stage
from .device import Device, Sample

INSTALL = (
    "install Ultraleap's tracking software, then the bindings from "
    "github.com/ultraleap/leapc-python-bindings, and build their leapc-cffi for this Python, as "
    "their README shows (PyPI's `leap` is something else)."
)
STARTUP = 10.0
"""Seconds to wait for the service and its camera."""
LEAST_TRAVEL_MM = 20.0
PLACES = np.array([(0, 0), (-1, 1), (1, 1), (1, -1), (-1, -1)])


class Leap(Device):
    """Desktop mode: the camera lies on the table, and x and y (mm) map onto the screen."""

    description = "a fingertip, followed by an Ultraleap controller"
    go_on = "go_on_dwell"
    how = "use_leap"

    def __init__(self) -> None:
        self._tips: tuple[float, dict[Any, Point]] = (-np.inf, {})
        self._hand: Any = None
        self._gain, self._offset = np.ones(2), np.zeros(2)
        self._answered, self._tracking, self._closing = (threading.Event() for _ in range(3))
        self._thread = threading.Thread(target=self._poll, daemon=True)

    def connect(self) -> None:
        try:
            import leap

            self._leap, self._connection = leap, leap.Connection()
            self._connection.connect(auto_poll=False)
        except Exception as error:  # Without the SDK, the import raises a plain Exception.
            raise UserError(f"Ultraleap's bindings do not load ({error}); {INSTALL}") from error
        self._thread.start()
        if not self._tracking.wait(STARTUP):
            raise UserError(
                "Ultraleap's service has no camera; plug it in."
                if self._answered.is_set()
                else "Ultraleap's tracking service does not answer; start it, and see that its "
                "control panel shows the camera."
            )

    def _poll(self) -> None:
        """The bindings' own thread would die on the first event that is newer than they are."""
        leap = self._leap
        while not self._closing.is_set():
            try:
                event = self._connection.poll(0.1)
                if event.type == leap.EventType.Connection:  # Also after the service restarts.
                    self._answered.set()
                    self._connection.set_tracking_mode(leap.TrackingMode.Desktop)
                elif event.type == leap.EventType.Tracking:
                    tips = {hand.type: hand.index.distal.next_joint for hand in event.hands}
                    self._tips = time.perf_counter(), {h: (t.x, t.y) for h, t in tips.items()}
                    self._tracking.set()
            except (KeyError, ValueError):
                continue
            except leap.LeapError:
                self._closing.wait(0.01)

    def read(self) -> Sample:
        """Only the hand that did the mapping counts: the other may be at the keyboard."""
        stamp, tips = self._tips
        tip = tips.get(self._hand)
        return Sample(tip and tuple(self._gain * tip + self._offset), stamp)

    def prepare(self, stage: Stage) -> dict[str, Any]:
        """Map the hand onto the screen from five pointings, until the participant is content."""
        places = PLACES * 0.8 * np.array(stage.scene.reach)
        stage.tell(stage.words("leap_intro"), stage.words("go_on"))
        while True:
            self._hand = None
            tips = np.array([self._pointing(stage, place) for place in places])
            if not self._fit(tips, places):
                stage.tell(stage.words("leap_again"), stage.words("go_on"))
            elif self._tried(stage):
                return {
                    "hand": str(self._hand),
                    "pixels_per_mm": self._gain.tolist(),
                    "offset_pixels": self._offset.tolist(),
                }

    def _pointing(self, stage: Stage, place: NDArray[np.float64]) -> Point:
        """The fingertip when the space bar is pressed with the hand in view."""
        note = "leap_point"
        while True:
            stage.draw_mark(tuple(place))
            stage.draw_footer(stage.words(note))
            stage.flip()
            stage.wait_for(["space"])
            stamp, tips = self._tips
            if time.perf_counter() - stamp > self.stale:
                tips = {}
            if self._hand is None and len(tips) == 1:
                (self._hand,) = tips
            if self._hand in tips:
                return tips[self._hand]
            note = "leap_one_hand"

    def _fit(self, tips: NDArray[np.float64], places: NDArray[np.float64]) -> bool:
        """A gain and an offset for each axis, unless the pointings do not support them."""
        for axis, (mm, pixels) in enumerate(zip(tips.T, places.T, strict=True)):
            if np.ptp(mm) < LEAST_TRAVEL_MM or abs(np.corrcoef(mm, pixels)[0, 1]) < 0.9:
                return False
            self._gain[axis], self._offset[axis] = np.polyfit(mm, pixels, 1)
        return True

    def _tried(self, stage: Stage) -> bool:
        while (press := stage.pressed(["space", "r"])) is None:
            stage.draw_cursor(self.latest())
            stage.draw_footer(stage.words("leap_try"))
            stage.flip()
        return press.key == "space"

    def close(self) -> None:
        if self._thread.is_alive():
            self._closing.set()
            self._thread.join()
            self._connection.disconnect()
