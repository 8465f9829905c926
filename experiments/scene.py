"""A protocol on one rig: the one place where degrees and seconds become pixels and frames."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.errors import UserError
from ..calibration.rig import Rig
from ..stimuli.blob import MEAN, STEPS, Field, Target, ideal_uncertainty, light
from ..stimuli.dots import DotMotion
from .schema.protocol import Dots, Protocol, Reference

MAX_CLIPPED = 0.05


@dataclass(frozen=True, eq=False)
class Scene:
    """What the screen really shows. ``targets`` are by condition."""

    protocol: Protocol
    rig: Rig
    field: Field
    targets: dict[str, Target]
    motion: DotMotion | None

    @classmethod
    def of(cls, protocol: Protocol, rig: Rig) -> "Scene":
        """Raises UserError if the rig cannot show the protocol."""
        mean = MEAN + rig.grey_scale.pedestal
        targets = {
            condition.label: Target(
                "disc" if isinstance(condition, Reference) else protocol.stimulus.shape,
                condition.width * rig.pixels_per_degree,
                protocol.contrast(condition) * mean,
                noisy=not isinstance(condition, Reference),
            )
            for condition in protocol.tracked
        }
        motion = _motion(protocol.dots, rig) if protocol.dots else None
        scene = cls(protocol, rig, _field(protocol, rig, mean), targets, motion)
        scene._check()
        return scene

    def frames(self, seconds: float) -> int:
        """The nearest number of frames, and at least one for any time at all."""
        return max(round(seconds * self.rig.refresh_rate), int(seconds > 0))

    @property
    def levels(self) -> NDArray[np.uint8]:
        """The rig's grey level for each step of light."""
        return self.rig.grey_scale.levels_for((np.arange(STEPS) + 0.5) / STEPS)

    @property
    def intervals(self) -> tuple[range, range]:
        """The frames of a 2IFC trial's two intervals."""
        timing = self.protocol.two_ifc
        assert timing is not None
        lead, length, gap = map(self.frames, (timing.lead, timing.interval, timing.gap))
        # Both start with new noise, or they would share some where noise is held.
        first = math.ceil(lead / self.field.hold) * self.field.hold
        second = math.ceil((first + length + gap) / self.field.hold) * self.field.hold
        return range(first, first + length), range(second, second + length)

    @property
    def bar_length(self) -> float:
        """Of the confidence bar, in pixels."""
        return 0.6 * min(self.rig.resolution)

    def clipped(self, condition: str) -> float:
        """The share of elements within one width of the target that ask for light out of range.

        It is counted on 20,000 or more elements of real frames.
        """
        target = self.targets[condition]
        side = 2 * math.ceil(target.width / self.field.element)
        patch = Field(side, side, self.field.element, 1, self.field.noise_sd)
        near = np.hypot(*patch.centres) <= target.width
        frames = range(math.ceil(20_000 / near.sum()))
        values = np.array([light(patch, target, (0, 0), [0], frame)[near] for frame in frames])
        return float(np.mean((values < 0) | (values > 1)))

    def shown(self) -> dict[str, Any]:
        """For the sidecar: what rounding to pixels and frames made of the protocol."""
        shown: dict[str, Any] = {"dots_in_pixels": asdict(self.motion)} if self.motion else {}
        if not self.targets:
            return shown
        field, arcmin = self.field, self.rig.arcmin_per_pixel
        blobs = {label: target for label, target in self.targets.items() if target.shape == "blob"}
        return shown | {
            "field_in_pixels": asdict(field),
            "noise_element_arcmin": field.element * arcmin,
            "noise_rate": self.rig.refresh_rate / field.hold,
            "noise_contrast": field.noise_sd / (MEAN + self.rig.grey_scale.pedestal),
            "clipped": {condition: self.clipped(condition) for condition in self.targets},
            "ideal_sigma_arcmin": {
                condition: ideal_uncertainty(field, blob) * arcmin
                for condition, blob in blobs.items()
            },
        }

    def _check(self) -> None:
        sizes = [self.field.size] if self.targets else []
        sizes += [(2 * math.ceil(self.motion.radius),) * 2] if self.motion else []
        for size in sizes:
            if np.any(np.greater(size, self.rig.resolution)):
                needed, screen = (
                    "{:.1f} x {:.1f}".format(*np.divide(pixels, self.rig.pixels_per_degree))
                    for pixels in (size, self.rig.resolution)
                )
                raise UserError(
                    f"The stimulus spans {needed} degrees, and rig {self.rig.name}'s screen only "
                    f"{screen}; make the field or aperture smaller, or sit closer."
                )
        for condition, target in self.targets.items():
            if target.width < self.field.element:
                raise UserError(
                    f"Condition {condition} is narrower than a pixel of rig {self.rig.name}; "
                    "widen it, or sit further away."
                )
            if (clipped := self.clipped(condition)) > MAX_CLIPPED:
                raise UserError(
                    f"On rig {self.rig.name}, {clipped:.0%} of condition {condition}'s target "
                    "would lie beyond black or white; lower contrast and noise_contrast together."
                )


def _field(protocol: Protocol, rig: Rig, mean: float) -> Field:
    """Round to whole pixels and frames, holding contrast² x element area x duration constant."""
    stimulus = protocol.stimulus
    pixels = stimulus.noise_element * rig.pixels_per_degree
    frames = rig.refresh_rate / stimulus.noise_rate
    element, hold = (max(1, round(n)) if stimulus.noise_contrast else 1 for n in (pixels, frames))
    contrast = stimulus.noise_contrast * pixels / element * math.sqrt(frames / hold)
    columns, rows = (
        2 * round(degrees * rig.pixels_per_degree / element / 2) for degrees in stimulus.field
    )
    return Field(columns, rows, element, hold, contrast * mean)


def _motion(dots: Dots, rig: Rig) -> DotMotion:
    sets = max(1, round(dots.replot * rig.refresh_rate))
    return DotMotion(
        radius=dots.aperture / 2 * rig.pixels_per_degree,
        count=max(1, round(dots.density * dots.aperture**2 / rig.refresh_rate)),
        sets=sets,
        step=dots.speed * sets / rig.refresh_rate * rig.pixels_per_degree,
        axis=0 if dots.direction == "left-right" else 1,
        dot_size=max(1, round(dots.dot_size * rig.pixels_per_degree)),
    )
