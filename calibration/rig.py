"""The rig: what was measured on one screen, and the units that follow from it."""

import datetime
import math
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from ..base.errors import UserError
from ..base.toml import TomlTable

FORMAT_VERSION = 1
"""Raise it when the file gains a key or a key changes its meaning, and keep reading the old."""
LEVELS = np.arange(256)

Corner = Literal["top-left", "top-right", "bottom-left", "bottom-right"]
Source = Literal["photometer", "typed", "file", "psychopy", "perceptual", "simulated", "assumed"]
Pixels = Annotated[int, Field(ge=100, le=20_000)]
Level = Annotated[int, Field(ge=0, le=255)]
Section = TypeVar("Section", bound="Measurement")


class Measurement(TomlTable):
    """One step of a calibration."""

    date: datetime.date | None = None


class Geometry(Measurement):
    """The size of the picture and its distance from the eye."""

    resolution: tuple[Pixels, Pixels]
    width_cm: float = Field(ge=2, le=1000, description="of the lit picture, without the bezel")
    height_cm: float = Field(ge=2, le=1000)
    distance_cm: float = Field(ge=10, le=2000, description="from the eye to the screen's centre")
    screen: int = Field(default=0, ge=0, description="0 is the first screen")
    fullscreen: bool = True
    confirmed: bool = Field(default=False, description="against the on-screen ruler or bank card")

    @model_validator(mode="after")
    def _possible(self) -> Self:
        columns, rows = self.resolution
        square_height = self.width_cm * rows / columns
        if abs(self.height_cm / square_height - 1) > 0.03:
            raise ValueError(
                f"a picture of {columns} x {rows} square pixels that is {self.width_cm:g} cm wide "
                f"is {square_height:.1f} cm high, not {self.height_cm:g}; measure the lit area "
                "again, and use the screen's native resolution"
            )
        if not 2 <= self.width_degrees <= 140:
            raise ValueError(
                f"a screen {self.width_cm:g} cm wide at {self.distance_cm:g} cm would span "
                f"{self.width_degrees:.0f} degrees; give both in centimetres"
            )
        return self

    @property
    def width_degrees(self) -> float:
        return math.degrees(2 * math.atan(self.width_cm / 2 / self.distance_cm))

    @property
    def pixels_per_cm(self) -> float:
        return self.resolution[0] / self.width_cm

    @property
    def pixels_per_degree(self) -> float:
        """At the centre of the screen. Five degrees out, a pixel subtends 0.8% less."""
        return self.pixels_per_cm * self.distance_cm * math.pi / 180


class Readings(Measurement):
    """Luminances in cd/m² at 8-bit grey levels."""

    levels: tuple[Level, ...] = Field(min_length=2)
    luminances: tuple[float, ...] = Field(description="cd/m²")

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if len(self.levels) != len(self.luminances):
            raise ValueError(
                f"there are {len(self.levels)} levels but {len(self.luminances)} luminances; "
                "give one of each per reading"
            )
        return self


class Luminance(Measurement):
    """How light follows grey level. ``curve``, where there is one, takes the place of ``gamma``."""

    source: Source = "assumed"
    instrument: str | None = None
    gamma: float = Field(ge=0.5, le=4, description="nearest power law; used only without a curve")
    black: float | None = Field(default=None, ge=0, description="cd/m²")
    white: float | None = Field(default=None, gt=0, description="cd/m²")
    curve: tuple[float, ...] | None = Field(
        default=None, min_length=2, description="black (0) to white (1) at evenly spaced levels"
    )
    readings: Readings | None = None
    verification: Readings | None = None

    @model_validator(mode="after")
    def _rising(self) -> Self:
        curve = self.curve
        if curve and (curve[0] != 0 or curve[-1] != 1 or min(np.diff(curve)) < 0):
            raise ValueError("curve must rise from 0 to 1; repeat the luminance step")
        if self.white is not None and self.white <= (self.black or 0):
            raise ValueError("white must be brighter than black; repeat the luminance step")
        return self

    @property
    def table(self) -> NDArray[np.float64]:
        """Linear output, from 0 (black) to 1 (white), at each of the 256 grey levels."""
        if self.curve is None:
            return (LEVELS / 255) ** self.gamma
        return np.interp(LEVELS, np.linspace(0, 255, len(self.curve)), self.curve)

    @property
    def pedestal(self) -> float:
        """Black on the scale of ``table``: luminance is proportional to ``pedestal + table``."""
        if self.black is None or self.white is None:
            return 0.0
        return self.black / (self.white - self.black)

    @property
    def residuals(self) -> NDArray[np.float64] | None:
        """The second measurement's departures from a straight line, as fractions of full scale."""
        if self.verification is None:
            return None
        intended, found = self.table[list(self.verification.levels)], self.verification.luminances
        slope, offset = np.polyfit(intended, found, 1)
        return (found - offset) / slope - intended

    @property
    def linearity_error(self) -> float | None:
        residuals = self.residuals
        return None if residuals is None else float(np.abs(residuals).max())

    def levels_for(self, linear: ArrayLike) -> NDArray[np.uint8]:
        """The grey levels whose output is nearest to ``linear``, which clips at 0 and 1."""
        table = self.table
        return np.searchsorted((table[1:] + table[:-1]) / 2, np.minimum(linear, 1)).astype(np.uint8)


