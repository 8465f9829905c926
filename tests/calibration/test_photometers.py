"""PsychoPy's real photometer plugins, each talking to a stand-in on a serial line."""

import importlib
import sys
import time
from unittest.mock import Mock

import pytest
import serial

from followspot.base.errors import UserError
from followspot.calibration import luminance_step, photometers


class Line:
    """The part of serial.Serial that the plugin uses, with an LS-100 at the far end."""

    def __init__(self, replies):
        self.replies, self.sent = iter(replies), b""

    def write(self, message):
        self.sent = message

    def readline(self):
        return next(self.replies) if self.sent == b"MES\r\n" else b"OK00\r\n"

    def __getattr__(self, name):
        return lambda *arguments: 0


def test_a_minolta_is_read_and_its_faults_are_not_readings(monkeypatch):
    replies = [b"ER10\r\n", b"OK00,CcPM 42.17\r\n", b"", b"", b""]
    monkeypatch.setattr(serial, "Serial", lambda port: Line(replies))
    device = photometers.connect("ls-100", "COM3")
    assert photometers.read(device, 128) == 42.17
    with pytest.raises(UserError, match="no reading at level 128"):
        photometers.read(device, 128)


class Instrument:
    """A serial line whose far end answers each command. A list is used up, and then is silent."""

    def __init__(self, answers):
        self.answers, self.command, self.waiting = answers, b"", b""

    def write(self, data):
        self.command += data
        if self.command.endswith(b"\n"):
            answer = self.answers.get(self.command.strip().decode(), "")
            if isinstance(answer, list):
                answer = answer.pop(0) if answer else ""
            self.command, self.waiting = b"", answer.encode()

    def read(self, count):
        data, self.waiting = self.waiting[:count], self.waiting[count:]
        return data

    def readline(self):
        return self.read(self.waiting.find(b"\n") + 1)

    def readlines(self):
        return self.read(len(self.waiting)).splitlines(keepends=True)

    def inWaiting(self):
        return len(self.waiting)

    def __getattr__(self, name):
        return lambda *arguments: 0


@pytest.fixture
def connect(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)

    def connect(model, answers):
        monkeypatch.setattr(serial, "Serial", lambda port: Instrument(answers))
        return photometers.connect(model, "COM3")

    return connect


def test_a_cs100a_is_read(connect):
    device = connect("CS100A", {"MDS,04": "OK00\r\n", "MES": ["OK00, 42.2, .31, .33\r\n"]})
    assert photometers.read(device, 128) == 42.2
    with pytest.raises(UserError, match="no reading"):
        photometers.read(device, 128)


def test_a_pr650_reads_and_never_repeats_itself_after_a_timeout(connect):
    data = [f"{quality},0,4.0e+01,{y},4.5e+01\r\n" for quality, y in (("00", 42.17), ("10", 9))]
    answers = {"b1": "000\r\n", "m0": ["000\r\n"] * 2, "d2": [*data, data[0]]}
    device = connect("PR650", answers)
    assert [photometers.read(device, level) for level in (128, 0)] == [42.17, 0]
    with pytest.raises(UserError, match="answered nothing"):
        photometers.read(device, 60)


@pytest.mark.parametrize("fault", ["", "-0002\r\n"], ids=["timeout", "overload"])
def test_a_pr655s_failed_measurement_is_not_replaced_by_the_last_good_one(connect, fault):
    colour = "00000,0,4.217e+01,0.31,0.33\r\n"
    answers = dict.fromkeys(("D1", "D2", "D3"), colour) | {
        "SU1": ["0000\r\n"],
        "PHOTO": "REMOTE MODE\r\n",
        "D111": "00000,PR-655\r\n",
        "D4": "00000,0,4.217e+01, 6500,0.003\r\n",
        "M0": ["00000\r\n", "-0008\r\n", *[fault] * 3],
    }
    device = connect("PR655", answers)
    assert not answers["SU1"]
    assert [photometers.read(device, level) for level in (128, 0)] == [42.17, 0]
    with pytest.raises(UserError, match="no reading at level 60"):
        photometers.read(device, 60)


def colorcal(readings, build=900, **others):
    answers = {
        "IDR": f"OK00,1,1.0,0,1234,{build}",
        "r01": "OK00,10000,0,0",
        "r02": "OK00,0,10000,0",
        "r03": "OK00,0,0,10000",
        "UZC": "OK00",
    }
    ended = {command: f"{answer}\n\r>" for command, answer in (answers | others).items()}
    return ended | {"MES": [f"{reading}\n\r>" for reading in readings]}


def test_a_colorcals_error_is_no_reading(connect):
    device = connect("ColorCAL", colorcal(["ER10,1,99,1", "OK00,40,42.17,45", *["ER10,1,9,1"] * 3]))
    assert not photometers.needs_zero(device)
    assert photometers.read(device, 128) == 42.17
    with pytest.raises(UserError, match="answered with an error"):
        photometers.read(device, 128)
    for broken in ({"IDR": "ER00"}, {"r02": "ER00"}):
        with pytest.raises(UserError, match="does not answer"):
            connect("ColorCAL", colorcal([], **broken))


def test_an_early_colorcal_is_zeroed_until_it_is_dark(connect, monkeypatch):
    device = connect("ColorCAL", colorcal(["OK00,9,9,9", "OK00,0,0,0"], build=800))
    monkeypatch.setattr(luminance_step, "grey_patch", Mock())
    guide = Mock(height=1000)
    luminance_step.Meter(guide, device).aim()
    texts = [call.args[1].split()[0] for call in guide.show.call_args_list]
    assert texts == ["Cover", "It", "Aim"] and not device.getNeedsCalibrateZero()


def test_the_colorcal_is_found_where_its_plugin_is_moving_it(connect, monkeypatch):
    module = importlib.import_module("psychopy_crs.colorcal")
    monkeypatch.setitem(sys.modules, "psychopy_crs.legacy.colorcal", module)
    monkeypatch.setitem(sys.modules, "psychopy_crs.colorcal", None)
    assert photometers.read(connect("ColorCAL", colorcal(["OK00,1,2,3"])), 9) == 2


def test_a_missing_device_or_plugin_is_explained(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="does not answer"):
        photometers.connect("LS100", str(tmp_path / "no-port"))
    with pytest.raises(UserError, match="--port"):
        photometers.connect("LS100", None)
    monkeypatch.setitem(photometers.PLUGINS, "PR655", ["psychopy_absent.pr"])
    with pytest.raises(UserError, match="pip install psychopy-absent"):
        photometers.connect("PR655", "COM3")
