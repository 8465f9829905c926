"""Showing the participant each target before it counts."""

from dataclasses import replace
from itertools import count

from ...stimuli.shapes import SHAPES
from ..stage import Stage

SPELL = 1.5
"""Seconds without noise, and then with it."""


class Preview:
    """Each different target once a session, at rest. The noise comes and goes, to reveal it."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._seen: set[object] = set()
        self._caption = stage.label("", y=0.41 * stage.scene.rig.resolution[1], share=0.17)

    def unseen(self, conditions: set[str]) -> list[str]:
        """The plainest first. A lab's own stimulus may draw every condition differently."""
        protocol, targets = self._stage.scene.protocol, self._stage.scene.targets
        new = []
        for condition in protocol.tracked if protocol.preview else ():
            target = targets[condition.label]
            own = condition.label if target.shape == "own" else None
            look = protocol.look(condition), target.width, target.noisy, own
            if condition.label in conditions and look not in self._seen:
                self._seen.add(look)
                new.append(condition.label)
        return sorted(new, key=lambda label: -abs(targets[label].amplitude))

    def show(self, condition: str, number: int, total: int) -> None:
        stage, frames = self._stage, count()
        target, (x, _) = stage.scene.pose(condition, (0, 0))
        plain = replace(target, noisy=False)
        apart = target.width * SHAPES[target.shape].reach + min(stage.scene.rig.resolution) / 60

        def picture() -> None:
            frame = next(frames)
            shown = plain if frame // stage.scene.frames(SPELL) % 2 == 0 else target
            stage.painter.draw(stage.scene.fields[condition], shown, (x, 0.0), [0], frame)
            for place in ((x - apart, 0), (x + apart, 0), (x, -apart), (x, apart)):
                stage.draw_mark(place)
            self._caption.draw(stage.words("preview", number=number, total=total))

        stage.tell("", picture=picture)
