"""Error and interval coverage of the headline threshold, for observers with realistic hands.

    python benchmarks/threshold_accuracy.py [DATA_SETS_PER_KIND] [quick]

All default models are fitted at the mode to choose the headline. That model is then sampled by
NUTS, unless `quick` is given. The fit is told neither the lag nor the offset.
"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from observers import SIGMAS, observe, summary

from followspot import Settings, fit_choices, fit_tracking
from followspot.analysis.core.data import ChoiceData
from followspot.analysis.thresholds.comparison import compare

KINDS = {
    "steady": {},
    "varying": {"spread": 0.2},
    "varying, second-order hand": {"spread": 0.2, "model": "second-order"},
}


def choices(rng):
    """9 offsets x 90 trials, with intervals of 15 frames."""
    tables = []
    for sigma in SIGMAS:
        sd = sigma * np.sqrt(2 / 15)
        level = np.repeat(np.linspace(-3, 3, 9) * sd, 90)
        response = (level + rng.normal(0, sd, len(level)) > 0).astype(int)
        tables.append(
            pd.DataFrame({"condition": f"{sigma:g}", "level": level, "response": response})
        )
    return ChoiceData(pd.concat(tables), "px", interval=0.25, frame_rate=60.0)


def one(kind, seed, quick):
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    data = observe(rng, **KINDS[kind])
    result = fit_tracking(data, Settings(quick=True))
    fits, headline = dict(result.fits), result.headline
    if not quick:
        result = fit_tracking(data, Settings(models=[headline]))
    fits["headline"] = result.fits[headline]
    ratio = np.nan
    if kind == "steady":
        ratio = compare(result, fit_choices(choices(rng)), headline).overall.median
    return [
        (kind, seed, name, headline, fit.convergence.converged, ratio, true, *values)
        for name, fit in fits.items()
        for true, values in zip(SIGMAS, summary(fit), strict=True)
    ]


def main(count="40", quick=""):
    jobs = (delayed(one)(kind, seed, bool(quick)) for seed in range(int(count)) for kind in KINDS)
    columns = ["kind", "seed", "model", "led", "converged", "ratio", "true", "mean", "low", "high"]
    table = pd.DataFrame([row for rows in Parallel(-1)(jobs) for row in rows], columns=columns)
    table["times_true"] = table["mean"] / table["true"]
    table["error"] = (table["times_true"] - 1).abs()
    table["covered"] = (table["low"] < table["true"]) & (table["true"] < table["high"])
    steady, headline = table[table["kind"] == "steady"], table[table["model"] == "headline"]
    print("Median estimate / truth, steady observers")
    print(steady.pivot_table("times_true", "model", "true", "median").round(2))
    print("Median absolute error", steady.groupby("model")["error"].median().round(3).to_dict())
    ratios = steady.groupby("seed")["ratio"].first()
    print("Tracking / 2IFC: min, median, max", ratios.quantile([0, 0.5, 1]).round(2).tolist())
    print("Headline: coverage, and median estimate / truth")
    print(headline.pivot_table("covered", "kind", "true", margins=True).round(3))
    print(headline.pivot_table("times_true", "kind", "true", "median").round(2))
    print(
        headline.groupby("kind")[["error", "converged"]].agg(
            {"error": "median", "converged": "mean"}
        )
    )
    print("Led by", headline.groupby(["kind", "seed"])["led"].first().value_counts().to_dict())


if __name__ == "__main__":
    main(*sys.argv[1:])
