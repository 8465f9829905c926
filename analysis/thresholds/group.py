"""What a group has in common: one headline model, hierarchical means, agreement of the tasks."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..core.data import Exclusion, in_natural_order
from ..core.estimate import Estimate
from ..tracking.results import (
    Score,
    TrackingResult,
    first_choice,
    published_model,
    ranked,
    stand_in,
)
from .participant import ParticipantResult

DRAWS = 8000
SPREAD_PRIOR = 0.5
"""The scale of the half-Cauchy prior on the SD of log values between participants."""


@dataclass(frozen=True, eq=False)
class GroupMean:
    """The population's geometric mean, and the SD of log values between participants."""

    mean: Estimate
    spread: Estimate
    members: dict[str, Estimate]


@dataclass(frozen=True, eq=False)
class Agreement:
    """Bland and Altman's analysis of tracking against 2IFC, as ratios.

    ``pairs`` has a row per participant and condition, with the columns ``participant, condition,
    level`` (the geometric mean of the two thresholds per 1/60 s) and ``ratio``. ``limits`` is
    where 95% of such ratios are expected.
    """

    pairs: pd.DataFrame = field(repr=False)
    bias: float
    limits: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Group:
    """Participants pooled on sigma per 1/60 s, under one tracking model and in one unit.

    Attributes:
        means: By task, condition and axis, wherever two or more participants have a threshold.
        ratio: Tracking over 2IFC; None unless two or more participants have both.
        left_out: Participants, and thresholds in doubt, that are in no group figure, and why.
        published: The best of the paper's models by summed WAIC, unless it is the headline, and
            the same participants pooled under it.
        levels: By condition, the detection thresholds at ``share_correct``.
    """

    unit: str
    means: dict[tuple[str, str, str], GroupMean]
    ratio: GroupMean | None
    agreement: Agreement | None
    left_out: tuple[Exclusion, ...] = ()
    published: tuple[str, Group] | None = None
    levels: dict[str, GroupMean] = field(default_factory=dict)
    share_correct: float = np.nan


def summed_scores(results: Sequence[TrackingResult]) -> dict[str, Score]:
    """Each model's score, summed over the participants for whom every model has one."""
    complete = [
        r.scores for r in results if all(np.isfinite(s.elpd_loo) for s in r.scores.values())
    ]
    return ranked(
        {name: Score.total([s[name] for s in complete]) for name in (complete or [{}])[0]}
    )


