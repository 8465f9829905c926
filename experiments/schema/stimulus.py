"""What a protocol says of the target: how it looks, and the dimension along which it changes."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ...base.toml import TomlTable, did_you_mean
from .values import (
    ARCMIN,
    Amount,
    AmountOrZero,
    Angle,
    Code,
    Colour,
    Contrast,
    Count,
    Degrees,
    DegreesOrZero,
    Offsets,
    Paint,
    Text,
)

ShapeName = Literal["blob", "disc", "gabor", "image", "own"]
Falloff = Annotated[float, Field(ge=0, le=4)]
NoiseContrast = Annotated[float, Field(ge=0, le=0.5)]
NoiseRate = Annotated[float, Field(ge=1, le=500)]
Frequency = Annotated[float, Field(gt=0, le=100)]


class StimulusSettings(TomlTable):
    """The one stimulus of tracking and 2IFC. Contrasts are relative to the mean luminance."""

    shape: ShapeName = "blob"
    field: tuple[Degrees, Degrees] = (8.0, 4.0)
    contrast: Contrast = 0.32
    falloff: Falloff = 2.0
    colour: Colour = (1.0, 1.0, 1.0)
    orientation: Angle = 0.0
    frequency: Frequency = 2.0
    phase: Angle = 0.0
    image: str | None = None
    noise_contrast: NoiseContrast = 0.16
    noise_element: Degrees = 3 / ARCMIN
    noise_rate: NoiseRate = 60.0
    cursor: DegreesOrZero = 5 / ARCMIN
    cursor_colour: Paint = "red"


class Condition(TomlTable):
    """What ``width`` measures depends on the shape. The other keys override their section's."""

    width: Degrees
    name: str | None = Field(default=None, pattern=r"^[A-Za-z0-9]([\w .-]{0,38}\w)?$")
    message: Text | None = None
    trigger: Code | None = None
    step_sd: Amount | None = None
    offsets: Offsets | None = None

    shape: ShapeName | None = None
    field: tuple[Degrees, Degrees] | None = None
    contrast: Contrast | None = None
    falloff: Falloff | None = None
    colour: Colour | None = None
    orientation: Angle | None = None
    frequency: Frequency | None = None
    phase: Angle | None = None
    image: str | None = None
    noise_contrast: NoiseContrast | None = None
    noise_element: Degrees | None = None
    noise_rate: NoiseRate | None = None
    cursor: DegreesOrZero | None = None
    cursor_colour: Paint | None = None

    @property
    def label(self) -> str:
        return self.name or f"{self.width * ARCMIN:.4g}"

    @property
    def overrides(self) -> dict[str, Any]:
        """The stimulus's keys that this condition sets."""
        own = {key: getattr(self, key) for key in StimulusSettings.model_fields}
        return {key: value for key, value in own.items() if value is not None}


class Reference(Condition):
    """A plainly visible disc with no noise. ``jitter`` is in degrees per 1/60 s."""

    jitter: AmountOrZero = 0.0


class References(TomlTable):
    """Two tracking conditions: one measures the hand, and one, with jitter, the scale of sigma."""

    trials: Count = 8
    width: Degrees = 8 / ARCMIN
    contrast: Contrast = 0.6
    jitter: AmountOrZero = 15 / ARCMIN


BUILT_IN: dict[str, dict[str, Any]] = {
    "position": {"unit": "arcmin"},
    "orientation": {"unit": "deg", "range": 180.0},
    "size": {"unit": "percent", "range": 70.0},
}


class Dimension(TomlTable):
    """What is tracked, and what 2IFC asks about. Size is 100 ln(width / the condition's width).

    The target stays within ± ``range``; for position, the field sets the limit. A name that is
    not built in belongs to a lab's own stimulus.
    """

    name: str = Field(pattern=r"^\w[\w -]{0,39}$")
    unit: str = Field(pattern=r"^[^\s$][^\n\t$]{0,19}$")
    range: float = Field(default=1.0, ge=1, le=1e6)
    period: float | None = Field(default=None, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _built_in(cls, values: Any) -> Any:
        given = {"name": values} if isinstance(values, str) else values
        if not isinstance(given, dict):
            return values
        name = str(given.get("name", "")).strip().lower()
        if name in BUILT_IN:
            return BUILT_IN[name] | given | {"name": name}
        if isinstance(values, str):
            raise ValueError(f"{values!r} is not built in; {did_you_mean(name, BUILT_IN)}")
        if "range" not in given:
            raise ValueError("range is missing; say how far from 0 the target may go")
        return values

    @model_validator(mode="after")
    def _keeps_its_unit(self) -> Self:
        if self.name in BUILT_IN and self.unit != (unit := BUILT_IN[self.name]["unit"]):
            raise ValueError(f"{self.name} is always in {unit}; leave unit out")
        if self.period and self.name in ("position", "size"):
            raise ValueError(f"{self.name} does not repeat; leave period out")
        return self

    @property
    def is_position(self) -> bool:
        return self.name == "position"

    @property
    def kind(self) -> str:
        return self.name if self.name in BUILT_IN else "own"

    @property
    def scale(self) -> float:
        """From a protocol's numbers to the recording's unit."""
        return ARCMIN if self.is_position else 1.0

    @property
    def defaults(self) -> dict[str, float]:
        """For the keys whose own defaults are made for position."""
        parts = {"step_sd": 12, "spread": 6, "rove": 8, "jitter": 18}
        return {key: self.range / part for key, part in parts.items() if not self.is_position}
