"""The protocol: what a session shows, in degrees and seconds, for any rig."""

import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ...base.errors import UserError
from ...base.files import write_atomically
from ...base.toml import TomlTable, did_you_mean, read_toml, validate
from .records import TaskName

ARCMIN = 60.0
"""Arcmin in a degree."""
MOUSE_GAZE = "eyetracker.hw.mouse.EyeTracker"


def _degrees(value: Any) -> Any:
    """A number is in degrees; text such as "11 arcmin" carries its unit."""
    if not isinstance(value, str):
        return value
    angle = re.fullmatch(r"\s*(\d*\.?\d+)\s*(arcmin|deg)\s*", value.lower())
    if angle is None:
        raise ValueError('write a number of degrees, such as 0.25, or text such as "15 arcmin"')
    return float(angle[1]) / (ARCMIN if angle[2] == "arcmin" else 1.0)


def _distinct(sizes: tuple[float, ...]) -> tuple[float, ...]:
    if len({round(size * ARCMIN, 4) for size in sizes} - {0}) < 2:
        raise ValueError("a slope needs offsets of at least two sizes above 0; add some")
    return sizes


Degrees = Annotated[float, Field(gt=0, le=120), BeforeValidator(_degrees)]
DegreesOrZero = Annotated[float, Field(ge=0, le=120), BeforeValidator(_degrees)]
Seconds = Annotated[float, Field(gt=0, le=10)]
Pause = Annotated[float, Field(ge=0, le=10)]
Share = Annotated[float, Field(ge=0, le=1)]
Contrast = Annotated[float, Field(gt=0, le=1)]
Count = Annotated[int, Field(ge=1, le=5000)]
Offsets = Annotated[tuple[DegreesOrZero, ...], Field(max_length=50), AfterValidator(_distinct)]
DeviceName = Literal["mouse", "leap", "gaze"]


class Stimulus(TomlTable):
    """The one stimulus of tracking and 2IFC. Contrasts are relative to the mean luminance."""

    shape: Literal["blob", "disc"] = "blob"
    field: tuple[Degrees, Degrees] = (8.0, 4.0)
    contrast: Contrast = 0.32
    falloff: float = Field(default=2.0, ge=0, le=4)
    noise_contrast: float = Field(default=0.16, ge=0, le=0.5)
    noise_element: Degrees = 3 / ARCMIN
    noise_rate: float = Field(default=60.0, ge=1, le=500)
    cursor: DegreesOrZero = 5 / ARCMIN


class Condition(TomlTable):
    """``width`` is a blob's SD or a disc's radius. The rest override their section's value."""

    width: Degrees
    name: str | None = Field(default=None, pattern=r"^[A-Za-z0-9]([\w .-]{0,38}\w)?$")
    contrast: Contrast | None = None
    step_sd: Degrees | None = None
    offsets: Offsets | None = None

    @property
    def label(self) -> str:
        return self.name or f"{self.width * ARCMIN:.4g}"


class Reference(Condition):
    """A plainly visible disc with no noise. ``jitter`` is in degrees per 1/60 s."""

    jitter: DegreesOrZero = 0.0


class References(TomlTable):
    """Two tracking conditions: one measures the hand, and one, with jitter, the scale of sigma."""

    trials: Count = 8
    width: Degrees = 8 / ARCMIN
    contrast: Contrast = 0.9
    jitter: DegreesOrZero = 15 / ARCMIN


class TaskSettings(TomlTable):
    """``trials`` is per condition (for dots, per coherence); ``practice`` is in all."""

    trials: Count
    block: Count
    practice: int = Field(ge=0, le=200)
    instructions: str | None = Field(default=None, max_length=800)


class ThresholdSettings(TaskSettings):
    """A condition ends early once its 95% interval is within ± ``precision`` of its threshold."""

    precision: float | None = Field(default=None, gt=0, lt=1)
    min_trials: Count

    @model_validator(mode="after")
    def _can_end_early(self) -> Self:
        if self.precision and self.trials <= self.min_trials:
            raise ValueError(
                f"no condition can end early with {self.trials} trials and min_trials = "
                f"{self.min_trials}; raise trials, which is the most that a condition gets"
            )
        return self


class ChoiceSettings(TaskSettings):
    """``confidence`` is asked after the answer, or wagered through a sure option."""

    confidence: Literal["none", "rating", "bar", "sure"] = "none"
    rating_levels: int = Field(default=4, ge=2, le=9)
    sure_share: Share = 0.5
    sure_reward: float = Field(default=2 / 3, gt=0, lt=1)
    feedback: bool = True
    pause: Pause = 0.4


