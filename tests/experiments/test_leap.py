"""The Leap adapter, against a stand-in that behaves as Ultraleap's bindings (commit 2341c6c) do.

There, `poll` raises a LeapError when nothing comes, and a KeyError or a ValueError for an event
that is newer than the bindings.
"""

import enum
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest

from followspot.base.errors import UserError
from followspot.experiments.devices import leap as adapter
from followspot.experiments.devices.device import PATIENCE
from followspot.experiments.person import Press

HandType = enum.Enum("HandType", ["Left", "Right"])


class LeapError(Exception):
    pass


class Service:
    """The module `leap`, and the hands above its camera."""

    LeapError = LeapError
    TrackingMode = enum.Enum("TrackingMode", ["Desktop", "HMD"])
    EventType = enum.Enum("EventType", ["Connection", "Tracking"])

    def __init__(self):
        self.running, self.camera, self.tips, self.polls, self.open = True, True, {}, 0, False

    def Connection(self):
        return self

    def connect(self, *, auto_poll=True, timeout=10):
        assert not auto_poll
        self.open = True

    def set_tracking_mode(self, mode):
        self.mode = mode

    def disconnect(self):
        self.open = False

    def poll(self, timeout=None):
        time.sleep(0.001)
        self.polls += 1
        if self.running and self.polls == 1:
            return SimpleNamespace(type=self.EventType.Connection)
        if not (self.running and self.camera):
            raise LeapError("Timeout")
        if self.polls % 10 == 0:
            raise (KeyError if self.polls % 20 else ValueError)("A newer event")
        hands = [
            SimpleNamespace(
                type=kind,
                index=SimpleNamespace(distal=SimpleNamespace(next_joint=SimpleNamespace(x=x, y=y))),
            )
            for kind, (x, y) in self.tips.items()
        ]
        return SimpleNamespace(type=self.EventType.Tracking, hands=hands)

    def set(self, **state):
        """Change the scene, and wait until the adapter has heard of it."""
        vars(self).update(state)
        heard = self.polls + 4
        while self.polls < heard:
            time.sleep(0.0005)


@pytest.fixture
def service(monkeypatch):
    service = Service()
    monkeypatch.setitem(sys.modules, "leap", service)
    monkeypatch.setattr(adapter, "STARTUP", 1.0)
    monkeypatch.setattr(adapter.Leap, "stale", 0.5)
    return service


def finger_for(pixels):
    return pixels[0] / 1.5 + 10, pixels[1] / 0.5 + 200


class Participant(adapter.Leap):
    """Points where the mark is, except in the first round, and presses space whenever asked."""

    def __init__(self, service, on_frame):
        super().__init__()
        self.service, self.on_frame, self.pointings, self.frames = service, on_frame, 0, 0

    def _pointing(self, stage, place):
        self.pointings += 1
        self.service.set(tips={HandType.Right: finger_for(place * (self.pointings > 5))})
        return super()._pointing(stage, place)

    def keys(self, accepted):
        return [Press("space", self.now())]

    def look(self):
        self.on_frame(self.frames)
        self.frames += 1


def test_a_session_with_a_lost_hand_and_a_disconnect(session, service, monkeypatch):
    from followspot.experiments.stage import Stage

    pauses = []

    def plug_in(stage, reason):
        pauses.append(reason)
        service.set(camera=True)
        return True

    def on_frame(frame):
        if frame in (0, 19):
            service.set(tips={HandType.Left: (0, 0), HandType.Right: finger_for((30, -10))})
        elif frame == 9:
            service.set(tips={HandType.Left: (0, 0)})
        elif frame == 29:
            service.set(camera=False)
            time.sleep(0.5)
        elif frame == 30:
            time.sleep(PATIENCE)

    monkeypatch.setattr(Stage, "pause", plug_in)
    participant = Participant(service, on_frame)
    (run,) = session(
        participant,
        stimulus={"shape": "disc", "field": (4.0, 3.0), "noise_contrast": 0},
        tracking={"practice": 0, "trials": 1, "duration": 3, "axes": 2},
    )
    assert participant.pointings == 10
    assert run.sidecar.device_setup["pixels_per_mm"] == pytest.approx([1.5, 0.5])
    assert pauses == ["lost"]
    aborted = run.rows[run.rows["status"] == "aborted"]
    assert len(aborted) == 31
    assert np.flatnonzero(aborted["response_x"].isna()).tolist() == [*range(10, 20), 30]
    np.testing.assert_allclose(run.kept[["response_x", "response_y"]], [[39.6, -13.2]] * 180)
    assert service.mode is service.TrackingMode.Desktop
    assert not service.open


@pytest.mark.parametrize(("fault", "remedy"), [("running", "start it"), ("camera", "plug it in")])
def test_a_missing_service_or_camera_is_explained_and_leaves_no_thread(service, fault, remedy):
    setattr(service, fault, False)
    device = adapter.Leap()
    with pytest.raises(UserError, match=remedy):
        device.connect()
    device.close()
    assert not service.open


@pytest.mark.parametrize("source", ["raise Exception('Unable to find leapc_cffi')", "other = 1"])
def test_a_missing_sdk_or_the_wrong_package_is_explained(tmp_path, monkeypatch, source):
    (tmp_path / "leap.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        with pytest.raises(UserError, match=r"leapc-python-bindings.*leapc-cffi"):
            adapter.Leap().connect()
    finally:
        sys.modules.pop("leap", None)