class Timing(Measurement):
    """The refresh, and the delay from a flip to its light."""

    refresh_rate: float = Field(ge=20, le=1000, description="Hz")
    jitter_ms: float | None = Field(
        default=None, ge=0, description="SD of the intervals between flips"
    )
    vsync: bool = True
    latency_ms: float | None = Field(
        default=None, ge=0, le=500, description="flip to light, by photodiode"
    )
    photodiode: Corner | None = Field(default=None, description="where the patch is drawn")


class Pointer(Measurement):
    """How the mouse reaches the program."""

    scale: float = Field(
        default=1.0, gt=0, description="pixels reported per pixel moved; must be 1"
    )
    acceleration: float | None = Field(
        default=None, gt=0, description="travel of a fast stroke over a slow one; 1 is none"
    )
    polling_rate: float | None = Field(default=None, gt=0, description="Hz")


class Rig(TomlTable):
    """A named screen and mouse. A step that has not been measured is None.

    The properties raise a UserError that names the step to run if they need a missing one.
    """

    format_version: int = Field(default=FORMAT_VERSION, ge=1)
    name: str = Field(min_length=1)
    nominal: bool = Field(
        default=False, description="true if the numbers are assumed, for rehearsals"
    )
    geometry: Geometry | None = None
    luminance: Luminance | None = None
    timing: Timing | None = None
    pointer: Pointer | None = None

    @model_validator(mode="before")
    @classmethod
    def _not_newer(cls, values: Any) -> Any:
        """This runs before the keys are checked, since a newer format may have new ones."""
        version = values.get("format_version") if isinstance(values, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise ValueError(
                f"it has format version {version}, and this followspot reads up to "
                f"{FORMAT_VERSION}. Update followspot"
            )
        return values

    @property
    def screen(self) -> Geometry:
        return self._measured(self.geometry, "geometry")

    @property
    def grey_scale(self) -> Luminance:
        return self._measured(self.luminance, "luminance")

    @property
    def refresh_rate(self) -> float:
        return self._measured(self.timing, "timing").refresh_rate

    @property
    def resolution(self) -> tuple[int, int]:
        return self.screen.resolution

    @property
    def pixels_per_degree(self) -> float:
        return self.screen.pixels_per_degree

    @property
    def arcmin_per_pixel(self) -> float:
        return 60 / self.pixels_per_degree

    def command(self, step: str) -> str:
        """The command that repeats one step, for a message."""
        return f"`followspot calibrate --rig {self.name} --step {step}`"

    def _measured(self, section: Section | None, step: str) -> Section:
        if section is None:
            raise UserError(f"Rig {self.name!r} has no {step} yet; run {self.command(step)}.")
        return section


def nominal_rig(
    resolution: tuple[int, int] = (1920, 1080),
    *,
    refresh_rate: float = 60.0,
    arcmin_per_pixel: float = 1.32,
    gamma: float = 2.2,
    fullscreen: bool = True,
) -> Rig:
    """A rig of assumed numbers, for rehearsals and simulations."""
    distance_cm = 70.0
    pixel_cm = distance_cm * math.radians(arcmin_per_pixel / 60)
    return Rig(
        name="nominal",
        nominal=True,
        geometry=Geometry(
            width_cm=resolution[0] * pixel_cm,
            height_cm=resolution[1] * pixel_cm,
            distance_cm=distance_cm,
            resolution=resolution,
            fullscreen=fullscreen,
        ),
        luminance=Luminance(gamma=gamma),
        timing=Timing(refresh_rate=refresh_rate),
    )
