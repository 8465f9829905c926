"""Ratings and wagers in the 2IFC task, for the main report. Importing this does not start JAX.

Each trial is one observation of the offset. The observer knows the condition, but not the offset.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...base.errors import UserError
from ..core.data import SURE, ChoiceData, DecisionData, in_natural_order
from ..core.findings import Finding, Kind
from .settings import ObserverSettings

BELIEVED_OFFSETS = 12
METHODS = (
    "Ratings and wagers in the 2IFC task were predicted by the observer of Khalvati & Rao (2015), "
    "with one Gaussian observation per trial. In each condition its sensitivity, bias and lapse "
    "rate were fitted to choices, and it expected the offsets as often as they were shown. Only "
    "the worth of the sure option, or a monotone map from belief to rating, was fitted to "
    "confidence."
)
NO_FIT = Kind("Confidence ({condition})", "fail", "Confidence has no fit: {reason}")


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
    checks: tuple[Finding, ...]
    methods: str = METHODS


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
    fits, failed = [], []
    for condition in in_natural_order(set(given["condition"])):
        own = trials[given["condition"].loc[trials.index] == condition]
        sizes = own["strength"].abs()
        middles = (np.arange(BELIEVED_OFFSETS) + 0.5) / BELIEVED_OFFSETS
        believed = tuple(sizes[sizes > 0].quantile(middles).fillna(1.0))
        settings = ObserverSettings(task="single-look", believed_strengths=believed, seed=seed)
        try:
            fits.append(fit_observer((DecisionData("", condition, own), settings)))
        except UserError as error:
            failed.append(NO_FIT(task="confidence", condition=condition, reason=str(error)))
    if not fits:
        raise UserError(failed[0].facts["reason"])
    return ChoiceConfidence(
        pd.concat([fit.table for fit in fits], ignore_index=True).drop(columns="participant"),
        pd.concat([fit.parameters for fit in fits], ignore_index=True).drop(columns="participant"),
        pd.concat([fit.trials.assign(condition=fit.condition) for fit in fits], ignore_index=True),
        choices.unit,
        (*failed, *(each for fit in fits for each in fit.findings)),
    )
