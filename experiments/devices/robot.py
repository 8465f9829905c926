"""The robot as a device: it reads the window's pixels, and points and presses keys 0.2 s later.

It is told what the instructions tell a person: the task, and what the target looks like. It is
never told where the target is. It counts time in frames, so a slow screen does not trouble it.
"""

import time
from collections import deque
from collections.abc import Collection
from functools import cache, partial
from typing import Any

import numpy as np

from ...stimuli.blob import Point
from ..hands import Hand
from ..person import Press, keyboard
from ..schema.records import TaskName
from ..schema.sections import ChoiceSettings
from ..stage import Stage
from .device import Device
from .robot_vision import Comparer, Eye, Follower, MotionJudge, Verdict

LAG = 0.2


class Robot(Device):
    """With a ``hand`` it tracks as a person would; without one, as directly as it can."""

    description = "a simulated hand"

    def __init__(self, seed: int, hand: Hand | None = None) -> None:
        self._arm = hand
        self._rng = np.random.default_rng(seed)
        self._frame = 0
        self._verdict: Verdict | None = None
        self._hand: deque[Point] = deque([(0.0, 0.0)])

    def prepare(self, stage: Stage) -> dict[str, Any]:
        self._stage, self._scene = stage, stage.scene
        self._eye = cache(partial(Eye, stage))
        self._lag = self._scene.frames(LAG)
        return {"lag": self._lag / self._scene.rig.refresh_rate}

    def expect(self, task: TaskName, condition: str) -> None:
        self._task, self._verdict = self._scene.protocol.tasks[task], None
        lag = 1 if self._arm else self._lag  # A hand brings its own delay.
        self._hand = deque([(0.0, 0.0)] * lag, lag)
        self._vision: Follower | Comparer | MotionJudge
        if task == "tracking":
            self._vision = Follower(self._eye(condition), self._rng, self._arm)
        elif task == "2ifc":
            self._vision = Comparer(self._eye(condition))
        else:
            self._vision = MotionJudge(self._scene, self._rng)

    def look(self) -> None:
        from ...stimuli.painter import read_centre

        self._frame += 1
        pixels = read_centre(self._stage.window, self._vision.size)
        if isinstance(self._vision, Follower):
            self._hand.append(self._vision.see(pixels))
        elif self._verdict is None or not self._verdict.final:
            self._verdict, self._ready = self._vision.see(pixels), self._frame + self._lag

    def position(self) -> Point:
        if self._verdict is None:
            return self._hand[0]
        return (self._verdict.certainty - 0.5) * self._scene.bar_length, 0.0

    def latest(self) -> Point:
        return self.position()

    def recentre(self) -> None:
        self._hand = deque([(0.0, 0.0)])

    def keys(self, accepted: Collection[str]) -> list[Press]:
        """The real keyboard can only pause the robot."""
        presses = [press for press in keyboard() if press.key == "escape"]
        key = self._choose(list(accepted))
        return [*presses, Press(key, self.now())] if key else presses

    def _choose(self, accepted: list[str]) -> str | None:
        """The accepted keys run from least to most, and "space" is the sure option or "go on"."""
        if accepted in ([], ["space"]):
            return "space"
        if "n" in accepted:  # More practice would not help it.
            return "n"
        if self._verdict is None or self._frame < self._ready:
            return None
        assert isinstance(self._task, ChoiceSettings)
        if accepted[0] == "1":
            return accepted[min(int(self._verdict.certainty * len(accepted)), len(accepted) - 1)]
        if "space" in accepted and self._verdict.confidence < self._task.sure_reward:
            return "space"
        return accepted[self._verdict.positive]

    def now(self) -> float:
        return self._frame / self._scene.rig.refresh_rate

    def idle(self) -> None:
        """On a real screen the robot takes a person's pauses; elsewhere it skips them."""
        self._frame += 1
        if self._stage.vsync:
            time.sleep(1 / self._scene.rig.refresh_rate)
