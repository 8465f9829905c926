"""Sessions in a real window of this process."""

from contextlib import closing

import pytest

from followspot.calibration.rig import nominal_rig
from followspot.calibration.window import open_window
from followspot.experiments.devices.robot import Robot
from followspot.experiments.events import Callbacks
from followspot.experiments.recording import find_runs, read_run
from followspot.experiments.scene import Scene
from followspot.experiments.schema.protocol import Protocol
from followspot.experiments.session.ledger import new_session, unfinished_session
from followspot.experiments.session.runner import Runner
from followspot.experiments.stage import Stage

SMALL = {"stimulus": {"field": (4.0, 1.6)}, "conditions": [{"width": 0.2}]}


@pytest.fixture(scope="module")
def window(display):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DISPLAY", display)
        with open_window(nominal_rig((320, 240), fullscreen=False)) as window:
            yield window


@pytest.fixture
def session(window, tmp_path):
    """Runs, or resumes, a small protocol with the robot or a given device, and returns its runs."""

    def run(
        device=None,
        *,
        rehearsal=True,
        review=None,
        rig=None,
        vsync=False,
        own=None,
        callbacks=(),
        notify=print,
        **sections,
    ):
        protocol = Protocol(**SMALL | sections)
        scene = Scene.of(protocol, rig or nominal_rig((320, 240), fullscreen=False), own)
        ledger = unfinished_session(tmp_path, "01", protocol)
        ledger = ledger or new_session(tmp_path, "01", protocol, seed=5)
        with closing(device or Robot(0)) as device:
            device.connect()
            stage = Stage(window, scene, device, vsync=vsync)
            Runner(
                stage,
                device,
                ledger,
                rehearsal,
                {"device": "robot"},
                review,
                Callbacks(callbacks, notify),
                notify,
            ).run()
        return [read_run(table) for table in find_runs(ledger.folder)]

    return run
