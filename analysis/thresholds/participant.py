"""Everything that was fitted to one participant."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np

from ...experiments.schema.records import Sidecar
from ..confidence.two_interval import ChoiceConfidence
from ..core.data import Cell, Exclusion, Participant, in_natural_order
from ..core.estimate import Estimate
from ..core.findings import Finding
from ..psychometric.curves import DetectionFit
from ..psychometric.fitting import ChoiceResult
from ..tracking.measures.results import Measures
from ..tracking.results import TrackingResult
from ..tracking.settings import FREE_HAND
from . import doubts
from .comparison import COMPARED_AXIS, Comparison, compare
from .doubts import DOUBTS

PSYCHOMETRIC_MODEL = "psignifit"


@dataclass(frozen=True, eq=False)
class Threshold:
    """One task's per-frame sigma in one condition; ``marks`` say why it is missing or in doubt.

    Detection has no sigma, but the ``level`` at which ``share_correct`` of the answers are right.
    """

    task: Literal["tracking", "2ifc", "detection"]
    model: str
    condition: str
    axis: str
    sigma: Estimate | None
    unit: str
    frame_rate: float
    headline: bool
    marks: tuple[Finding, ...] = ()
    psychometric_sd: Estimate | None = None
    level: Estimate | None = None
    share_correct: float = np.nan

    @property
    def note(self) -> str:
        return "; ".join(dict.fromkeys(finding.kind.mark for finding in self.marks))

    @property
    def doubt(self) -> str:
        """The part of ``note`` that says why the value is not to be relied on, if any."""
        problems = (f for f in self.marks if f.is_problem and f.kind != doubts.NO_INTERVAL)
        return "; ".join(
            dict.fromkeys(f.kind.mark for f in problems if f.kind != doubts.NOT_TRACKED)
        )

    @property
    def sigma_60hz(self) -> Estimate | None:
        """Sigma per 1/60 s: the noise of independent frames averages as their number's root."""
        if self.sigma is None:
            return None
        scaled = self.sigma.scaled(np.sqrt(60 / self.frame_rate))
        return replace(scaled, name="sigma_60hz", condition=self.condition, axis=self.axis)


