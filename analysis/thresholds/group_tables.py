"""``group.csv``, ``effects.csv`` and ``reliability.csv``."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..core.wording import listing
from ..population.effects import Effect
from ..population.layout import SESSION
from ..population.model import Population
from ..population.reliability import Reliability
from .group import Group, Series
from .quantities import RATIO

BOUNDS = {"upper": "upper bound", "lower": "lower bound", "neither": "ratio of two bounds"}


def cells(population: Population) -> list[dict[str, str]]:
    """The first group's levels at each session, naming only what varies."""
    layout = population.layout
    varying = [name for name in layout.crossed if len(layout.levels[name]) > 1]
    found = (dict(zip(layout.crossed, cell, strict=True)) for cell in layout.cells)
    return [{name: cell[name] for name in varying} for cell in found]


def means(group: Group) -> pd.DataFrame:
    """The rows without a level or a session are everybody's."""
    rows = []
    for series, population in group.modelled:
        task, name, axis = quantity = series.quantity
        for levels in [{}, *filter(None, cells(population))] if quantity.is_log else ():
            own = population.layout.conditions
            for c in ("",) if quantity == RATIO else own:
                if mean := population.mean(c, **levels):
                    spread = np.mean([population.spread(each) for each in ([c] if c else own)])
                    level = next((v for key, v in levels.items() if key != SESSION), "")
                    rows.append(
                        (
                            *(task, c, axis, name.replace("sigma", "sigma_60hz"), series.unit),
                            *(mean.value, mean.low, mean.high, spread, series.count(c, **levels)),
                            *(level, levels.get(SESSION, ""), note(mean, population)),
                        )
                    )
    columns = "task condition axis quantity unit mean low high sd_log participants level session"
    return pd.DataFrame(rows, columns=[*columns.split(), "note"])


def effects(group: Group) -> pd.DataFrame:
    rows = [
        (
            *(*series.quantity[:2], e.term, e.level, e.condition, e.value, e.low, e.high),
            *(_unit(series), series.quantity.axis, series.count(e.condition), note(e, population)),
        )
        for series, population in group.modelled
        for e in population.effects
    ]
    columns = "task quantity term level condition estimate low high unit axis participants note"
    return pd.DataFrame(rows, columns=columns.split())


def retests(group: Group) -> Iterator[tuple[Series, str, Reliability, Effect | None]]:
    """For each quantity and condition, also the change from the first session to the second."""
    for series, population in group.modelled:
        for condition, found in series.reliability.items():
            sessions = population.layout.sessions
            own = condition if len(population.layout.conditions) > 1 else ""
            known = condition in ("", *population.layout.conditions)
            change = population.effect(SESSION, sessions[1], own) if known else None
            yield series, condition, found, change


def repeatability(series: Series, found: Reliability) -> float:
    """A factor for a threshold, and a difference for a measure."""
    return float(np.exp(found.repeatability)) if series.quantity.is_log else found.repeatability


def bounds_in(series: Series, condition: str, found: Reliability) -> int:
    return sum(
        bool(value.bound)
        for visit in series.visits.values()
        if visit.person in found.values.index and visit.session in found.values
        for own, value in visit.values.items()
        if condition in ("", own)
    )


def reliability(group: Group) -> pd.DataFrame:
    rows = [
        (
            *(*series.quantity[:2], condition, found.icc, found.low, found.high),
            *(repeatability(series, found), _unit(series), series.quantity.axis),
            *(*found.values.shape, bounds_in(series, condition, found)),
            *((change.value, change.low, change.high) if change else (np.nan,) * 3),
        )
        for series, condition, found, change in retests(group)
    ]
    columns = (
        "task quantity condition icc low high repeatability unit axis participants sessions bounds "
        "change change_low change_high"
    )
    return pd.DataFrame(rows, columns=columns.split())


def note(effect: Effect, population: Population) -> str:
    notes = [BOUNDS[effect.bound]] if effect.bound else []
    if not effect.condition and 0 < len(effect.over) < len(population.layout.conditions):
        notes.append(f"only condition {listing(effect.over)}")
    return "; ".join(notes)


def _unit(series: Series) -> str:
    return "ratio" if series.quantity.is_log else series.unit
