"""Two-interval discrimination: was the second target's value less or more than the first's?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..plan import Planned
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
        self._rove = protocol.two_ifc.rove * protocol.dimension.scale
        question = stage.words(f"ask_{protocol.dimension.kind}")
        self._questions = Questions(stage, protocol.two_ifc, ("left", "right"), question)
        self._adaptive = {
            condition: AdaptiveOffsets(grid, protocol.two_ifc.easy_share)
            for condition, grid in protocol.adaptive_grids.items()
        }
        for row in earlier.itertuples():
            self._learn(row)
        task = stage.words(f"compare_{protocol.dimension.kind}", dimension=protocol.dimension.name)
        self.instructions = f"{task}\n\n{self._questions.instructions}"

    def present(self, planned: Planned, seed: Sequence[int]) -> TwoIntervalRecord:
        stage, rng = self._stage, np.random.default_rng(seed)
        reference = round(rng.uniform(-self._rove, self._rove), 4)
        level = planned.signal
        if level is None:
            level = self._adaptive[planned.condition].next_level(rng)
        first, second = self._scene.intervals(planned.condition)
        answer = Answer()

        with stage.trial("2ifc", planned.condition):
            stage.fixate()
            for frame in range(second.stop):
                value = (reference + level * (frame in second), 0.0)
                visible = frame in first or frame in second
                stage.draw_target(planned.condition, value if visible else None, seed, frame)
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

    def performance(self, record: TwoIntervalRecord) -> float:
        return record.correct or 0

    def _learn(self, trial: TwoIntervalRecord) -> None:
        """Trials with a sure option are passed over: those answered are the easier ones."""
        if self._adaptive and trial.status in KEPT and trial.sure_offered != 1:
            assert trial.level is not None and trial.response is not None
            self._adaptive[trial.condition].update(trial.level, int(trial.response))
