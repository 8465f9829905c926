"""Judging the direction of random-dot motion, after a fixed time or as soon as one can."""

from collections.abc import Sequence

import numpy as np

from ..plan import Planned
from ..schema.records import DotsRecord
from ..stage import Stage
from .answers import Answer, Questions
from .task import TrialTask

FIXATION = (0.3, 0.6)
"""The wait before the motion, in seconds. It varies, so that the onset cannot be timed."""


class DotsTask(TrialTask[DotsRecord]):
    unseen = DotsRecord()

    def __init__(self, stage: Stage) -> None:
        self._stage, self._scene = stage, stage.scene
        assert stage.scene.protocol.dots is not None and stage.scene.motion is not None
        self._dots, self._motion = stage.scene.protocol.dots, stage.scene.motion
        sides = ("left", "right") if self._dots.direction == "left-right" else ("down", "up")
        words, direction = stage.words, self._dots.direction.replace("-", "_")
        self._questions = Questions(stage, self._dots, sides, words(f"ask_{direction}"))
        when = words("dots_when_asked" if self._dots.durations else "dots_at_once")
        self.instructions = "\n\n".join(
            [words(f"dots_{direction}"), when, self._questions.instructions]
        )

    def present(self, planned: Planned, seed: Sequence[int]) -> DotsRecord:
        stage, rng, fixed = self._stage, np.random.default_rng(seed), self._dots.durations
        assert planned.signal is not None
        frames = self._scene.frames(_duration(*fixed, rng) if fixed else self._dots.timeout)
        positions, answer = self._motion.positions(planned.signal, frames, rng), Answer()

        with stage.trial("dots", ""):
            stage.fixate(rng.uniform(*FIXATION))
            for frame, dots in enumerate(positions):
                stage.draw_dots(dots)
                stage.draw_mark()
                stage.frame(onset=frame == 0)
                # A key that comes with the first frame was pressed before anything was seen.
                if press := stage.pressed(() if fixed or not frame else self._questions.sides):
                    break
            stage.draw_mark()
            stage.timed_flip()
            if fixed:
                stage.wait(self._dots.delay)
                self._questions.draw_prompt(planned.sure_offered)
                stage.flip()
                answer = self._questions.wait(planned.sure_offered, since=stage.times[0])
            elif press:
                answer = self._questions.answer(press, since=stage.times[0])

        return DotsRecord(
            strength=planned.signal,
            choice=answer.side,
            rt=None if fixed else answer.rt,
            duration=frames / self._scene.rig.refresh_rate if fixed else None,
            **self._questions.columns(answer, planned.signal, planned.sure_offered, rng),
        )

    def conclude(self, record: DotsRecord, progress: str) -> None:
        self._questions.give_feedback(record)

    def performance(self, record: DotsRecord) -> float:
        return record.correct or 0


def _duration(shortest: float, longest: float, rng: np.random.Generator) -> float:
    """A truncated exponential, so that the time gone by says little about when it will end."""
    scale = (longest - shortest) / 3
    return shortest - scale * float(np.log1p(rng.random() * np.expm1(-3.0)))
