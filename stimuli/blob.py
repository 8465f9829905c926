"""A target in noise, in NumPy: the definition that the shader is held to.

Lengths are pixels from the field's centre, rightward and upward, so row 0 is the bottom. Light is
linear, from 0 (the screen's black) to 1 (its white).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .noise import white_noise
from .shapes import Target

Point = tuple[float, float]

MEAN = 0.5
STEPS = 4096
"""Light is cut into this many steps, and a table gives each its grey level."""


@dataclass(frozen=True)
class Field:
    """``columns`` x ``rows`` squares of ``element`` pixels, with new noise every ``hold`` frames.

    The target is sampled once per element too, so no part of it is seen free of noise.
    """

    columns: int
    rows: int
    element: int
    hold: int
    noise_sd: float

    @property
    def size(self) -> tuple[int, int]:
        return self.columns * self.element, self.rows * self.element

    @property
    def centres(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The elements' x as a row and their y as a column."""
        x, y = ((np.arange(n) - (n - 1) / 2) * self.element for n in (self.columns, self.rows))
        return x[None, :], y[:, None]


def noise_sd(field: Field, target: Target | None) -> float:
    return field.noise_sd if target is None or target.noisy else 0.0


def ideal_uncertainty(field: Field, blob: Target) -> float:
    """The least SD, in pixels per frame and axis, with which anyone can locate a blob.

    It is the Cramér-Rao bound (s / A) √(2 / π) elements, whatever the blob's width. Noise that is
    held for n frames gives each frame 1 / n of the information.
    """
    ratio = noise_sd(field, blob) / abs(blob.amplitude * blob.colour[0])
    return ratio * field.element * (2 * field.hold / np.pi) ** 0.5


def light(
    field: Field, target: Target | None, position: Point, seed: Sequence[int], frame: int
) -> NDArray[np.float64]:
    """Each element's light, before the screen clips it. A coloured target adds an axis of guns."""
    noise = white_noise(seed, frame // field.hold, field.columns, field.rows)
    image = MEAN + noise_sd(field, target) * noise.astype(float)
    if target is not None:
        x, y = field.centres
        image = image[..., None] + target.added(x - position[0], y - position[1], field.element)
    return image[..., 0] if image.shape[2:] == (1,) else image


def grey_image(
    field: Field, image: NDArray[np.float64], levels: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    """The pixels that show an image of `light`, given the grey level of each of the STEPS."""
    grey = levels[np.clip(image * STEPS, 0, STEPS - 1).astype(int)]
    return grey.repeat(field.element, axis=0).repeat(field.element, axis=1)
