"""The eye tracker, through a real ioHub server and the makers' real PsychoPy plugins.

The stand-ins are Tobii's SDK, and Gazepoint's control program at the far end of its socket.
"""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from followspot.base.files import write_atomically
from followspot.calibration.rig import nominal_rig
from followspot.experiments.devices.gaze import EyeTracker, calibrated
from followspot.experiments.person import Interrupted
from followspot.experiments.scene import Scene
from followspot.experiments.schema.protocol import load_protocol
from followspot.experiments.schema.sections import Gaze
from followspot.experiments.stage import Stage

QUICK = {"calibration": {"type": "THREE_POINTS", "target_duration": 0.1, "target_delay": 0.1}}


class Eyes(dict):
    """Gaze in fractions of the screen from its upper left, as both makers count."""

    def __init__(self, path):
        self.path = path
        self.set(left=(0.5, 0.5), right=(0.5, 0.5), plugged=True, calibrates=False)

    def set(self, **state):
        self.update(state)
        write_atomically(self.path, json.dumps(self))


def serve_gazepoint(listener, eyes):
    with suppress(OSError):
        while True:
            with listener.accept()[0] as line, suppress(OSError):
                talk_gazepoint(line, eyes)


def talk_gazepoint(line, eyes):
    """The Open Gaze API. Its fixation point, which is filtered, always lies in a corner here."""
    line.settimeout(0.01)
    sending, result_at = False, None
    while eyes["plugged"]:
        asked, replies = "", []
        with suppress(TimeoutError):
            if not (asked := line.recv(4096).decode()):
                return
        for name, rest in re.findall(r'ID="(\w+)"(.*?)/>', asked):
            valid = 2 if eyes["calibrates"] else 1
            replies.append(f'ACK ID="{name}" FREQ="1000" AVE_ERROR="20.5" VALID_POINTS="{valid}"')
            if name == "ENABLE_SEND_DATA":
                sending = '"1"' in rest
            if name == "CALIBRATE_START" and '"1"' in rest:
                result_at = time.monotonic() + 1
        if result_at and time.monotonic() > result_at:
            replies.append('CAL ID="CALIB_RESULT" CALX1="0.5" CALX2="0.85"')
            result_at = None
        if sending:
            record = 'REC TIME="1.5" TIME_TICK="1500" FPOGX="0.1" FPOGY="0.1" FPOGV="0"'
            for key, eye in (("L", eyes["left"]), ("R", eyes["right"])):
                x, y = eye or (0.4, 0.4)
                record += f' {key}POGX="{x}" {key}POGY="{y}" {key}POGV="{int(bool(eye))}"'
            replies.append(record)
        line.sendall("".join(f"<{reply} />\r\n" for reply in replies).encode())


@pytest.fixture
def stage(window, display, monkeypatch):
    monkeypatch.setenv("DISPLAY", display)
    scene = Scene.of(load_protocol("smoke"), nominal_rig())
    return lambda device: Stage(window, scene, device, vsync=False)


@pytest.fixture(params=["tobii", "gazepoint.gp3"])
def plugged_in(request, eyetracker_plugins, tmp_path, monkeypatch, display):
    """A tracker, the eyes before it, and a finger that keeps tapping the space bar."""
    eyes, done = Eyes(tmp_path / "eyes.json"), threading.Event()
    paths = [str(eyetracker_plugins), str(Path(__file__).with_name("vendors"))]
    monkeypatch.setattr(sys, "path", [*sys.path, *paths])
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([*paths, os.environ.get("PYTHONPATH", "")]))
    monkeypatch.setenv("EYES", str(eyes.path))

    def tap():
        while not done.wait(0.3):
            subprocess.run(["xdotool", "key", "space"], env=os.environ | {"DISPLAY": display})

    with socket.create_server(("127.0.0.1", 0)) as listener:
        line = {"network_settings": {"ip_address": "127.0.0.1", "port": listener.getsockname()[1]}}
        settings = QUICK if request.param == "tobii" else QUICK | line
        threading.Thread(target=serve_gazepoint, args=(listener, eyes), daemon=True).start()
        threading.Thread(target=tap, daemon=True).start()
        gaze = Gaze(tracker=f"eyetracker.hw.{request.param}.EyeTracker", settings=settings)
        with closing(EyeTracker(gaze)) as tracker:
            yield tracker, eyes
        done.set()


def comes_to(read, expected):
    deadline = time.monotonic() + 10
    while read() != expected:
        assert time.monotonic() < deadline, read()
        time.sleep(0.01)


def test_a_tracker_calibrates_blinks_is_unplugged_and_comes_back(plugged_in, stage):
    (tracker, eyes), told = plugged_in, []

    def tell(text, *keys):
        told.append(text)
        eyes.set(calibrates=True)
        return "space"

    tracker.connect()
    stage = stage(tracker)
    stage.tell = tell
    assert tracker.prepare(stage)["eye"] == "cyclopean"
    assert ["failed" in text for text in told] == [True, False]
    assert tracker._hub._connection.getEvents(device_label="keyboard") == []

    eyes.set(left=(0.7, 0.25), right=(0.8, 0.25))
    comes_to(tracker.latest, pytest.approx((480, 270)))
    eyes.set(left=None)
    comes_to(tracker.latest, pytest.approx((576, 270)))
    tracker._scale = 0.5  # As a Retina screen's 2 would, without leaving the screen.
    comes_to(tracker.latest, pytest.approx((288, 135)))
    eyes.set(right=None)
    comes_to(lambda: tracker.read().position, None)

    eyes.set(right=(0.5, 0.5))
    comes_to(tracker.latest, pytest.approx((0, 0)))
    eyes.set(plugged=False)
    with pytest.raises(Interrupted, match="lost"):
        comes_to(tracker.position, "a pause")
    eyes.set(plugged=True, right=None, left=(0.25, 0.5))
    tracker.recover(stage)
    comes_to(lambda: (tracker.latest() or [0])[0] < -200, True)


def test_the_server_is_bound_to_loopback_and_its_death_is_lost_input(stage):
    with closing(EyeTracker(Gaze())) as tracker:
        stage = stage(tracker)
        assert tracker.prepare(stage)["eye"] == "right"
        (server,) = tracker._hub.processes
        assert {end.laddr.ip for end in server.net_connections("inet")} == {"127.0.0.1"}
        assert "Keyboard" not in str(tracker._hub._connection._getDeviceList())
        server.kill()
        comes_to(tracker.latest, None)
        assert tracker.recover(stage)["eye"] == "right"


@pytest.mark.parametrize(
    ("result", "good"),
    [
        ({"status": "calibration_status_success_left_eye"}, True),
        ({"status": "Calibration Aborted"}, False),
        ({"status": "Calibration Not Started"}, False),
        ({"message": "", "result": 0}, True),
        ({"message": "", "result": 1000}, False),
        (201, False),
        (None, False),
    ],
)
def test_only_a_success_counts_as_a_calibration(window, result, good):
    assert calibrated(result) is good
