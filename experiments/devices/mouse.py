"""The mouse."""

import numpy as np

from ...calibration.pointer import move_pointer
from ..stage import Stage
from .device import Device, Sample


class Mouse(Device):
    """The pointer is brought back when it leaves the window, where its moves would go unseen.

    PsychoPy's ``setExclusive`` would hold it too, but then ``getPos`` no longer works.
    """

    def prepare(self, stage: Stage) -> None:
        from psychopy import event

        self._window, self._size = stage.window, np.array(stage.scene.rig.resolution)
        self._mouse = event.Mouse(win=stage.window, visible=False)
        stage.window.winHandle.push_handlers(on_mouse_leave=self._on_leave)
        self.recentre()  # Until it first moves, PsychoPy puts the mouse in a corner.

    def _on_leave(self, x: int, y: int) -> None:
        self._strayed = True

    def read(self) -> Sample:
        self._window.winHandle.dispatch_events()
        if self._strayed:
            self._move(*np.clip(0.5 + self._mouse.getPos() / self._size, 0.05, 0.95))
        return Sample(tuple(self._mouse.getPos()))

    def recentre(self) -> None:
        self._move(0.5, 0.5)

    def _move(self, across: float, up: float) -> None:
        move_pointer(self._window, across, up)
        self._strayed = False
