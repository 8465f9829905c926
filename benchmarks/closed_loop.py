"""The loop through the screen: the robot's two thresholds against its true uncertainty.

xvfb-run -s "-screen 0 1920x1080x24" python benchmarks/closed_loop.py [FOLDER]

The robot tracks with a jerky hand and does the 2IFC task, all from the window's pixels, and
`analyze` fits the recording. Its true uncertainty is the Cramér-Rao bound of the stimulus as shown.
With a FOLDER, an interrupted benchmark resumes, and a finished one is only fitted again.
"""

import sys
import tempfile
from pathlib import Path

import followspot
from followspot.calibration.rig import nominal_rig
from followspot.experiments.recording import find_runs, read_sidecar
from followspot.experiments.session.ledger import unfinished_session

PROTOCOL = followspot.Protocol(
    stimulus={"field": (6.2, 2.6)},
    conditions=[
        {"width": "25 arcmin", "contrast": 0.04, "name": "faint"},
        {"width": "25 arcmin", "contrast": 0.025, "name": "fainter"},
    ],
    tracking={"trials": 30, "practice": 0, "step_sd": 0.12},
    references={"trials": 30},
    two_ifc={"trials": 400, "block": 200, "practice": 0, "lead": 0, "gap": 0.02, "pause": 0},
)
RIG = nominal_rig((128, 100), arcmin_per_pixel=3.0, fullscreen=False)


def main(folder):
    if not find_runs(folder) or unfinished_session(folder, "robot", PROTOCOL):
        options = {"rig": RIG, "robot": True, "hand": "jerky", "seed": 0, "fit": False}
        followspot.run_session(PROTOCOL, data=folder, **options)
    truth = read_sidecar(find_runs(folder)[0]).shown["ideal_sigma_arcmin"]
    truth["jitter"] = 60 * PROTOCOL.references.jitter
    for row in followspot.analyze(folder, models="free-hand").thresholds.itertuples():
        if true := truth.get(row.condition):
            print(
                f"{row.condition}, {row.task}: {row.sigma:.2f} [{row.sigma_low:.2f}, "
                f"{row.sigma_high:.2f}] for a true {true:.2f} arcmin, {row.sigma / true - 1:+.1%}"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else temporary))
