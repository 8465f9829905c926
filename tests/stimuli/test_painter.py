"""Frames grabbed from a real window, against NumPy and against what was asked for."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import least_squares

from followspot.calibration.rig import nominal_rig
from followspot.calibration.window import open_window
from followspot.stimuli.blob import STEPS, Field, Target, grey_image, light

RIG = nominal_rig((320, 240), fullscreen=False)
LEVELS = RIG.grey_scale.levels_for((np.arange(STEPS) + 0.5) / STEPS)
SEED = (7, 0, 3)
PICTURE = np.random.default_rng(0).uniform(-1, 1, (31, 31, 3))
CASES = [
    (Field(320, 240, 1, 1, 0.1), Target("blob", 8.3, 0.2)),
    (Field(60, 40, 3, 2, 0.2), Target("blob", 20.0, 0.4)),
    (Field(200, 100, 1, 1, 0.0), Target("disc", 15.2, 0.3)),
    (Field(100, 100, 2, 1, 0.1), None),
    (Field(100, 100, 2, 1, 0.1), Target("disc", 15.2, 0.3, colour=(-1, -1, -1))),
    (Field(200, 200, 1, 1, 0.05), Target("gabor", 20, 0.3, True, (1, -0.4, 0), 33.3, 11.7, 90)),
    (Field(90, 70, 2, 1, 0.05), Target("image", 31.3, 0.3, orientation=-20, image=PICTURE)),
]


@pytest.fixture(scope="module")
def window(display):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DISPLAY", display)
        with open_window(RIG) as window:
            yield window


def grabbed(window, field, target, position, frames):
    """Bottom row first, through PsychoPy's own grab."""
    from followspot.stimuli.painter import Painter

    painter = Painter(window, LEVELS)
    left, bottom = (np.array(RIG.resolution) - field.size) // 2
    for frame in frames:
        painter.draw(field, target, position, SEED, frame)
        image = np.asarray(window.getMovieFrame(buffer="back"))
        yield image[::-1][bottom:, left:][: field.size[1], : field.size[0]]
        window.flip()


def worst_error(window, field, target):
    frames, position = (0, 1, 35_999), (10.37, -5.81)
    expected = [grey_image(field, light(field, target, position, SEED, n), LEVELS) for n in frames]
    shown = list(grabbed(window, field, target, position, frames))
    return np.abs(np.array(shown, int) - [np.atleast_3d(image) for image in expected]).max()


@pytest.mark.parametrize(("field", "target"), CASES)
def test_frames_match_numpy_within_one_grey_level(window, field, target):
    assert worst_error(window, field, target) <= 1


def test_a_seed_gives_the_blob_that_the_first_release_showed(window):
    (shown,) = grabbed(window, *CASES[1], (10.37, -5.81), [5])
    defined = grey_image(CASES[1][0], light(*CASES[1], (10.37, -5.81), SEED, 5), LEVELS)
    assert hashlib.sha256(defined.tobytes()).hexdigest()[:16] == "889d23cc848ca676"
    assert np.mean(shown[..., 1] != defined) < 0.001


def test_a_gabor_measures_as_asked(window):
    """Its spectrum's peak gives the carrier, and stripes at 30° clockwise rise to the right."""
    gabor = Target("gabor", 24.0, 0.2, orientation=30, wavelength=12.0)
    (shown,) = grabbed(window, Field(200, 200, 1, 1, 0.0), gabor, (0, 0), [0])
    contrast = (shown[..., 1] / 255) ** 2.2 - 0.5
    spectrum = np.abs(np.fft.rfft2(contrast, (1000, 1000)))
    row, column = np.unravel_index(spectrum.argmax(), spectrum.shape)
    up, across = np.fft.fftfreq(1000)[row], column / 1000
    assert 1 / np.hypot(up, across) == pytest.approx(12, rel=0.01)
    assert np.degrees(np.arctan2(-up, across)) == pytest.approx(30, abs=0.5)
    assert spectrum.max() / (np.pi * 24**2) == pytest.approx(0.2, rel=0.02)


def test_a_labs_own_grating_is_linear_and_gets_the_noise(window):
    from psychopy import visual

    from followspot.stimuli.own import Stimulus
    from followspot.stimuli.painter import Painter, read_centre

    class Grating(Stimulus):
        def draw(self, look):
            keys = {"contrast": look.contrast, "ori": look.orientation, "pos": look.position}
            visual.GratingStim(
                window, "sin", "gauss", size=120, sf=1 / 30, texRes=1024, interpolate=True, **keys
            ).draw()

    field, place = Field(160, 160, 1, 1, 0.08), (3.4, -2.7)
    Painter(window, LEVELS, Grating()).draw(
        field, Target("own", 60, 0.2, orientation=25), place, SEED, 3
    )
    gabor = Target("gabor", 20, 0.2, orientation=25, wavelength=30)
    expected = grey_image(field, light(field, gabor, place, SEED, 3), LEVELS)
    error = read_centre(window, field.size)[..., 1].astype(int) - expected
    assert np.abs(error).max() <= 1


def test_a_context_with_only_glsl_120_shows_the_same(display):
    old = {"MESA_GL_VERSION_OVERRIDE": "2.1", "MESA_GLSL_VERSION_OVERRIDE": "120"}
    run = subprocess.run(
        [sys.executable, __file__],
        env=os.environ | old | {"DISPLAY": display},
        capture_output=True,
        text=True,
    )
    version, error = run.stdout.split()[-2:]
    assert version == "1.20"
    assert int(error) <= 1


def test_the_blob_and_the_noise_measure_as_asked(window):
    field = Field(160, 120, 1, 1, 0.08)
    shown = list(grabbed(window, field, Target("blob", 9.0, 0.2), (12.3, -7.6), range(100)))
    linear = (np.array(shown)[..., 1] / 255) ** 2.2
    y, x = np.mgrid[-59.5:60, -79.5:80]

    def blob(mean, peak, x0, y0, width):
        return mean + peak * np.exp(-((x - x0) ** 2 + (y - y0) ** 2) / (2 * width**2))

    average = linear.mean(axis=0)
    found = least_squares(lambda p: (blob(*p) - average).ravel(), [0.4, 0.1, 8, -4, 6]).x
    assert found[:2] == pytest.approx([0.5, 0.2], abs=0.002)
    assert found[2:] == pytest.approx([12.3, -7.6, 9.0], abs=0.1)
    noise = linear - blob(*found)
    assert noise.std() == pytest.approx(0.08, rel=0.005)
    for axis in range(3):
        assert abs(np.mean(noise * np.roll(noise, 1, axis))) / noise.var() < 0.003


if __name__ == "__main__":
    from ctypes import string_at

    with open_window(RIG) as own_window:
        from pyglet import gl

        language = string_at(gl.glGetString(gl.GL_SHADING_LANGUAGE_VERSION)).decode()
        print(language, max(worst_error(own_window, *case) for case in CASES))
