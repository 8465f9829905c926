"""2IFC thresholds: a cumulative Gaussian per condition, on the scale of the tracking fit."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from importlib.metadata import version

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ..core.data import ChoiceData, Exclusion, Floats, in_natural_order
from ..core.estimate import Estimate
from ..core.findings import Finding, Kind

MIN_TRIALS = 4
TRIALS_TO_JUDGE_CHANCE = 40
MAX_LEVELS = 60
THREADS = 4

NO_CURVE = Kind(
    "2IFC curve",
    "fail",
    "There is no 2IFC threshold for: {conditions}.",
    "Use larger offsets or more trials.",
)
SLOPE_KNOWN = Kind("2IFC slope", "pass", "The offsets constrain the slope in every condition.")


@dataclass(frozen=True, eq=False)
class PsychometricFit:
    """One condition's curve: P(right) = lapse + (1 - 2 lapse) Phi((level - bias) / sd).

    Attributes:
        counts: A row per level, with the columns ``level, n_right, n``.
        sigma: Per-frame position uncertainty; None where the interval's length is unknown.
        constrained: False where the offsets cannot constrain the slope, so that the estimate
            rests on the prior.
    """

    condition: str
    counts: pd.DataFrame = field(repr=False)
    sd: Estimate
    bias: Estimate
    lapse: Estimate
    sigma: Estimate | None
    constrained: bool

    def curve(self, levels: Floats) -> Floats:
        """P(right) for every posterior draw, (draws, levels)."""
        sd, bias, lapse = (e.draws[:, np.newaxis] for e in (self.sd, self.bias, self.lapse))
        return lapse + (1 - 2 * lapse) * ndtr((levels - bias) / sd)


@dataclass(frozen=True, eq=False)
class ChoiceResult:
    """One participant's 2IFC fits, by condition in natural order.

    Attributes:
        frame_rate: The rate of the frames that ``sigma`` refers to.
        frames_per_interval: n in sigma = sd / sqrt(2) x sqrt(n); None where unknown.
        exclusions: Conditions that could not be fitted.
        methods: Sentences for the report's methods text, describing what ran.
    """

    data: ChoiceData
    fits: dict[str, PsychometricFit]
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
    sigma = sd / sqrt(2) x sqrt(n).

    Args:
        frame_rate: That of the tracking task; by default the 2IFC recording's, or else 60 Hz.
    """
    frame_rate = frame_rate or data.frame_rate or 60.0
    trials, exclusions = _answered(data.trials)
    _refuse_wrong_coding(trials)
    groups = dict(list(trials.groupby("condition", observed=True)))
    obstacles = {name: _obstacle(groups[name]) for name in in_natural_order(set(groups))}
    unfit = [Exclusion(f"2IFC condition {name}", why) for name, why in obstacles.items() if why]
    fittable = [name for name, why in obstacles.items() if not why]
    if not fittable:
        raise UserError(
            f"No 2IFC condition can be fitted, since {unfit[0].reason}: check that level is the "
            "signed offset and response the side chosen, or collect more trials."
        )

    def fit(condition: str, rng: np.random.Generator) -> tuple[PsychometricFit, Finding]:
        return _fit_condition(condition, groups[condition], data, frame_rate, rng)

    progress("Fitting the psychometric curves")
    with ThreadPoolExecutor(THREADS) as pool:
        fitted = list(pool.map(fit, fittable, np.random.default_rng(seed).spawn(len(fittable))))
    checks = [check for _, check in fitted if check.status != "pass"] or [fitted[0][1]]
    if unfit:
        checks.append(NO_CURVE(conditions=[name for name, why in obstacles.items() if why]))
    frames = None if data.interval is None else data.interval * frame_rate
    return ChoiceResult(
        data=data,
        fits={curve.condition: curve for curve, _ in fitted},
        frame_rate=frame_rate,
        frames_per_interval=frames,
        checks=tuple(checks),
        exclusions=(*exclusions, *unfit),
        methods=_methods(data, frames, frame_rate, [groups[name] for name in fittable]),
    )


def _answered(trials: pd.DataFrame) -> tuple[pd.DataFrame, list[Exclusion]]:
    """Trials with a side chosen. Those who waive a sure option are surer, so they are left out."""
    exclusions = []
    if "sure_offered" in trials and (trials["sure_offered"] != 1).any():
        offered = trials["sure_offered"] == 1
        if offered.any():
            reason = "a sure option was offered, and the answers left over overstate the slope"
            exclusions.append(Exclusion(f"{offered.sum()} 2IFC trials", reason))
        trials = trials[~offered]
    return trials.dropna(subset=["level", "response"]), exclusions


