"""Does the demo recover its observer, whatever the seed?  python benchmarks/demo_recovery.py [N]"""

import sys
import tempfile

import pandas as pd

from followspot.analysis.simulation.session import simulate_session
from followspot.analysis.thresholds.demonstration import OBSERVER, demo_protocol
from followspot.analysis.thresholds.pipeline import analyze

thresholds, ratios = [], []
for seed in range(int(sys.argv[1]) if len(sys.argv) > 1 else 20):
    with tempfile.TemporaryDirectory() as folder:
        simulate_session(folder, demo_protocol(), OBSERVER, seed=seed)
        analysis = analyze(folder, quick=True, seed=seed)
    result = analysis.results[0]
    table = analysis.thresholds
    thresholds.append(
        table[table["headline"] | (table["model"] == result.tracking.published)].assign(
            method=lambda t: t["task"].where(t["headline"], "published")
        )
    )
    ratio = result.comparison.overall
    ratios.append((ratio.median, ratio.low <= 1 <= ratio.high))
    print(f"seed {seed}: {result.headline}, ratio {ratio.median:.2f}", end=" ")
    print(f"[{ratio.low:.2f}, {ratio.high:.2f}]", flush=True)

rows = pd.concat(thresholds, ignore_index=True)
truth = rows["condition"].map(OBSERVER.sigma)
rows["over truth"] = rows["sigma"] / truth
rows["error"] = (rows["over truth"] - 1).abs()
rows["covered"] = (rows["sigma_low"] <= truth) & (truth <= rows["sigma_high"])
print(rows.groupby("method").agg({"over truth": "median", "error": "median", "covered": "mean"}))
overall = pd.DataFrame(ratios, columns=["ratio", "holds"])
print(f"Median ratio {overall['ratio'].median():.2f}; its interval holds 1 for", end=" ")
print(f"{overall['holds'].sum()} of {len(overall)} seeds")
