"""Ratings and wagers in the 2IFC task, for the main report. Importing this does not start JAX.

Each trial is one observation of the offset. The observer knows the condition, but not the offset.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...base.errors import UserError
from ..core.data import ChoiceData, in_natural_order
from . import summaries
from .design import SURE, DecisionData, pooled
from .settings import ObserverSettings

if TYPE_CHECKING:
    from ..document.page import Block

BELIEVED_OFFSETS = 12
METHODS = (
    "Ratings and wagers in the 2IFC task were predicted by the observer of Khalvati & Rao (2015), "
    "with one Gaussian observation per trial. In each condition its sensitivity, bias and lapse "
    "rate were fitted to choices, and it expected the offsets as often as they were shown. Only "
    "the worth of the sure option, or a monotone map from belief to rating, was fitted to "
    "confidence."
)


@dataclass(frozen=True, eq=False)
class ChoiceConfidence:
    """The observer's account of one participant's ratings or wagers.

    ``table`` has the columns of ``confidence.csv`` and ``parameters`` those of
    ``parameters.csv``, without ``participant``. ``trials`` carry the model's expectations.
    """

    table: pd.DataFrame
    parameters: pd.DataFrame
    trials: pd.DataFrame
    unit: str
    notes: tuple[str, ...]
    methods: str = METHODS

    def blocks(self, prefix: str = "confidence") -> list[Block]:
        """A section's content. Figure names start with ``prefix``."""
        from ..core.wording import interval
        from ..document.page import Bullets, Picture, Table
        from .figures import plot_conditions
        from .report import STRENGTH_CAPTION

        rows = []
        for condition, own in self.trials.groupby("condition", sort=False):
            estimates = self.parameters[self.parameters["condition"] == condition]
            believed, forced = summaries.hard_easy(own, pooled(own["strength"].abs(), 4))
            rows.append(
                {
                    "Condition": condition,
                    "Trials": len(own),
                    **{
                        _heading(row.parameter): interval(row.median, row.low, row.high)
                        for row in estimates.itertuples()
                        if row.parameter.startswith(("criterion", "sure"))
                    },
                    "Hardest quarter": f"{believed.iloc[0]:.0%} / {forced.iloc[0]:.0%}",
                    "Easiest quarter": f"{believed.iloc[-1]:.0%} / {forced.iloc[-1]:.0%}",
                }
            )
        table = pd.DataFrame(rows)
        last = [name for name in table if name.endswith("quarter")]
        caption = (
            "The belief in being right at which a rating starts, or below which the sure option is "
            "taken, with 95% intervals. The quarters give the model's belief / its accuracy."
        )
        return [
            "An observer who knows the condition, but not the trial's offset, was fitted to the "
            "choices. Its belief in being right then predicts how confidence varies with offset.",
            *([Bullets(self.notes)] if self.notes else []),
            Picture(f"{prefix}-2ifc", plot_conditions(self.trials, self.unit), STRENGTH_CAPTION),
            Table(table[[*table.columns.drop(last), *last]], caption),
        ]


def fit_choice_confidence(choices: ChoiceData, seed: int = 0) -> ChoiceConfidence | None:
    """Fit each condition, or return None if no trial has a rating or a sure option."""
    given = choices.trials.reset_index(drop=True).reindex(
        columns=["condition", "level", "response", "confidence", "sure_offered", "sure_chosen"]
    )
    taken = given["sure_chosen"] == 1
    offered = (given["sure_offered"] == 1) | taken
    if not (offered.any() or given["confidence"].notna().any()):
        return None
    from .fitting import fit_observer

    trials = pd.DataFrame(
        {
            "strength": given["level"],
            "response": given["response"].mask(taken, SURE),
            "confidence": given["confidence"].astype(float).mask(offered),
            "sure_offered": offered,
        }
    )
    trials = trials.dropna(subset="response").astype({"response": int})
    fits, notes = [], []
    for condition in in_natural_order(set(given["condition"])):
        own = trials[given["condition"].loc[trials.index] == condition]
        sizes = own["strength"].abs()
        middles = (np.arange(BELIEVED_OFFSETS) + 0.5) / BELIEVED_OFFSETS
        believed = tuple(sizes[sizes > 0].quantile(middles).fillna(1.0))
        settings = ObserverSettings(task="single-look", believed_strengths=believed, seed=seed)
        try:
            fits.append(fit_observer(DecisionData("", condition, own), settings))
        except UserError as error:
            notes.append(f"Condition {condition} has no fit: {error}")
            continue
        failed = [check for check in fits[-1].checks if check.status == "fail"]
        notes += [f"Condition {condition}: {check.verdict} {check.remedy}" for check in failed]
    if not fits:
        raise UserError(notes[0])
    return ChoiceConfidence(
        pd.concat([fit.table for fit in fits], ignore_index=True).drop(columns="participant"),
        pd.concat([fit.parameters for fit in fits], ignore_index=True).drop(columns="participant"),
        pd.concat([fit.trials.assign(condition=fit.condition) for fit in fits], ignore_index=True),
        choices.unit,
        tuple(notes),
    )


def _heading(parameter: str) -> str:
    return parameter.replace("criterion_", "Rating ").replace("sure_reward", "Sure option")