def _trend(trials: pd.DataFrame) -> float:
    """The z score of the rise of "right" answers with the level's rank."""
    if trials["level"].nunique() < 2 or trials["response"].nunique() < 2:
        return 0.0
    return float(trials["level"].rank().corr(trials["response"]) * np.sqrt(len(trials) - 1))


def _refuse_wrong_coding(trials: pd.DataFrame) -> None:
    if trials.empty:
        raise UserError("No 2IFC trial has an answer: check the response column.")
    if not trials["level"].min() < 0 < trials["level"].max():
        raise UserError(
            "The 2IFC levels have no sign: give level as the signed offset, positive when the "
            "second stimulus lay to the right, and response as the side chosen."
        )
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


def _obstacle(trials: pd.DataFrame) -> str:
    """Why a condition has no curve, or nothing."""
    if len(trials) < MIN_TRIALS:
        return f"it has fewer than {MIN_TRIALS} trials"
    if not trials["level"].min() < 0 < trials["level"].max():
        return "its offsets all lie to one side"
    if len(trials) >= TRIALS_TO_JUDGE_CHANCE and _trend(trials) < 2:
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


def _fit_condition(
    condition: str,
    trials: pd.DataFrame,
    data: ChoiceData,
    frame_rate: float,
    rng: np.random.Generator,
) -> tuple[PsychometricFit, Finding]:
    from .posterior import draw_curves

    counts = _counts(trials)
    draws = draw_curves(counts, data.level_range.get(condition), rng)
    sd = Estimate("psychometric_sd", draws.sd, data.unit, condition)
    sigma = None
    if data.interval is not None:
        sigma = replace(sd.scaled(np.sqrt(data.interval * frame_rate / 2)), name="sigma")
    check = _check_slope(sd, draws.smallest_sd, counts["level"].abs().max())
    fit = PsychometricFit(
        condition=condition,
        counts=counts,
        sd=sd,
        bias=Estimate("bias", draws.bias, data.unit, condition),
        lapse=Estimate("lapse", draws.lapse, "", condition),
        sigma=sigma,
        constrained=check.status == "pass",
    )
    return fit, check


def _check_slope(sd: Estimate, smallest_sd: float, largest_offset: float) -> Finding:
    """psignifit's prior fades out from twice its smallest width, and from the offsets' range."""
    if np.mean(sd.draws < 2 * smallest_sd) > 0.1:
        verdict = (
            "the curve is nearly a step between the offsets used, so its SD of {sd.mean:.2g} rests "
            "on the prior and may be too high."
        )
        remedy = "Add offsets below ±{sd.mean:.2g}."
    elif np.mean(sd.draws > largest_offset) > 0.25:
        verdict = (
            "the answers allow a curve that is wider than the offsets used, so the SD of "
            "{sd.mean:.2g} rests on the prior."
        )
        remedy = "Add trials; if the largest offset is still hard, go out to ±{wider:.2g}."
    elif sd.high > 4 * sd.low:
        verdict = "the SD could lie anywhere from {sd.low:.2g} to {sd.high:.2g}."
        remedy = "Add trials at offsets near ±{sd.mean:.2g}."
    else:
        return SLOPE_KNOWN(task="2ifc")
    kind = Kind(SLOPE_KNOWN.name, "warn", "In condition {condition} " + verdict, remedy)
    return kind(task="2ifc", condition=sd.condition, sd=sd, wider=2 * sd.mean)


def _methods(
    data: ChoiceData, frames: float | None, frame_rate: float, fitted: list[pd.DataFrame]
) -> tuple[str, ...]:
    sentences = [
        f"For each condition of the 2IFC task ({sum(map(len, fitted))} trials in all), a "
        'cumulative Gaussian was fitted to the proportion of "right" answers against the signed '
        f"offset with psignifit {version('psignifit')} (Schütt et al., 2016), with equal "
        "asymptotes, a beta-binomial likelihood and the default priors.",
        "Its SD is reported as the posterior mean with the central 95% interval.",
    ]
    if data.level_range:
        sentences.append("The priors spanned the offsets available to the adaptive procedure.")
    if any(trials["level"].nunique() > MAX_LEVELS for trials in fitted):
        sentences.append(f"Neighbouring offsets were pooled into at most {MAX_LEVELS} levels.")
    if frames is not None:
        sentences.append(
            "The SD was converted to position uncertainty per frame as σ = SD / √2 × √n, where "
            f"n = {frames:.3g} frames at {frame_rate:.3g} Hz fit in one interval of "
            f"{data.interval:.3g} s."
        )
    return tuple(sentences)
