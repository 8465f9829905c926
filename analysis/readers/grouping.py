"""Unused columns that may divide a table's trials into people or conditions."""

import re
import shlex
from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ...base.tables import Sheet

FEWEST_ROWS = 10
MOST_CONDITIONS = 30
CONDITION = r"cond|width|sigma|size|contrast|pedestal|(^|[._ ])label$"
_PERSON = (
    r"subj|partic|observ|patient|person|animal|volunt|proband|worker|prolific|initials|user"
    r"|(^|[^a-z])(u?u?id|name|code)$|^(sid|s|sn|ss|p|pp|vp|vpn|who|rat|mouse|child)$"
)
_BOOKKEEPING = (
    r"trial|block|run|sess|this|rep(s|n|eat|etition)?$|date|time|day|visit|phase|practice|train"
    r"|step|revers|loop|frame|version|order|status|file|exp|seed|count|index$|button"
)
_OUTCOME = r"conf|rating|corr|acc|resp|key|answer|choice|(^|[^a-z])rt|reward|feedback|\.direction$"
_STIMULUS = r"stim|image|item|sound|target|cond"


def column_flag(name: str, own: str) -> str:
    return f"--column {shlex.quote(f'{name}={own}')}"


def person_like_columns(table: Sheet, names: Collection[str]) -> list[str]:
    """Those called ``ID``, ``initials`` and the like."""
    unlike = f"{_OUTCOME}|{_STIMULUS}|stair|task|colou?r"
    return [own for own in _unused(table, names) if _fits(own, _PERSON) and not _fits(own, unlike)]


def blocked_columns(table: Sheet, names: Collection[str]) -> list[str]:
    """Those of unknown meaning whose every value labels one stretch of rows."""

    def blocked(values: pd.Series) -> bool:
        whole = values.dtype.kind != "f" or (values % 1 == 0).all()
        return bool(whole and (np.diff(pd.factorize(values)[0]) >= 0).all())

    return [
        own
        for own in _unused(table, names)
        if not _fits(own, f"{CONDITION}|{_OUTCOME}|{_STIMULUS}")
        and blocked(table.cells[own].dropna())
        and spans_design(table, own)
    ]


def spans_design(table: Sheet, own: str) -> bool:
    """Whether a column has several values, whose rows cover the same trials, times or levels."""
    group, values = _groups(table.cells[own])
    if len(values) < 2 or group.notna().mean() < 0.5:
        return False
    ordinate = next(filter(table.has, ("level", "strength", "trial", "time", "target_x")))
    along = pd.to_numeric(table.column(ordinate), errors="coerce")
    if along.isna().all():  # lists of frames, a row for each trial
        return bool(group.value_counts().median() > 1)
    if group.value_counts().median() < (3 if table.has("n_correct") else FEWEST_ROWS):
        return False
    ends = along.groupby(group).agg(["min", "max"])
    if ordinate == "trial":  # whose numbers may run on from one person to the next
        return bool((ends["min"] < ends["max"]).mean() > 0.5)
    return bool(ends["min"].quantile(0.75, "higher") < ends["max"].quantile(0.25, "lower"))


def condition_columns(table: Sheet, names: Collection[str]) -> list[str]:
    """Those that are named like conditions, or between whose values the answers differ."""
    people = person_like_columns(table, names)
    found: dict[bytes, str] = {}
    for own in _unused(table, set(names) - {"pedestal"}):
        if own in people or _fits(own, _OUTCOME):
            continue
        group, values = _groups(table.cells[own])
        if not 1 < len(values) <= MOST_CONDITIONS or group.notna().mean() < 0.5:
            continue
        if _fits(own, CONDITION) or _answers_differ(table, group):
            # Columns that divide the rows alike are one candidate: the one with the best name.
            division = group.to_numpy().tobytes()
            if division not in found or not _fits(found[division], CONDITION):
                found[division] = own
    return list(found.values())


def _answers_differ(table: Sheet, group: pd.Series) -> bool:
    """Pearson's test of the answer against the group, summed over levels."""
    answers = list(filter(table.has, ("response", "correct")))
    if not (answers and table.has("level")):
        return False
    level = pd.to_numeric(table.column("level"), errors="coerce")
    if level.min() >= 0 and table.has("side") and "correct" not in answers:
        return False
    words = table.words(answers[0 if level.min() < 0 else -1])
    rows = pd.DataFrame({"level": level, "group": group, "yes": words == words.max()})
    rows = rows[words != ""].dropna()
    if rows.empty or rows.groupby("level")["group"].nunique().max() == 1 < level.nunique() <= 20:
        return False
    if level.nunique() > 20:
        rows["level"] = pd.qcut(rows["level"], 12, labels=False, duplicates="drop")
    cells = rows.groupby(["level", "group"])["yes"].agg(["sum", "count"])
    totals = cells.groupby("level").transform("sum")
    share = totals["sum"] / totals["count"]
    variance = (cells["count"] * share * (1 - share))[lambda v: v > 0]
    misfit = ((cells["sum"] - cells["count"] * share) ** 2 / variance).loc[variance.index].sum()
    freedom = len(variance) - variance.index.get_level_values("level").nunique()
    return bool(freedom and chdtrc(freedom, misfit) < 0.005)


def _groups(values: pd.Series) -> tuple[pd.Series, pd.Index]:
    """A number for each value, and NaN for an empty cell. Cells may hold lists."""
    labels = values.astype(str).where(values.notna()) if values.dtype == object else values
    codes, distinct = pd.factorize(labels)
    return pd.Series(np.where(codes < 0, np.nan, codes), values.index), distinct


def _unused(table: Sheet, names: Collection[str]) -> list[str]:
    taken = {table.find(name) for name in names}
    return [
        own
        for own, values in table.cells.items()
        if own not in taken
        and not _fits(own, _BOOKKEEPING)
        and any(np.isscalar(cell) and len(str(cell)) < 200 for cell in values.dropna().head(1))
    ]


def _fits(own: str, pattern: str) -> bool:
    """``workerId`` counts as ``worker_id``."""
    return bool(re.search(pattern, re.sub(r"(?<=[a-z])(?=I[dD]$|Name$)", "_", own), re.IGNORECASE))
