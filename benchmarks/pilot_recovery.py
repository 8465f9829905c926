"""The recovery study of Straub & Rothkopf (2022): its time, memory, coverage and interval widths.

    python benchmarks/pilot_recovery.py [--bonnen DATA.mat] [--out DIR] [options for pilot recovery]

With no options it is the whole study: 200 observers x 10, 25 and 50 trials. The command runs in a
new process with an empty compilation cache, so compiling and the report are in the time. Memory is
the peak of the sum over it and its workers. With --bonnen, lqg's gradient is timed afterwards.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
import psutil
from lqg_peer import gradient_seconds
from processes import FOLLOWSPOT, measure

from followspot.analysis.pilot.recovery_page import PAPER_INTERVAL


def describe(out):
    statistics = pd.read_csv(out / "statistics.csv")
    print(
        "\nsigma, relative to the truth (the paper: {} to {} at 10 trials)".format(*PAPER_INTERVAL)
    )
    for row in statistics[statistics.parameter == "sigma"].itertuples():
        print(
            f"  {row.trials:3} trials: mean interval {row.low:.2f} to {row.high:.2f}, median "
            f"half-width {row.median_half_width:.0%}, bias {row.bias:+.1%} (median "
            f"{row.median_bias:+.1%}), coverage {row.coverage:.1%} of {row.estimates}"
        )
    table = pd.read_csv(out / "recovery.csv")
    covered = table["true"].between(table.low, table.high).groupby(table.parameter).mean()
    print("coverage over all fits, a failed one counting as a miss:")
    print("  " + ", ".join(f"{name} {share:.1%}" for name, share in covered.items()))
    print("\n" + statistics.drop(columns="condition").round(3).to_string(index=False))
    fits = pd.read_csv(out / "fits.csv")
    if len(troubled := fits[fits.status != "converged"]):
        print("\n" + troubled.to_string(index=False))


parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--bonnen", help="data.mat of Bonnen et al. (2015), to time lqg on")
parser.add_argument("--out", help="keep the report in this new folder")
arguments, options = parser.parse_known_args()
if arguments.out and Path(arguments.out).exists():
    parser.error("--out must be new, or finished fits would be reused")
with tempfile.TemporaryDirectory() as temporary:
    out = Path(arguments.out or f"{temporary}/out")
    command = *FOLLOWSPOT, "pilot", "recovery", "--out", out, *options
    wall, cpu, peak = measure(*command, cache=f"{temporary}/cache")
    status = pd.read_csv(out / "fits.csv").status
    print(f"{len(status)} fits on {len(psutil.Process().cpu_affinity())} cores:", end=" ")
    print(status.value_counts().to_dict())
    print(f"wall {wall / 60:.1f} min, CPU {cpu / 60:.1f} min, peak memory {peak:.2f} GB")
    print(f"{60 * len(status) / wall:.1f} fits a minute, {wall / len(status):.2f} s a fit")
    if arguments.bonnen:
        gradient = gradient_seconds(arguments.bonnen)
        print(
            f"lqg: {1e3 * gradient:.0f} ms a gradient on Bonnen's 120 trials, so one whole fit "
            f"here takes the time of {wall / len(status) / gradient:.1f} of them"
        )
    describe(out)
