"""A stand-in for Tobii's SDK, under the real plugin. A JSON file says what the eyes do."""

import json
import os
import threading
import time
from pathlib import Path
from types import SimpleNamespace

EYETRACKER_GAZE_DATA = "eyetracker_gaze_data"


def state():
    return json.loads(Path(os.environ["EYES"]).read_text())


def get_system_time_stamp():
    return int(time.monotonic() * 1e6)


def find_all_eyetrackers():
    return [Tracker()]


class Tracker:
    def get_all_gaze_output_frequencies(self):
        return ()

    def subscribe_to(self, kind, callback, as_dictionary):
        self.stop = threading.Event()
        threading.Thread(target=self.send, args=(callback, self.stop), daemon=True).start()

    def unsubscribe_from(self, kind, callback):
        self.stop.set()

    def send(self, callback, stop):
        while not stop.wait(0.01):
            eyes, now = state(), get_system_time_stamp()
            sample = {"system_time_stamp": now, "device_time_stamp": now}
            for eye in ("left", "right"):
                sample |= {
                    f"{eye}_gaze_point_on_display_area": eyes[eye] or [float("nan")] * 2,
                    f"{eye}_gaze_point_validity": int(bool(eyes[eye])),
                    f"{eye}_gaze_origin_in_user_coordinate_system": (0.0, 0.0, 600.0),
                    f"{eye}_pupil_diameter": 3.0,
                }
            if eyes["plugged"]:
                callback(sample)


class ScreenBasedCalibration:
    def __init__(self, tracker):
        self.points = []

    def enter_calibration_mode(self):
        pass

    leave_calibration_mode = enter_calibration_mode

    def collect_data(self, x, y):
        self.points.append(SimpleNamespace(position_on_display_area=(x, y), calibration_samples=[]))

    def compute_and_apply(self):
        outcome = "success" if state()["calibrates"] else "failure"
        return SimpleNamespace(
            status=f"calibration_status_{outcome}", calibration_points=self.points
        )
