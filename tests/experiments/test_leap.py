"""The Leap adapter, against a stand-in that behaves as Ultraleap's bindings (commit 2341c6c) do.

There, a thread that is not a daemon polls and calls the listeners, `connect` raises a LeapError
if the service is silent, and an event's numbers are read lazily from memory that is reused.
"""

import enum
import sys
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest

from followspot.base.errors import UserError
from followspot.experiments.devices import leap as adapter
from followspot.experiments.person import Interrupted, Press

HandType = enum.Enum("HandType", ["Left", "Right"])


class LeapError(Exception):
    pass


class Listener:
    def on_event(self, event):
        getattr(self, f"on_{event.type}_event", lambda event: None)(event)


class Service:
    """The module `leap`, and the hands above its camera."""

    Listener, LeapError = Listener, LeapError
    TrackingMode = enum.Enum("TrackingMode", ["Desktop", "HMD"])

    def __init__(self):
        self.running, self.camera, self.frozen = True, True, False
        self.tips, self.listeners, self.polls = {}, [], 0
        self.thread, self.stop = threading.Thread(target=self.poll), threading.Event()

    def Connection(self):
        return self

    def add_listener(self, listener):
        self.listeners.append(listener)

    def connect(self, *, auto_poll=True, timeout=10):
        if not self.running:
            raise LeapError("Did not received expected event in time")
        self.thread.start()

    def set_tracking_mode(self, mode):
        self.mode = mode

    def disconnect(self):
        self.stop.set()
        if self.thread.is_alive():
            self.thread.join()

    def poll(self):
        while not self.stop.wait(0.001):
            tips = {kind: SimpleNamespace(x=x, y=y, z=0) for kind, (x, y) in self.tips.items()}
            hands = [
                SimpleNamespace(
                    type=kind, index=SimpleNamespace(distal=SimpleNamespace(next_joint=tip))
                )
                for kind, tip in tips.items()
            ]
            event = SimpleNamespace(type="tracking" if self.camera else "device_lost", hands=hands)
            for listener in () if self.frozen else self.listeners:
                listener.on_event(event)
            for tip in tips.values():
                tip.x = tip.y = 1e9
            self.polls += 1

    def set(self, **state):
        """Change the scene, and wait until the listeners have heard of it."""
        vars(self).update(state)
        heard = self.polls + 2
        while self.polls < heard:
            time.sleep(0.0005)


@pytest.fixture
def service(monkeypatch):
    service = Service()
    monkeypatch.setitem(sys.modules, "leap", service)
    monkeypatch.setattr(adapter, "STARTUP", 1.0)
    monkeypatch.setattr(adapter, "STALE", 0.5)
    yield service
    service.disconnect()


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

    monkeypatch.setattr(Stage, "pause", plug_in)
    participant = Participant(service, on_frame)
    (run,) = session(
        participant,
        stimulus={"shape": "disc", "field": (4.0, 3.0), "noise_contrast": 0},
        tracking={"practice": 0, "trials": 1, "duration": 3, "axes": 2},
    )
    assert participant.pointings == 10
    assert run.sidecar.device_setup["pixels_per_mm"] == pytest.approx([1.5, 0.5])
    assert pauses == ["The Leap is disconnected. Plug it in again."]
    aborted = run.rows[run.rows["status"] == "aborted"]
    assert len(aborted) == 30
    assert np.flatnonzero(aborted["response_x"].isna()).tolist() == list(range(10, 20))
    np.testing.assert_allclose(run.kept[["response_x", "response_y"]], [[39.6, -13.2]] * 180)
    assert service.mode is service.TrackingMode.Desktop
    assert not service.thread.is_alive()


def test_an_old_sample_is_not_a_position(service):
    device = adapter.Leap()
    device._hand = HandType.Right
    service.set(tips={HandType.Right: (1, 2)})
    assert device.position() == (1, 2)
    service.set(frozen=True)
    time.sleep(adapter.STALE)
    assert device.position() is None
    service.listeners[0].on_event(SimpleNamespace(type="connection_lost"))
    with pytest.raises(Interrupted):
        device.position()


@pytest.mark.parametrize(("fault", "remedy"), [("running", "start it"), ("camera", "plug it in")])
def test_a_missing_service_or_camera_is_explained_and_leaves_no_thread(service, fault, remedy):
    setattr(service, fault, False)
    with pytest.raises(UserError, match=remedy):
        adapter.Leap()
    assert not service.thread.is_alive()


@pytest.mark.parametrize("source", ["raise Exception('Unable to find leapc_cffi')", "other = 1"])
def test_a_missing_sdk_or_the_wrong_package_is_explained(tmp_path, monkeypatch, source):
    (tmp_path / "leap.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        with pytest.raises(UserError, match="leapc-python-bindings"):
            adapter.Leap()
    finally:
        sys.modules.pop("leap", None)
