"""The target motion and the 2IFC offsets that suit an observer, and a protocol as a file."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from ...base.errors import UserError
from ...base.toml import validate
from ...experiments.schema.protocol import ARCMIN, Protocol
from .choice_precision import psychometric_sd
from .precision import Forecast
from .scenario import Scenario

FACTORS = 2 ** (np.arange(-4, 5) / 2)
FURTHEST = 2.0
"""The observer's hand and effort were seen at one speed, and may be different at a far other."""
NEARLY_BEST = 1.1
OFFSETS_IN_SDS = {
    "adaptive": 2 ** (np.arange(-6, 7) / 2),
    "constant": np.array([0.6, 1, 1.4, 1.9, 4]),
}
BELIEFS = ("sigma_s", "sigma_v")


def scan_motion(scenario: Scenario, widening: float, seed: int) -> pd.DataFrame:
    """Precision at the planned trials, with the target's motion scaled by each factor.

    ``chosen`` marks the factor nearest 1 whose worst condition is nearly as good as at the best
    factor, among those that keep the target on the field and lie within a factor of two.
    """
    rows = []
    for factor in FACTORS:
        scaled = scale_motion(scenario, factor)
        protocol = scaled.protocol
        assert protocol.tracking is not None
        forecast = Forecast(scaled, "tracking", widening, seed)
        for condition, precision in zip(
            protocol.conditions, forecast.precision(forecast.planned), strict=True
        ):
            walks = protocol.tracking.path == "walk"
            size = protocol.step_sd(condition) if walks else protocol.tracking.spread
            rows.append((factor, condition.label, size, precision, _is_valid(protocol)))
    table = pd.DataFrame(rows, columns=["factor", "condition", "motion", "precision", "fits_field"])
    allowed = table[table["fits_field"] & table["factor"].between(1 / FURTHEST, FURTHEST)]
    worst = allowed.groupby("factor")["precision"].max()
    best = min(worst.index[worst <= NEARLY_BEST * worst.min()], key=lambda f: abs(np.log(f)))
    return table.assign(chosen=table["factor"] == best)


def scale_motion(scenario: Scenario, factor: float) -> Scenario:
    """Larger steps, or a wider swing, in every condition. The observer's beliefs follow."""
    if factor == 1:
        return scenario
    protocol, tracking = scenario.protocol, scenario.protocol.tracking
    assert tracking is not None
    key = "step_sd" if tracking.path == "walk" else "spread"
    changes: dict[str, Any] = {
        "tracking": tracking.model_copy(update={key: _short(factor * getattr(tracking, key))}),
        "conditions": tuple(
            c.model_copy(update={"step_sd": c.step_sd and _short(factor * c.step_sd)})
            for c in protocol.conditions
        ),
    }
    parameters = scenario.observer.parameters
    believed = {name: factor * parameters[name] for name in BELIEFS if name in parameters}
    scaled = scenario.with_observer(parameters={**parameters, **believed})
    return replace(scaled, protocol=protocol.model_copy(update=changes))


def suit_offsets(scenario: Scenario) -> Scenario:
    """Offsets around each condition's psychometric SD, as far as the field has room for them."""
    protocol, task = scenario.protocol, scenario.protocol.two_ifc
    assert task is not None
    conditions = []
    for condition in protocol.conditions:
        sd = psychometric_sd(scenario, condition.label)
        sizes = OFFSETS_IN_SDS[task.method] * sd / protocol.dimension.scale
        room = min(protocol.room(condition)[0] - task.rove, (protocol.period or np.inf) / 2)
        fitting = tuple(size for size in map(_short, sizes) if size < room)
        enough = len(fitting) > len(sizes) / 2
        conditions.append(
            condition.model_copy(update={"offsets": fitting}) if enough else condition
        )
    return replace(scenario, protocol=protocol.model_copy(update={"conditions": tuple(conditions)}))


def with_counts(protocol: Protocol, trials: dict[str, int]) -> Protocol:
    """So many trials in each section, validated as ``run`` will. They replace a stopping rule."""
    values = protocol.model_dump(exclude_unset=True)
    for table in (values.get("stimulus", {}), *values["conditions"]):
        if table.get("image"):  # The recommended file lies in another folder.
            table["image"] = str(protocol.locate(table["image"]).absolute())
    for section, count in trials.items():
        values[section] |= {"trials": count, "precision": None}
    return validate(values, Protocol, "The recommended protocol")


def as_toml(protocol: Protocol) -> str:
    """The keys that were set, as a file. Angles that are round in arcmin are written so."""
    values = protocol.model_dump(mode="json", exclude_none=True, exclude_unset=True)
    for table in (values.get("stimulus", {}), *values["conditions"]):
        for key in ("width", "noise_element", "cursor"):
            if key in table and table[key] != round(table[key], 4):
                table[key] = f"{round(table[key] * ARCMIN, 6):g} arcmin"
    header = (
        "# Recommended by `followspot pilot design`; report.html says for which observer.\n"
        "# Angles are in degrees unless marked, and times in seconds.\n\n"
    )
    return header + tomli_w.dumps(values)


def _is_valid(protocol: Protocol) -> bool:
    try:
        with_counts(protocol, {})
    except UserError:
        return False
    return True


def _short(value: float) -> float:
    return float(f"{value:.3g}")
