"""What the robot makes of pixels. For a target, only the pixel noise limits it.

Each ``see`` takes one frame as (rows from the bottom, columns, colours), ``size`` pixels large.
"""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.ImageColor import getrgb
from scipy.special import ndtr

from ...stimuli.blob import MEAN, Point, noise_sd
from ...stimuli.shapes import SHAPES
from ..hands import UNIT, Hand
from ..scene import Scene
from ..stage import Stage

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float64]
Crop = tuple[slice, slice]

TINY = 1e-30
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


class Eye:
    """Finds one condition's target along the tracked dimension, by comparing with how it looks.

    Values are (x, y) in the dimension's unit. ``stride`` is a change in value that moves the
    target's finest part by a little, and ``sigma`` the SD that the noise gives one frame's value.
    """

    def __init__(self, stage: Stage, condition: str) -> None:
        self.scene, self.condition, self._painter = stage.scene, condition, stage.painter
        scene, protocol = stage.scene, stage.scene.protocol
        self.field, self.target = scene.fields[condition], scene.targets[condition]
        self._light = scene.rig.grey_scale.table - MEAN
        self._cursor = getrgb(protocol.look(protocol.condition(condition)).cursor_colour)[:3]
        self._guns = slice(1, 2) if self.target.is_grey else slice(3)

        fine = self.target.width / 3
        if self.target.shape == "gabor":
            fine = min(fine, self.target.wavelength / 12)
        self.stride = {
            "position": fine * scene.per_pixel,
            "orientation": math.degrees(fine / self.target.width / 2),
            "size": 10.0,
        }.get(protocol.dimension.name, protocol.dimension.range / 20)
        # The change over a stride weighs the image. The true slope says what that is worth.
        crop, origin = self._crop(np.zeros(2)), np.zeros(2)
        weights, slope = (self._slope(origin, 0, self.stride / n, crop) for n in (1, 20))
        gain = np.sum(weights * slope) + TINY
        self._worth = gain / (np.sum(weights**2) + TINY)
        spread = np.linalg.norm(weights.sum(axis=-1)) * math.sqrt(self.field.hold)
        self.sigma = float(noise_sd(self.field, self.target) * spread / gain)

    def contrast(self, pixels: Pixels) -> Floats:
        """Each element's light above the mean; NaN under the cursor."""
        elements = pixels[:: self.field.element, :: self.field.element]
        hidden = np.logical_and.reduce([elements[..., n] == self._cursor[n] for n in range(3)])
        return np.where(hidden[..., None], np.nan, self._light[elements[..., self._guns]])

    def _crop(self, value: Floats) -> Crop:
        target, place = self.scene.pose(self.condition, value)
        half = 1.5 * target.width * SHAPES[target.shape].reach + self.field.element
        columns, rows = (
            slice(*np.searchsorted(centres.ravel(), [at - half, at + half]))
            for centres, at in zip(self.field.centres, place, strict=True)
        )
        return rows, columns

    def _expected(self, value: Floats, crop: Crop) -> Floats:
        target, place = self.scene.pose(self.condition, value)
        if target.shape == "own":
            return self._painter.added(self.field, target, place)[crop]
        x, y = self.field.centres
        return target.added(x[:, crop[1]] - place[0], y[crop[0]] - place[1], self.field.element)

    def _slope(self, value: Floats, axis: int, stride: float, crop: Crop) -> Floats:
        more, less = (value + side * stride * np.eye(2)[axis] for side in (1, -1))
        return (self._expected(more, crop) - self._expected(less, crop)) / (2 * stride)

    def refine(self, image: Floats, guess: Floats, axes: int = 1) -> Floats:
        """One scoring step from ``guess``. For a blob it meets `ideal_uncertainty`."""
        crop, value = self._crop(guess), guess.copy()
        surprise = np.nan_to_num(image[crop] - self._expected(guess, crop))
        for axis in range(axes):
            weights = self._slope(guess, axis, self.stride, crop)
            value[axis] += np.sum(weights * surprise) / (self._worth * np.sum(weights**2) + TINY)
        return value

    def search(self, image: Floats, limit: float, around: float = 0.0) -> Floats:
        """The likeliest x within a limit, refined."""

        def likelihood(value: Floats) -> float:
            expected = self._expected(value, crop := self._crop(value))
            return float(np.nansum(expected * (image[crop] - expected / 2)))

        xs = around + np.linspace(-limit, limit, 2 * math.ceil(limit / self.stride / 2) + 1)
        value = max((np.array([x, 0.0]) for x in xs), key=likelihood)
        for _ in range(3):
            value = self.refine(image, value)
        return value

    def centroid(self, image: Floats) -> Floats | None:
        """Of a bright spot without noise, unless the cursor hides it."""
        lit = np.where(image > 0.05 * self.target.amplitude, image, 0)[..., 0]
        moments = np.array([np.sum(lit * centres) for centres in self.field.centres])
        return moments / lit.sum() * self.scene.per_pixel if lit.any() else None


