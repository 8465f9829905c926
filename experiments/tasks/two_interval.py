"""Two-interval position discrimination: did the second target lie left or right of the first?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..plan import Planned
from ..schema.protocol import ARCMIN
from ..schema.records import KEPT, TwoIntervalRecord
from ..stage import Stage
from .adaptive import AdaptiveOffsets
from .answers import Answer, Questions
from .task import TrialTask


class TwoIntervalTask(TrialTask[TwoIntervalRecord]):
    """``earlier`` are the session's trials so far, for the adaptive procedure to go on from."""

    unseen = TwoIntervalRecord()

    def __init__(self, stage: Stage, earlier: pd.DataFrame) -> None:
        self._stage, self._scene = stage, stage.scene
        protocol = stage.scene.protocol
        assert protocol.two_ifc is not None
        self._rove = protocol.two_ifc.rove * ARCMIN
        self._questions = Questions(stage, protocol.two_ifc, ("left", "right"))
        self._adaptive = {
            condition: AdaptiveOffsets(grid, protocol.two_ifc.easy_share)
            for condition, grid in protocol.adaptive_grids.items()
        }
        for row in earlier.itertuples():
            self._learn(row)
        self.instructions = (
            f"A bright {protocol.stimulus.shape} will flash twice.\n\nWas the second flash left "
            f"or right of the first? Answer with the arrow keys.\n\n{self._questions.instructions}"
        )

    def present(self, planned: Planned, seed: Sequence[int]) -> TwoIntervalRecord:
        stage, rng = self._stage, np.random.default_rng(seed)
        reference = round(rng.uniform(-self._rove, self._rove), 4)
        level = planned.signal
        if level is None:
            level = self._adaptive[planned.condition].next_level(rng)
        first, second = self._scene.intervals
        target, answer = self._scene.targets[planned.condition], Answer()

        with stage.trial("2ifc", planned.condition):
            stage.fixate()
            for frame in range(second.stop):
                visible = target if frame in first or frame in second else None
                x = (reference + level * (frame in second)) / self._scene.rig.arcmin_per_pixel
                stage.painter.draw(visible, (x, 0.0), seed, frame)
                stage.frame(onset=frame in (first.start, second.start))
                stage.pressed()
            self._questions.draw_prompt(planned.sure_offered)
            stage.timed_flip()
            stage.pressed()  # A key from before that flip is not an answer either.
            answer = self._questions.wait(planned.sure_offered, since=stage.times[-1])

        return TwoIntervalRecord(
            level=level,
            reference=reference,
            response=answer.side,
            rt=answer.rt,
            **self._questions.columns(answer, level, planned.sure_offered, rng),
        )

    def conclude(self, record: TwoIntervalRecord, progress: str) -> None:
        self._learn(record)
        self._questions.give_feedback(record)

    def _learn(self, trial: TwoIntervalRecord) -> None:
        """Trials with a sure option are passed over: those answered are the easier ones."""
        if self._adaptive and trial.status in KEPT and trial.sure_offered != 1:
            assert trial.level is not None and trial.response is not None
            self._adaptive[trial.condition].update(trial.level, int(trial.response))
