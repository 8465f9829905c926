"""The default models against dynWEV, on the trials that Hellmann et al. (2023) fitted.

python benchmarks/confidence_ratings.py FOLDER SCORES.json

FOLDER holds hellmann2023_masking.csv and hellmann2023_dots.csv, and SCORES.json the authors' scores
by experiment, participant and model. Times are of one process, and include any compilation.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd

from followspot import fit_confidence


def main(folder, scores):
    rows = []
    for experiment in ("masking", "dots"):
        table = pd.read_csv(folder / f"hellmann2023_{experiment}.csv")
        for name, trials in table.groupby("participant"):
            wall, cpu = time.perf_counter(), time.process_time()
            fit = fit_confidence(trials, workers=1).fits[0]
            ours, theirs = fit.models[fit.lead], scores[experiment][str(name)]["dynWEV"]
            assert ours.trials == theirs["trials"], (
                "the trials differ, so the scores do not compare"
            )
            misses = fit.table["confidence"] - fit.table["confidence_predicted"]
            rows.append(
                {
                    "who": f"{experiment} {name}",
                    "model": fit.lead,
                    "parameters": ours.parameters,
                    "bic": round(ours.bic),
                    "dynwev_bic": round(theirs["bic"]),
                    "rmse": round(fit.errors["confidence"], 3),
                    "dynwev_rmse": theirs["mean_rating_rmse"],
                    "paper_rmse": round(float((misses**2).mean() ** 0.5), 2),
                    "wall_s": round(time.perf_counter() - wall, 1),
                    "cpu_s": round(time.process_time() - cpu, 1),
                }
            )
            problems = [f"{each.name} {each.status}" for each in fit.checks if each.is_problem]
            print(*rows[-1].values(), problems, flush=True)
    table = pd.DataFrame(rows)
    print(f"Lower BIC for {(table['bic'] < table['dynwev_bic']).sum()} of {len(table)}. Means:")
    print(table[["rmse", "dynwev_rmse", "paper_rmse", "wall_s", "cpu_s"]].mean().to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text()))