class Tracking(ThresholdSettings):
    """``step_sd`` is per square root of a second; the last three shape the centre-seeking path."""

    trials: Count = 10
    block: Count = 5
    practice: int = Field(default=2, ge=0, le=200)
    min_trials: Count = 10
    duration: float = Field(default=20.0, ge=3, le=600)
    axes: Literal[1, 2] = 1
    path: Literal["walk", "centre-seeking"] = "walk"
    step_sd: Degrees = 0.17
    spread: Degrees = 1.0
    period: float = Field(default=4.0, ge=0.5, le=60)
    damping: float = Field(default=0.7, ge=0.05, le=5)


class TwoInterval(ThresholdSettings, ChoiceSettings):
    """``offsets`` are unsigned: each is shown to both sides."""

    trials: Count = 160
    block: Count = 40
    practice: int = Field(default=10, ge=0, le=200)
    min_trials: Count = 80
    method: Literal["adaptive", "constant"] = "adaptive"
    offsets: Offsets | None = None
    easy_share: Share = 0.1
    rove: DegreesOrZero = 0.5
    lead: Pause = 0.2
    interval: Seconds = 0.25
    gap: Pause = 0.1


class Dots(ChoiceSettings):
    """Random-dot motion. With no ``durations`` (shortest, longest) the answer ends the trial."""

    trials: Count = 60
    block: Count = 60
    practice: int = Field(default=10, ge=0, le=200)
    coherences: tuple[Share, ...] = Field(
        default=(0.0, 0.032, 0.064, 0.128, 0.256, 0.512), min_length=1
    )
    direction: Literal["left-right", "up-down"] = "left-right"
    durations: tuple[Seconds, Seconds] | None = None
    delay: Pause = 0.0
    timeout: Seconds = 5.0
    aperture: Degrees = 5.0
    density: float = Field(default=16.7, gt=0, le=500)
    speed: Degrees = 5.0
    dot_size: Degrees = 0.08
    replot: float = Field(default=0.05, gt=0, le=0.2)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.durations and self.durations[0] > self.durations[1]:
            raise ValueError("durations is [shortest, longest]; swap them")
        if self.confidence == "sure" and self.durations is None:
            raise ValueError('confidence = "sure" is revealed after the motion; give durations')
        return self


class Gaze(TomlTable):
    """An ioHub eye tracker: its device class, and the settings that its documentation lists."""

    tracker: str = Field(default=MOUSE_GAZE, pattern=r"^eyetracker(\.\w+)+$")
    settings: dict[str, Any] = Field(default_factory=dict)

    @property
    def simulated(self) -> bool:
        return self.tracker == MOUSE_GAZE


