"""`followspot check` in a real window, and its verdicts on displays that are simulated."""

import datetime
import json
import math
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from followspot.calibration import refresh
from followspot.calibration.display_checks import check_rate, check_vsync
from followspot.calibration.pointer import polling_rate
from followspot.calibration.record_checks import record_checks
from followspot.calibration.rig import Luminance, Pointer, nominal_rig
from followspot.calibration.stimulus_checks import check_load, check_quantisation
from followspot.calibration.store import save_rig


class Display:
    """A window and its clock. ``shown`` gives the time of a flip from when it is ready."""

    def __init__(self, monkeypatch, shown):
        self.now, self.last, self.shown = 0.0, 0.0, shown
        self.rng = np.random.default_rng(0)
        monkeypatch.setattr(refresh, "time", SimpleNamespace(perf_counter=self.clock))

    def clock(self):
        self.now += 2e-5
        return self.now

    def flip(self):
        self.last = self.shown(self.now, self.last)
        self.now = self.last + self.rng.uniform(0, 4e-4)


def fixed(rate):
    return lambda ready, last: math.ceil(ready * rate) / rate


@pytest.mark.parametrize(
    ("shown", "vsync", "rate"),
    [
        (fixed(60), "pass", "pass"),
        (fixed(59.94), "pass", "pass"),
        (fixed(144), "pass", "fail"),
        (lambda ready, last: max(ready, last + 1 / 60), "warn", "pass"),
        (lambda ready, last: ready + 1 / 60, "fail", "fail"),
        (lambda ready, last: ready + 1 / 400, "fail", "fail"),
    ],
    ids=["60 Hz", "59.94 Hz", "144 Hz", "variable", "slow but steady", "free-running"],
)
def test_vsync_and_rate_against_a_60_hz_rig(monkeypatch, shown, vsync, rate):
    found = refresh.measure_refresh(Display(monkeypatch, shown))
    assert (check_vsync(found).status, check_rate(found, nominal_rig()).status) == (vsync, rate)


def test_the_rate_is_precise_despite_dropped_frames(monkeypatch):
    rng = np.random.default_rng(1)
    display = Display(
        monkeypatch, lambda t, last: fixed(119.88)(t + 0.01 * (rng.random() < 0.05), 0)
    )
    found = refresh.measure_refresh(display, 4)
    assert found.vsync and found.rate == pytest.approx(119.88, abs=0.05)
    assert found.jitter_ms == pytest.approx(0.4 / math.sqrt(6), rel=0.15)


def test_a_flip_that_is_noticed_late_leaves_the_rate_alone(monkeypatch):
    def shown(ready, last):
        flip = fixed(60)(ready, last)
        return flip + 0.012 * (round(flip * 60) % 30 == 0)

    found = refresh.measure_refresh(Display(monkeypatch, shown))
    assert found.rate == pytest.approx(60, rel=0.002)


@pytest.mark.parametrize(("cost", "status"), [(0.005, "pass"), (0.02, "fail")])
def test_a_stimulus_that_misses_the_refresh_fails(monkeypatch, cost, status):
    display = Display(monkeypatch, fixed(60))

    def draw():
        display.now += cost

    assert check_load(display, draw, 60).status == status


@pytest.mark.parametrize(
    ("levels", "noise_levels", "status"),
    [(20, 10, "pass"), (0.3, 10, "warn"), (0.3, 0, "fail"), (0.3, 0.2, "fail"), (60, 0, "pass")],
)
def test_a_faint_blob_survives_only_in_noise(levels, noise_levels, status):
    check = check_quantisation(
        Luminance(gamma=1), "11", levels / 255, noise_levels / 255, 128 / 255
    )
    assert check.status == status


def test_rounding_adds_a_twelfth_of_a_level_squared_to_the_noise():
    check = check_quantisation(Luminance(gamma=1), "11", 20 / 255, 1 / 255, 0.5)
    assert f"{math.sqrt(1 + 1 / 12) - 1:.1%}" in check.verdict


def test_polling_ignores_pauses():
    times = np.concatenate([np.arange(0, 1.5, 0.008), np.arange(4, 5, 0.008)])
    assert polling_rate(times, 2) == 125
    assert polling_rate(times, 3) is None


def test_an_old_calibration_and_a_poor_mouse_are_warned_of():
    old = Luminance(source="typed", gamma=2.2, date=datetime.date(2020, 1, 1))
    mouse = Pointer(acceleration=1.8, polling_rate=125)
    checks = record_checks(nominal_rig().model_copy(update={"luminance": old, "pointer": mouse}))
    assert all(check.status == "warn" and check.remedy for check in checks)
    text = " ".join(check.verdict for check in checks)
    assert "days ago" in text and "1.80 times" in text and "125 Hz" in text


def test_check_fails_without_vsync_and_on_a_changed_resolution(followspot_cli, display, rigs):
    save_rig(nominal_rig((2560, 1440)), rigs / "booth.toml")
    done = followspot_cli("check", "smoke", "--rig", "booth", DISPLAY=display)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    for line in ("FAIL  Vsync", "FAIL  Resolution", "PASS  Pointer scale", "PASS  Quantisation"):
        assert line in done.stdout
    assert "1920 x 1080 pixels, but the rig was calibrated at 2560 x 1440" in done.stdout
    assert "frames of the stimulus" in done.stdout


def test_check_fails_on_doubled_pointer_coordinates(display):
    """PsychoPy doubles the mouse's coordinates when it mistakes the display's scaling."""
    script = """
from psychopy import visual
from followspot.calibration.rig import nominal_rig
from followspot.app.rig_check import check_rig

visual.Window.getContentScaleFactor = lambda self: 2.0
report = check_rig(nominal_rig((320, 240), fullscreen=False))
print(report.table.set_index("name").to_json(orient="index"))
"""
    output = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"DISPLAY": display}, text=True
    )
    found = json.loads(output.splitlines()[-1])
    assert found["Pointer scale"]["status"] == "fail"
    assert "2.00 pixels" in found["Pointer scale"]["verdict"]
    assert found["Resolution"]["status"] == "pass"
    assert "smaller" in found["Stimulus"]["remedy"]
