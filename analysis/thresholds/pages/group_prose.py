"""A study's findings in words and tables, for its page and the terminal."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from ....base.tables import listed
from ...core.data import in_natural_order
from ...core.findings import Finding
from ...core.wording import alike, conditions, interval, listing, number
from ...population.effects import Effect
from ...population.layout import CONDITION, SESSION
from ...population.model import Population
from .. import group_tables
from ..group import Group, Series
from ..quantities import RATIO, Quantity, values_of
from ..study import Study
from . import detection, prose

OUTLIER_MARK = "‡ Far from the other participants' values. It stays in the group's results."
MOST_INTERVALS = 4
"""With more conditions than this, a person's row has the values alone."""


def is_main(quantity: Quantity) -> bool:
    return quantity.is_threshold or quantity.name == "latency"


def heading(quantity: Quantity, unit: str) -> str:
    """``Tracking σ per 1/60 s (arcmin)``."""
    title = f"{quantity.title} per 1/60 s" if quantity.name == "sigma" else quantity.title
    return f"{title} ({unit})" if unit else title


def span(group: Group, task: str) -> str:
    """``3.1 to 25 arcmin``: the least and the greatest of a task's means."""
    own = [(s, p) for s, p in group.thresholds if s.quantity.task == task]
    own = [pair for pair in own if pair[0].quantity.name != "psychometric_sd"]
    means = [mean for _, p in own for c in p.layout.conditions if (mean := p.mean(c))]
    means.sort(key=lambda mean: mean.value)
    ends = (
        f"at most {number(m.high)}" if m.bound else number(m.value) for m in means[:1] + means[-1:]
    )
    return f"{' to '.join(dict.fromkeys(ends))} {group.unit}".strip() if means else ""


def means_sentence(analysis: Study, group: Group) -> str:
    ways = {"tracking": f"by tracking ({analysis.headline} model)", "2ifc": "by 2IFC"}
    spans = [f"{text} {way}" for task, way in ways.items() if (text := span(group, task))]
    varies = any(len(population.layout.conditions) > 1 for _, population in group.thresholds)
    whose = "Depending on the condition, the" if varies else "The"
    if spans:
        return f"{whose} mean sensory uncertainty σ per 1/60 s is {listing(spans)}."
    if text := span(group, "detection"):
        return f"{whose} mean {detection.quantity(group.share_correct)} is {text}."
    if not any(result.thresholds for result in analysis.results):
        return "There are no thresholds, only the measures of tracking."
    if group.thresholds:
        return "There is no σ per frame, so the SDs of the psychometric functions were pooled."
    return "No condition has thresholds from enough people, so none is pooled."


def verdict(group: Group) -> str:
    each = group.comparison
    return prose.ratio_verdict(each.overall, each) if each else ""


def compared(effect: Effect, population: Population) -> str:
    """What is set against what: ``group B against A``."""
    levels = population.layout.levels
    if effect.term == CONDITION:
        return f"condition {effect.level} against {population.baseline}"
    if effect.term in levels:
        return f"{effect.term} {effect.level} against {levels[effect.term][0]}"
    if effect.term in population.layout.centres:
        return f"per unit of {effect.term}"
    name, _, other = effect.term.rpartition(":")
    if other == CONDITION:
        against = f"{name} {effect.level} against {levels[name][0]}"
        return f"{against}, relative to condition {population.baseline}"
    level, _, session = effect.level.rpartition(":")
    change = f"the change from session {levels[SESSION][0]} to {session}"
    return f"{change}, {name} {level} against {levels[name][0]}"


def _overall(population: Population) -> list[Effect]:
    return [e for e in population.effects if not e.condition and e.term != CONDITION]


def effect_sentences(group: Group) -> list[str]:
    """One for each comparison, on the thresholds and the latency."""
    clauses = defaultdict(list)
    for series, population in group.modelled:
        for effect in _overall(population) if is_main(series.quantity) else ():
            clauses[compared(effect, population)].append(_clause(series, population, effect))
    return [f"{_capital(subject)}: {'; '.join(each)}." for subject, each in clauses.items()]


