"""The model-free measures and the contrasts in words and tables, for pages and the terminal."""

from collections.abc import Sequence

import pandas as pd

from ...core.data import Cell, in_natural_order
from ...core.estimate import Estimate
from ...core.wording import alike, interval, listing, number
from ...tracking.measures.results import MEASURES
from ..contrasts import RATIO, contrasts
from ..participant import ParticipantResult


def answer(result: ParticipantResult) -> str:
    """The latency, or its range over the conditions."""
    if result.measures is None:
        return ""
    found = [
        e for e in result.measures.of("latency").values() if e.condition not in result.references
    ]
    found.sort(key=lambda estimate: estimate.mean)
    if not found:
        return "No correlogram has a clear peak, so there is no latency."
    if len(found) == 1:
        values = alike(found[0].mean, found[0].low, found[0].high)
        text = "The response's latency is {} ms (95% interval {} to {}).".format(*values)
    else:
        data, name = result.measures.data, result.condition_name.partition(" (")[0].lower()

        def placed(estimate: Estimate) -> str:
            where = [f"{name} {estimate.condition}"] if len(data.conditions) > 1 else []
            where += [f"along {estimate.axis}"] if len(data.axes) > 1 else []
            return f"{number(estimate.mean)} ms ({', '.join(where)})"

        text = f"The response's latency ranges from {placed(found[0])} to {placed(found[-1])}."
    if known := [f"{ms:g}" for ms in result.display_latencies]:
        text += f" This includes the display's own latency of {listing(known)} ms."
    return text


def measure_rows(result: ParticipantResult) -> pd.DataFrame:
    """A row per condition and axis, and a column per measure."""
    rows = {
        cell: {_heading(MEASURES[e.name], e.unit): _cell(e) for e in found.estimates.values()}
        for cell, found in (result.measures.cells if result.measures else {}).items()
    }
    return _table(rows, result.condition_name)


def contrast_rows(result: ParticipantResult, quantities: Sequence[str]) -> tuple[str, pd.DataFrame]:
    """A title, and a row per condition and axis with a column per quantity."""
    found = [each for each in contrasts(result) if each.estimate.name in quantities]
    rows: dict[Cell, dict[str, str]] = {}
    for each in found:
        value = each.estimate
        heading = _heading(MEASURES.get(value.name, ""), value.unit)
        if value.unit == RATIO:
            heading = f"{'2IFC' if each.task == '2ifc' else 'Tracking'} σ (ratio)"
        mark = "†" if each.doubt else ""
        rows.setdefault((value.condition, value.axis), {})[heading] = _cell(value) + mark
    baselines = {each.task: each.baseline for each in found}
    against = listing(set(baselines.values()))
    if len(set(baselines.values())) > 1:
        against = f"{baselines['tracking']} (for 2IFC, {baselines['2ifc']})"
    return f"Against condition {against}", _table(rows, result.condition_name)


def _heading(title: str, unit: str) -> str:
    return f"{title} ({unit})" if unit else title


def _cell(estimate: Estimate) -> str:
    return interval(estimate.mean, estimate.low, estimate.high)


def _table(rows: dict[Cell, dict[str, str]], condition_name: str) -> pd.DataFrame:
    order = in_natural_order({condition for condition, _ in rows})
    cells = sorted(rows, key=lambda cell: (cell[1], order.index(cell[0])))
    fullest = max(rows.values(), key=len, default={})
    table = pd.DataFrame([rows[cell] for cell in cells])
    table = table[list(dict.fromkeys([*fullest, *table]))].fillna("–")
    if len({axis for _, axis in cells}) > 1:
        table.insert(0, "Axis", [axis for _, axis in cells])
    table.insert(0, condition_name, [condition for condition, _ in cells])
    return table
