"""Forced-choice thresholds beside psignifit called directly, and how often the fit check fires.

python benchmarks/forced_choice.py peer [DATA_SETS]
python benchmarks/forced_choice.py checks [DATA_SETS]

The detecting observers pick the largest of several noisy signals, so they are not Weibull's.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from psignifit import psignifit
from scipy.special import ndtr

import followspot

D_PRIME = {2: 0.954, 3: 1.117, 4: 1.220}
"""At the default share correct, by the number of alternatives."""


def detects(level, alternatives, rng):
    """The threshold is 1, and 1% of the answers are guesses."""
    signals = rng.normal(size=(len(level), alternatives))
    signals[:, 0] += D_PRIME[alternatives] * level**2 * (rng.random(len(level)) > 0.01)
    return signals.argmax(axis=1) == 0


def constant(rng, alternatives=2):
    level = np.repeat(np.geomspace(0.3, 3, 8) * rng.uniform(0.8, 1.25), 50)
    return pd.DataFrame({"level": level, "correct": detects(level, alternatives, rng)})


def staircase(rng):
    level, run, rows = 4.0, 0, []
    for _ in range(200):
        rows.append((level, right := detects(np.array([level]), 2, rng)[0]))
        run = run + 1 if right else 0
        level *= 10 ** (0.1 if not right else -0.1 if run % 3 == 0 else 0)
    return pd.DataFrame(rows, columns=["level", "correct"]).round(9)


def position(rng, chance=ndtr, pedestal=0):
    level = np.repeat(np.linspace(-3, 3, 12), 40)
    right = rng.random(len(level)) < 0.01 + 0.98 * chance(level)
    return pd.DataFrame({"level": level + pedestal, "response": right * 1})


def fit(rows, alternatives=None):
    (person,) = followspot.read(rows, alternatives=alternatives).participants
    return followspot.fit_choices(person.choices).fits["all"]


def directly(rows, alternatives):
    counts = (
        rows.groupby("level")[rows.columns[1]].agg(["sum", "size"]).reset_index().to_numpy(float)
    )
    options = {"estimate_type": "mean", "verbose": False}
    if alternatives is None:
        result = psignifit(counts, experiment_type="equal asymptote", **options)
        return result.standard_parameter_estimate()[1]
    counts[:, 0] = np.log(counts[:, 0])
    result = psignifit(counts, sigmoid="weibull", experiment_type=f"{alternatives}AFC", **options)
    return np.exp(result.threshold((1 + 1 / alternatives) / 2, return_ci=False))


DESIGNS = {
    "2AFC": (constant, 2),
    "4AFC": (lambda rng: constant(rng, 4), 4),
    "staircase": (staircase, 2),
    "pedestal": (lambda rng: position(rng, pedestal=10), None),
}


def peer(count=10):
    warnings.simplefilter("ignore")
    for name, (make, alternatives) in DESIGNS.items():
        sets = [make(np.random.default_rng(seed)) for seed in range(count)]
        ratios = [
            fit(rows, alternatives).estimates[0].mean / directly(rows, alternatives)
            for rows in sets
        ]
        print(f"{name}: largest difference {np.abs(np.subtract(ratios, 1)).max():.2%}", flush=True)


def checks(count=40):
    faults = {
        "a signed detection": lambda x: ndtr(np.sign(x) * 0.67 * (x / 1.5) ** 2 * abs(x / 1.5)),
        "two observers, 3 SDs apart": lambda x: (ndtr(2 * x - 1.5) + ndtr(2 * x + 1.5)) / 2,
    }
    spoilt = {name: (lambda rng, f=f: position(rng, f), None) for name, f in faults.items()}
    for name, (make, alternatives) in (DESIGNS | spoilt).items():
        fits = [fit(make(np.random.default_rng(seed)), alternatives) for seed in range(count)]
        line = f"{name}: {sum(not each.fits_well for each in fits)} of {count} marked as poor fits"
        if name in DESIGNS:
            found = [each.estimates[0] for each in fits]
            line += f"; median estimate / truth {np.median([e.mean for e in found]):.3f}"
            line += f", {sum(e.low < 1 < e.high for e in found)} intervals hold it"
        print(line, flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peer, checks)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](*map(int, sys.argv[2:]))
