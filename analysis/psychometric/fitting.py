"""Forced-choice thresholds: a psychometric function for each condition, by psignifit."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np
import pandas as pd

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ..core.answers import passes_half, starts_below, trend
from ..core.data import ChoiceData, Exclusion, in_natural_order
from ..core.estimate import Estimate
from ..core.findings import Finding, Kind
from ..core.wording import counted
from .checks import POOR_FIT_P, check_fit, check_slope, check_threshold
from .curves import WIDTH_IN_SDS, WIDTH_TIMES_BETA, DetectionFit, Fit, PsychometricFit

MIN_TRIALS = 4
TRIALS_TO_JUDGE_CHANCE = 40
MAX_LEVELS = 60
THREADS = 4

NO_CURVE = Kind(
    "Psychometric curve",
    "fail",
    "There is no {label} threshold for: {conditions}.",
    "Use larger levels or more trials.",
)


@dataclass(frozen=True, eq=False)
class ChoiceResult:
    """One participant's forced-choice fits, by condition in natural order.

    Attributes:
        frame_rate: The rate of the frames that ``sigma`` refers to.
        frames_per_interval: n in sigma = sd / sqrt(2) x sqrt(n); None where unknown.
        exclusions: Conditions that could not be fitted.
        methods: Sentences for the report's methods text, describing what ran.
    """

    data: ChoiceData
    fits: dict[str, Fit]
    frame_rate: float
    frames_per_interval: float | None
    checks: tuple[Finding, ...]
    exclusions: tuple[Exclusion, ...]
    methods: tuple[str, ...]


def fit_choices(
    data: ChoiceData,
    frame_rate: float | None = None,
    *,
    seed: int = 0,
    progress: Progress = silent,
) -> ChoiceResult:
    """Fit each condition with psignifit, and convert its SD to per-frame uncertainty.

    The two intervals each add noise to the difference, and each averages n frames, so
    sigma = sd / sqrt(2) x sqrt(n). Detection data give a threshold level, and no sigma.

    Args:
        frame_rate: That of the tracking task; by default the 2IFC recording's, or else 60 Hz.
    """
    frame_rate = frame_rate or data.frame_rate or 60.0
    trials, exclusions = _usable(data)
    if trials.empty:
        raise UserError(f"No {data.label} trial has a level and an answer: check those columns.")
    if data.alternatives:
        _refuse_odd_accuracy(trials, data.alternatives)
    else:
        _refuse_wrong_coding(trials)
    groups = dict(list(trials.groupby("condition", observed=True)))
    obstacles = {name: _obstacle(groups[name], data) for name in in_natural_order(set(groups))}
    unfit = {name: why for name, why in obstacles.items() if why}
    fittable = [name for name in obstacles if name not in unfit]
    if not fittable:
        raise UserError(
            f"No {data.label} condition can be fitted, since {next(iter(unfit.values()))}: check "
            "which columns hold the level and the answer, or collect more trials."
        )
    frames = data.interval * frame_rate if data.interval and not data.alternatives else None

    def fit(condition: str, rng: np.random.Generator) -> tuple[Fit, Finding, Finding]:
        curve: Fit
        if data.alternatives:
            curve, levels = _fit_detection(condition, groups[condition], data, rng)
        else:
            curve, levels = _fit_gaussian(condition, groups[condition], data, frames, rng)
        shape = check_fit(curve, data.task, rng)
        judged = replace(curve, constrained=not levels.is_problem, fits_well=not shape.is_problem)
        return judged, levels, shape

    progress("Fitting the psychometric curves")
    with ThreadPoolExecutor(THREADS) as pool:
        fitted = pool.map(fit, fittable, np.random.default_rng(seed).spawn(len(fittable)))
        curves, levels, shapes = zip(*fitted, strict=True)
    checks = [check for check in levels if check.is_problem] or [levels[0]]
    checks += [c for c in shapes if c.is_problem] or [min(shapes, key=lambda c: c.facts["p"])]
    if unfit:
        checks.append(NO_CURVE(label=data.label, conditions=list(unfit)))
        kind = f"{data.label} condition{{s}} that could not be fitted"
        exclusions += [
            Exclusion(f"{data.label} condition {c}", why, kind=kind) for c, why in unfit.items()
        ]
    return ChoiceResult(
        data=data,
        fits={curve.condition: curve for curve in curves},
        frame_rate=frame_rate,
        frames_per_interval=frames,
        checks=tuple(checks),
        exclusions=tuple(exclusions),
        methods=_methods(data, frames, frame_rate, [groups[name] for name in fittable]),
    )


def _usable(data: ChoiceData) -> tuple[pd.DataFrame, list[Exclusion]]:
    """Trials with a side chosen. Those who waive a sure option are surer, so they are left out."""
    trials, exclusions = data.trials, []
    if "sure_offered" in trials and (trials["sure_offered"] != 1).any():
        offered = trials["sure_offered"] == 1
        if offered.any():
            reason = "a sure option was offered, and the answers left over overstate the slope"
            count, kind = int(offered.sum()), "2IFC trial{s} with a sure option"
            exclusions.append(Exclusion(f"{count} 2IFC trials", reason, kind=kind, count=count))
        trials = trials[~offered]
    trials = trials.dropna(subset=["level", "response"])
    if data.alternatives and (blank := trials["level"] <= 0).any():
        count, kind = int(blank.sum()), "detection trial{s} at a level of 0"
        what, reason = counted(count, "detection trial"), "a level of 0 has no place on a log axis"
        exclusions.append(Exclusion(what, reason, kind=kind, count=count))
        trials = trials[~blank]
    return trials, exclusions


def _trend(trials: pd.DataFrame) -> float:
    return trend(trials["level"], trials["response"])


def _refuse_odd_accuracy(trials: pd.DataFrame, alternatives: int) -> None:
    if _trend(trials) < -2.5:
        raise UserError(
            "Correct answers get rarer as the level rises: give level as the strength of the "
            "signal, not as a difficulty or a noise, and correct as 1 for a correct answer."
        )
    if starts_below(trials["level"], trials["response"], 1 / alternatives):
        raise UserError(
            f"At the lowest levels clearly under 1 in {alternatives} answers are correct, which is "
            "worse than chance: give the number of alternatives, as in "
            f"--alternatives {alternatives + 2}. For yes-or-no answers, name the column with "
            "--column response=THEIRS instead."
        )


def _refuse_wrong_coding(trials: pd.DataFrame) -> None:
    if trials["response"].nunique() == 1:
        raise UserError("Every 2IFC answer is the same: check the response column.")
    trends = trials.groupby("condition", observed=True)[["level", "response"]].apply(_trend)
    if _trend(trials) < -2.5:
        raise UserError(
            'The 2IFC curve falls: "right" gets rarer as the level rises. '
            "If positive levels mean left, add --level-scale -1."
        )
    if trends.min() < -3.5:
        raise UserError(
            f"The 2IFC curve of condition {trends.idxmin()} falls while others do not: "
            "check the sign of its levels and which key meant right."
        )


def _obstacle(trials: pd.DataFrame, data: ChoiceData) -> str:
    """Why a condition has no curve, or nothing."""
    if len(trials) < MIN_TRIALS:
        return f"it has fewer than {MIN_TRIALS} trials"
    level, answer = trials["level"], trials["response"]
    if level.nunique() < 2:
        return "it has only one level"
    if data.alternatives:
        above_chance = starts_below(-level, 1 - answer, 1 - 1 / data.alternatives)
        if len(trials) >= TRIALS_TO_JUDGE_CHANCE and not above_chance:
            return "the answers are at chance"
    elif not (level.min() < 0 < level.max() or passes_half(level, answer)):
        return "its levels have no sign, and its answers do not rise through one half"
    elif len(trials) >= TRIALS_TO_JUDGE_CHANCE and _trend(trials) < 2:
        return "the answers do not rise with the offset"
    return ""


def _counts(trials: pd.DataFrame) -> pd.DataFrame:
    """Answers by level. A staircase's many levels are pooled with their nearest neighbours."""
    level = trials["level"]
    blocks = level.round(12 - int(np.log10(level.abs().max())))
    if blocks.nunique() > MAX_LEVELS:
        blocks = np.ceil(level.rank(method="min") * MAX_LEVELS / len(level))
    counts = trials.groupby(blocks.to_numpy()).agg(
        level=("level", "mean"), n_right=("response", "sum"), n=("response", "size")
    )
    return counts.astype({"n_right": int}).reset_index(drop=True)


