"""The steps that need the window, one after another."""

import datetime
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from ..base.toml import read_toml
from .geometry_step import measure_geometry
from .guide import Guide
from .luminance_step import Meter
from .perceptual import estimate_by_eye
from .photometers import Photometer, SimulatedPhotometer
from .pointer_step import measure_pointer
from .rig import Corner, Luminance, Measurement, Rig
from .store import save_rig
from .timing_step import measure_timing

STEPS = ("geometry", "luminance", "verify", "timing", "pointer")


@dataclass
class GuidedSteps:
    """The window and the instruments that the steps share."""

    guide: Guide
    screen: int
    photometer: str | Photometer | None
    corner: Corner
    on_flash: Callable[[], object] | None
    _meter: Meter | None = None

    def run(self, rig: Rig, steps: Collection[str], draft: Path) -> Rig:
        """Each finished step goes to ``draft``, from which an interrupted calibration resumes."""
        done = self._resumed(draft, steps)
        rig = rig.model_copy(update=done)

        def keep(section: str, measurement: Measurement) -> Rig:
            done[section] = measurement
            save_rig(Rig(name=rig.name).model_copy(update=done), draft)
            return rig.model_copy(update=done)

        todo = set(steps) - done.keys()
        if "geometry" in todo:
            rig = keep("geometry", measure_geometry(self.guide, rig.geometry, self.screen))
        if "luminance" in todo:
            rig = keep("luminance", self._luminance())
        if "verify" in todo or ("luminance" in steps and self._can_verify(rig.grey_scale)):
            rig = keep("luminance", self._aimed_meter().verify(rig.grey_scale))
        if "timing" in todo:
            rig = keep("timing", measure_timing(self.guide, rig.timing, self.corner, self.on_flash))
        if "pointer" in todo:
            rig = keep("pointer", measure_pointer(self.guide))
        return rig

    def _resumed(self, draft: Path, steps: Collection[str]) -> dict[str, Measurement]:
        if not draft.exists():
            return {}
        done = {key: value for key, value in read_toml(draft, Rig) if key in steps and value}
        if not done:
            return {}
        date = datetime.date.fromtimestamp(draft.stat().st_mtime)
        self.guide.show(
            "Unfinished calibration",
            f"On {date} you finished: {', '.join(done)}.\n"
            "K: keep that and go on.    A: measure it again.",
        )
        return done if self.guide.wait({"k", "a"}) == "k" else {}

    def _luminance(self) -> Luminance:
        if self.photometer is None:
            self.guide.show(
                "Luminance",
                "Do you have a photometer?\n"
                "Y: yes, I will type its readings.    N: no, estimate gamma by eye.",
            )
            self.photometer = "typed" if self.guide.wait({"y", "n"}) == "y" else "none"
        if self.photometer == "none":
            return estimate_by_eye(self.guide)
        return self._aimed_meter().measure()

    def _can_verify(self, luminance: Luminance) -> bool:
        """Whether fresh or resumed readings await a second measurement of their own kind."""
        alike = (self.photometer == "simulated") == (luminance.source == "simulated")
        waiting = luminance.readings is not None and luminance.verification is None
        return waiting and alike and self.photometer != "none"

    def _aimed_meter(self) -> Meter:
        if self._meter is None:
            if self.photometer == "simulated":
                self._meter = Meter(self.guide, SimulatedPhotometer(self.guide))
            else:
                device = None if isinstance(self.photometer, str) else self.photometer
                self._meter = Meter(self.guide, device)
                self._meter.aim()
        return self._meter