@dataclass(frozen=True, eq=False, repr=False)
class ParticipantResult:
    """The fits of one participant. A task that they did not do, or that failed, is None.

    Attributes:
        confidence: The analysis of the 2IFC task's ratings or sure option.
        failures: The tasks that could not be fitted, and why.
        true_sigma: By condition, the sigma of a simulated observer.
        measures: The tracking's correlograms, latency, gain and error, which need no model.
        baseline: The condition that contrasts are against; empty for the first.
    """

    participant: Participant
    tracking: TrackingResult | None = None
    choices: ChoiceResult | None = None
    confidence: ChoiceConfidence | None = None
    failures: tuple[Exclusion, ...] = ()
    true_sigma: dict[str, float] = field(default_factory=dict)
    measures: Measures | None = None
    baseline: str = ""

    def __repr__(self) -> str:
        parts = ("measures", "tracking", "choices", "confidence")
        fitted = [name for name in parts if getattr(self, name)]
        return f"<ParticipantResult of {self.name}, with {', '.join(fitted)}>"

    @property
    def name(self) -> str:
        return self.participant.name

    @property
    def person(self) -> str:
        return self.participant.person or self.name

    @property
    def label(self) -> str:
        """The name without the session, which tables have in a column of its own."""
        return self.name.removesuffix(f" (ses-{self.participant.session})")

    @property
    def headline(self) -> str | None:
        """The tracking model that the report leads with."""
        return self.tracking.headline if self.tracking else None

    @property
    def leading_models(self) -> tuple[str, ...]:
        """The headline model and, if it is another, the published method's."""
        names = (self.headline, self.tracking.published) if self.tracking and self.headline else ()
        return tuple(dict.fromkeys(name for name in names if name))

    @property
    def unit(self) -> str:
        parts = (self.tracking, self.measures, self.choices)
        return next((part.data.unit for part in parts if part and part.data.unit), "")

    @cached_property
    def sidecars(self) -> list[Sidecar]:
        """Those of followspot's own recordings; none for other files."""
        return [Sidecar.model_validate(sidecar) for sidecar in self.participant.sidecars]

    @property
    def display_latencies(self) -> list[float]:
        """In ms, as measured on the rigs that the tracking was recorded with."""
        timings = (s.rig.get("timing") or {} for s in self.sidecars if s.task_name == "tracking")
        return sorted({ms for timing in timings if (ms := timing.get("latency_ms")) is not None})

    @property
    def condition_name(self) -> str:
        """What the conditions' labels are, as far as the files say."""
        protocols = [sidecar.protocol for sidecar in self.sidecars if sidecar.protocol]
        if not protocols:
            sources = self.participant.sources
            is_bonnens = sources and all(source.lower().endswith(".mat") for source in sources)
            is_bonnens = is_bonnens and len(self.conditions) > 1 and not self.participant.unmodelled
            return "Blob width" if is_bonnens else "Condition"
        if any(condition.get("name") for p in protocols for condition in p["conditions"]):
            return "Condition"
        shapes = {
            c.get("shape") or p["stimulus"]["shape"] for p in protocols for c in p["conditions"]
        }
        names = {"blob": "Blob width", "disc": "Disc radius", "gabor": "Gabor SD"}
        return f"{names.get(min(shapes) if len(shapes) == 1 else '', 'Width')} (arcmin)"

    @cached_property
    def thresholds(self) -> tuple[Threshold, ...]:
        """Every model's thresholds, then the 2IFC ones."""
        return tuple(replace(t, marks=self._marks(t)) for t in self._unmarked())

    def _unmarked(self) -> Iterator[Threshold]:
        if self.tracking:
            fits, data, untracked = self.tracking.fits, self.tracking.data, self.tracking.untracked
            for (name, fit), axis, condition in product(fits.items(), data.axes, data.conditions):
                is_reference = condition in data.references
                if is_reference and name != FREE_HAND:
                    continue
                sigma = None if (condition, axis) in untracked else fit.sigma[condition, axis]
                scale = data.unit, data.frame_rate
                leads = name == self.headline and not is_reference
                yield Threshold("tracking", name, condition, axis, sigma, *scale, leads)
        if choices := self.choices:
            for condition, curve in choices.fits.items():
                measured = curve.sigma, choices.data.unit, choices.frame_rate, True
                own = Threshold("2ifc", PSYCHOMETRIC_MODEL, condition, COMPARED_AXIS, *measured)
                if isinstance(curve, DetectionFit):
                    own = replace(own, task="detection", axis="", frame_rate=np.nan)
                    yield replace(own, level=curve.threshold, share_correct=curve.share_correct)
                else:
                    yield replace(own, psychometric_sd=curve.sd)

    def _marks(self, t: Threshold) -> tuple[Finding, ...]:
        subject = {"task": t.task, "model": t.model, "condition": t.condition, "axis": t.axis}
        found = (*self._doubts, *(self.tracking.findings if self.tracking else ()))
        marks = [f for f in found if f.kind.mark and f.concerns(**subject)]
        return tuple([f for f in marks if f.kind == doubts.NOT_TRACKED] or marks)

    @cached_property
    def _doubts(self) -> tuple[Finding, ...]:
        tracking, choices = self.tracking, self.choices
        return (
            *(doubts.about_tracking(tracking, self.participant.tracking) if tracking else ()),
            *(doubts.about_choices(choices) if choices else ()),
        )

    @property
    def conditions(self) -> tuple[str, ...]:
        measured = self.measures.data.conditions if self.measures else ()
        return in_natural_order({*measured, *(each.condition for each in self.thresholds)})

    @property
    def references(self) -> tuple[str, ...]:
        return self.participant.tracking.references if self.participant.tracking else ()

    @property
    def threshold_conditions(self) -> tuple[str, ...]:
        """All conditions but the references."""
        return tuple(each for each in self.conditions if each not in self.references)

    @property
    def bounds(self) -> list[Finding]:
        """The thresholds that cannot be told from zero."""
        return [f for f in self._doubts if f.kind.mark == doubts.ALONE.mark]

    def ratio_doubt(self, model: str, conditions: Collection[str]) -> str:
        """The doubts about the thresholds that a ratio of the two tasks rests on."""
        found = (
            t.doubt
            for t in self.thresholds
            if t.model in (model, PSYCHOMETRIC_MODEL)
            and t.condition in conditions
            and t.axis == COMPARED_AXIS
        )
        return "; ".join(dict.fromkeys(filter(None, found)))

    def ratio_note(self, model: str, ratio: Estimate) -> str:
        conditions = [ratio.condition] if ratio.condition else self.comparisons[model].pooled
        bound = doubts.ALONE.mark if ratio.bound else ""
        return "; ".join(filter(None, (bound, self.ratio_doubt(model, conditions))))

    def estimates(
        self, quantity: str, task: str = "tracking", model: str | None = None
    ) -> dict[Cell, Estimate]:
        """``sigma`` or a measure, by condition and axis. A tracking sigma is the headline's."""
        if quantity != "sigma":
            return self.measures.of(quantity) if self.measures and task == "tracking" else {}
        return {
            (t.condition, t.axis): replace(t.sigma, condition=t.condition, axis=t.axis)
            for t in self.thresholds
            if t.sigma
            and t.task == task
            and (t.model == model if model else t.headline)
            and t.condition not in self.references
        }

    def baseline_of(self, task: str) -> str:
        """The condition that this task's contrasts are against."""
        own = {t.condition for t in self.thresholds if t.task == task}
        own |= set(self.measures.data.conditions if self.measures and task == "tracking" else ())
        return self.baseline or next(iter(in_natural_order(own - set(self.references))), "")

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """Tracking against 2IFC, for each model that converged."""
        if not (self.tracking and self.choices):
            return {}
        found = (compare(self.tracking, self.choices, name) for name in self.tracking.converged)
        return {comparison.model: comparison for comparison in found if comparison}

    @property
    def comparison(self) -> Comparison | None:
        """Tracking against 2IFC, for the headline model."""
        return self.comparisons.get(self.headline or "")

    @property
    def checks(self) -> tuple[Finding, ...]:
        parts = (self.tracking, self.measures, self.choices)
        return tuple(dict.fromkeys(check for part in parts if part for check in part.checks))

    @property
    def problems(self) -> list[Finding]:
        """The reader's warnings, then what is missing from the answer and why."""
        found = [*self.participant.findings]
        found += [doubts.NOT_FITTED(task=each.what, reason=each.reason) for each in self.failures]
        found += [finding for finding in self._doubts if finding.kind.mark not in DOUBTS]
        if self.baseline and self.baseline not in self.conditions:
            found.append(doubts.NO_BASELINE(baseline=self.baseline))
        converted = self.choices and self.choices.frames_per_interval
        if converted and self.headline and not self.comparison:
            found.append(doubts.NOT_COMPARED())
        return [finding for finding in found if finding.is_problem]

    @property
    def findings(self) -> list[Finding]:
        """All that the reader and the fits found."""
        found = (*self.checks, *self.participant.findings, *self.problems, *self._doubts)
        found += self.tracking.findings if self.tracking else ()
        found += self.confidence.checks if self.confidence else ()
        return [replace(finding, participant=self.name) for finding in dict.fromkeys(found)]

    @property
    def exclusions(self) -> tuple[Exclusion, ...]:
        """All that the reader or a fit left out."""
        stages = (self.participant, self.tracking, self.measures, self.choices)
        return tuple(dict.fromkeys(each for stage in stages if stage for each in stage.exclusions))
