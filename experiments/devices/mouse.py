"""The mouse."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...stimuli.blob import Point
from ..stage import Stage
from .device import Device


class Mouse(Device):
    """The pointer is brought back when it leaves the window, where its moves would go unseen.

    PsychoPy's ``setExclusive`` would hold it too, but then ``getPos`` no longer works.
    """

    def prepare(self, stage: Stage) -> dict[str, Any]:
        from psychopy import event

        self._mouse = event.Mouse(win=stage.window, visible=False)
        self._inside = 0.45 * np.array(stage.scene.rig.resolution)
        stage.window.winHandle.push_handlers(on_mouse_leave=self._on_leave)
        self.recentre()  # Until it first moves, PsychoPy puts the mouse in a corner.
        return {}

    def _on_leave(self, x: int, y: int) -> None:
        self._strayed = True

    def position(self) -> Point:
        self._mouse.win.winHandle.dispatch_events()
        if self._strayed:
            self._move(np.clip(self._mouse.getPos(), -self._inside, self._inside))
        x, y = self._mouse.getPos()
        return float(x), float(y)

    def recentre(self) -> None:
        self._move((0, 0))

    def _move(self, position: ArrayLike) -> None:
        self._mouse.setPos(position)
        self._strayed = False
