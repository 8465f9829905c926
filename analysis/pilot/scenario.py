"""What a pilot simulates: a protocol, and an observer given as numbers or as an earlier fit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.errors import UserError
from ...base.toml import did_you_mean, validate
from ...experiments.hands import UNIT
from ...experiments.schema.protocol import ARCMIN, Protocol, load_protocol
from ..core.data import TrackingData, Trial
from ..core.limits import MOST_FRAMES, check_range
from ..core.wording import counted, listing, number
from ..simulation.session import HAND, SimulatedObserver, tracking_trials
from ..tracking.models import find_model
from .earlier_fit import read_earlier_fit

if TYPE_CHECKING:
    from ..thresholds.results import Analysis

PAPER_ACTOR = {"sigma_m": 0.66, "sigma_p": 4.0, "c": 0.5, "sigma_s": 1.06, "sigma_v": 0.53}
"""Figure 3A's observer, in arcmin for the standard protocol's step of 1.32."""
PAPER_RANGES = {
    "sigma": (0.5, 100.0),
    "sigma_m": (0.05, 1.0),
    "sigma_p": (0.5, 50.0),
    "c": (0.05, 2.0),
    "sigma_s": (0.1, 2.0),
    "sigma_v": (0.1, 2.0),
}
"""Appendix 3's observers for parameter recovery; the next two are for model recovery."""
PAPER_SIGMA = 6.0
PAPER_FIXED = {"sigma_p": 1.0, "sigma_s": 0.1, "sigma_v": 10.0}
TRAITS = {"lag": (0.0, 0.55), "offset": (-600.0, 600.0), "pixel": (0.0, 60.0), "lapse": (0.0, 0.5)}
"""What a simulated observer has besides its model's parameters, with the allowed ranges."""


@dataclass(frozen=True)
class ExpectedObserver:
    """The observer to plan for. Numbers override the earlier fit, and that overrides defaults.

    Attributes:
        sigma: Per frame, in arcmin or the unit of the protocol's dimension: one number, one for
            each condition in the protocol's order, or one by label. By default a guess: (width in
            arcmin)² / 24, or four of the target's steps on another dimension.
        model: A ready tracking model; by default the earlier fit's headline, or ``inertial``.
        parameters: The model's other parameters in that unit and seconds, and ``lag`` (s),
            ``offset``, ``pixel`` (the cursor's step) and ``lapse`` (the share of 2IFC guesses).
        fit: An earlier analysis, or the folder that it was saved in.
        participant: Whose fit to take, if it has several.
        arcmin_per_unit: Converts an earlier fit that is in another unit.
        frame_rate: In Hz; by default the earlier fit's, or 60.
    """

    sigma: float | Sequence[float] | Mapping[str, float] | None = None
    model: str | None = None
    parameters: Mapping[str, float] = field(default_factory=dict)
    fit: Analysis | str | Path | None = None
    participant: str | None = None
    arcmin_per_unit: float | None = None
    frame_rate: float | None = None


