"""Everything that was fitted to one participant."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from ...base.checks import Check
from ...experiments.schema.records import Sidecar
from ..core.data import Exclusion, Participant, in_natural_order
from ..core.estimate import Estimate, is_ruled_by_prior
from ..psychometric.fitting import ChoiceResult
from ..tracking.results import TrackingResult
from .comparison import COMPARED_AXIS, Comparison, compare

if TYPE_CHECKING:
    from ..confidence.two_interval import ChoiceConfidence

PSYCHOMETRIC_MODEL = "psignifit"
NOT_CONVERGED = "not converged"
NOT_CONSTRAINED = "slope not constrained"
RULED_BY_PRIOR = "ruled by its prior"
DOUBTS = (NOT_CONVERGED, NOT_CONSTRAINED, RULED_BY_PRIOR)


@dataclass(frozen=True, eq=False)
class Threshold:
    """One task's per-frame sigma in one condition; ``note`` says why it is missing or in doubt."""

    task: Literal["tracking", "2ifc"]
    model: str
    condition: str
    axis: str
    sigma: Estimate | None
    unit: str
    frame_rate: float
    headline: bool
    note: str = ""
    psychometric_sd: Estimate | None = None

    @property
    def doubt(self) -> str:
        """The part of ``note`` that says why the value is not to be relied on, if any."""
        return "; ".join(doubt for doubt in DOUBTS if doubt in self.note)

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
    """

    participant: Participant
    tracking: TrackingResult | None = None
    choices: ChoiceResult | None = None
    confidence: ChoiceConfidence | None = None
    failures: tuple[Exclusion, ...] = ()
    true_sigma: dict[str, float] = field(default_factory=dict)

    def __repr__(self) -> str:
        fitted = [name for name in ("tracking", "choices", "confidence") if getattr(self, name)]
        return f"<ParticipantResult of {self.name}, with {', '.join(fitted)}>"

    @property
    def name(self) -> str:
        return self.participant.name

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
        return next((t.data.unit for t in (self.tracking, self.choices) if t and t.data.unit), "")

    @cached_property
    def sidecars(self) -> list[Sidecar]:
        """Those of followspot's own recordings; none for other files."""
        return [Sidecar.model_validate(sidecar) for sidecar in self.participant.sidecars]

    @property
    def condition_name(self) -> str:
        """What the conditions' labels are, as far as the files say."""
        protocols = [sidecar.protocol for sidecar in self.sidecars if sidecar.protocol]
        if not protocols:
            sources = self.participant.sources
            is_bonnens = sources and all(source.lower().endswith(".mat") for source in sources)
            return "Blob width" if is_bonnens else "Condition"
        if any(condition.get("name") for p in protocols for condition in p["conditions"]):
            return "Condition"
        is_blob = protocols[0]["stimulus"]["shape"] == "blob"
        return "Blob width (arcmin)" if is_blob else "Disc radius (arcmin)"

    @cached_property
    def thresholds(self) -> tuple[Threshold, ...]:
        """Every model's thresholds, then the 2IFC ones."""
        return (
            *(_tracking_thresholds(self.tracking) if self.tracking else ()),
            *(_choice_thresholds(self.choices) if self.choices else ()),
        )

    @property
    def conditions(self) -> tuple[str, ...]:
        return in_natural_order({threshold.condition for threshold in self.thresholds})

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """Tracking against 2IFC, for each model that converged."""
        if not (self.tracking and self.choices):
            return {}
        found = (
            compare(self.tracking, self.choices, name)
            for name, fit in self.tracking.fits.items()
            if fit.convergence.converged
        )
        return {comparison.model: comparison for comparison in found if comparison}

    @property
    def comparison(self) -> Comparison | None:
        """Tracking against 2IFC, for the headline model."""
        return self.comparisons.get(self.headline or "")

    @property
    def checks(self) -> tuple[Check, ...]:
        return tuple(c for task in (self.tracking, self.choices) if task for c in task.checks)

    @property
    def exclusions(self) -> tuple[Exclusion, ...]:
        """All that the reader or a fit left out."""
        stages = (self.participant, self.tracking, self.choices)
        return tuple(exclusion for stage in stages if stage for exclusion in stage.exclusions)


def _tracking_thresholds(result: TrackingResult) -> list[Threshold]:
    data, thresholds = result.data, []
    for name, fit in result.fits.items():
        cells = {*fit.sigma, *result.untracked}
        conditions = in_natural_order({condition for condition, _ in cells})
        for cell in ((c, axis) for axis in data.axes for c in conditions if (c, axis) in cells):
            sigma = None if cell in result.untracked else fit.sigma[cell]
            note = "not tracked"
            if sigma:
                note = _note(
                    {
                        NOT_CONVERGED: not fit.convergence.converged,
                        RULED_BY_PRIOR: is_ruled_by_prior(sigma),
                        "Laplace approximation": fit.method == "laplace"
                        and fit.convergence.converged,
                    }
                )
            thresholds.append(
                Threshold(
                    "tracking",
                    name,
                    *cell,
                    sigma=sigma,
                    unit=data.unit,
                    frame_rate=data.frame_rate,
                    headline=name == result.headline,
                    note=note,
                )
            )
    return thresholds


def _choice_thresholds(result: ChoiceResult) -> list[Threshold]:
    thresholds = []
    for condition, fit in result.fits.items():
        note = _note({"interval unknown": fit.sigma is None, NOT_CONSTRAINED: not fit.constrained})
        thresholds.append(
            Threshold(
                "2ifc",
                PSYCHOMETRIC_MODEL,
                condition,
                COMPARED_AXIS,
                sigma=fit.sigma,
                unit=result.data.unit,
                frame_rate=result.frame_rate,
                headline=True,
                note=note,
                psychometric_sd=fit.sd,
            )
        )
    return thresholds


def _note(remarks: dict[str, bool]) -> str:
    return "; ".join(remark for remark, holds in remarks.items() if holds)
