"""Whether ending a condition at a wanted precision keeps the intervals' coverage.

    python benchmarks/stopping_rule.py [RUNS]

As in a session, the quick fit looks after every block, once there are enough trials.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from free_hand import HANDS, log_uniform, observe, own_hand
from joblib import Parallel, delayed

from followspot import Settings, fit_choices, fit_tracking
from followspot.analysis.core.data import ChoiceData


def tracking_looks(rng):
    """One condition in blocks of 5 trials, from 10 to 40, beside 10 of each reference."""
    truth = log_uniform(rng, 10, 40)
    conditions = {"reference": (0.3, 0, 10), "jitter": (0.3, 15, 10), "a": (truth, 0, 40)}
    data = observe(own_hand(rng.choice(list(HANDS)))(rng), conditions, 1.0, rng)
    for n in range(10, 41, 5):
        result = fit_tracking(replace(data, trials=data.trials[: 20 + n]), Settings(["free-hand"]))
        yield n, truth, result.fits["free-hand"].sigma["a", "x"]


def choice_looks(rng):
    """Blocks of 40 trials, from 80 to 400, with 2% lapses."""
    truth = np.exp(rng.uniform(-0.3, 0.3))
    level = rng.choice([-4, -2, -1.4, -0.8, 0.8, 1.4, 2, 4], 400)
    right = np.where(rng.random(400) < 0.02, rng.random(400) < 0.5, rng.normal(level, truth) > 0)
    trials = pd.DataFrame({"condition": "a", "level": level, "response": right.astype(int)})
    for n in range(80, 401, 40):
        yield n, truth, fit_choices(ChoiceData(trials[:n], "px")).fits["a"].sd


def one(looks, precision, seed):
    for n, truth, estimate in looks(np.random.default_rng(seed)):
        outcome = n, estimate.low < truth < estimate.high, estimate.mean / truth
        if (estimate.high - estimate.low) / (2 * estimate.mean) <= precision:
            break
    return outcome


def main(runs="100"):
    for looks, precision in ((tracking_looks, 0.25), (choice_looks, 0.35)):
        jobs = (delayed(one)(looks, precision, seed) for seed in range(int(runs)))
        n, covered, ratio = np.array(Parallel(-1)(jobs)).T
        print(
            f"{looks.__name__}, precision {precision}: coverage {covered.mean():.1%}; "
            f"stopped after {np.quantile(n, [0.1, 0.5, 0.9])} trials (10%, 50%, 90%); "
            f"median estimate / truth {np.median(ratio):.2f}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
