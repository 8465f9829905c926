"""The rig's units, its file, its methods text and Monitor Center."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from followspot.base.errors import UserError
from followspot.calibration.luminance_fit import fit_luminance
from followspot.calibration.methods import rig_methods
from followspot.calibration.procedure import calibrate
from followspot.calibration.readings import as_readings
from followspot.calibration.rig import Luminance, nominal_rig
from followspot.calibration.store import load_rig, save_rig

SCREEN = {"width_cm": 53.1, "distance_cm": 57.3, "resolution": (1920, 1080)}


@pytest.fixture
def booth(rigs):
    rig = calibrate("booth", **SCREEN, refresh_rate=120, latency_ms=11).rig
    levels = np.arange(0, 256, 15)
    readings = as_readings(levels, 0.4 + 100 * (levels / 255) ** 2.4, "test")
    rig = rig.model_copy(update={"luminance": fit_luminance(readings, "photometer", 'LS "100"')})
    save_rig(rig, rigs / "booth.toml")
    return rig


def test_a_centimetre_at_57_centimetres_is_a_degree(booth):
    assert booth.pixels_per_degree == pytest.approx(1920 / 53.1, rel=1e-3)


def test_every_level_is_the_nearest_to_its_own_output():
    luminance = Luminance(gamma=2.6)
    assert (luminance.levels_for(luminance.table) == np.arange(256)).all()
    assert luminance.levels_for([-1, 2]).tolist() == [0, 255]


def test_the_file_gives_back_the_rig(booth, rigs):
    assert load_rig("booth") == load_rig(rigs / "booth.toml") == load_rig() == booth


def test_the_file_states_its_format_and_a_newer_one_is_explained(booth, rigs):
    path = rigs / "booth.toml"
    first, rest = path.read_text().split("\n", 1)
    assert first == "format_version = 1"
    path.write_text(rest)
    assert load_rig("booth") == booth
    path.write_text(f"format_version = 2\nbit_depth = 10\n{rest}")
    with pytest.raises(UserError, match=r"format version 2.*Update followspot"):
        load_rig("booth")


def test_a_rig_of_the_first_format_keeps_its_meaning():
    rig = load_rig(Path(__file__).with_name("format_1.toml"))
    assert rig.pixels_per_degree == pytest.approx(20, rel=1e-3)
    assert rig.grey_scale.levels_for([0.16, 0.5]).tolist() == [102, 178]
    assert rig.grey_scale.pedestal == pytest.approx(0.005)
    assert (rig.refresh_rate, rig.timing.latency_ms, rig.pointer.polling_rate) == (20, 12, 1000)


def test_an_unknown_rig_lists_the_known_ones(booth, rigs):
    (rigs / "attic.toml").write_bytes((rigs / "booth.toml").read_bytes())
    assert load_rig("attic").name == "attic"
    for name in ("both", None):
        with pytest.raises(UserError, match="attic, booth"):
            load_rig(name)
    with pytest.raises(UserError, match="cannot name a rig"):
        calibrate("../x", **SCREEN)


def test_one_value_changes_alone(booth):
    moved = calibrate("booth", distance_cm=114.6).rig
    assert moved.pixels_per_degree == pytest.approx(2 * booth.pixels_per_degree)
    assert (moved.luminance, moved.timing) == (booth.luminance, booth.timing)
    assert calibrate("booth", refresh_rate=60).rig.timing.latency_ms is None


def test_a_missing_step_names_its_command():
    with pytest.raises(UserError, match="--rig new --step timing"):
        _ = calibrate("new", **SCREEN).rig.refresh_rate


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"width_cm": 531}, "centimetres"),
        ({"distance_cm": 0.57}, "distance_cm"),
        ({"width_cm": -53}, "width_cm"),
        ({"width_cm": float("nan")}, "finite"),
        ({"height_cm": 40}, "29.9 cm high, not 40"),
        ({"resolution": (0, 1080)}, "resolution"),
        ({"latency_ms": -1}, "latency_ms"),
        ({"steps": ["gamma"]}, "no step 'gamma'"),
        ({"photometer": "LS10"}, "did you mean 'LS100'"),
    ],
)
def test_impossible_values_are_refused_and_change_nothing(booth, change, cause):
    with pytest.raises(UserError, match=cause):
        calibrate("booth", **change)
    assert load_rig("booth") == booth


def test_methods_take_their_numbers_from_the_sidecar(booth):
    text = rig_methods(json.loads(booth.model_dump_json()))
    for fact in ("53.1 × 29.9 cm", "1.66 arcmin", "120.00 Hz", "11 ms", "0.40 to 100.4", "2.40"):
        assert fact in text
    assert "measured again" not in text
    by_eye = booth.model_copy(update={"luminance": Luminance(source="perceptual", gamma=2.1)})
    assert "by eye" in rig_methods(by_eye)
    assert "No display was calibrated" in rig_methods(nominal_rig())


def test_monitor_center_round_trip(booth, tmp_path):
    script = """
import pytest
from psychopy import monitors
from psychopy.tools.monitorunittools import deg2pix
from followspot.base.errors import UserError
from followspot.calibration.procedure import calibrate

calibrate("booth", to_psychopy=True)
rig = calibrate("booth", distance_cm=80, to_psychopy=True).rig
monitor = monitors.Monitor("booth")
assert len(monitor.calibNames) == 2
assert deg2pix(1, monitor) == pytest.approx(rig.pixels_per_degree, rel=1e-3)
assert monitor.linearizeLums([0.0, 0.5])[1] == pytest.approx(0.5 ** (1 / 2.4), abs=1e-3)
calibrate("copy", from_psychopy="booth")
monitors.Monitor("bare", width=40, gamma=2.1).save()
assert calibrate("bare", from_psychopy="bare").rig.luminance.source == "assumed"
with pytest.raises(UserError, match="bare, booth"):
    calibrate("copy", from_psychopy="both")
"""
    home = {"HOME": str(tmp_path), "APPDATA": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=os.environ | home, check=True)
    copy = load_rig("copy")
    assert copy.geometry == load_rig("booth").geometry
    assert copy.luminance.curve == booth.luminance.curve
