"""Whether a fit can be trusted."""

import numpy as np
import pandas as pd

from ..core.findings import Finding, Kind
from .estimation import Optimum
from .summaries import WORDS, means, paired

ENOUGH_TRIALS = 200
MOST_LAPSES = 0.1
# A miss is reported if it is both beyond chance and at least this large.
NOTABLE = {"accuracy": 0.05, "rt": 0.05, "sure": 0.1, "accuracy_waived": 0.05, "confidence": 0.1}


def check_fit(trials: pd.DataFrame, optimum: Optimum) -> tuple[Finding, ...]:
    """Verdicts on the data, the search and the match, given trials with their predictions."""
    checks = [_signal(trials), _search(optimum), _match(trials)]
    if (count := int(trials["n"].sum())) < ENOUGH_TRIALS:
        verdict = "With {count} trials, the intervals are rough and lean on the priors."
        remedy = f"Collect {ENOUGH_TRIALS} or more."
        checks.append(Kind("Trials", "warn", verdict, remedy)(count=count))
    if (lapse := optimum.values(optimum.point)["lapse"]) > MOST_LAPSES:
        verdict = "The model explains {p:.0%} of responses only as lapses."
        checks.append(
            Kind("Lapses", "warn", verdict, "Look for stray or miscoded trials.")(p=lapse)
        )
    if "sure_reward" not in optimum.fixed and trials["sure_offered"].any() and not optimum.staged:
        verdict = "Nearly every trial offered the sure option, so wagers are fitted, not predicted."
        checks.append(Kind("Sure option", "warn", verdict, "Offer it on half of the trials.")())
    return tuple(checks)


def _signal(trials: pd.DataFrame) -> Finding:
    size = trials["strength"].abs()
    easier = trials[(size > 0) & (size >= size.median())].dropna(subset="correct")
    count = easier["n"].sum()
    accuracy = easier["n"] @ easier["correct"] / max(count, 1)
    verdict = "{accuracy:.0%} of choices were correct on the stronger half of the stimuli."
    if (accuracy - 0.5) * np.sqrt(count) > 1:
        return Kind("Signal", "pass", verdict)(accuracy=accuracy)
    remedy = "That could be chance, so the estimates mean little. Check the columns."
    return Kind("Signal", "fail", verdict, remedy)(accuracy=accuracy)


def _search(optimum: Optimum) -> Finding:
    if not optimum.converged:
        remedy = "Fix a parameter that the data say little about, with --parameter NAME=VALUE."
        return Kind("Search", "fail", "The search stopped short of a maximum.", remedy)()
    spread = np.sqrt(np.diag(optimum.covariance))
    loose = [
        each.name
        for each, sd in zip(optimum.free, spread, strict=True)
        if sd > 0.6 * each.spread and each.name != "lapse"
    ]
    if not loose:
        return Kind("Search", "pass", "The search converged.")()
    verdict = "The search converged, but the data say little about {names}."
    return Kind("Search", "warn", verdict, "Do not interpret that estimate.")(names=loose)


def _match(trials: pd.DataFrame) -> Finding:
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
        return Kind("Match", "pass", "No mean is missed by both a notable and a reliable amount.")()
    verdict = "At one strength or more, the model clearly misses {measures}."
    remedy = "See the figures. Freeing exponent, cost_growth or noise_ratio may help."
    return Kind("Match", "warn", verdict, remedy)(measures=missed)
