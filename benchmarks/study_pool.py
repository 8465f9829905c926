"""Fit a pool of simulated people once, for benchmarks/studies.py to draw its studies from.

Usage: python benchmarks/study_pool.py PEOPLE FOLDER

Each does the tracking half of the standard preset, and is fitted by the free-hand model and by the
published subjective actor (--quick).
Every second person is a patient, whose hand is slower and shakier. No hand is a fitted model's.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from free_hand import EXPECTED, log_uniform, observe, person, standard_conditions

from followspot import Settings, fit_tracking
from followspot.analysis.core.store import save_result
from followspot.experiments.hands import HANDS, UNIT

PUBLISHED = "subjective"


def hand(number, rng):
    usual = HANDS[("jerky", "springy", "pursuing")[number // 2 % 3]]
    delay, pace = rng.uniform(0.15, 0.21), log_uniform(rng, 0.85, 1.2)
    noise, hertz = log_uniform(rng, 0.8, 1.25), rng.uniform(4, 7)
    if number % 2:
        slower = {"delay": delay + 0.06, "pace": 1.5 * pace}
        return replace(usual, **slower, noise=1.5 * noise, tremor=1.5, tremor_hz=hertz)
    return replace(usual, delay=delay, pace=pace, noise=noise)


def measure(number):
    rng = np.random.default_rng([1, number])
    factors = np.exp(rng.normal(rng.normal(0.1, 0.28), 0.1, len(EXPECTED)))
    sigma = {
        label: typical * f for (label, typical), f in zip(EXPECTED.items(), factors, strict=True)
    }
    conditions, step = standard_conditions(sigma)
    own, size = hand(number, rng), step / UNIT
    respond = person(lambda seen: own.follow(size * seen, 60, rng) / size)
    data = observe(respond, conditions, 1.0, rng, 1 / size)
    fits = fit_tracking(data, Settings(models=["free-hand", PUBLISHED], quick=True)).fits
    found = {
        model: {label: fit.sigma[label, "x"].scaled(step) for label in EXPECTED}
        for model, fit in fits.items()
    }
    return {"is_patient": bool(number % 2), "sigma": sigma, "found": found}


if __name__ == "__main__":
    people, folder = sys.argv[1:]
    for number in range(int(people)):
        if not (path := Path(folder) / f"{number}.npz").exists():
            save_result(measure(number), path)
