"""What an observer is expected to do and to believe, in a task or on each recorded trial."""

import numpy as np
import pandas as pd
from scipy.special import expit

from ..core.data import LEFT, RIGHT, SURE, Floats
from .behaviour import Behaviour
from .delay import response_times, with_delay
from .design import Design
from .likelihood import Likelihood, at_trials, in_time, response_chances, sure_criterion
from .observer import DecisionTask, Observer
from .reports import EDGES, Reports
from .settings import Policies


def predict_decisions(
    observer: Observer, task: DecisionTask, *, base_rate: float = 0.5, policies: Policies = "shared"
) -> pd.DataFrame:
    """Exact expectations, before lapses, with a row for each unsigned ``strength`` and ``time``.

    ``time`` is the duration, or in a reaction-time task the decision time, and ``share`` its
    probability at that strength. ``accuracy`` is the experimenter's view and ``confidence`` the
    decision maker's mean belief; with separate policies, times of decision are the experimenter's
    in ``share`` and the decision maker's in ``share_believed``. A fixed-duration task also has
    ``sure`` (how often the sure option is taken) and ``accuracy_waived`` (when it is not).
    """
    behaviour = Behaviour(observer, task, (base_rate,), policies)
    signed = task.signed_strengths
    sides = np.where(np.array([signed <= 0, signed >= 0]).T, [1 - base_rate, base_rate], 0.0)
    folding = (np.abs(signed) == np.array(task.strengths)[:, None]).astype(float)

    def total(table: Floats) -> Floats:
        return folding * sides.sum(axis=1) @ table[0].sum(axis=-1)

    def correct(table: Floats) -> Floats:
        return folding @ np.einsum("stc,sc->st", table[0], sides)

    decided, believed = total(behaviour.choices), total(behaviour.decided)
    columns = {
        "strength": np.array(task.strengths)[:, None],
        "time": task.times,
        "share": decided if task.timed else task.endings,
        "accuracy": _ratio(correct(behaviour.choices), decided),
        "confidence": _ratio(total(Reports(behaviour, observer).belief), believed),
    }
    if task.timed and policies == "separate":
        columns["share_believed"] = believed
    if not task.timed:
        waived = behaviour.confident([sure_criterion(observer)])[0]
        columns["sure"] = np.maximum(1 - total(waived), 0)
        columns["accuracy_waived"] = _ratio(correct(waived), total(waived))
    table = pd.DataFrame(
        {name: np.broadcast_to(values, decided.shape).ravel() for name, values in columns.items()}
    )
    return table if task.timed else table[table["share"] > 0].reset_index(drop=True)


def matched_criteria(reports: Reports, observer: Observer, design: Design, usage: Floats) -> Floats:
    """The criteria at which each report is used as often as in ``usage`` (..., report).

    Nothing about strength, time or accuracy enters them.
    """
    rated = design.column("n") * (design.rating >= 0)
    timely = in_time(observer, design)[0][:, None]

    def below(criteria: Floats) -> Floats:
        tables = reports.ratings(criteria, observer.report_noise) * timely
        cells = design.over_time(tables).sum(axis=-1)[:, design.block, design.stimulus, design.step]
        return np.cumsum(cells @ rated)[:-1] / (cells @ rated).sum()

    attentive = np.maximum(usage - observer.lapse / usage.shape[-1], usage / 10)
    shares = (np.cumsum(attentive, axis=-1) / attentive.sum(axis=-1, keepdims=True))[..., :-1]
    noisy = observer.report_noise or observer.learns_after_choosing
    tried = np.linspace(0.2, 1.15, 20) if noisy else expit(EDGES[::2])
    typical = shares.reshape(-1, shares.shape[-1]).mean(axis=0)
    tried = np.union1d(tried, np.interp(typical, below(tried), tried))
    return np.interp(shares, below(tried), tried)


def predict_trials(likelihood: Likelihood, observer: Observer) -> pd.DataFrame:
    """The design's trials, each with the model's expectations in columns that end in ``_model``.

    ``forced_model`` is the accuracy had there been no sure option. ``confidence_given_choice``
    knows the trial's choice, and ``confidence_given_rt`` its time too. ``report_K`` is the chance
    of the Kth report, given the choice. Under a deadline all are for trials answered in time.
    """
    design, behaviour = likelihood.design, likelihood.behaviour(observer)
    task, trials, lapse = design.task, design.trials.assign(rating=design.rating), observer.lapse
    strength, offered = design.column("strength"), design.column("sure_offered")
    # With no signal, the direction that counts as correct is drawn at the base rate.
    rightward = np.where(strength == 0, design.column("prior"), strength > 0)
    if not design.signed:
        rightward = np.where(strength == 0, 0.5, 1.0)
    timely, timely_lapse = in_time(observer, design)

    def by_side(table: Floats, in_lapse: float) -> Floats:
        attentive = design.per_trial(table * timely[:, None])
        return (1 - lapse) * attentive + lapse * timely_lapse * in_lapse / 2

    def accuracy(sides: Floats) -> Floats:
        return _ratio(rightward * sides[:, RIGHT] + (1 - rightward) * sides[:, LEFT], sides.sum(1))

    chances = response_chances(behaviour, observer, design)
    sides, chosen = chances[:, :SURE], trials["response"] < SURE
    agrees = ((trials["response"] == RIGHT) == (strength >= 0)).astype(float)
    trials["correct"] = trials["correct"].fillna(agrees.where(strength != 0)).where(chosen)
    trials["correct_model"] = accuracy(sides)
    trials["forced_model"] = accuracy(by_side(behaviour.choices, 1))
    trials["right_model"] = _ratio(sides[:, RIGHT], sides.sum(axis=1))
    trials["sure"] = (~chosen).astype(float).where(offered)
    trials["sure_model"] = np.where(offered, chances[:, SURE], np.nan)
    trials["rt_model"] = np.nan
    if task.timed:
        times = response_times(task, min(design.deadline, design.span))[:-1]
        density = (1 - lapse) * with_delay(behaviour.choices, observer, task, times).sum(axis=-2)
        density += lapse / design.span
        trials["rt_model"] = (density @ times / density.sum(axis=-1))[design.block, design.stimulus]

    reports = likelihood.reports(observer)
    whole, choice = behaviour.decided, np.minimum(design.column("response"), RIGHT)
    own = (np.arange(len(trials)), choice)
    trials["belief_model"] = design.per_trial(reports.belief).sum(axis=1)
    report, guess = reports.belief, trials["belief_model"].mean()
    if len(design.scale):
        ratings = likelihood.ratings(observer) if observer.criteria else whole[None]
        report, guess = np.tensordot(design.scale, ratings, 1), design.scale.mean()
        for index, table in enumerate(ratings):
            share = _ratio(by_side(table, 1 / len(ratings))[own], by_side(whole, 1)[own])
            trials[f"report_{index}"] = np.where(chosen, share, np.nan)
    part, total = by_side(report, guess), by_side(whole, 1)
    trials["confidence_model"] = part.sum(axis=1) / total.sum(axis=1)
    if not len(design.scale):
        trials["confidence_model"] = trials["belief_model"]
    trials["confidence_given_choice"] = np.where(chosen, _ratio(part[own], total[own]), np.nan)
    if task.timed:
        part, total = (
            (1 - lapse) * at_trials(table[None], 0, observer, design) + lapse * k / 2 / design.span
            for table, k in ((report, guess), (whole, 1))
        )
        trials["confidence_given_rt"] = np.where(chosen, _ratio(part, total), np.nan)
    return trials


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, where=whole > 1e-12, out=np.full(np.shape(part), np.nan))