def _clause(series: Series, population: Population, effect: Effect) -> str:
    title = series.quantity.title
    name = title[0].lower() + title[1:]
    if len(effect.over) < len(population.layout.conditions) and effect.over:
        name += f" in {conditions(effect.over)}"
    if effect.bound == "neither":
        return f"{name} cannot be compared, since both means are upper bounds"
    size = "{}{unit}, 95% interval {} to {}".format(
        *alike(effect.value, effect.low, effect.high), unit="" if effect.log else f" {series.unit}"
    )
    if effect.bound:
        is_upper = effect.bound == "upper"
        size = f"at most {number(effect.high)}" if is_upper else f"at least {number(effect.low)}"
    word = ("shows no clear difference", "is higher", "is lower")[effect.side()]
    before = "ratio " if effect.log else "+" if effect.value > 0 else ""
    return f"{name} {word} ({before}{size})"


def reliability_sentence(group: Group) -> str:
    parts = [
        "{name} {} (95% interval {} to {})".format(
            *(f"{value:.2f}".replace("-", "−") for value in (found.icc, found.low, found.high)),
            name=series.quantity.title[0].lower() + series.quantity.title[1:],
        )
        for series, condition, found, _ in group_tables.retests(group)
        if is_main(series.quantity) and condition == next(iter(series.reliability))
        if not condition or len(series.conditions) == 1
    ]
    several = any(len(series.conditions) > 1 for series, _ in group.modelled)
    what = " of a person's mean over conditions" if several else ""
    return f"The test–retest ICC{what}: {'; '.join(parts)}." if parts else ""


def outliers(group: Group) -> dict[str, list[Finding]]:
    """By participant: one finding for all the conditions in which a quantity lies to one side."""
    similar: dict[tuple[str, str, str], list[Finding]] = defaultdict(list)
    for each in group.outliers:
        similar[each.participant, each.facts["title"], each.facts["side"]].append(each)
    found = defaultdict(list)
    for (name, *_), (first, *others) in similar.items():
        where = f" in {conditions(f.condition for f in (first, *others))}"
        found[name].append(
            replace(first, facts=first.facts | {"where": where}) if others else first
        )
    return found


def not_pooled(group: Group) -> str:
    names = listed((each.what for each in group.left_out), 6, "; ")
    return f"The group's results leave out {names}." if names and group.modelled else ""


def cell(effect: Effect) -> str:
    return interval(effect.value, effect.low, effect.high)


def effect_rows(group: Group, only_main: bool = False) -> pd.DataFrame:
    """A row per quantity, and a column per comparison, over all conditions."""
    rows = [
        {"Quantity": _scaled(series)}
        | {
            _capital(compared(e, population)): cell(e) + _only(e, population)
            for e in _overall(population)
        }
        for series, population in group.modelled
        if _overall(population) and (is_main(series.quantity) or not only_main)
    ]
    return pd.DataFrame(rows).fillna("–")


def condition_rows(series: Series, population: Population, name: str) -> pd.DataFrame:
    """One quantity's effects: a row per condition, and a column per comparison."""
    rows: dict[str, dict[str, str]] = {c: {name: c} for c in population.layout.conditions}
    for e in population.effects:
        if e.term == CONDITION:
            rows[e.level][f"Against condition {population.baseline}"] = cell(e)
        elif e.condition:
            rows[e.condition][_capital(compared(e, population))] = cell(e)
    return pd.DataFrame(rows.values()).fillna("–")


def mean_rows(group: Group, name: str) -> pd.DataFrame:
    """A row per condition, group and session, and a column per task."""
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for series, population in group.thresholds:
        for condition in population.layout.conditions:
            for levels in group_tables.cells(population):
                if mean := population.mean(condition, **levels):
                    where = {name: condition or "all"} | {_capital(k): v for k, v in levels.items()}
                    row = rows.setdefault(tuple(where.values()), where)
                    row[series.quantity.title] = (
                        f"{cell(mean)} ({series.count(condition, **levels)})"
                    )
    return pd.DataFrame(rows.values()).fillna("–")


