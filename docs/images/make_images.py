"""Draw the manual's images: python docs/images/make_images.py [TUTORIAL.md ...]

A tutorial's picture is made by its own code, and its title names the file that the code writes.
Two tutorials open a window, so without a screen, run this under xvfb-run.
"""

import io
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from followspot.analysis.document.style import GREY, panels, styled
from followspot.analysis.thresholds.demonstration import demo
from followspot.calibration.rig import nominal_rig
from followspot.experiments.scene import Scene
from followspot.experiments.schema.protocol import ARCMIN, load_protocol
from followspot.stimuli.blob import light

HERE = Path(__file__).parent
CROP = 3.0 * ARCMIN, 2.0 * ARCMIN
WIDEST = 1050  # pixels
FRAMES = 6
"""About the tenth of a second over which the eye averages the noise."""


@styled
def stimulus():
    """The standard protocol's three blobs, each with the cursor a little behind it."""
    scene = Scene.of(load_protocol("standard"), nominal_rig())
    x, y = np.multiply(scene.field.size, scene.rig.arcmin_per_pixel / 2)
    figure, axes = panels(1, 3, height=1.47, left=0.1, top=0.25, bottom=0.2, gap=(0.07, 0))
    blobs = [(each.label, scene.targets[each.label]) for each in scene.protocol.conditions]
    for seed, (ax, (width, target)) in enumerate(zip(axes[0], blobs, strict=True)):
        frames = [light(scene.field, target, (0, 0), [seed], frame) for frame in range(FRAMES)]
        mean = np.clip(frames, 0, 1).mean(axis=0)
        ax.imshow(mean, "gray", vmin=0.3, vmax=0.7, extent=(-x, x, -y, y), interpolation="nearest")
        ax.plot(-22, 0, "o", c="red", ms=4)
        ax.set(xlim=(-CROP[0] / 2, CROP[0] / 2), ylim=(-CROP[1] / 2, CROP[1] / 2))
        ax.set_title(f"Blob width {width} arcmin", pad=3)
        ax.set_axis_off()
    note = f"Mean of {FRAMES} frames, with the contrast raised. The red dot is the cursor."
    figure.text(0.972, 0.025, note, ha="right", size=7, c=GREY)
    return figure


def save_small(figure, name):
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150)
    shrink(image, HERE / name)


def shrink(source, target):
    image = Image.open(source).convert("RGB")
    image.thumbnail((WIDEST, 2 * WIDEST), Image.Resampling.LANCZOS)
    image.quantize(256, Image.Quantize.MAXCOVERAGE).save(target, optimize=True)


def illustrate(page):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, HERE.parent / "follow.py", page], cwd=folder, check=True)
        for target, source in re.findall(r'\]\((\S+) "(.+)"\)', page.read_text(encoding="utf-8")):
            shrink(Path(folder, source), page.parent / target)


if __name__ == "__main__":
    for page in sys.argv[1:] or HERE.parent.glob("tutorials/*.md"):
        illustrate(Path(page).resolve())
    if not sys.argv[1:]:
        save_small(stimulus(), "stimulus.png")
        with tempfile.TemporaryDirectory() as folder:
            save_small(demo(folder).plot_thresholds(), "thresholds.png")
