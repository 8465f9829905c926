"""The loop through the screen: the robot's two thresholds against its true uncertainty.

xvfb-run -s "-screen 0 1920x1080x24" python benchmarks/closed_loop.py [FOLDER]

The robot does both tasks from the window's pixels, and `analyze` fits the recording. Its true
uncertainty is the Cramér-Rao bound of the stimulus as shown. With a FOLDER, an interrupted
benchmark resumes, and a finished one is only fitted again.
"""

import sys
import tempfile
from pathlib import Path

import followspot
from followspot.calibration.rig import nominal_rig
from followspot.experiments.recording import find_runs, read_sidecar
from followspot.experiments.session.ledger import unfinished_session

PROTOCOL = followspot.Protocol(
    stimulus={"field": (5.4, 2.6)},
    conditions=[{"width": "17 arcmin", "contrast": 0.16}, {"width": "25 arcmin", "contrast": 0.07}],
    tracking={"trials": 12, "practice": 0, "duration": 15},
    two_ifc={"trials": 800, "block": 200, "practice": 0, "lead": 0, "gap": 0.02, "pause": 0},
)
RIG = nominal_rig((128, 100), arcmin_per_pixel=3.0, fullscreen=False)


def main(folder):
    if not find_runs(folder) or unfinished_session(folder, "robot", PROTOCOL):
        followspot.run_session(PROTOCOL, data=folder, rig=RIG, robot=True, seed=0, fit=False)
    truth = read_sidecar(find_runs(folder)[0]).shown["ideal_sigma_arcmin"]
    rows = followspot.analyze(folder).thresholds.query("headline")
    for condition, both in rows.groupby("condition"):
        both, true = both.set_index("task"), truth[condition]
        print(f"width {condition}: true sigma {true:.2f} arcmin")
        for task, row in both.iterrows():
            print(
                f"  {task} ({row.model}): {row.sigma:.2f} [{row.sigma_low:.2f}, "
                f"{row.sigma_high:.2f}], {row.sigma / true - 1:+.1%}"
            )
        print(f"  tracking / 2IFC: {both.sigma['tracking'] / both.sigma['2ifc']:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else temporary))
