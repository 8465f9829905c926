"""Whether a curve describes the answers, and whether the levels constrain it."""

import numpy as np
from scipy.special import xlogy

from ..core.data import Floats
from ..core.findings import Finding, Kind
from .curves import DetectionFit, Fit, PsychometricFit

MOST_GROUPS = 14
SIMULATIONS = 4000
POOR_FIT_P = 0.01

CONSTRAINED = {
    "2ifc": Kind("2IFC slope", "pass", "The offsets constrain the slope in every condition."),
    "detection": Kind(
        "Detection levels", "pass", "The levels constrain the threshold in every condition."
    ),
}
GOOD_FIT = Kind(
    "Goodness of fit",
    "pass",
    "The psychometric function describes the answers in every condition (least p = {p:.2g}).",
)
_MISFIT = (
    "In condition {condition} the curve does not describe the answers: the deviance is "
    "{deviance:.3g} over {groups} levels, and chance gives up to {limit:.3g}."
)
_MIXED = "Look at the curve: the trials may mix conditions, people or states of practice."
POOR_FIT = {
    "2ifc": Kind(
        GOOD_FIT.name,
        "warn",
        _MISFIT,
        _MIXED + " If the sign of a level only says where a target was to be detected, add "
        "--alternatives 2.",
    ),
    "detection": Kind(
        GOOD_FIT.name, "warn", _MISFIT, _MIXED + " Check --alternatives, which sets chance."
    ),
}


def check_fit(fit: Fit, task: str, rng: np.random.Generator) -> Finding:
    """The deviance of the closest curve, against that of binomial answers drawn from it.

    This is the test of Wichmann & Hill (2001). The simulated answers are not refitted, so it errs
    towards passing. A staircase's sparse levels are taken in groups, which shows a misfit better.
    """
    level, right, n = fit.counts[["level", "n_right", "n"]].to_numpy(float).T
    group = np.arange(len(n))
    if len(n) > MOST_GROUPS:
        group = ((np.cumsum(n) - n / 2) * MOST_GROUPS / n.sum()).astype(int)
    starts = np.unique(group, return_index=True)[1]

    def deviance(right: Floats, p: Floats) -> Floats:
        k, expected, total = (np.add.reduceat(each, starts, -1) for each in (right, n * p, n))
        rest = xlogy(total - k, (total - k) / (total - expected))
        return 2 * (xlogy(k, k / expected) + rest).sum(axis=-1)

    curves = fit.curve(level).clip(1e-9, 1 - 1e-9)
    deviances = deviance(right, curves)
    closest, observed = curves[deviances.argmin()], deviances.min()
    drawn = rng.binomial(n.astype(int), closest, (SIMULATIONS, len(n)))
    simulated = deviance(drawn.astype(float), closest)
    p = float(np.mean(simulated >= observed))
    if p >= POOR_FIT_P:
        return GOOD_FIT(task=task, p=p)
    facts = {"deviance": observed, "limit": np.quantile(simulated, 1 - POOR_FIT_P), "p": p}
    return POOR_FIT[task](task=task, condition=fit.condition, groups=len(starts), **facts)


def check_slope(fit: PsychometricFit, smallest_sd: float) -> Finding:
    """psignifit's prior fades out from twice its smallest width, and from the offsets' range."""
    sd, level = fit.sd, fit.counts["level"]
    centre = 0.0 if level.min() < 0 < level.max() else fit.bias.mean
    if np.mean(sd.draws < 2 * smallest_sd) > 0.1:
        verdict = (
            "the psychometric curve is nearly a step between the offsets used, so its SD of "
            "{sd.mean:.2g} rests on the prior and may be too high."
        )
        remedy = "Add offsets below ±{sd.mean:.2g}."
    elif np.mean(sd.draws > (level - centre).abs().max()) > 0.25:
        verdict = (
            "the answers allow a psychometric curve that is wider than the offsets used, so the SD "
            "of {sd.mean:.2g} rests on the prior."
        )
        remedy = "Add trials; if the largest offset is still hard, go out to ±{wider:.2g}."
    elif sd.high > 4 * sd.low:
        verdict = (
            "the psychometric curve's SD could lie anywhere from {sd.low:.2g} to {sd.high:.2g}."
        )
        remedy = "Add trials at offsets near ±{sd.mean:.2g}."
    else:
        return CONSTRAINED["2ifc"](task="2ifc")
    kind = Kind(CONSTRAINED["2ifc"].name, "warn", "In condition {condition} " + verdict, remedy)
    return kind(task="2ifc", condition=fit.condition, sd=sd, wider=2 * sd.mean)


def check_threshold(fit: DetectionFit) -> Finding:
    """Beyond the levels that were shown, a threshold is the prior's."""
    threshold, level = fit.threshold, fit.counts["level"]
    if np.mean(1 - fit.lapse.draws <= fit.share_correct) > 0.025:
        verdict = "lapses may keep the answers from ever being {share:.0%} correct."
        remedy = "Add trials at high levels, or give a lower --share-correct."
    elif np.mean(threshold.draws < level.min()) > 0.25:
        verdict = "the threshold may lie below the lowest level, so it rests on the prior."
        remedy = "Add levels below {lowest:.2g}."
    elif np.mean(threshold.draws > level.max()) > 0.25:
        verdict = "the threshold may lie above the highest level, so it rests on the prior."
        remedy = "Add levels above {highest:.2g}."
    elif threshold.high > 4 * threshold.low:
        verdict = "the threshold could lie anywhere from {t.low:.2g} to {t.high:.2g}."
        remedy = "Add trials at levels near {t.mean:.2g}."
    else:
        return CONSTRAINED["detection"](task="detection")
    name = CONSTRAINED["detection"].name
    kind = Kind(name, "warn", "In condition {condition} " + verdict, remedy)
    facts = {"lowest": level.min(), "highest": level.max(), "share": fit.share_correct}
    return kind(task="detection", condition=fit.condition, t=threshold, **facts)