def reliability_rows(group: Group, name: str, main: bool) -> pd.DataFrame:
    rows = [
        {
            "Quantity": _scaled(series),
            name: condition or ("mean of all" if len(series.conditions) > 1 else "all"),
            "N": str(len(found.values)),
            "ICC": f"{found.icc:.2f} [{found.low:.2f}, {found.high:.2f}]".replace("-", "−")
            + (" (with bounds)" if group_tables.bounds_in(series, condition, found) else ""),
            "Repeatability": number(group_tables.repeatability(series, found)),
            "Change": cell(change) if change else "–",
        }
        for series, condition, found, change in group_tables.retests(group)
        if is_main(series.quantity) == main
    ]
    return pd.DataFrame(rows)


def person_tables(analysis: Study, group: Group, intervals: bool = True) -> dict[str, pd.DataFrame]:
    """By heading: a row for every result, counted or not, and a column per condition.

    The index has the results' names.
    """
    far = {
        (f.participant, f.task, f.facts["quantity"], f.axis, f.condition) for f in group.outliers
    }
    rows: dict[Quantity, dict[str, dict[str, str]]] = defaultdict(dict)
    units: dict[Quantity, dict[str, str]] = defaultdict(dict)
    own = {result: values_of(result, result.headline) for result in analysis.results}
    everyone = (pair for each in own.values() for pair in each.items())
    widths = Counter(q for q, _ in {(q, c) for q, values in everyone for c in values})
    for result in analysis.results:
        for quantity, values in own[result].items():
            if not (is_main(quantity) or quantity == RATIO):
                continue
            doubts = {
                t.condition
                for t in result.thresholds
                if t.headline and t.doubt and t.axis == quantity.axis
                if quantity == RATIO or (quantity.is_threshold and t.task == quantity.task)
            }
            row = rows[quantity][result.name] = {}
            for condition, e in values.items():
                middle = e.median if quantity == RATIO else e.mean
                full = e.bound or (intervals and widths[quantity] <= MOST_INTERVALS)
                row[condition] = interval(middle, e.low, e.high) if full else number(middle)
                row[condition] += "†" if condition in doubts else ""
                row[condition] += "‡" if (result.name, *quantity, condition) in far else ""
                units[quantity][result.name] = e.unit
    tables = {}
    for quantity in sorted(rows, key=lambda quantity: quantity.rank):
        table = pd.DataFrame.from_dict(rows[quantity], orient="index").loc[list(rows[quantity])]
        table = table[list(in_natural_order(set(table)))].fillna("–")
        found = Counter(units[quantity].values())
        if len(found) > 1:
            table.insert(0, "Unit", list(units[quantity].values()), allow_duplicates=True)
        unit = next(iter(found)) if len(found) == 1 else ""
        who = identities(analysis, group, table.index, group.traits.groups)
        tables[heading(quantity, unit)] = pd.concat([who, table], axis="columns")
    return tables


def identities(
    analysis: Study, group: Group, names: Collection[str], columns: Collection[str]
) -> pd.DataFrame:
    """Each result's participant and session, and these columns of the participants table."""
    results = [analysis.participants[name] for name in names]
    table = pd.DataFrame({"Participant": [result.label for result in results]}, list(names))
    if any(result.participant.session for result in analysis.results):
        table["Session"] = [result.participant.session or "–" for result in results]
    for column in columns:
        values = (group.traits.people.get(result.person, {}).get(column, "–") for result in results)
        shown = [f"{value:g}" if isinstance(value, float) else value for value in values]
        table.insert(len(table.columns), _capital(column), shown, allow_duplicates=True)
    return table


def marks(table: pd.DataFrame) -> list[str]:
    has_outlier = any("‡" in str(each) for each in table.to_numpy().flat)
    return [*prose.marks(table), *([OUTLIER_MARK] if has_outlier else [])]


def _scaled(series: Series) -> str:
    """The quantity, and what its effects are in."""
    unit = "ratio" if series.quantity.is_log else series.unit
    return f"{series.quantity.title} ({unit})" if unit else series.quantity.title


def _only(effect: Effect, population: Population) -> str:
    some = 0 < len(effect.over) < len(population.layout.conditions)
    return f" in {listing(effect.over)}" if some else ""


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
