"""What the robot makes of pixels. For a blob, only the pixel noise limits it.

Each ``see`` takes one frame as (rows from the bottom, columns, colours), ``size`` pixels large.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.special import ndtr

from ...stimuli.blob import MEAN, Point, ideal_uncertainty
from ..hands import UNIT, Hand
from ..scene import Scene
from ..schema.protocol import ARCMIN

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float64]

TREMOR = 0.1
"""The SD of the hand's noise, in target steps. The models need a hand to have some."""
MOTION_NOISE = 12.0
"""Noise added to the count of moving dots, per √second, to make the dots about as hard as for a
person."""
MOTION_BOUND = 10.0
"""The net count at which the robot answers in the reaction-time task."""


@dataclass(frozen=True)
class Verdict:
    """The evidence for right or up, in units of its noise; ``final`` once it looks no more."""

    z: float
    final: bool

    @property
    def positive(self) -> bool:
        return bool(self.z > 0)

    @property
    def confidence(self) -> float:
        return float(ndtr(abs(self.z)))

    @property
    def certainty(self) -> float:
        """From 0 for a guess to 1."""
        return 2 * self.confidence - 1


class _Locator:
    def __init__(self, scene: Scene, condition: str) -> None:
        self.size = scene.field.size
        self._field, self._target = scene.field, scene.targets[condition]
        self._sigma = ideal_uncertainty(self._field, self._target)
        self._light = scene.rig.grey_scale.table - MEAN

    def _contrast(self, pixels: Pixels) -> Floats:
        """Each element's light above the mean; NaN under the cursor, which is not grey."""
        elements = pixels[:: self._field.element, :: self._field.element]
        grey = elements[..., 0] == elements[..., 1]
        return np.where(grey, self._light[elements[..., 1]], np.nan)

    def _locate(self, image: Floats, guess: Floats) -> Floats:
        """One scoring step from ``guess``: weigh the image by the slope of a Gaussian.

        For a blob this is the maximum-likelihood step, and meets `ideal_uncertainty`.
        """
        width = self._target.width
        x, y = (centres - at for centres, at in zip(self._field.centres, guess, strict=True))
        columns, rows = np.abs(x[0]) < 4 * width, np.abs(y[:, 0]) < 4 * width
        x, y, image = x[:, columns], y[rows], image[np.ix_(rows, columns)]
        distance = np.hypot(x, y)
        expected = self._target.profile(distance, self._field.element)
        weight = np.exp(-0.5 * (distance / width) ** 2)
        surprise = weight * np.nan_to_num(image - expected)
        gain = np.sum(weight * expected * (1 - 0.5 * (distance / width) ** 2))
        return guess + np.array([np.sum(surprise * x), np.sum(surprise * y)]) / gain


class Follower(_Locator):
    """A Kalman filter for a random walk, fed with one measured position a frame."""

    def __init__(
        self, scene: Scene, condition: str, rng: np.random.Generator, hand: Hand | None = None
    ) -> None:
        super().__init__(scene, condition)
        protocol, tracking, rate = scene.protocol, scene.protocol.tracking, scene.rig.refresh_rate
        assert tracking is not None
        if tracking.path == "walk":
            step = protocol.step_per_frame(protocol.condition(condition), rate)
        else:
            step = ARCMIN * tracking.spread * 2 * math.pi / tracking.period / rate
        self._step = step / scene.rig.arcmin_per_pixel
        jitter = protocol.jitter_per_frame(protocol.condition(condition), rate)
        noise = math.hypot(self._sigma, jitter / scene.rig.arcmin_per_pixel)
        predicted = self._step**2 / 2 + self._step * math.hypot(self._step / 2, noise)
        self._gain = predicted / (predicted + noise**2) * (np.arange(2) < tracking.axes)
        self._room = np.array(protocol.room(protocol.condition(condition)))
        self._room *= scene.rig.pixels_per_degree
        self._belief, self._rng = np.zeros(2), rng
        self._move = hand.start(2, rate, rng) if hand else None
        self._length = UNIT / scene.rig.arcmin_per_pixel

    def see(self, pixels: Pixels) -> Point:
        """Where to put the hand."""
        image = self._contrast(pixels)
        measured = (
            self._locate(image, self._belief) if self._target.noisy else self._centroid(image)
        )
        self._belief += self._gain * (measured - self._belief)
        self._belief = np.clip(self._belief, -self._room, self._room)
        if self._move:
            x, y = self._move(self._belief / self._length) * self._length
        else:
            x, y = self._belief + self._rng.normal(0, TREMOR * self._step, 2)
        return float(x), float(y)

    def _centroid(self, image: Floats) -> Floats:
        """Without noise the target is found wherever it is, unless the cursor hides it."""
        lit = np.where(image > 0.05 * self._target.amplitude, image, 0)
        if not lit.any():
            return self._belief
        return np.array([np.sum(lit * centres) for centres in self._field.centres]) / lit.sum()


class Comparer(_Locator):
    """Averages each 2IFC interval, and finds the target in both averages."""

    def __init__(self, scene: Scene, condition: str) -> None:
        super().__init__(scene, condition)
        self._intervals, self._frame = scene.intervals, -1
        self._means = np.zeros((2, self._field.rows, self._field.columns))

    def see(self, pixels: Pixels) -> Verdict | None:
        self._frame += 1
        for mean, interval in zip(self._means, self._intervals, strict=True):
            if self._frame in interval:
                mean += self._contrast(pixels) / len(interval)
        if self._frame < self._intervals[1][-1]:
            return None
        first, second = map(self._find, self._means)
        noise = self._sigma * math.sqrt(2 / len(self._intervals[0]))
        return Verdict((second - first) / max(noise, 1e-6), final=True)

    def _find(self, image: Floats) -> float:
        """The peak of the matched filter along the horizontal midline, refined."""
        blurred = gaussian_filter(image, self._target.width / self._field.element, mode="constant")
        place = np.array([self._field.centres[0][0, blurred[len(image) // 2].argmax()], 0.0])
        for _ in range(3):
            place[0] = self._locate(image, place)[0]
        return float(place[0])


class MotionJudge:
    """Counts the dots that lie one step ahead of an earlier dot, less those one step behind."""

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        assert scene.motion is not None and scene.protocol.dots is not None
        self._motion, self._rng = scene.motion, rng
        self.size = (2 * math.ceil(scene.motion.radius),) * 2
        self._earlier: deque[Floats] = deque(maxlen=scene.motion.sets)
        self._noise = MOTION_NOISE / math.sqrt(scene.rig.refresh_rate)
        self._may_wait = scene.protocol.dots.durations is None
        self._evidence, self._frames = 0.0, 0

    def see(self, pixels: Pixels) -> Verdict | None:
        lit = pixels[..., 1] == 255
        corners = lit[1:, 1:] & ~lit[:-1, 1:] & ~lit[1:, :-1]
        dots = np.argwhere(corners)[:, ::-1].astype(float)
        if len(self._earlier) == self._motion.sets:
            moves = dots[:, None] - self._earlier[0][None]
            along, across = moves[..., self._motion.axis], moves[..., 1 - self._motion.axis]
            matched = (np.abs(np.abs(along) - self._motion.step) < 1) & (across == 0)
            self._evidence += np.sign(along[matched]).sum()
        self._earlier.append(dots)
        self._evidence += self._rng.normal(0, self._noise)
        self._frames += 1
        final = abs(self._evidence) >= MOTION_BOUND
        if self._may_wait and not final:
            return None
        return Verdict(self._evidence / (self._noise * math.sqrt(self._frames)), final)