class Protocol(TomlTable):
    """A whole session. A task runs if its section is present."""

    name: str = "protocol"
    device: DeviceName = "mouse"
    order: Literal["counterbalanced", "tracking-first", "2ifc-first"] = "counterbalanced"
    fit_in_breaks: bool = False
    stimulus: Stimulus = Stimulus()
    conditions: tuple[Condition, ...] = Field(default=(), max_length=50)
    tracking: Tracking | None = None
    references: References | None = None
    two_ifc: TwoInterval | None = None
    dots: Dots | None = None
    gaze: Gaze = Gaze()

    @property
    def tasks(self) -> dict[TaskName, TaskSettings]:
        sections: dict[TaskName, TaskSettings | None] = {
            "tracking": self.tracking,
            "2ifc": self.two_ifc,
            "dots": self.dots,
        }
        return {name: section for name, section in sections.items() if section}

    @property
    def tracked(self) -> tuple[Condition, ...]:
        """The conditions of the tracking task, the references last."""
        if not (self.tracking and (own := self.references)):
            return self.conditions
        plain = Reference(name="reference", width=own.width, contrast=own.contrast)
        jittered = plain.model_copy(update={"name": "jitter", "jitter": own.jitter})
        return (*self.conditions, plain, jittered) if own.jitter else (*self.conditions, plain)

    def trials(self, task: TaskName, condition: Condition) -> int:
        if self.references and isinstance(condition, Reference):
            return self.references.trials
        return self.tasks[task].trials

    def jitter_per_frame(self, condition: Condition, frame_rate: float) -> float:
        """In arcmin. Faster frames average more of it away, so each gets more."""
        jitter = condition.jitter if isinstance(condition, Reference) else 0.0
        return jitter * ARCMIN * math.sqrt(frame_rate / 60)

    def condition(self, label: str) -> Condition:
        return next(condition for condition in self.tracked if condition.label == label)

    def contrast(self, condition: Condition) -> float:
        """The peak contrast: the stimulus's for the narrowest, falling as 1 / width^falloff."""
        narrowest = min(other.width for other in self.conditions)
        falling = self.stimulus.contrast * (narrowest / condition.width) ** self.stimulus.falloff
        return condition.contrast or falling

    def step_sd(self, condition: Condition) -> float:
        """The walk's SD in degrees per square root of a second."""
        return condition.step_sd or (self.tracking or Tracking()).step_sd

    def step_per_frame(self, condition: Condition, frame_rate: float) -> float:
        """The SD of the walk's steps, in arcmin."""
        return self.step_sd(condition) * ARCMIN / frame_rate**0.5

    def offsets(self, condition: Condition) -> tuple[float, ...]:
        """The signed 2IFC offsets in arcmin.

        By default they fall from twice the width in steps of √2 over seven octaves, which spans
        an ideal observer and a poor one.
        """
        sizes = condition.offsets or (self.two_ifc or TwoInterval()).offsets
        sizes = sizes or tuple(2 * condition.width * 2 ** (-step / 2) for step in range(15))
        signed = {round(sign * size * ARCMIN, 4) + 0.0 for size in sizes for sign in (-1, 1)}
        return tuple(sorted(signed))

    @property
    def adaptive_grids(self) -> dict[str, tuple[float, ...]]:
        """The offsets by condition, if an adaptive procedure chooses among them."""
        if self.two_ifc is None or self.two_ifc.method != "adaptive":
            return {}
        return {condition.label: self.offsets(condition) for condition in self.conditions}

    def room(self, condition: Condition) -> tuple[float, float]:
        """How far from the centre, in degrees, the target still lies wholly on the field."""
        margin = condition.width * (2.5 if self.stimulus.shape == "blob" else 1.0)
        if isinstance(condition, Reference):
            margin = condition.width + 4 * condition.jitter
        return self.stimulus.field[0] / 2 - margin, self.stimulus.field[1] / 2 - margin

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.tasks:
            raise ValueError("there is no task; add a [tracking], [two_ifc] or [dots] section")
        if (self.tracking or self.two_ifc) and not self.conditions:
            raise ValueError("there is no condition; add a [[conditions]] section with a width")
        labels = [condition.label for condition in self.tracked]
        for condition in self.tracked:
            if labels.count(condition.label) > 1:
                raise ValueError(f"two conditions are called {condition.label}; give each a name")
            self._check_geometry(condition)
        return self

    def _check_geometry(self, condition: Condition) -> None:
        stimulus = self.stimulus
        noisy = stimulus.noise_contrast and not isinstance(condition, Reference)
        if noisy and stimulus.noise_element > condition.width / 2:
            raise ValueError(
                f"noise_element ({stimulus.noise_element:.3g} deg) is too coarse for condition "
                f"{condition.label}; make it at most half the width"
            )
        reach = [0.0, 0.0]
        if tracking := self.tracking:
            walk = 2 * self.step_sd(condition) * math.sqrt(tracking.duration)
            excursion = walk if tracking.path == "walk" else 4 * tracking.spread
            reach[: tracking.axes] = [excursion] * tracking.axes
        if self.two_ifc and not isinstance(condition, Reference):
            reach[0] = max(reach[0], self.two_ifc.rove + self.offsets(condition)[-1] / ARCMIN)
        short = [max(0.0, a - b) for a, b in zip(reach, self.room(condition), strict=True)]
        if any(short):
            wide, high = (
                math.ceil(10 * (size + 2 * lack)) / 10
                for size, lack in zip(stimulus.field, short, strict=True)
            )
            raise ValueError(
                f"the target of condition {condition.label} (width {condition.width:.3g} deg) "
                f"would leave the field; set field = [{wide}, {high}] or more, or make the "
                "target smaller or its moves shorter"
            )


PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}
ProtocolSource = Protocol | dict[str, Any] | str | Path


def load_protocol(source: ProtocolSource = "standard") -> Protocol:
    """Read and validate a TOML file, a preset by its name, or a dict with a file's keys."""
    if isinstance(source, Protocol | dict):
        return validate(source, Protocol, "The protocol")
    if isinstance(source, str) and source.lower() in PRESETS:
        return read_toml(PRESETS[source.lower()], Protocol)
    path = Path(source).expanduser()
    if not path.exists():
        choices = [*PRESETS, *map(str, sorted(path.parent.glob("*.toml")))]
        raise UserError(
            f"{source} is neither a file nor a preset; {did_you_mean(str(path), choices)}"
        )
    return read_toml(path, Protocol)


def write_preset(name: str, path: Path) -> None:
    """Copy a preset, with its comments, to a new file."""
    if name.lower() not in PRESETS:
        raise UserError(f"There is no preset {name!r}; {did_you_mean(name, PRESETS)}")
    if path.exists():
        raise UserError(f"{path} exists already; name another file.")
    write_atomically(path, PRESETS[name.lower()].read_bytes())
