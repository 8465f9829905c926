"""The targets that are built in. A shape is one profile, written for NumPy and for the shader.

A profile runs from -1 to 1. It is given pixels from the target's centre in the target's own axes,
in which y points along its orientation, and the side of an element.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Colour = tuple[float, float, float]
GREY: Colour = (1.0, 1.0, 1.0)


@dataclass(frozen=True, eq=False)
class Target:
    """What is added to the field's light.

    Attributes:
        width: In pixels; what it measures depends on the shape.
        amplitude: The light added where the profile is 1. Each gun gets this times its ``colour``.
        noisy: If not, the field is plain while the target is on it.
        orientation: In degrees, clockwise from vertical.
        wavelength: Of a Gabor's carrier, in pixels; ``phase`` is in degrees, and 0 is a cosine.
        image: (rows from the bottom, columns, 3) values of the profile, on a square.
        condition: Its name, and ``value`` its place on the tracked dimension, for a lab's own
            stimulus.
    """

    shape: str
    width: float
    amplitude: float
    noisy: bool = True
    colour: Colour = GREY
    orientation: float = 0.0
    wavelength: float = 1.0
    phase: float = 0.0
    image: Floats | None = None
    condition: str = ""
    value: float = 0.0

    @property
    def is_grey(self) -> bool:
        return len(set(self.colour)) == 1 and self.shape not in ("image", "own")

    @property
    def turn(self) -> tuple[float, float]:
        angle = np.radians(self.orientation)
        return float(np.cos(angle)), float(np.sin(angle))

    def added(self, x: Floats, y: Floats, element: int) -> Floats:
        """The light added at pixels from the centre, with a last axis of 1 if grey, or else 3."""
        cos, sin = self.turn
        profile = SHAPES[self.shape].profile(cos * x - sin * y, sin * x + cos * y, self, element)
        return (
            self.amplitude
            * np.atleast_3d(profile)
            * (self.colour[:1] if self.is_grey else self.colour)
        )


@dataclass(frozen=True)
class Shape:
    """
    Attributes:
        glsl: The profile as an expression, from the uniforms and functions of field.glsl.
        reach: How many widths from its centre the target can be seen.
        name: For the methods text, in which ``width_is`` says what the width measures.
    """

    profile: Callable[[Floats, Floats, Target, int], Any]
    glsl: str
    reach: float
    name: str
    width_is: str


def _blob(x: Floats, y: Floats, target: Target, element: int) -> Floats:
    return np.exp(-0.5 * (np.hypot(x, y) / target.width) ** 2)


def _disc(x: Floats, y: Floats, target: Target, element: int) -> Floats:
    """The edge is a ramp one element wide, so that the disc can move by less than one."""
    return np.clip((target.width - np.hypot(x, y)) / element + 0.5, 0, 1)


def _gabor(x: Floats, y: Floats, target: Target, element: int) -> Floats:
    carrier = np.cos(2 * np.pi * x / target.wavelength + np.radians(target.phase))
    return carrier * _blob(x, y, target, element)


def _image(x: Floats, y: Floats, target: Target, element: int) -> Floats:
    """Interpolated between its four nearest values, in linear light."""
    from scipy.ndimage import map_coordinates

    assert target.image is not None
    at = [(v / target.width + 1) * len(target.image) / 2 - 0.5 for v in np.broadcast_arrays(y, x)]
    guns = np.moveaxis(target.image, -1, 0)
    return np.dstack([map_coordinates(gun, at, order=1, mode="grid-constant") for gun in guns])


def _own(x: Floats, y: Floats, target: Target, element: int) -> Floats:
    raise ValueError("Only the lab's own code can draw this stimulus.")


GAUSSIAN = "exp(-0.5 * dot(p, p) / (width * width))"
RAMP = "clamp((width - length(p)) / element + 0.5, 0.0, 1.0)"
CARRIER = "cos(6.28318531 * p.x / wavelength + radians(phase))"
SHAPES = {
    "blob": Shape(_blob, GAUSSIAN, 2.5, "Gaussian blob", "SD"),
    "disc": Shape(_disc, RAMP, 1.0, "disc", "radius"),
    "gabor": Shape(_gabor, f"{CARRIER} * {GAUSSIAN}", 2.5, "Gabor patch", "SD"),
    "image": Shape(_image, "interpolated(p / width)", 1.42, "picture", "half-width"),
    "own": Shape(_own, "drawn(cell)", 1.42, "stimulus of the lab's own", "half-width"),
}
