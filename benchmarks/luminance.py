"""Accuracy of the luminance calibration on simulated displays read with 1% noise.

Usage: python benchmarks/luminance.py [CALIBRATIONS PER ROW]

The error is the largest difference, in % of full scale, between the luminance asked for and the
one that the display gives at the 8-bit level chosen for it. "Floor" is that error for a perfect
table. The true exponent of a curve that is no power law is that of a fit to noiseless readings.
"""

import sys

import numpy as np

from followspot.calibration.luminance_fit import fit_luminance
from followspot.calibration.readings import as_readings
from followspot.calibration.rig import Luminance


def srgb(v):
    return np.where(v <= 0.04045, v / 12.92, ((v + 0.055) / 1.055) ** 2.4)


DISPLAYS = {
    "gamma 1.8": (lambda v: 0.3 + 120 * v**1.8, 1.8),
    "gamma 2.2": (lambda v: 0.3 + 120 * v**2.2, 2.2),
    "gamma 2.6": (lambda v: 0.3 + 120 * v**2.6, 2.6),
    "sRGB": (lambda v: 0.3 + 120 * srgb(v), None),
    "OLED, black 0": (lambda v: 200 * v**2.4, 2.4),
    "BT.1886": (lambda v: 100 * ((v + 0.06) / 1.06) ** 2.4, None),
    "S-curve": (lambda v: 0.5 + 150 * np.tanh(1.1 * v**2.3), None),
    "flat above 215": (lambda v: 0.4 + 150 * np.minimum(v * 255 / 215, 1) ** 2.2, 2.2),
    "16 to 235 only": (lambda v: 0.4 + 150 * np.clip((v * 255 - 16) / 219, 0, 1) ** 2.2, None),
}
# Levels and reads per level: typed readings, then a connected photometer.
DESIGNS = {"18 x 1": (18, 1), "52 x 3": (52, 3)}


def linearity_error(luminance, display):
    asked = np.linspace(0, 1, 2001)
    shown = display(luminance.levels_for(asked) / 255)
    return 100 * np.abs((shown - display(0.0)) / (display(1.0) - display(0.0)) - asked).max()


def calibrated(display, levels, noise):
    return fit_luminance(as_readings(levels, display(levels / 255) * (1 + noise), ""), "simulated")


def main(repeats):
    rng = np.random.default_rng(0)
    print("display        readings  floor  median  95th  worst  <1%    gamma  worst error  <0.05")
    for name, (display, exponent) in DISPLAYS.items():
        true = display(np.arange(256) / 255)
        perfect = Luminance(gamma=2, curve=tuple((true - true[0]) / (true[-1] - true[0])))
        for design, (count, reads) in DESIGNS.items():
            levels = np.repeat(np.linspace(0, 255, count), reads)
            gamma = exponent or calibrated(display, levels, 0).gamma
            fits = [
                calibrated(display, levels, rng.normal(0, 0.01, len(levels)))
                for _ in range(repeats)
            ]
            errors = np.array([linearity_error(fit, display) for fit in fits])
            missed = np.abs([fit.gamma - gamma for fit in fits])
            print(
                f"{name:14} {design:9} {linearity_error(perfect, display):5.2f} "
                f"{np.median(errors):7.2f} {np.quantile(errors, 0.95):5.2f} {errors.max():6.2f} "
                f"{np.mean(errors < 1):6.1%} {gamma:6.2f} {missed.max():12.3f} "
                f"{np.mean(missed < 0.05):6.1%}"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500)
