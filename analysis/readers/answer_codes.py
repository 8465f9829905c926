"""Which of two codes is the answer "right", or "higher"."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from ...base.errors import UserError
from ...base.tables import listed
from ..core.answers import trend
from .choices import SIDES, YES_NO
from .parts import Log

PLAIN = (SIDES, YES_NO, {"-1": 0.0, "1": 1.0})
"""Codes that say by themselves which answer goes with the higher level."""
CLEAR = 3.0  # z


def as_positive(trials: pd.DataFrame, log: Log) -> pd.Series:
    """1 for the answer that goes with higher levels. Each file may have codes of its own."""
    words = trials["response"]
    codes = {run: frozenset(codes_in(own)) for run, own in words.groupby(trials["run"])}
    pairs = defaultdict(list)
    for run, own in codes.items():  # A short file may hold only one of the two.
        wider = (other for other in codes.values() if other > own)
        pairs[own if len(own) > 1 else next(wider, own)].append(run)
    positive = pd.Series(np.nan, trials.index)
    for pair, runs in pairs.items():
        rows = trials[trials["run"].isin(runs)]
        if plain := next((meanings for meanings in PLAIN if pair <= set(meanings)), None):
            positive[rows.index] = rows["response"].map(plain)
        elif len(pair) == 2:
            positive[rows.index] = _by_trend(rows, left_first(pair), log)
        else:
            raise UserError(
                f"The answers are {listed(map(repr, sorted(pair)))}, where two codes are needed: "
                "name the two with --answers=LEFT,RIGHT."
            )
    return positive


def _by_trend(trials: pd.DataFrame, pair: tuple[str, ...], log: Log) -> pd.Series:
    """Keys may have been swapped between runs, so a run that is clear decides for itself."""
    answer = trials["response"].map({pair[0]: 0.0, pair[1]: 1.0})

    def rise(rows: pd.DataFrame) -> float:
        """Within conditions, whose pedestals may differ."""
        place = rows.groupby("condition")["level"].rank(pct=True)
        return trend(place, answer[rows.index])

    overall = rise(trials)
    for _, rows in trials.groupby("run"):
        falls = (own if abs(own := rise(rows)) > CLEAR else overall) < 0
        verdict = "The answer {code!r} was read as the one for higher levels."
        log.note("Answers", verdict, code=pair[0 if falls else 1])
        trials.loc[rows.index, "falls"] = float(falls)
    return (answer - trials["falls"]).abs()


def codes_in(words: pd.Series) -> list[str]:
    return sorted(set(words) - {""})


def left_first(pair: Collection[str]) -> tuple[str, ...]:
    return tuple(
        sorted(pair, key=lambda code: (SIDES.get(code, 0.5) if code.isalpha() else 0.5, code))
    )
