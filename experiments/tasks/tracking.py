"""Following a target that moves, turns or changes."""

from collections.abc import Callable, Sequence

import numpy as np

from ...stimuli.blob import Point
from ..plan import Planned, as_shown, target_path
from ..schema.records import TrackingRecord
from ..stage import Stage
from .task import TrialTask

READY = 1.0
"""Seconds in which to come to the centre before the target appears there."""
GRACE = 4.0
"""Seconds in which to bring a hand or a finger back before the device's patience starts."""
STARS = 5


class TrackingTask(TrialTask[TrackingRecord]):
    def __init__(self, stage: Stage) -> None:
        self._stage, self._scene = stage, stage.scene
        protocol, words = stage.scene.protocol, stage.words
        assert protocol.tracking is not None
        self._tracking = protocol.tracking
        # Gaze is kept whole, also where the target moves along one axis.
        self._recorded = 2 if protocol.device == "gaze" else self._tracking.axes
        nothing = np.full((1, 2), np.nan)
        jittered = protocol.references and protocol.references.jitter
        self.unseen = TrackingRecord(
            time=nothing[:, 0],
            target=nothing[:, : self._tracking.axes],
            response=nothing[:, : self._recorded],
            shown=nothing[:, : self._tracking.axes] if jittered else None,
        )
        kind = "gaze" if protocol.device == "gaze" else protocol.dimension.kind
        hints = [stage.person.how, "guess_place"]
        hints += ["references"] if protocol.references else []
        hints += ["jitter"] if jittered else []
        task = words(f"track_{kind}", seconds=f"{self._tracking.duration:g}")
        self.instructions = f"{task}\n\n{' '.join(words(h) for h in hints if h)}"
        self._star = stage.visual.ShapeStim(
            stage.window, vertices=_star(self._scene.rig.resolution[1] / 16), lineColor="black"
        )

    def present(self, planned: Planned, seed: Sequence[int]) -> TrackingRecord:
        stage, scene, label = self._stage, self._scene, planned.condition
        protocol, rate, axes = scene.protocol, scene.rig.refresh_rate, self._tracking.axes
        condition, rng = protocol.condition(label), np.random.default_rng(seed)
        path = target_path(protocol, condition, rate, rng)
        drawn = as_shown(path, protocol, condition, rate, rng)
        values = np.zeros((len(path), 2))
        values[:, :axes] = path if drawn is None else drawn
        response = np.full_like(values, np.nan)

        stage.person.recentre()
        with stage.trial("tracking", label):
            self._get_ready(label)
            for frame, value in enumerate(values):
                pointed = self._point(stage.person.position)
                stage.draw_target(label, value, seed, frame, probe=self._on_axes(pointed))
                response[frame] = pointed or np.nan
                stage.frame(onset=frame == 0)

        shown = len(stage.times)
        if not shown:
            return self.unseen
        return TrackingRecord(
            time=np.round(np.array(stage.times) - stage.times[0], 6),
            target=path[:shown],
            response=response[:shown, : self._recorded],
            shown=None if drawn is None else drawn[:shown],
        )

    def _get_ready(self, condition: str) -> None:
        """Frames in which the device is lost do not count, so no trial starts without it."""
        stage, frames = self._stage, self._scene.frames(READY)
        deadline = stage.person.now() + GRACE
        while frames:
            stage.draw_mark()
            read = stage.person.latest if stage.person.now() < deadline else stage.person.position
            if probe := self._on_axes(self._point(read)):
                frames -= 1
                for dot in self._scene.probe(condition, probe):
                    stage.draw_cursor(dot, condition)
            stage.flip()

    def _point(self, read: Callable[[], Point | None]) -> Point | None:
        """Where the device puts the probe, in the dimension's unit."""
        self._stage.pressed()
        position, scale = read(), self._scene.per_pixel
        return position and (scale * position[0], scale * position[1])

    def _on_axes(self, value: Point | None) -> Point | None:
        return value and (value[0], value[1] if self._tracking.axes == 2 else 0.0)

    def conclude(self, record: TrackingRecord, progress: str) -> None:
        words, style = self._stage.words, self._tracking.score
        score, lost = self.performance(record), np.isnan(record.response[:, 0]).mean()
        lines = {
            "number": [words("score", score=round(100 * score))],
            "friendly": [words("well_done")],
            "off": [],
        }[style]
        if lost > 0.2:
            lines.append(words("lost_share", percent=round(100 * lost)))
        stars = (lambda: self._draw_stars(score)) if style == "friendly" else None
        self._stage.tell("\n\n".join([*lines, progress]), picture=stars)

    def _draw_stars(self, score: float) -> None:
        """Everyone gets at least one."""
        height = self._scene.rig.resolution[1]
        for star in range(STARS):
            self._star.pos = (star - STARS // 2) * height / 7, 0.36 * height
            self._star.fillColor = "gold" if star <= STARS * score else None
            self._star.draw()

    def performance(self, record: TrackingRecord) -> float:
        """1 for no error; 0 for no better than staying at the centre, as a lost sample does."""
        error = np.nan_to_num(record.response[:, : self._tracking.axes]) - record.target
        if period := self._scene.protocol.period:
            error = (error + period / 2) % period - period / 2
        return max(0.0, float(1 - np.linalg.norm(error) / np.linalg.norm(record.target)))


def _star(radius: float) -> list[Point]:
    angles, radii = np.arange(10) * np.pi / 5, radius * np.resize([1, 0.42], 10)
    return list(zip(radii * np.sin(angles), radii * np.cos(angles), strict=True))
