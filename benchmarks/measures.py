"""The model-free measures: their intervals, their resolution and their speed.

    python benchmarks/measures.py coverage [DATASETS [TRIALS]]
    python benchmarks/measures.py delay DATA.mat [sigma]
    python benchmarks/measures.py speed DATA.mat

DATA.mat is the observer of Bonnen et al. (2015).
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from processes import FOLLOWSPOT
from processes import measure as cost_of
from scipy.io import loadmat, savemat

import followspot
from followspot.analysis.core.data import TrackingData, Trial
from followspot.analysis.thresholds.contrasts import contrast
from followspot.analysis.tracking.measures import correlation
from followspot.analysis.tracking.measures.measuring import measure

STEP = 1.32  # arcmin
SIGMAS = (3, 10, 25)  # steps
HANDS = ("jerky", "springy", "pursuing")


def coverage(datasets=100, trials=20):
    """The truth is the measure of 4,000 other trials. Contrasts are against the smallest sigma.

    The "unsmoothed" truth has half the smoothing, which then has next to no effect.
    """
    datasets, trials = int(datasets), int(trials)
    held, minutes, late = defaultdict(list), {}, {}
    for seed, hand in enumerate(HANDS):
        rng = np.random.default_rng(seed)
        observer = followspot.SimulatedObserver({str(s): s * STEP for s in SIGMAS}, hand=hand)

        def simulated(count, observer=observer, rng=rng):
            groups = []
            for name in observer.sigma:
                targets = rng.normal(0, STEP, (count, 1200)).cumsum(axis=1)
                paths = zip(targets, observer.track(targets, name, STEP, 60, rng), strict=True)
                groups.append([Trial(t[:, None], r[:, None], name, "") for t, r in paths])
            return list(zip(*groups, strict=True))

        def measured(rows):
            return measure(TrackingData(tuple(t for row in rows for t in row), 60, "arcmin"))

        many, pool = simulated(4000), simulated(datasets * trials)
        with patch.object(correlation, "SMOOTHING", correlation.SMOOTHING / 2):
            unsmoothed = measured(many).of("latency")
        truth = measured(many)
        for cell, latency in truth.of("latency").items():
            late[hand, cell[0]] = latency.mean - unsmoothed[cell].mean
            half_width = 1.96 * np.sqrt(2) * latency.draws.std()
            minutes[hand, cell[0]] = 4000 * (half_width / 5) ** 2 / 3
        for start in range(0, len(pool), trials):
            found = measured(pool[start : start + trials])
            for cell, true in truth.cells.items():
                band, curve = found.cells[cell].correlogram, true.correlogram.value
                inside = np.mean((band.low <= curve) & (curve <= band.high))
                held["measure", "correlogram", hand, cell[0]].append(inside)
                if e := found.of("latency").get(cell):
                    inside = e.low <= unsmoothed[cell].mean <= e.high
                    held["unsmoothed", "latency", hand, cell[0]].append(inside)
                for name, value in true.estimates.items():
                    own, first = found.of(name), (str(SIGMAS[0]), "x")
                    if e := own.get(cell):
                        held["measure", name, hand, cell[0]].append(e.low <= value.mean <= e.high)
                    if cell != first and e and first in own:
                        d, wanted = contrast(e, own[first]), value.mean - truth.of(name)[first].mean
                        held["contrast", name, hand, cell[0]].append(d.low <= wanted <= d.high)
    table = pd.Series({key: 100 * np.mean(hits) for key, hits in held.items()})
    print("Coverage (%):\n", table.unstack([2, 3]).round().to_string())
    print(table.groupby(level=[0, 1]).mean().round(1).to_string())
    print("Fewest data sets that gave a value:", min(map(len, held.values())))
    print("Latency added by smoothing (ms):\n", pd.Series(late).unstack().round(1).to_string())
    print("Minutes in each of two like conditions for a latency difference to ±5 ms:")
    print(pd.Series(minutes).unstack().round().to_string())


def delay(path, sigma=""):
    """Every second trial of each width is a condition, as it is and half a frame later."""
    data = loadmat(path)
    target, response, widths = data["target"], data["response"] * 1.0, data["sigma"].ravel()
    is_late = pd.Series(widths).groupby(widths).cumcount().to_numpy() % 2 == 1
    names = [f"{width}{'b' if late else 'a'}" for width, late in zip(widths, is_late, strict=True)]
    steps = np.fft.rfft(np.diff(response, prepend=response[:, :1]), 4096)
    shifted = np.fft.irfft(steps * np.exp(-1j * np.pi * np.fft.rfftfreq(4096)))[:, :1200]
    versions = {
        "none": response,
        "linear": (response + np.c_[response[:, :1], response[:, :-1]]) / 2,
        "band-limited": response[:, :1] + shifted.cumsum(axis=1),
    }
    options = {"models": ["free-hand"]} if sigma else {"model_free": True}
    found = {}
    for way, later in versions.items():
        arrays = {"target": target, "response": np.where(is_late[:, None], later, response)}
        analysis = followspot.analyze(arrays | {"condition": names}, frame_rate=60, **options)
        for quantity in ("latency", "sigma") if sigma else ("latency",):
            for width in np.unique(widths):
                found[quantity, way, width] = analysis.contrast(quantity, f"{width}b", f"{width}a")
    table = pd.Series({key: estimate.mean for key, estimate in found.items()}).unstack()
    print("Change in the latency contrast (ms):")
    print((table.loc["latency"] - table.loc["latency", "none"]).round(1))
    if sigma:
        print("Change in the sigma contrast (%):")
        print((100 * (table.loc["sigma"] / table.loc["sigma", "none"] - 1)).round(1))


def speed(path):
    """The whole command with its report, on the data and on ten times as many trials."""
    data, rng = loadmat(path), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        large = {name: np.tile(data[name] * 1.0, (10, 1)) for name in ("target", "response")}
        moved = rng.normal(0, 100, (len(large["target"]), 1))  # Exact copies would count once.
        large = {name: paths + moved for name, paths in large.items()}
        savemat(Path(folder, "large.mat"), large | {"sigma": np.tile(data["sigma"].ravel(), 10)})
        for name, file in {"usual": path, "ten times": Path(folder, "large.mat")}.items():
            for _ in range(3):
                out = tempfile.mkdtemp(dir=folder)
                print(
                    f"{name:10}",
                    cost_of(*FOLLOWSPOT, "analyze", file, "--model-free", "--out", out),
                )


if __name__ == "__main__":
    {"coverage": coverage, "delay": delay, "speed": speed}[sys.argv[1]](*sys.argv[2:])
