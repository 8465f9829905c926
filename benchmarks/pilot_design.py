"""The precision that `pilot design` forecasts, against that of full fits to simulated sessions.

    python benchmarks/pilot_design.py [--sessions 20] [--only NAME ...] [--tasks tracking 2ifc]

Tracking is sampled by NUTS with the lag estimated and clustered intervals. 2IFC runs the real
adaptive procedure and psignifit. Precision is the median over sessions of (high - low) / (2 sigma).
"""

import argparse
import time

import numpy as np
import pandas as pd

from followspot import ExpectedObserver, pilot_design, pilot_recovery
from followspot.analysis.core.data import ChoiceData
from followspot.analysis.pilot.scenario import make_scenario
from followspot.analysis.psychometric.fitting import fit_choices
from followspot.analysis.simulation.session import choice_trials
from followspot.experiments.schema.protocol import load_protocol


def cases():
    standard = load_protocol("standard")
    constant = standard.two_ifc.model_copy(update={"method": "constant"})
    fixed = standard.model_copy(update={"two_ifc": constant})
    bounded = ExpectedObserver(sigma=[8, 15, 30], model="bounded")
    return {
        "standard": (standard, None),
        "recommended": (pilot_design(standard).recommended, None),
        "bounded, constant offsets": (fixed, bounded),
        "subjective": (standard, ExpectedObserver(sigma=[8, 15, 30], model="subjective")),
    }


def tracking(protocol, observer, sessions):
    table = pilot_recovery(protocol, observer, datasets=sessions, workers=arguments.workers).table
    return table[table.parameter == "sigma"]


def choices(protocol, observer, sessions):
    observer = make_scenario(protocol, observer).observer
    ranges = {label: (grid[0], grid[-1]) for label, grid in protocol.adaptive_grids.items()}
    rows = []
    for seed in range(sessions):
        trials = pd.DataFrame(map(vars, choice_trials(protocol, observer, 15, seed)))
        data = ChoiceData(trials[["condition", "level", "response"]], "arcmin", 0.25, 60.0, ranges)
        for label, fit in fit_choices(data, seed=seed).fits.items():
            rows.append(
                (label, observer.sigma[label], fit.sigma.mean, fit.sigma.low, fit.sigma.high)
            )
    return pd.DataFrame(rows, columns=["condition", "true", "mean", "low", "high"])


parser = argparse.ArgumentParser()
parser.add_argument("--sessions", type=int, default=20)
parser.add_argument("--only", nargs="+", default=[""], help="the starts of cases' names")
parser.add_argument("--tasks", nargs="+", default=["tracking", "2ifc"])
parser.add_argument("--workers", type=int)
arguments = parser.parse_args()
for name, (protocol, observer) in cases().items():
    if not name.startswith(tuple(arguments.only)):
        continue
    start = time.perf_counter()
    design = pilot_design(protocol, observer).table.query("protocol == 'given'")
    print(f"{name} (forecast in {time.perf_counter() - start:.1f} s)", flush=True)
    for task in arguments.tasks:
        fits = {"tracking": tracking, "2ifc": choices}[task](protocol, observer, arguments.sessions)
        for row in design[design.task == task].itertuples():
            own = fits[fits.condition == row.condition]
            measured = np.nanmedian((own.high - own.low) / (2 * own["true"]))
            print(
                f"  {task:8} {row.condition}, {row.trials} trials: forecast ±{row.precision:.1%}, "
                f"fits ±{measured:.1%} ({row.precision / measured - 1:+.0%}); bias "
                f"{(own['mean'] / own['true']).median() - 1:+.0%}, covered "
                f"{own['true'].between(own.low, own.high).sum()} of {len(own)}",
                flush=True,
            )
