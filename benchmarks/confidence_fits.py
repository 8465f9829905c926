"""The errors of the paper's model on four public data sets.

python benchmarks/confidence_fits.py FOLDER

FOLDER holds vandenberg2016.csv, roitman2002.csv, zylberberg2018.csv and kiani2009_counts.csv.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import truncexpon

from followspot.analysis.confidence.likelihood import Likelihood
from followspot.analysis.confidence.pipeline import fit_confidence


def kiani_counts(path):
    """The file counts direction choices only. The sure option came on half of the trials, so it
    is taken to have been offered as often as not, and chosen whenever it was not waived."""
    table = pd.read_csv(path).rename(columns={"monkey": "participant"})
    table["strength"] = table.pop("coherence_pct") / 100
    waived = table.pop("condition").str.contains("sure-available")
    plain, offered = table[~waived], table[waived]
    both = plain.merge(offered, on=["participant", "strength"], suffixes=("", "_waived"))
    taken = both[["participant", "strength"]].assign(n=both["n"] - both["n_waived"])
    return pd.concat(
        [
            plain.assign(sure_offered=0, sure_chosen=0),
            offered.assign(sure_offered=1, sure_chosen=0),
            taken.assign(sure_offered=1, sure_chosen=1),
        ]
    )


def assumed_durations(scale):
    """Twenty quantiles of an exponential distribution between 0.1 and 0.9 s."""
    return tuple(truncexpon(0.8 / scale, 0.1, scale).ppf((np.arange(20) + 0.5) / 20))


def main(folder):
    timed = {"columns": {"strength": "coh", "confidence": "confi"}}
    monkeys = {"columns": {"strength": "coh", "participant": "monkey"}}
    urgent = {"parameters": {"cost_growth": "free"}}
    blocks = {"columns": {"strength": "coh", "duration": "dotdur", "prior": "base_rate"}}
    kiani = kiani_counts(folder / "kiani2009_counts.csv")
    cases = {
        "van den Berg": (folder / "vandenberg2016.csv", timed),
        "van den Berg, growing cost": (folder / "vandenberg2016.csv", timed | urgent),
        "van den Berg, two policies": (
            folder / "vandenberg2016.csv",
            timed | {"policies": "separate"},
        ),
        "Roitman": (folder / "roitman2002.csv", monkeys),
        "Roitman, growing cost": (folder / "roitman2002.csv", monkeys | urgent),
        "Zylberberg": (folder / "zylberberg2018.csv", blocks),
        "Zylberberg, base rate ignored": (
            folder / "zylberberg2018.csv",
            blocks | {"parameters": {"prior_weight": 0}},
        ),
        "Kiani, exponential durations": (kiani, {"durations": assumed_durations(0.3)}),
        "Kiani, uniform durations": (kiani, {"durations": assumed_durations(100)}),
    }
    for name, (source, options) in cases.items():
        print(name)
        result = fit_confidence(source, **options, models=["pomdp"])
        for fit in result.fits:
            errors = ", ".join(f"{measure} {error:.3f}" for measure, error in fit.errors.items())
            values = ", ".join(f"{each.name} {each.median:.3g}" for each in fit.estimates)
            failed = [check.verdict for check in fit.checks if check.is_problem]
            unrated = Likelihood(fit.design, result.settings).of(replace(fit.observer, criteria=()))
            score = fit.trials["n"] @ unrated
            print(f"  {fit.participant}: RMSE {errors}; log-likelihood {score:.1f}")
            print(f"     {values}", *failed, sep="\n     ", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
