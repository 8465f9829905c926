"""A participant's lengths in another unit. They are converted before anything is fitted."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...base.errors import UserError
from ..core.data import ChoiceData, Participant, TrackingData, Trial
from ..core.findings import Kind

ARCMIN_IN = {"deg": 60.0, "arcmin": 1.0, "arcsec": 1 / 60}
CONVERTED = Kind("Unit", "note", "Lengths were converted to {unit}, at {factor:.6g} per {old}.")


def parse_unit(text: str) -> tuple[str, float | None]:
    """``arcmin=1.32``, or a bare ``deg``."""
    unit, equals, number = (part.strip() for part in text.partition("="))
    try:
        factor = float(number) if equals else None
    except ValueError:
        factor = math.nan
    if not unit or not (factor is None or 0 < factor < math.inf):
        raise UserError(
            f"Cannot use --to-unit {text}. Give the unit, and how many of it make one unit of the "
            "data, such as arcmin=1.32."
        )
    return unit, factor


def in_unit(person: Participant, unit: str, factor: float | None) -> Participant:
    """Data that are in that unit already stay as they are."""
    old = next((d.unit for d in (person.tracking, person.unmodelled, person.choices) if d), "")
    if old == unit:
        return person
    if factor is None:
        if not {old, unit} <= ARCMIN_IN.keys():
            raise UserError(
                f"Say how many {unit} make one {old or 'unit of the data'}, with "
                f"--to-unit {unit}=FACTOR."
            )
        factor = ARCMIN_IN[old] / ARCMIN_IN[unit]
    return replace(
        person,
        tracking=person.tracking and _tracking(person.tracking, unit, factor),
        unmodelled=person.unmodelled and _tracking(person.unmodelled, unit, factor),
        choices=person.choices and _choices(person.choices, unit, factor),
        findings=(*person.findings, CONVERTED(unit=unit, factor=factor, old=old or "unit read")),
    )


def _tracking(data: TrackingData, unit: str, factor: float) -> TrackingData:
    def scaled(trial: Trial) -> Trial:
        paths: dict[str, Any] = {
            name: factor * path for name, path in vars(trial).items() if type(path) is np.ndarray
        }
        return replace(trial, **paths)

    return replace(data, trials=tuple(map(scaled, data.trials)), unit=unit)


def _choices(data: ChoiceData, unit: str, factor: float) -> ChoiceData:
    trials = data.trials.assign(level=factor * data.trials["level"])
    ranges = {name: (factor * low, factor * high) for name, (low, high) in data.level_range.items()}
    return replace(data, trials=trials, unit=unit, level_range=ranges)
