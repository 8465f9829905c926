"""The parameters of a fit: which are free, their ranges, their weak priors and their starts."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_expit, logit

from ...base.errors import UserError
from ..core.data import RIGHT, SURE, Floats
from .design import Design
from .observer import Observer
from .settings import ObserverSettings

# These change the likelihood without changing the policy or what it does.
AFTER_DECISION = ("non_decision", "non_decision_sd", "lapse", "sure_reward")
NEGLIGIBLE_COST = 1e-5
# Once freed, these start inside their range, and where unequal noise has its axis on the grid.
STARTS = {"noise_ratio": 1.1, "cost_growth": 0.1}


@dataclass(frozen=True)
class Parameter:
    """A parameter in (low, high), fitted on an unbounded scale where its prior is Gaussian.

    ``value`` is the fixed value or, if it is free, the prior's centre; ``spread`` is its SD.
    """

    name: str
    value: float
    free: bool
    low: float = 0.0
    high: float = np.inf
    spread: float = 2.0
    unit: str = ""

    def bounded(self, unbounded: ArrayLike) -> Floats:
        if self.high == np.inf:
            return self.low + np.exp(unbounded)
        return self.low + (self.high - self.low) * expit(unbounded)

    def unbounded(self, value: float) -> float:
        if self.high == np.inf:
            return float(np.log(value - self.low))
        return float(logit((value - self.low) / (self.high - self.low)))


def parameters_for(design: Design, settings: ObserverSettings) -> list[Parameter]:
    """The parameters that matter to this design, with those that it can tell apart left free."""
    task, trials = design.task, design.trials
    delay = 0.8 * trials["rt"].quantile(0.05)
    looking = trials["rt"].mean() - delay if task.timed else float(np.mean(task.durations))
    slope = _logistic_slope(design) / np.sqrt(looking) / 1.8
    unit = "per unit strength" + ("" if design.kind == "single-look" else " per √s")
    # A single uneven base rate looks just like a bias.
    biased = design.signed and (len(design.base_rates) > 1 or design.base_rates == (0.5,))
    parameters = [
        Parameter("sensitivity", slope, True, unit=unit),
        Parameter("exponent", 1.0, False, 0.2, 3.0, spread=1.0),
        Parameter("noise_ratio", 1.0, False, 0.7, 2.5, spread=1.0),
        Parameter("believed_noise", 1.0, False, 0.65, 1.6, spread=1.0),
        Parameter("bias", 0.0, biased, -4.0, 4.0, spread=0.5, unit="log odds"),
        Parameter("lapse", 0.01, True, 0.0, 0.5, spread=1.5),
    ]
    if design.kind != "single-look":
        # Only times, or accuracy's growth with duration, show when sampling stops.
        seen = task.timed or trials["duration"].max() > 1.5 * trials["duration"].min()
        seen = seen or settings.parameters.get("cost") == "free"
        cost = 0.05 if seen else NEGLIGIBLE_COST
        parameters.append(Parameter("cost", cost, bool(seen), unit="rewards per s"))
        parameters.append(Parameter("cost_growth", 0.0, False, unit="rewards per s²"))
    if task.timed:
        shortest = 0.5 * task.step  # Any less would leave ripples at the step's period.
        parameters += [
            Parameter("offset", 0.0, design.signed, -4.0, 4.0, spread=0.5, unit="per √s"),
            Parameter("non_decision", delay, True, spread=1.0, unit="s"),
            Parameter(
                "non_decision_sd", shortest + delay / 6, True, shortest, spread=1.0, unit="s"
            ),
        ]
    if design.base_rates != (0.5,):
        parameters.append(Parameter("prior_weight", 0.5, True, 0.0, 1.0))
    if trials["sure_offered"].any():
        parameters.append(Parameter("sure_reward", 2 / 3, True, 0.5, 1.0, unit="rewards"))
    return _as_asked({each.name: each for each in parameters}, settings.parameters)


def observer_with(
    values: Mapping[str, float], design: Design, settings: ObserverSettings
) -> Observer:
    """The observer that these parameters describe. Variance is linear in strength."""
    strengths = np.asarray(design.task.strengths)
    given = settings.believed_strengths
    believed = strengths[strengths > 0] if given is None else np.asarray(given, float)
    plain = dict(values)
    ratio, belief = plain.pop("noise_ratio"), plain.pop("believed_noise")

    def noise(at: Floats) -> Floats:
        return np.sqrt(np.interp(at, [0, strengths[-1]], [1, ratio**2]))

    return Observer(
        **plain,
        noise=tuple(noise(strengths)),
        believed_strengths=tuple(believed),
        believed_noise=tuple(belief * noise(believed)),
    )


def _as_asked(known: dict[str, Parameter], asked: Mapping[str, float | str]) -> list[Parameter]:
    for name, value in asked.items():
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            remedy = f"did you mean {close[0]}?" if close else f"use {', '.join(known)}."
            raise UserError(f"These data have no parameter {name!r}: {remedy}")
        old = known[name]
        if value == "free":
            start = STARTS.get(name, old.value)
            known[name] = replace(old, free=True, value=start)
        elif isinstance(value, str) or not (old.low <= value <= old.high and np.isfinite(value)):
            raise UserError(
                f"{name} cannot be {value!r}: give free, or a number from {old.low:g} to "
                f"{old.high:g}."
            )
        else:
            known[name] = replace(old, free=False, value=float(value))
    if not any(each.free for each in known.values()):
        raise UserError("Every parameter is fixed: free one, or use predict_decisions.")
    return list(known.values())


def _logistic_slope(design: Design) -> float:
    """A rough slope of the psychometric function, which sets the scale of the sensitivity."""
    chosen = design.trials[design.trials["response"] != SURE]
    agreement = np.where(chosen["response"] == RIGHT, 1, -1) * chosen["strength"].to_numpy()
    counts, largest = chosen["n"].to_numpy(), design.task.strengths[-1]
    excess, total = counts @ np.sign(agreement), counts @ (agreement != 0)
    if total == 0:
        raise UserError(
            "No direction was chosen at any strength above zero: nothing can be fitted."
        )
    if excess < -3 * np.sqrt(total):
        raise UserError(
            f"Only {0.5 + excess / total / 2:.0%} of choices follow the stimulus: code choice as 1 "
            "(or right) for the direction of a positive strength, and correct as 1."
        )
    best = minimize_scalar(
        lambda log: -counts @ np.logaddexp(log_expit(np.exp(log) * agreement / largest), -5),
        bounds=(-1, 5),
    )
    return float(np.exp(best.x) / largest)