@dataclass(frozen=True)
class Scenario:
    """``choice_sigma`` holds the conditions in which an earlier 2IFC fit gave its own sigma."""

    protocol: Protocol
    observer: SimulatedObserver
    frame_rate: float = 60.0
    origin: str = ""
    choice_sigma: Mapping[str, float] = field(default_factory=dict)

    @property
    def labels(self) -> list[str]:
        return [condition.label for condition in self.protocol.conditions]

    @property
    def unit(self) -> str:
        return self.protocol.dimension.unit

    def with_observer(self, **changes: Any) -> Scenario:
        return replace(self, observer=replace(self.observer, **changes))

    def with_model(self, model: str) -> Scenario:
        """The same observer as another model: what it lacks takes typical values."""
        own = self.observer.parameters
        typical = typical_parameters(model, self.protocol)
        loses_readout = "sigma_r" in own and "sigma_r" not in typical
        return self.with_observer(
            model=model,
            parameters={name: own.get(name, value) for name, value in typical.items()},
            pixel=0.0 if loses_readout else self.observer.pixel,
        )

    def only(self, label: str) -> Scenario:
        """One of the conditions."""
        conditions = {"conditions": (self.protocol.condition(label),)}
        return replace(self, protocol=self.protocol.model_copy(update=conditions))

    def with_trials(self, trials: int) -> Scenario:
        """So many tracking trials in each condition."""
        check_range("--trials", trials, 1, 5000)
        tracking = self.protocol.tracking
        if tracking is None:
            raise UserError("This pilot simulates tracking: add [tracking] to the protocol.")
        frames = trials * len(self.labels) * tracking.axes * tracking.duration * self.frame_rate
        if frames > MOST_FRAMES:
            raise UserError(
                f"{trials} trials a condition make {frames:,.0f} frames, and a simulated data set "
                f"holds at most {MOST_FRAMES:,}. Give fewer --trials."
            )
        changed = {"tracking": tracking.model_copy(update={"trials": trials})}
        return replace(self, protocol=self.protocol.model_copy(update=changed))

    def simulate(self, seed: int) -> TrackingData:
        """The tracking trials of one session, as a reader would give them."""
        tracking = self.protocol.tracking
        assert tracking is not None
        records = tracking_trials(self.protocol, self.observer, self.frame_rate, seed)
        trials = tuple(Trial(r.target, r.response, r.condition, str(r.trial)) for r in records)
        axes = ("x", "y")[: tracking.axes]
        return TrackingData(trials, self.frame_rate, self.unit, axes, tracking.path)

    def describe(self) -> list[tuple[str, str]]:
        """Items and values for a report."""
        observer = self.observer
        others = {**observer.parameters, **{name: getattr(observer, name) for name in TRAITS}}
        return [
            ("Protocol", f"{self.protocol.name}, at {self.frame_rate:g} Hz"),
            ("Observer", f"The {observer.model} model. {self.origin}"),
            (f"σ ({self.unit})", "; ".join(f"{c}: {number(s)}" for c, s in observer.sigma.items())),
            (
                f"Others ({self.unit}, s)",
                ", ".join(f"{name} = {v:.3g}" for name, v in others.items()),
            ),
        ]


def make_scenario(
    protocol: Protocol | str | Path | None, expected: ExpectedObserver | None
) -> Scenario:
    """Check the user's protocol and observer, and fill in what they leave open."""
    if not isinstance(protocol, Protocol):
        protocol = load_protocol(protocol or "standard")
    if not (protocol.tracking or protocol.two_ifc):
        raise UserError("A pilot simulates tracking and 2IFC: give a protocol with one of them.")
    expected = expected or ExpectedObserver()
    labels = [condition.label for condition in protocol.conditions]
    given = {name.strip().lower(): value for name, value in expected.parameters.items()}
    model, frame_rate = expected.model and expected.model.strip().lower(), expected.frame_rate
    sigma = {c.label: (c.width * ARCMIN) ** 2 / 24 for c in protocol.conditions}
    origin = "σ is a guess from each width: give your own with --sigma or --fit."
    unit, scale = protocol.dimension.unit, _scale(protocol)
    if not protocol.dimension.is_position:
        sigma = dict.fromkeys(labels, 4 * UNIT * scale)
        origin = "σ is a guess from the target's steps: give your own with --sigma or --fit."
    fitted: dict[str, float] = {}
    choice_sigma: dict[str, float] = {}

    if expected.fit is not None:
        earlier = read_earlier_fit(
            expected.fit, expected.participant, model, expected.arcmin_per_unit, unit
        )
        if frame_rate and abs(frame_rate / earlier.frame_rate - 1) > 0.02:
            raise UserError(
                f"The earlier fit's parameters are per frame at {earlier.frame_rate:.4g} Hz, not "
                f"{frame_rate:g}. Leave --frame-rate out."
            )
        model, frame_rate = model or earlier.model, earlier.frame_rate
        sigma, choice_sigma = earlier.choice_sigma | earlier.sigma, earlier.choice_sigma
        # The cursor's coarseness is already in the fitted noise.
        fitted = earlier.parameters | ({"pixel": 0.0} if earlier.model else {})
        origin = f"From the earlier fit of participant {earlier.participant}."
        if earlier.doubtful:
            origin += f" Its σ is in doubt in condition {listing(earlier.doubtful)}."
    elif expected.participant or expected.arcmin_per_unit is not None:
        raise UserError("--participant and --arcmin-per-unit describe an earlier fit: add --fit.")
    if expected.sigma is not None:
        sigma, choice_sigma = _by_label(expected.sigma, labels), {}
        origin = "σ is as given." + (f" The rest is f{origin[1:]}" if fitted else "")
    if missing := [label for label in labels if label not in sigma]:
        raise UserError(
            f"There is no σ for condition {listing(missing)}, only for {listing(sigma)}. Give "
            "--sigma one number for each condition of the protocol."
        )

    frame_rate = 60.0 if frame_rate is None else frame_rate
    check_range("--frame-rate", frame_rate, 10, 500, " Hz")
    for label in labels:
        check_range("--sigma", sigma[label], 0.01, 2000, f" {unit}")
    for name, value in given.items():
        check_range(name, value, *TRAITS.get(name, (1e-4 if name == "tau" else 0.0, 1e4)))
    model = model or "inertial"
    parameters = typical_parameters(model, protocol)
    for name in given.keys() - parameters.keys() - TRAITS.keys():
        remedy = "use --sigma." if name == "sigma" else did_you_mean(name, [*parameters, *TRAITS])
        raise UserError(f"The {model} observer has no --parameter {name}; {remedy}")
    # Only a model with read-out noise describes a cursor that moves in whole pixels.
    pixel = scale * SimulatedObserver.pixel if "sigma_r" in parameters else 0.0
    values = {"offset": scale * SimulatedObserver.offset, "pixel": pixel} | fitted | given
    traits: dict[str, Any] = {name: values[name] for name in TRAITS if name in values}
    observer = SimulatedObserver(
        {label: float(sigma[label]) for label in labels},
        model,
        {name: values.get(name, typical) for name, typical in parameters.items()},
        **traits,
    )
    return Scenario(protocol, observer, frame_rate, origin, choice_sigma)


