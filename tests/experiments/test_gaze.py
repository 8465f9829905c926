"""The parts of the eye tracker's start that ioHub's simulator does not reach."""

from unittest.mock import Mock

import pytest

from followspot.calibration.rig import nominal_rig
from followspot.experiments.devices.gaze import EyeTracker
from followspot.experiments.person import Interrupted
from followspot.experiments.schema.protocol import Gaze


@pytest.fixture
def launch(window, monkeypatch):
    launch = Mock()
    monkeypatch.setattr("psychopy.iohub.launchHubServer", launch)
    monkeypatch.setattr(Gaze, "simulated", False)
    monkeypatch.setattr("psychopy.plugins.activatePlugins", Mock())
    return launch


def stage(scale=1.0):
    stage = Mock()
    stage.scene.rig = nominal_rig((2880, 1800))
    stage.window.getContentScaleFactor.return_value = scale
    return stage


def test_a_pause_during_the_calibration_starts_no_second_server(launch):
    tracker, paused = EyeTracker(Gaze()), stage()
    paused.tell.side_effect = [Interrupted("Paused."), "space"]
    with pytest.raises(Interrupted):
        tracker.prepare(paused)
    tracker.prepare(paused)
    assert launch.call_count == 1
    assert launch.return_value.getDevice().runSetupProcedure.call_count == 2


def test_gaze_on_a_retina_screen_is_in_the_pixels_that_are_drawn(launch):
    launch.return_value.getDevice().getLastGazePosition.side_effect = [[100, -50], [800, 0]]
    tracker = EyeTracker(Gaze())
    tracker.prepare(stage(scale=2.0))
    assert [tracker.position(), tracker.position()] == [(200, -100), None]
