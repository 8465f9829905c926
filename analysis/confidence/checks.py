"""Whether a fit can be trusted."""

import numpy as np
import pandas as pd

from ...base.checks import Check
from ..core.wording import counted, listing
from .estimation import Optimum
from .summaries import means, paired

FEW_TRIALS = 200
MANY_LAPSES = 0.1
# A miss is reported if it is both beyond chance and at least this large.
NOTABLE = {"accuracy": 0.05, "rt": 0.05, "sure": 0.1, "accuracy_waived": 0.05, "confidence": 0.1}
WORDS = {
    "accuracy": "accuracy",
    "rt": "mean reaction time",
    "confidence": "confidence",
    "sure": "wagering",
    "accuracy_waived": "accuracy after waiving",
}


def check_fit(trials: pd.DataFrame, optimum: Optimum) -> tuple[Check, ...]:
    """Verdicts on the data, the search and the match, given trials with their predictions."""
    checks = [_signal(trials), _search(optimum), _match(trials)]
    count = int(trials["n"].sum())
    if count < FEW_TRIALS:
        verdict = f"With {counted(count, 'trial')}, the intervals are rough and lean on the priors."
        checks.append(Check("Trials", "warn", verdict, f"Collect {FEW_TRIALS} or more."))
    if (lapse := optimum.values(optimum.point)["lapse"]) > MANY_LAPSES:
        verdict = f"The model explains {lapse:.0%} of responses only as lapses."
        checks.append(Check("Lapses", "warn", verdict, "Look for stray or miscoded trials."))
    if "sure_reward" not in optimum.fixed and trials["sure_offered"].any() and not optimum.staged:
        verdict = "Nearly every trial offered the sure option, so wagers are fitted, not predicted."
        checks.append(Check("Sure option", "warn", verdict, "Offer it on half of the trials."))
    return tuple(checks)


def _signal(trials: pd.DataFrame) -> Check:
    size = trials["strength"].abs()
    easier = trials[(size > 0) & (size >= size.median())].dropna(subset="correct")
    count = easier["n"].sum()
    accuracy = easier["n"] @ easier["correct"] / max(count, 1)
    verdict = f"{accuracy:.0%} of choices were correct on the stronger half of the stimuli."
    if (accuracy - 0.5) * np.sqrt(count) > 1:
        return Check("Signal", "pass", verdict)
    remedy = (
        "That could be chance, so the estimates mean little. Check the columns, or collect more."
    )
    return Check("Signal", "fail", verdict, remedy)


def _search(optimum: Optimum) -> Check:
    if not optimum.converged:
        remedy = "Fix a parameter that the data say little about, with --parameter NAME=VALUE."
        return Check("Search", "fail", "The search stopped short of a maximum.", remedy)
    spread = np.sqrt(np.diag(optimum.covariance))
    loose = [
        each.name
        for each, sd in zip(optimum.free, spread, strict=True)
        if sd > 0.6 * each.spread and each.name != "lapse"
    ]
    if loose:
        verdict = f"The search converged, but the data say little about {listing(loose)}."
        return Check("Search", "warn", verdict, "Do not interpret that estimate.")
    return Check("Search", "pass", "The search converged.")


def _match(trials: pd.DataFrame) -> Check:
    missed = []
    for measure, notable in NOTABLE.items():
        observed = paired(trials, measure)["data"]
        groups = means(trials, measure, [trials["strength"].abs()])
        scale = observed.max() - observed.min() if measure == "confidence" else 1.0
        # The spread of all trials stands in where a small group happens to have none.
        error = np.maximum(groups["error"], observed.std() / np.sqrt(groups["n"]))
        miss = (groups["data"] - groups["model"]).abs()
        if ((miss > 3 * error) & (miss > notable * scale)).any():
            missed.append(WORDS[measure])
    if not missed:
        return Check("Match", "pass", "No mean is missed by both a notable and a reliable amount.")
    verdict = f"At one strength or more, the model clearly misses {listing(missed)}."
    remedy = "See the figures. Freeing exponent, cost_growth or noise_ratio may help."
    return Check("Match", "warn", verdict, remedy)
