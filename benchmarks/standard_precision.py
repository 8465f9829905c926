"""Bias, precision and coverage of the 2IFC thresholds in simulated `standard` sessions.

python benchmarks/standard_precision.py [SESSIONS]

Each threshold is 1 to 10 times the ideal observer's, with a response bias and lapses. For the
tracking half, see free_hand.py.
"""

import sys

import numpy as np
import pandas as pd

from followspot.analysis.core.data import ChoiceData
from followspot.analysis.psychometric.fitting import fit_choices
from followspot.calibration.rig import nominal_rig
from followspot.experiments.scene import Scene
from followspot.experiments.schema.protocol import load_protocol
from followspot.experiments.tasks.adaptive import AdaptiveOffsets

PROTOCOL = load_protocol("standard")
TASK = PROTOCOL.two_ifc
IDEAL = Scene.of(PROTOCOL, nominal_rig()).shown()["ideal_sigma_arcmin"]


def two_interval(seed):
    rng = np.random.default_rng(seed)
    trials, truth = [], {}
    for condition, grid in PROTOCOL.adaptive_grids.items():
        sd = truth[condition] = IDEAL[condition] * np.sqrt(2 / 15) * 10 ** rng.random()
        bias, lapse = rng.normal(0, 0.3 * sd), rng.uniform(0, 0.03)
        offsets = AdaptiveOffsets(grid, TASK.easy_share)
        for _ in range(TASK.trials):
            level = offsets.next_level(rng)
            response = int((rng.normal(level, sd) > bias) != (rng.random() < lapse))
            offsets.update(level, response)
            trials.append((condition, level, response))
    data = ChoiceData(
        pd.DataFrame(trials, columns=["condition", "level", "response"]),
        unit="arcmin",
        level_range={c: (grid[0], grid[-1]) for c, grid in PROTOCOL.adaptive_grids.items()},
    )
    for condition, fit in fit_choices(data, seed=seed).fits.items():
        yield judge(condition, truth[condition], fit.sd.mean, fit.sd.low, fit.sd.high)


def judge(condition, true, mean, low, high):
    return {
        "condition": condition,
        "error": mean / true - 1,
        "half_width": (high - low) / (2 * mean),
        "covered": low <= true <= high,
    }


def describe(fits):
    return (
        f"bias {fits.error.mean():+.1%} ± {fits.error.sem():.1%} "
        f"(median {fits.error.median():+.1%}), SD of the error {fits.error.std():.0%}, "
        f"95% interval ±{fits.half_width.median():.0%}, coverage {fits.covered.mean():.0%}"
    )


if __name__ == "__main__":
    sessions = int(sys.argv[1]) if len(sys.argv) > 1 else 40
    fits = pd.DataFrame([fit for seed in range(sessions) for fit in two_interval(seed)])
    for condition, rows in fits.groupby("condition"):
        print(f"width {condition}: {describe(rows)}")
    print(f"all {len(fits)}: {describe(fits)}")
