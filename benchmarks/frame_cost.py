"""The main thread's work per frame at 1920x1080, and memory over a long session.

xvfb-run -s "-screen 0 1920x1080x24" python benchmarks/frame_cost.py [memory]

Work is the thread's CPU time from the end of one flip to the start of the next, in real tracking
trials with noise on every pixel of the screen. The flip is left out: on a virtual screen it is
the software rasteriser.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from followspot.calibration.rig import nominal_rig
from followspot.calibration.window import open_window
from followspot.experiments.devices.mouse import Mouse
from followspot.experiments.person import Press
from followspot.experiments.scene import Scene
from followspot.experiments.schema.protocol import Protocol
from followspot.experiments.session.ledger import new_session
from followspot.experiments.session.runner import Runner
from followspot.experiments.stage import Stage


class Hasty(Mouse):
    """The real mouse and keyboard, and a finger that presses whatever is asked for."""

    def __init__(self):
        self.stimulus_frame, self.memory = False, []

    def keys(self, accepted):
        return [*super().keys(accepted), *(Press(key, self.now()) for key in accepted)]

    def expect(self, task, condition):
        self.memory.append(psutil.Process().memory_info().rss / 1e6)

    def look(self):
        self.stimulus_frame = True


def run(window, rig, protocol, device):
    with tempfile.TemporaryDirectory() as folder:
        ledger = new_session(Path(folder), "01", protocol, seed=0)
        stage = Stage(window, Scene.of(protocol, rig), device, vsync=False)
        Runner(stage, device, ledger, True, {"device": "mouse"}).run()


def frame_work(picture):
    rig, device, work = nominal_rig((1920, 1080)), Hasty(), []
    whole = {"field": np.divide(rig.resolution, rig.pixels_per_degree), "noise_element": 0.022}
    cases = {
        "blob": ("position", {}),
        "disc": ("position", {"shape": "disc", "colour": "dark"}),
        "gabor": ("position", {"shape": "gabor", "colour": (1, -1, 0)}),
        "image": ("position", {"shape": "image", "image": picture}),
        "gabor's orientation": ("orientation", {"shape": "gabor"}),
        "disc's size": ("size", {"shape": "disc"}),
    }
    with open_window(rig) as window:
        from psychopy import visual

        flip, since = window.flip, time.thread_time()

        def timed_flip():
            nonlocal since
            if device.stimulus_frame:
                work.append(1000 * (time.thread_time() - since))
            flip()
            device.stimulus_frame, since = False, time.thread_time()

        def report(name):
            median, p99 = np.percentile(work, [50, 99])
            print(f"{name}: median {median:.2f} ms, 99th percentile {p99:.2f} ms", flush=True)
            work.clear()

        window.flip = timed_flip
        for name, (dimension, keys) in cases.items():
            tracking = {"trials": 1, "practice": 0, "duration": 8, "axes": 1 + (" " not in name)}
            protocol = Protocol(
                dimension=dimension,
                stimulus=whole | keys,
                conditions=[{"width": 2}],
                tracking=tracking,
            )
            run(window, rig, protocol, device)
            report(name)
        image, rng = visual.ImageStim(window, size=rig.resolution), np.random.default_rng(0)
        for _ in range(40):
            image.image = np.clip(0.3 * rng.standard_normal((1080, 1920), np.float32), -1, 1)
            image.draw()
            device.look()
            window.flip()
        report("PsychoPy's ImageStim with NumPy noise")


def memory():
    rig = nominal_rig((320, 240), fullscreen=False)
    tasks = {"tracking": {"duration": 3}, "two_ifc": {"pause": 0, "confidence": "rating"}}
    with open_window(rig) as window:
        for name, task in tasks.items():
            sections = {name: task | {"trials": 200, "practice": 0}}
            device, small = Hasty(), {"field": (2.4, 1.1)}
            protocol = Protocol(stimulus=small, conditions=[{"width": 0.11}], **sections)
            run(window, rig, protocol, device)
            marks = ", ".join(f"{device.memory[n - 1]:.1f}" for n in (20, 50, 100, 150, 200))
            print(f"{name}: {marks} MB at trials 20, 50, 100, 150, 200")


if __name__ == "__main__":
    if "memory" in sys.argv:
        memory()
    else:
        frame_work(str(Path(__file__).parents[1] / "docs" / "images" / "stimulus.png"))
