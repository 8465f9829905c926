"""What Windows and macOS need, so that a pixel drawn is a pixel shown, on time."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..base.errors import UserError

PER_MONITOR_DPI_AWARE = 2
DARWIN_OF_MACOS_14 = 23
NATIVE_MODE = 0x02000000
"""kDisplayModeNativeFlag, of IOGraphicsTypes.h."""


def prepare_system() -> None:
    """Call before a screen is looked at, or a window opened."""
    if platform.system() == "Windows":
        # Otherwise Windows reports a smaller screen, and stretches what is drawn on it. The call
        # has no effect if the process has chosen already; ``stretching`` finds what came of that.
        ctypes.windll.shcore.SetProcessDpiAwareness(PER_MONITOR_DPI_AWARE)  # type: ignore[attr-defined, unused-ignore]
    if platform.system() == "Darwin" and int(platform.release().split(".")[0]) < DARWIN_OF_MACOS_14:
        raise UserError(
            "A window needs macOS 14 or later: on earlier versions PsychoPy waits for ever at its "
            "first frame. Update macOS, or use another computer for the stimulus."
        )


def stretching(screen: Any) -> tuple[int, int] | None:
    """The columns drawn and the columns shown, if the system rescales this pyglet screen."""
    drawn = shown = screen.width
    if platform.system() == "Windows":
        shown = screen.get_mode().width or drawn  # Unlike the screen's size, never scaled.
    if platform.system() == "Darwin":
        import Quartz

        display = screen._cg_display_id
        with_retina = {Quartz.kCGDisplayShowDuplicateLowResolutionModes: True}
        native = [
            Quartz.CGDisplayModeGetPixelWidth(mode)
            for mode in Quartz.CGDisplayCopyAllDisplayModes(display, with_retina)
            if Quartz.CGDisplayModeGetIOFlags(mode) & NATIVE_MODE
        ]
        drawn = Quartz.CGDisplayModeGetPixelWidth(Quartz.CGDisplayCopyDisplayMode(display))
        shown = max(native, default=drawn)
        # A screen may flag a smaller mode than its best; only a Retina mode can exceed the screen.
        if drawn in native or drawn == screen.width > shown:
            return None
    return None if drawn == shown else (drawn, shown)


@contextmanager
def every_mouse_report() -> Iterator[None]:
    """macOS merges a mouse's reports, unless it is asked not to."""
    if platform.system() != "Darwin":
        yield
        return
    from AppKit import NSEvent

    before = NSEvent.isMouseCoalescingEnabled()
    NSEvent.setMouseCoalescingEnabled_(False)
    try:
        yield
    finally:
        NSEvent.setMouseCoalescingEnabled_(before)
