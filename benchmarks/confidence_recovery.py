"""Bias and interval coverage of the POMDP observer's parameters, on simulated participants.

With `models`, each model generates data in turn, and all are compared.

python benchmarks/confidence_recovery.py timed|sure|noise|models [DATA_SETS] [TRIALS]
"""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from followspot.analysis.confidence.models import MODELS
from followspot.analysis.confidence.observer import DecisionTask, Observer
from followspot.analysis.confidence.pipeline import fit_confidence
from followspot.analysis.confidence.simulation import simulate_decisions

COHERENCES = np.array([0.0, 0.032, 0.064, 0.128, 0.256, 0.512])


def timed(rng, trials, seed):
    truth = {
        "sensitivity": rng.uniform(8, 20),
        "cost": rng.uniform(0.1, 0.4),
        "bias": rng.normal(0, 0.2),
        "offset": rng.normal(0, 0.2),
        "non_decision": rng.uniform(0.25, 0.45),
        "non_decision_sd": rng.uniform(0.03, 0.08),
        "lapse": rng.uniform(0.005, 0.03),
    }
    task = DecisionTask(COHERENCES, horizon=3.0)
    table = simulate_decisions(Observer(**truth), task, trials, seed=seed)
    criterion = table["confidence"].quantile(rng.uniform(0.3, 0.7))
    table["confidence"] = (table["confidence"] > criterion).astype(int)
    return truth | {"criterion_1": criterion}, table, {"horizon": 3.0, "models": ["pomdp"]}


def sure(rng, trials, seed):
    truth = {
        "sensitivity": rng.uniform(8, 20),
        "cost": np.exp(rng.uniform(np.log(0.01), np.log(0.3))),
        "bias": rng.normal(0, 0.2),
        "lapse": rng.uniform(0.005, 0.03),
        "sure_reward": rng.uniform(0.6, 0.75),
    }
    task = DecisionTask(COHERENCES, durations=(0.1, 0.1, 0.2, 0.2, 0.3, 0.5, 0.7, 0.9))
    table = simulate_decisions(Observer(**truth), task, trials, sure_share=0.5, seed=seed)
    return truth, table.drop(columns="confidence"), {"step": 0.02}


def noise(rng, trials, seed):
    truth = {"sensitivity": rng.uniform(10, 16), "cost": 0.3, "noise_ratio": rng.uniform(1.2, 1.8)}
    sds = np.sqrt(1 + (truth["noise_ratio"] ** 2 - 1) * COHERENCES / COHERENCES[-1])
    observer = Observer(truth["sensitivity"], truth["cost"], noise=tuple(sds), lapse=0.01)
    task = DecisionTask(COHERENCES, horizon=2.0, step=0.04)
    table = simulate_decisions(observer, task, trials, seed=seed).drop(columns="confidence")
    parameters = {"noise_ratio": "free", "bias": 0, "offset": 0}
    return truth, table, {"horizon": 2.0, "step": 0.04, "parameters": parameters}


def models(rng, trials, seed):
    name = list(MODELS)[seed % len(MODELS)]
    model, strengths = MODELS[name], COHERENCES[1:5]
    ranges = {
        "sensitivity": (10, 18),
        "cost": (0.08, 0.25),
        "bias": (-0.3, 0.3),
        "offset": (-0.3, 0.3),
        "lapse": (0.005, 0.03),
        "non_decision": (0.3, 0.5),
        "non_decision_sd": (0.06, 0.12),
    }
    extras = {
        "non_decision_skew": (0.3, 0.8),
        "report_noise": (0.03, 0.08),
        "late_evidence": (0.1, 0.4),
        "cue": (0.8, 2),
        "exponent": (0.8, 1.3),
        "cost_growth": (0.15, 0.4),
    }
    ranges |= {each: extras[each] for each in model.free}
    truth = {each: rng.uniform(*ends) for each, ends in ranges.items() if each not in model.fixed}
    observer = Observer(**truth, **model.fixed)
    if model.drifts:  # An S-shaped rise, as behind a mask.
        drifts = truth.pop("sensitivity") / 14 * np.array([0.25, 0.5, 2.2, 2.9])
        observer = replace(observer, drifts=tuple(drifts))
        truth |= {f"drift_{at:g}": drift for at, drift in zip(strengths, drifts, strict=True)}
    task = DecisionTask(strengths, horizon=3.0, step=0.04)
    reports = simulate_decisions(observer, task, 2000, seed=seed + 10**6)["confidence"]
    criteria = tuple(reports.quantile([0.2, 0.45, 0.7]))
    truth |= {f"criterion_{number}": each for number, each in enumerate(criteria, 2)}
    table = simulate_decisions(replace(observer, criteria=criteria), task, trials, seed=seed)
    return truth | {"model": name}, table, {"horizon": 3.0, "step": 0.04}


def main(design, data_sets=40, trials=1000):
    rows, flagged, winners = [], Counter(), Counter()
    for seed in range(data_sets):
        simulate = {"timed": timed, "sure": sure, "noise": noise, "models": models}[design]
        truth, table, settings = simulate(np.random.default_rng([1, seed]), trials, seed)
        fit = fit_confidence(table, **settings).fits[0]
        flagged.update(f"{each.name} {each.status}" for each in fit.checks if each.status != "pass")
        if model := truth.pop("model", None):
            winners[model, fit.lead] += 1
            behind = fit.models[model].bic - fit.models[fit.lead].bic
            print(f"{seed}: from {model}, {fit.lead} leads by {behind:.1f}", flush=True)
            if model != fit.lead:  # Intervals are only made for a model that leads.
                fit = fit_confidence(table, **settings, models=[model]).fits[0]
                truth = truth if fit.models[model].estimates else {}
            fit = fit.models[model]
        for name, value in truth.items():
            estimate = fit[name]
            error = estimate.median - value
            rows.append((name, value, error, abs(error), estimate.low < value < estimate.high))
    table = pd.DataFrame(rows, columns=["parameter", "true", "bias", "absolute error", "covered"])
    print(f"{design}: {data_sets} data sets of {trials} trials; checks {dict(flagged)}")
    print(table.groupby("parameter", sort=False).mean().round(4))
    print(f"{table['covered'].mean():.1%} of {len(table)} intervals cover", dict(winners) or "")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
