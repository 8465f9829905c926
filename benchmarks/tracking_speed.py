"""The tracking fit beside the lqg package, on Bonnen's observer. Run it on a quiet machine.

python benchmarks/tracking_speed.py DATA.mat
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lqg_peer
import numpy as np
from processes import measure
from scipy.io import loadmat, savemat

from followspot import Settings, read
from followspot.analysis.tracking.engine.lanes import lay_out
from followspot.analysis.tracking.fitting import fit_model


def median_seconds(call, repeats):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return np.median(times)


def gradients(path, peer):
    """As lqg's: one call from Python, for the subjective model, with the lag fixed."""
    data = read(path).participants[0].tracking
    _, mode = fit_model(lay_out(data), "subjective", Settings(lag=12, quick=True))
    seconds = median_seconds(lambda: mode.posterior.potential(mode.theta), 1000)
    print(f"Gradient: {seconds * 1e3:.3f} ms, {peer['gradient'] / seconds:.0f} times lqg's speed")
    inputs = mode.posterior.inputs
    no_data = inputs._replace(totals=inputs.totals._replace(end=inputs.totals.begin))
    gains = median_seconds(lambda: mode.posterior.programs.gradient(mode.theta, no_data), 1000)
    print(f"  of which the call, the gains and the block matrices: {gains * 1e3:.3f} ms")
    many = lay_out(type(data)(data.trials * 10, data.frame_rate, data.unit))
    large = type(mode.posterior).of(mode.posterior.layout, many)
    tenfold = median_seconds(lambda: large.potential(mode.theta), 100)
    print(f"  with 1200 trials: {tenfold * 1e3:.2f} ms")


def commands(path, peer, folder):
    mat = loadmat(path)
    fewer = np.arange(len(mat["target"])) % 4 > 0
    other = {name: mat[name][fewer] for name in ("target", "response")}
    savemat(folder / "other.mat", other | {"sigma": mat["sigma"].ravel()[fewer]})
    command = [Path(sys.executable).with_name("followspot")]
    api = [
        sys.executable,
        "-c",
        "import followspot, sys; followspot.analyze(sys.argv[1], out=sys.argv[3])",
    ]
    runs = {
        "analyze, empty cache": [*command, "analyze", path],
        "analyze, next participant (90 trials)": [*command, "analyze", folder / "other.mat"],
        "analyze, again (120 trials)": [*command, "analyze", path],
        "the same from Python": [*api, path],
        "analyze --quick": [*command, "analyze", path, "--quick"],
    }
    for i, (label, arguments) in enumerate(runs.items()):
        cost = measure(*arguments, "--out", folder / str(i), cache=folder / "cache")
        print(f"{label:40}{cost} = {cost.seconds / peer['gradient']:.0f} lqg gradients")
    seconds = median_seconds(lambda: subprocess.check_output([*command, "--help"]), 9)
    print(f"--help: {seconds:.2f} s")


def main(path):
    peer = lqg_peer.measure(path)
    print(f"lqg's gradient: {peer['gradient'] * 1e3:.0f} ms")
    with tempfile.TemporaryDirectory() as folder:
        commands(path, peer, Path(folder))
    gradients(path, peer)


if __name__ == "__main__":
    main(*sys.argv[1:])
