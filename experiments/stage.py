"""The open window as the tasks use it: things to draw, flips that are timed, keys and waiting."""

import gc
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..calibration.window import Window, photodiode_patch
from ..stimuli.blob import Point
from ..stimuli.dots import DotMotion
from .person import Interrupted, Person, Press, keyboard
from .scene import Scene
from .schema.records import TaskName

GO_ON = {"space": "go on"}
AFTER_MESSAGE = 0.75
"""Seconds in which to find the fixation mark and the answer keys after reading."""


class Stage:
    """Everything drawn is made once, here or by a task: remaking it would leak memory.

    Attributes:
        flips: The latest trial's flip times, in seconds since the stage was made.
        times: The same flips on the observer's clock.
        interruption: What cut the latest trial short, if anything did.
        paced: Wait for each frame's time by the clock, on a screen that would flip too soon.
    """

    def __init__(
        self, window: Window, scene: Scene, person: Person, *, vsync: bool, paced: bool = False
    ) -> None:
        from psychopy import core, visual  # These fail to load without a screen.

        from ..stimuli.painter import FieldPainter

        self._core, self.visual = core, visual
        self.window, self.scene, self.person = window, scene, person
        self.vsync, self.paced = vsync, paced
        self.flips: list[float] = []
        self.times: list[float] = []
        self.interruption: Interrupted | None = None
        self._after_message = False
        self._start = self._due = self._core.getTime()
        rig = scene.rig
        self.letter = min(rig.resolution) / 30
        self.painter = FieldPainter(window, scene.field, scene.levels)
        self._cursor = self.dot(scene.protocol.stimulus.cursor * rig.pixels_per_degree, "red")
        self._mark = self.dot(self.letter / 3, "black")
        self._text = self.label("")
        self._footer = self.label("", y=-0.45 * rig.resolution[1], size=0.7)
        corner = rig.timing.photodiode if rig.timing else None
        self._patches = [photodiode_patch(window, corner, level) for level in (0, 255) if corner]
        self._dots: Any = scene.motion and self._dot_array(scene.motion)
        window.mouseVisible = False

    def label(self, text: str, y: float = 0.0, size: float = 1.0) -> Any:
        wrap = min(0.9 * self.scene.rig.resolution[0], 36 * self.letter)
        return self.visual.TextStim(
            self.window, text, pos=(0, y), height=size * self.letter, color="black", wrapWidth=wrap
        )

    def dot(self, diameter: float, colour: str) -> Any:
        return self.visual.Circle(
            self.window, diameter / 2, edges=16, fillColor=colour, lineColor=None
        )

    def _dot_array(self, motion: DotMotion) -> Any:
        return self.visual.ElementArrayStim(
            self.window,
            nElements=motion.count,
            sizes=motion.dot_size,
            elementTex=None,
            elementMask=None,
            colors="white",
        )

    def draw_cursor(self, position: Point | None) -> None:
        if position is not None and self.scene.protocol.stimulus.cursor:
            self._cursor.pos = position
            self._cursor.draw()

    def draw_mark(self, position: Point = (0, 0)) -> None:
        self._mark.pos = position
        self._mark.draw()

    def draw_dots(self, positions: np.ndarray) -> None:
        """A dot at NaN is put off the screen."""
        self._dots.xys = np.nan_to_num(positions, nan=max(self.scene.rig.resolution))
        self._dots.draw()

    def draw_footer(self, text: str) -> None:
        _write(self._footer, text)

    def flip(self, *, onset: bool = False) -> None:
        """Show what has been drawn. ``onset`` lights the photodiode's patch, if the rig has one."""
        if self._patches:
            self._patches[onset].draw()
        if self.paced:
            now = self._core.getTime()
            self._due = max(self._due + 1 / self.scene.rig.refresh_rate, now)
            time.sleep(self._due - now)
        self.window.flip()

    @contextmanager
    def trial(self, task: TaskName, condition: str) -> Iterator[None]:
        """Time the frames shown within, with no garbage collection. An interruption ends it.

        The priority is raised if the system allows it. Without vsync it is not, since a loop
        that never waits would then starve the display server.
        """
        self.flips, self.times, self.interruption = [], [], None
        self.person.expect(task, condition)
        collecting = gc.isenabled()
        gc.disable()
        rushed = self.vsync and self._core.rush(True)
        try:
            yield
        except Interrupted as interruption:
            self.interruption = interruption
        finally:
            if rushed:
                self._core.rush(False)
            if collecting:
                gc.enable()

    def fixate(self, seconds: float = 0.0) -> None:
        """Show the mark that precedes a stimulus, for longer if it follows a message.

        It ends with untimed flips: the first after a still screen need not wait for the refresh,
        which would make the next one seem late.
        """
        self.draw_mark()
        self.flip()
        self.wait(seconds + AFTER_MESSAGE * self._after_message)
        self._after_message = False
        for _ in range(2):
            self.draw_mark()
            self.flip()
        self.pressed()

    def frame(self, *, onset: bool = False) -> None:
        """Show one frame of a trial's stimulus."""
        self.person.look()
        self.timed_flip(onset=onset)

    def timed_flip(self, *, onset: bool = False) -> None:
        self.flip(onset=onset)
        self.flips.append(self._core.getTime() - self._start)
        self.times.append(self.person.now())

    def pressed(self, accepted: Collection[str] = ()) -> Press | None:
        """The first accepted key since the last call; other keys are dropped. Escape interrupts."""
        presses = self.person.keys(accepted)
        if any(press.key == "escape" for press in presses):
            raise Interrupted("Paused.")
        return next((press for press in presses if press.key in accepted), None)

    def wait_for(self, accepted: Collection[str]) -> Press:
        while (press := self.pressed(accepted)) is None:
            self.person.idle()
        return press

    def wait(self, seconds: float) -> None:
        end = self.person.now() + seconds
        while self.person.now() < end:
            self.pressed()
            self.person.idle()

    def show(self, text: str, keys: Mapping[str, str] | None = None) -> None:
        """Put up a message, with what each key does below it."""
        self._after_message = True
        _write(self._text, text)
        hints = [f"{key.capitalize()}: {action}" for key, action in (keys or {}).items()]
        self.draw_footer("        ".join(hints))
        self.flip()

    def tell(self, text: str, keys: Mapping[str, str] = GO_ON) -> str:
        """Put up a message until one of the keys is pressed."""
        self.pressed()
        self.show(text, keys)
        return self.wait_for(list(keys)).key

    def pause(self, reason: str) -> bool:
        """Whether to go on. Only the real keyboard answers, also when the robot runs."""
        self.window.clearBuffer()  # Half a frame may have been drawn.
        self.show(
            f"{reason}\n\nEvery finished trial is saved. If you quit, the same command takes "
            "the session up again.",
            GO_ON | {"escape": "quit"},
        )
        while True:
            for press in keyboard():
                if press.key in ("space", "escape", "q"):
                    return press.key == "space"
            time.sleep(0.01)


def _write(label: Any, text: str) -> None:
    if label.text != text:
        label.text = text
    label.draw()
