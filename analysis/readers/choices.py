"""2IFC trials from a table with a row per trial."""

import numpy as np
import pandas as pd

from ...base.tables import Table, listed
from .columns import CONFIDENCE
from .parts import Log
from .tracking_tables import conditions

SIDES = {"left": 0.0, "right": 1.0, "0": 0.0, "1": 1.0, "l": 0.0, "r": 1.0}
YES_NO = {"0": 0.0, "1": 1.0, "false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}


def choice_trials(table: Table, log: Log) -> pd.DataFrame:
    """The rows of `ChoiceData.trials`. Those with no level or no answer are listed."""
    table.require_mapped("condition", *CONFIDENCE)
    shown = table.numbers("level").notna()
    if lost := list(table.cells.index[~shown & table.column("response").notna()]):
        log.exclude(f"{table.name}, row {listed(lost)}", "it has no level")
    table = table.rows(shown)
    trials = pd.DataFrame(
        {
            "condition": conditions(table).astype(str),
            "level": table.numbers("level"),
            "response": coded_sides(table, "response", SIDES),
        }
    )
    for name in filter(table.has, CONFIDENCE):
        trials[name] = table.numbers(name) if name == "confidence" else table.coded(name, YES_NO)
    unanswered = trials["response"].isna() & (trials.get("sure_chosen", np.nan) != 1)
    if unanswered.any():
        log.exclude(f"{table.name}, row {listed(trials.index[unanswered])}", "it has no answer")
    return trials[~unanswered]


def coded_sides(table: Table, name: str, meanings: dict[str, float]) -> pd.Series:
    """-1 means left beside 1, but beside 0 and 1 it is a code for no answer, and is refused."""
    has_zero = (pd.to_numeric(table.column(name), errors="coerce") == 0).any()
    return table.coded(name, meanings if has_zero else meanings | {"-1": 0.0})