def converged_for_most(results: Sequence[TrackingResult]) -> list[str]:
    """If no model did, those that converged most often."""
    counts = Counter(name for result in results for name in result.converged)
    enough = min(len(results) // 2 + 1, max(counts.values(), default=0))
    return [name for name, count in counts.items() if count >= enough]


def with_one_headline(
    results: dict[str, TrackingResult], asked: str | None
) -> dict[str, TrackingResult]:
    """Several participants led by one model; by none where that model did not converge."""
    if len(results) < 2:
        return results
    everyone = list(results.values())
    scores = summed_scores(everyone)
    wanted = first_choice(scores, everyone[0].fits, asked)
    model = stand_in(scores, converged_for_most(everyone), wanted)
    return {
        name: replace(r, headline=model if model in r.converged else None, wanted=wanted)
        for name, r in results.items()
    }


def hierarchical_mean(members: dict[str, Estimate], rng: np.random.Generator) -> GroupMean:
    """The posterior of mu and tau in  log value_i ~ Normal(mu, tau^2 + se_i^2).

    se_i is the SD of participant i's log draws, so a poorly measured participant counts for
    less. mu has a flat prior and integrates out exactly; tau is integrated on a grid of equal
    prior mass (Gelman et al., 2013, section 5.4).
    """
    logs = [np.log(member.draws) for member in members.values()]
    value, error = np.array([(draws.mean(), draws.std()) for draws in logs]).T
    tau = SPREAD_PRIOR * np.tan(np.pi / 2 * (np.arange(2000) + 0.5) / 2000)
    weight = 1 / (tau[:, np.newaxis] ** 2 + error**2)
    precision = weight.sum(axis=1)
    mu = weight @ value / precision
    misfit = weight * (value - mu[:, np.newaxis]) ** 2
    log_density = ((np.log(weight) - misfit).sum(axis=1) - np.log(precision)) / 2
    density = np.exp(log_density - log_density.max())
    chosen = rng.choice(len(tau), DRAWS, p=density / density.sum())
    draws = np.exp(rng.normal(mu[chosen], precision[chosen] ** -0.5))
    first = next(iter(members.values()))
    mean = Estimate(first.name, draws, first.unit, first.condition, first.axis)
    if 2 * sum(member.bound == "upper" for member in members.values()) > len(members):
        mean = replace(mean, bound="upper")
    return GroupMean(mean, Estimate("spread", tau[chosen]), members)


def limits_of_agreement(pairs: pd.DataFrame) -> Agreement:
    """Limits for several conditions per participant (Bland & Altman, 2007).

    The variance of a log ratio is the sum of its parts within and between participants, from a
    one-way analysis of variance.
    """
    logs = np.log(pairs["ratio"])
    by_participant = logs.groupby(pairs["participant"])
    sizes, total, people = by_participant.size(), len(logs), by_participant.ngroups
    within = ((logs - by_participant.transform("mean")) ** 2).sum() / max(total - people, 1)
    between = (sizes * (by_participant.mean() - logs.mean()) ** 2).sum() / (people - 1)
    typical_size = (total**2 - (sizes**2).sum()) / ((people - 1) * total)
    reach = np.exp(1.96 * np.sqrt(within + max(between - within, 0) / typical_size))
    bias = float(np.exp(logs.mean()))
    return Agreement(pairs, bias, (float(bias / reach), float(bias * reach)))


def pool(results: Sequence[ParticipantResult], seed: int) -> Group:
    """Pool the headline thresholds of participants who were all fitted with the same headline."""
    real = [result for result in results if not result.participant.rehearsal] or results
    unit = Counter(result.unit for result in real).most_common(1)[0][0]
    first: dict[str, ParticipantResult] = {}
    pooled, left_out = [], []
    for result in results:
        if result not in real:
            reason = "A rehearsal."
        elif result.unit != unit:
            reason = f"Measured in {result.unit or 'an unstated unit'}, unlike the rest."
        elif first.setdefault(result.participant.person or result.name, result) is not result:
            reason = "Another set-up of someone who is counted already."
        else:
            pooled.append(result)
            continue
        left_out.append(Exclusion(result.name, reason))
    headline = next((result.headline for result in pooled if result.headline), None)
    group = _pool(pooled, headline, unit, seed)
    group = _with_levels(replace(group, left_out=(*left_out, *group.left_out)), pooled, seed)
    tracked = [result.tracking for result in pooled if result.tracking]
    best = published_model(summed_scores(tracked), converged_for_most(tracked))
    if best is None or best == headline or len(tracked) < 2:
        return group
    return replace(group, published=(best, _pool(pooled, best, unit, seed)))


def _with_levels(group: Group, pooled: Sequence[ParticipantResult], seed: int) -> Group:
    """Detection thresholds are pooled if they are at the same share correct."""
    found = [(r.name, t, t.level) for r in pooled for t in r.thresholds if t.level]
    if not found:
        return group
    share = Counter(t.share_correct for _, t, _ in found).most_common(1)[0][0]
    members: dict[str, dict[str, Estimate]] = defaultdict(dict)
    left_out = list(group.left_out)
    for name, t, level in found:
        if reason := t.doubt or ("another share correct" if t.share_correct != share else ""):
            left_out.append(Exclusion(f"{name}, detection in condition {t.condition}", reason))
        else:
            members[t.condition][name] = level
    rng = np.random.default_rng(seed)
    shared = (c for c in in_natural_order(set(members)) if len(members[c]) > 1)
    levels = {condition: hierarchical_mean(members[condition], rng) for condition in shared}
    return replace(group, levels=levels, share_correct=share, left_out=tuple(left_out))


def _pool(pooled: Sequence[ParticipantResult], model: str | None, unit: str, seed: int) -> Group:
    members: dict[tuple[str, str, str], dict[str, Estimate]] = defaultdict(dict)
    doubtful: list[Exclusion] = []
    for result in pooled:
        for found in result.thresholds:
            if found.condition in result.references:
                continue
            if (found.task == "2ifc" or found.model == model) and (sigma := found.sigma_60hz):
                if found.too_unsure:
                    task = "2IFC" if found.task == "2ifc" else found.task
                    what = f"{result.name}, {task} in condition {found.condition} ({found.axis})"
                    doubtful.append(Exclusion(what, found.too_unsure))
                else:
                    members[found.task, found.condition, found.axis][result.name] = sigma
    order = in_natural_order({condition for _, condition, _ in members})
    rng = np.random.default_rng(seed)
    means = {
        key: hierarchical_mean(members[key], rng)
        for key in sorted(members, key=lambda key: (key[2], order.index(key[1]), key[0] == "2ifc"))
        if len(members[key]) > 1
    }
    compared = {r.name: c for r in pooled if (c := r.comparisons.get(model or "")) and c.sound}
    if len(compared) < 2:
        return Group(unit, means, None, None, tuple(doubtful))
    pairs = pd.DataFrame(
        {
            "participant": name,
            "condition": condition,
            "level": np.sqrt(
                members["tracking", condition, "x"][name].mean
                * members["2ifc", condition, "x"][name].mean
            ),
            "ratio": comparison.ratios[condition].median,
        }
        for name, comparison in compared.items()
        for condition in comparison.sound
    )
    ratio = hierarchical_mean({name: each.overall for name, each in compared.items()}, rng)
    return Group(unit, means, ratio, limits_of_agreement(pairs), tuple(doubtful))
