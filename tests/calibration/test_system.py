"""The branches for Windows and macOS, run here with the system's own calls replaced."""

import ctypes
import platform
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from followspot.base.errors import UserError
from followspot.calibration import display_checks, pointer_step, window
from followspot.calibration.refresh import Refresh
from followspot.calibration.rig import nominal_rig


def run_on(monkeypatch, system, release="23.1.0"):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "release", lambda: release)


def resolution_check(monkeypatch, screen, drawn):
    monkeypatch.setattr(display_checks, "measure_refresh", lambda _: Refresh(60, 0, True, True))
    shown = SimpleNamespace(frameBufferSize=drawn, winHandle=SimpleNamespace(screen=screen))
    return display_checks.fast_checks(shown, nominal_rig(drawn), mouse=False).checks[0]


def test_windows_is_told_not_to_scale_before_the_screen_is_measured(monkeypatch):
    run_on(monkeypatch, "Windows")
    windll, pyglet = Mock(), Mock()

    def screens():
        aware = windll.shcore.SetProcessDpiAwareness.call_args == ((2,),)
        scale = 1 if aware else 1.25
        return [SimpleNamespace(width=1920 / scale, height=1080 / scale)]

    pyglet.canvas.get_display().get_screens = screens
    monkeypatch.setattr(ctypes, "windll", windll, raising=False)
    monkeypatch.setattr(window, "require_psychopy", Mock())
    monkeypatch.setitem(sys.modules, "pyglet", pyglet)
    assert window.screen_resolution() == (1920, 1080)


@pytest.mark.parametrize(("drawn", "status"), [((1536, 864), "fail"), ((1920, 1080), "pass")])
def test_windows_scaling_that_remains_fails_the_check(monkeypatch, drawn, status):
    run_on(monkeypatch, "Windows")
    screen = SimpleNamespace(width=drawn[0], get_mode=lambda: SimpleNamespace(width=1920))
    assert resolution_check(monkeypatch, screen, drawn).status == status


@pytest.mark.parametrize(
    ("points", "pixels", "native", "status"),
    [
        (1470, 2940, 2560, "fail"),  # A MacBook Air as it comes.
        (1280, 2560, 2560, "pass"),
        (1920, 1920, 2560, "fail"),
        (3840, 3840, 1920, "pass"),  # A television that names a small mode as its own.
        (1920, 1920, None, "pass"),
    ],
)
def test_a_macs_scaled_mode_fails_the_check(monkeypatch, points, pixels, native, status):
    run_on(monkeypatch, "Darwin")
    modes = [(pixels, 3), (3420, 3), *([(native, 0x02000007)] if native else [])]
    quartz = SimpleNamespace(
        kCGDisplayShowDuplicateLowResolutionModes="key",
        CGDisplayCopyAllDisplayModes=lambda display, options: modes,
        CGDisplayCopyDisplayMode=lambda display: modes[0],
        CGDisplayModeGetPixelWidth=lambda mode: mode[0],
        CGDisplayModeGetIOFlags=lambda mode: mode[1],
    )
    monkeypatch.setitem(sys.modules, "Quartz", quartz)
    screen = SimpleNamespace(width=points, _cg_display_id=1)
    assert resolution_check(monkeypatch, screen, (pixels, 1600)).status == status


def test_macos_13_is_refused_before_a_window_could_hang(monkeypatch):
    run_on(monkeypatch, "Darwin", "22.6.0")
    with pytest.raises(UserError, match="macOS 14"), window.open_window(nominal_rig()):
        pass


def test_a_macs_mouse_reports_are_counted_unmerged(monkeypatch):
    run_on(monkeypatch, "Darwin")
    merging = [True]
    event = SimpleNamespace(
        isMouseCoalescingEnabled=lambda: merging[-1], setMouseCoalescingEnabled_=merging.append
    )
    monkeypatch.setitem(sys.modules, "AppKit", SimpleNamespace(NSEvent=event))
    monkeypatch.setattr(pointer_step, "polling_rate", lambda *_: 60 if merging[-1] else 1000)
    assert pointer_step._polling_rate(Mock()) == 1000 and merging[-1]
