"""The model-free measures of one participant."""

from dataclasses import dataclass
from typing import NamedTuple

from ...core.data import Cell, Exclusion, Floats, TrackingData
from ...core.estimate import Estimate
from ...core.findings import Finding

MEASURES = {
    "latency": "Latency",
    "peak": "Peak",
    "width": "Width",
    "gain": "Gain",
    "rms_error": "RMS error",
}
"""Each measure's name, and its title."""


class Band(NamedTuple):
    """A curve, and its 95% interval at each point."""

    value: Floats
    low: Floats
    high: Floats


class FrequencyResponse(NamedTuple):
    """At ``frequencies`` in Hz. The phase is in degrees, and negative for a lag."""

    frequencies: Floats
    gain: Band
    phase: Band
    coherence: Floats


@dataclass(frozen=True, eq=False, repr=False)
class CellMeasures:
    """One condition and axis.

    Attributes:
        estimates: By name, those of ``MEASURES`` that the data support. Their draws are joint.
        lags: Of the correlogram, in seconds.
        periodic: Whether the target is a sum of sines, so that latency and gain are from those.
        smooth: Whether the target's steps predict one another, which widens the correlogram.
        stretches: How many stretches were resampled; 0 if whole trials were.
    """

    estimates: dict[str, Estimate]
    lags: Floats
    correlogram: Band
    frequency_response: FrequencyResponse
    periodic: bool
    smooth: bool
    stretches: int


@dataclass(frozen=True, eq=False, repr=False)
class Measures:
    """Correlograms, frequency responses and the numbers read from them.

    Attributes:
        data: The trials as measured: excluded trials are gone and excluded frames are NaN.
        checks: What screening found, and why a measure is missing or in doubt.
    """

    data: TrackingData
    cells: dict[Cell, CellMeasures]
    checks: tuple[Finding, ...] = ()
    exclusions: tuple[Exclusion, ...] = ()

    def __repr__(self) -> str:
        estimates = (e for cell in self.cells.values() for e in cell.estimates.values())
        return "\n  ".join(["<Measures>", *map(repr, estimates)])

    def of(self, measure: str) -> dict[Cell, Estimate]:
        """One measure, in each cell that has it."""
        return {c: m.estimates[measure] for c, m in self.cells.items() if measure in m.estimates}
