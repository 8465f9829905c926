"""Following a moving target."""

from collections.abc import Sequence

import numpy as np

from ..plan import Planned, as_shown, target_path
from ..schema.records import TrackingRecord
from ..stage import Stage
from .task import TrialTask

READY = 1.0
"""Seconds in which to come to the centre before the target appears there."""
HOW = {
    "mouse": "Move the mouse to keep the red dot on its centre",
    "leap": "Move your finger to keep the red dot on its centre",
    "gaze": "Keep your eyes on its centre",
}


class TrackingTask(TrialTask[TrackingRecord]):
    def __init__(self, stage: Stage) -> None:
        self._stage, self._scene = stage, stage.scene
        protocol = stage.scene.protocol
        assert protocol.tracking is not None
        self._axes = protocol.tracking.axes
        nothing = np.full((1, self._axes), np.nan)
        jittered = protocol.references and protocol.references.jitter
        self.unseen = TrackingRecord(
            time=nothing[:, 0],
            target=nothing,
            response=nothing,
            shown=nothing if jittered else None,
        )
        self.instructions = (
            f"A bright {protocol.stimulus.shape} will appear in the middle and wander about for "
            f"{protocol.tracking.duration:g} seconds.\n\n{HOW[protocol.device]} as closely as "
            "you can. If it is hard to see, follow your best guess."
        )
        if protocol.references:
            self.instructions += "\n\nIn some blocks it is a small, clear spot."
        if jittered:
            self.instructions += " If the spot jitters, follow the middle of its jitter."

    def present(self, planned: Planned, seed: Sequence[int]) -> TrackingRecord:
        stage, rig, protocol = self._stage, self._scene.rig, self._scene.protocol
        condition, rng = protocol.condition(planned.condition), np.random.default_rng(seed)
        path = target_path(protocol, condition, rig.refresh_rate, rng)
        places = np.zeros((len(path), 2))
        drawn = as_shown(path, protocol, condition, rig.refresh_rate, rng)
        places[:, : self._axes] = (path if drawn is None else drawn) / rig.arcmin_per_pixel
        response = np.full_like(places, np.nan)
        target = self._scene.targets[planned.condition]

        stage.person.recentre()
        with stage.trial("tracking", planned.condition):
            for _ in range(self._scene.frames(READY)):
                stage.draw_mark()
                self._point()
                stage.flip()
            for frame, place in enumerate(places):
                stage.painter.draw(target, tuple(place), seed, frame)
                response[frame] = self._point()
                stage.frame(onset=frame == 0)

        shown = len(stage.times)
        if not shown:
            return self.unseen
        return TrackingRecord(
            time=np.round(np.array(stage.times) - stage.times[0], 6),
            target=path[:shown],
            shown=None if drawn is None else drawn[:shown],
            response=response[:shown, : self._axes] * rig.arcmin_per_pixel,
        )

    def _point(self) -> tuple[float, float]:
        """Read the device as late as possible, and draw the cursor there."""
        self._stage.pressed()
        position = self._stage.person.position()
        if position is None:
            return np.nan, np.nan
        self._stage.draw_cursor(position if self._axes == 2 else (position[0], 0.0))
        return position

    def conclude(self, record: TrackingRecord, progress: str) -> None:
        lost = np.isnan(record.response[:, 0]).mean()
        warning = f"\n\nThe tracker lost you for {lost:.0%} of that trial." if lost > 0.2 else ""
        self._stage.tell(f"Score: {score(record)} of 100{warning}\n\n{progress}")


def score(record: TrackingRecord) -> int:
    """100 for no error; 0 for doing no better than staying at the centre, as a lost sample does."""
    error = np.linalg.norm(np.nan_to_num(record.response) - record.target)
    return round(100 * max(0.0, float(1 - error / np.linalg.norm(record.target))))