class Follower:
    """A Kalman filter for a random walk, fed with one measured value a frame."""

    def __init__(self, eye: Eye, rng: np.random.Generator, hand: Hand | None = None) -> None:
        self._eye, self._rng, self.size = eye, rng, eye.field.size
        protocol, rate = eye.scene.protocol, eye.scene.rig.refresh_rate
        tracking, condition = protocol.tracking, protocol.condition(eye.condition)
        assert tracking is not None
        self._axes, self._position = tracking.axes, protocol.dimension.is_position
        self._step = protocol.step_per_frame(condition, rate)
        if tracking.path != "walk":
            speed = protocol.dimension.scale * tracking.spread * 2 * math.pi / tracking.period
            self._step = speed / rate
        self._jitter = protocol.jitter_per_frame(condition, rate)
        noise = math.hypot(eye.sigma, self._jitter)
        predicted = self._step**2 / 2 + self._step * math.hypot(self._step / 2, noise)
        self._gain = predicted / (predicted + noise**2) * (np.arange(2) < tracking.axes)
        self._room = np.array(protocol.room(condition)) * protocol.dimension.scale
        self._belief = np.zeros(2)
        self._move = hand.start(2, rate, rng) if hand else None
        self._length = UNIT if self._position else protocol.step_per_frame(condition, 60)

    def see(self, pixels: Pixels) -> Point:
        """Where to put the hand, in pixels."""
        eye, image = self._eye, self._eye.contrast(pixels)
        measured: Floats | None
        if eye.target.noisy:
            measured = eye.refine(image, self._belief, self._axes)
        elif self._position:
            measured = eye.centroid(image)
        else:
            measured = eye.search(image, 3 * self._jitter, self._belief[0])
        if measured is not None:
            self._belief += self._gain * (measured - self._belief)
        self._belief = np.clip(self._belief, -self._room, self._room)
        if self._move:
            x, y = self._move(self._belief / self._length) * self._length
        else:
            x, y = self._belief + self._rng.normal(0, TREMOR * self._step, 2)
        return float(x / eye.scene.per_pixel), float(y / eye.scene.per_pixel)


class Comparer:
    """Averages each 2IFC interval, and finds the target in both averages."""

    def __init__(self, eye: Eye) -> None:
        self._eye, self.size = eye, eye.field.size
        self._intervals, self._frame = eye.scene.intervals(eye.condition), -1
        self._means: list[Any] = [0.0, 0.0]

    def see(self, pixels: Pixels) -> Verdict | None:
        self._frame += 1
        eye, protocol = self._eye, self._eye.scene.protocol
        for index, interval in enumerate(self._intervals):
            if self._frame in interval:
                self._means[index] += np.nan_to_num(eye.contrast(pixels)) / len(interval)
        if self._frame < self._intervals[1][-1]:
            return None
        assert protocol.two_ifc is not None
        first = eye.search(self._means[0], protocol.two_ifc.rove * protocol.dimension.scale)[0]
        largest = protocol.offsets(protocol.condition(eye.condition))[-1]
        second = eye.search(self._means[1], largest, first)[0]
        noise = eye.sigma * math.sqrt(2 / len(self._intervals[0]))
        return Verdict((second - first) / max(noise, 1e-6), final=True)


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