def _fit_gaussian(
    condition: str,
    trials: pd.DataFrame,
    data: ChoiceData,
    frames: float | None,
    rng: np.random.Generator,
) -> tuple[PsychometricFit, Finding]:
    from .posterior import draw_curves

    counts = _counts(trials)
    draws = draw_curves(counts, data.level_range.get(condition), None, rng)
    sd = Estimate("psychometric_sd", draws.width / WIDTH_IN_SDS, data.unit, condition)
    fit = PsychometricFit(
        condition=condition,
        counts=counts,
        sd=sd,
        bias=Estimate("bias", draws.middle, data.unit, condition),
        lapse=Estimate("lapse", draws.lapse, "", condition),
        sigma=replace(sd.scaled(np.sqrt(frames / 2)), name="sigma") if frames else None,
    )
    return fit, check_slope(fit, draws.smallest_width / WIDTH_IN_SDS)


def _fit_detection(
    condition: str, trials: pd.DataFrame, data: ChoiceData, rng: np.random.Generator
) -> tuple[DetectionFit, Finding]:
    from .posterior import draw_curves

    counts = _counts(trials.assign(level=np.log(trials["level"])))
    draws = draw_curves(counts, None, data.alternatives, rng)
    beta = WIDTH_TIMES_BETA / draws.width
    log_alpha = draws.middle - np.log(np.log(2)) / beta
    rise = (data.share - data.chance) / np.maximum(1 - data.chance - draws.lapse, 1e-9)
    log_threshold = log_alpha + np.log(-np.log1p(-np.minimum(rise, 0.9999))) / beta

    def from_logs(name: str, logs: np.ndarray, unit: str) -> Estimate:
        return Estimate(name, np.exp(logs), unit, condition, centre=float(np.exp(logs.mean())))

    fit = DetectionFit(
        condition=condition,
        counts=counts.assign(level=np.exp(counts["level"])),
        threshold=from_logs("threshold", log_threshold, data.unit),
        alpha=from_logs("alpha", log_alpha, data.unit),
        beta=from_logs("beta", np.log(beta), ""),
        lapse=Estimate("lapse", draws.lapse, "", condition),
        chance=data.chance,
        share_correct=data.share,
    )
    return fit, check_threshold(fit)