def typical_parameters(model: str, protocol: Protocol) -> dict[str, float]:
    """A ready model's parameters besides sigma."""
    names = [name for name in find_model(model).parameters if name != "sigma"]
    values = PAPER_ACTOR | (HAND if "tau" in names else {})
    if protocol.tracking and protocol.tracking.path == "centre-seeking":
        values["sigma_p"] = 0.0  # As its fit assumes (Eq. S30).
    lengths = {name for name, each in find_model(model).parameters.items() if each.is_length}
    return {name: values[name] * (_scale(protocol) if name in lengths else 1) for name in names}


def _scale(protocol: Protocol) -> float:
    """A typical hand is known for position. On another dimension it keeps its size in steps."""
    if protocol.dimension.is_position:
        return 1.0
    if protocol.tracking is None:
        return protocol.dimension.defaults["step_sd"] / 60**0.5 / UNIT
    return protocol.step_per_frame(protocol.conditions[0], 60) / UNIT


def paper_scenario(frames: int) -> Scenario:
    """Appendix 3's task: one condition, a step SD of 1, and no lag, offset or rounding."""
    values = {
        "name": "Straub & Rothkopf (2022), Appendix 3",
        "stimulus": {"field": [20, 20]},
        "conditions": [{"name": "paper", "width": 0.25}],
        "tracking": {"duration": frames / 60, "step_sd": 60**0.5 / ARCMIN},
    }
    observer = SimulatedObserver({}, "subjective", {}, lag=0.0, offset=0.0, pixel=0.0)
    return Scenario(validate(values, Protocol, "The paper's protocol"), observer)


def _by_label(
    sigma: float | Sequence[float] | Mapping[str, float], labels: list[str]
) -> dict[str, float]:
    if isinstance(sigma, Mapping):
        return {str(label): value for label, value in sigma.items()}
    values = np.atleast_1d(sigma)
    if len(values) not in (1, len(labels)):
        raise UserError(
            f"--sigma has {len(values)} numbers for {counted(len(labels), 'condition')} "
            f"({listing(labels)}). Give one, or one for each, with decimal points."
        )
    return dict(zip(labels, np.broadcast_to(values, len(labels)).tolist(), strict=True))
