"""Bias, precision and coverage of the thresholds in simulated `standard` sessions.

python benchmarks/standard_precision.py 2ifc|tracking [SESSIONS]

Each threshold is 1 to 10 times the ideal observer's. In 2IFC the observer has a response bias and
lapses; in tracking, an inertial hand, a lag and a cursor that moves in whole pixels.
"""

import sys
import tempfile

import numpy as np
import pandas as pd

from followspot import SimulatedObserver, analyze, simulate_session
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


def tracking(seed):
    """The observer keeps one efficiency, so that the widths stay in order."""
    factor = 10 ** np.random.default_rng(seed).random()
    truth = {condition: factor * ideal for condition, ideal in IDEAL.items()}
    protocol = PROTOCOL.model_copy(update={"two_ifc": None})
    with tempfile.TemporaryDirectory() as folder:
        simulate_session(folder, protocol, SimulatedObserver(truth), seed=seed)
        rows = analyze(folder, models="inertial", quick=True).thresholds.query("headline")
    for row in rows.itertuples():
        yield judge(row.condition, truth[row.condition], row.sigma, row.sigma_low, row.sigma_high)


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
    session = {"2ifc": two_interval, "tracking": tracking}[sys.argv[1]]
    sessions = int(sys.argv[2]) if len(sys.argv) > 2 else 40
    fits = pd.DataFrame([fit for seed in range(sessions) for fit in session(seed)])
    for condition, rows in fits.groupby("condition"):
        print(f"width {condition}: {describe(rows)}")
    print(f"all {len(fits)}: {describe(fits)}")