def _methods(
    data: ChoiceData, frames: float | None, frame_rate: float, fitted: list[pd.DataFrame]
) -> tuple[str, ...]:
    opening = f"For each condition of the {data.label} task"
    tool = f"with psignifit {version('psignifit')} (Schütt et al., 2016)"
    if data.alternatives:
        sentences = [
            f"{opening}, a Weibull function was fitted to the proportion of correct answers "
            f"against the logarithm of the level {tool}, with a guess rate of "
            f"1/{data.alternatives}, a free lapse rate, a beta-binomial likelihood and the default "
            "priors.",
            f"The threshold is the level at which it reaches {100 * data.share:.3g}% correct, as "
            "the posterior mean on the log axis with the central 95% interval.",
        ]
    else:
        sentences = [
            f"{opening}, a cumulative Gaussian was fitted to the proportion of answers that stand "
            f"for a {'positive offset' if data.is_signed else 'higher level'} {tool}, with equal "
            "asymptotes, a beta-binomial likelihood and the default priors.",
            "Its SD is reported as the posterior mean with the central 95% interval.",
        ]
    sentences.append(
        "Goodness of fit was judged by the deviance, against binomial answers simulated from the "
        f"fitted curve (Wichmann & Hill, 2001), at p < {POOR_FIT_P}."
    )
    if data.level_range:
        sentences.append("The priors spanned the offsets available to the adaptive procedure.")
    if any(trials["level"].nunique() > MAX_LEVELS for trials in fitted):
        sentences.append(f"Neighbouring levels were pooled into at most {MAX_LEVELS} levels.")
    if frames is not None:
        sentences.append(
            "The SD was converted to sensory uncertainty per frame as σ = SD / √2 × √n, where "
            f"n = {frames:.3g} frames at {frame_rate:.3g} Hz fit in one interval of "
            f"{data.interval:.3g} s."
        )
    return tuple(sentences)
