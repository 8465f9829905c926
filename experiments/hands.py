"""Simulated hands that move as people's do, and unlike any model that is fitted.

A hand is told where the person believes the target to be, frame by frame, and answers with where
the cursor is. Times are in seconds, and lengths in units of UNIT, the step of the walk that
Bonnen et al. (2015) used. Arrays have one entry for each trial or axis that is
simulated side by side.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..base.errors import UserError
from ..base.toml import did_you_mean

UNIT = 1.32  # arcmin

Floats = NDArray[np.float64]
Move = Callable[[Floats], Floats]
"""From this frame's aim to this frame's position."""


@dataclass(frozen=True)
class Hand:
    """How a simulated person turns a percept into movement.

    Attributes:
        style: ``jerky`` rests, then corrects in a burst. ``springy`` is a mass on a spring, and
            overshoots. ``pursuing`` moves at a speed that follows the error it saw a moment ago.
        delay: From the screen to the start of a movement.
        pace: Multiplies the time that a movement takes.
        noise: Multiplies the motor noise, most of which grows with the size of a movement.
        gain: The share of the way that the hand goes.
        tremor: The SD of a tremor near ``tremor_hz``.
        pauses: How often, per minute, the person stops following for 1.5 to 4 s.
    """

    style: Literal["jerky", "springy", "pursuing"] = "jerky"
    delay: float = 0.18
    pace: float = 1.0
    noise: float = 1.0
    gain: float = 1.0
    tremor: float = 0.0
    tremor_hz: float = 5.0
    pauses: float = 0.0

    def start(self, size: int, frame_rate: float, rng: np.random.Generator) -> Move:
        """The hand at rest at zero."""
        dt = 1 / frame_rate
        arm = {"jerky": _jerky, "springy": _springy, "pursuing": _pursuing}[self.style]
        move, late = arm(self, size, dt, rng), _delay_line(self.delay / dt, size)
        turn = np.exp((-3 + 2j * np.pi * self.tremor_hz) * dt)
        shake, away, position = np.zeros(size, complex), np.zeros(size), np.zeros(size)

        def step(aim: Floats) -> Floats:
            nonlocal shake, away, position
            aim = late(self.gain * aim)
            if self.pauses:
                begins = (away <= 0) & (rng.random(size) < self.pauses * dt / 60)
                away = np.where(begins, rng.uniform(1.5, 4, size), away - dt)
            if self.tremor:
                shake = turn * shake + np.sqrt(2 - 2 * abs(turn) ** 2) * rng.standard_normal(size)
            # Someone who has stopped aims where the hand is, and the hand stays there.
            position = np.where(away > 0, position, move(np.where(away > 0, position, aim)))
            return position + self.tremor * shake.real

        return step

    def follow(self, aims: Floats, frame_rate: float, rng: np.random.Generator) -> Floats:
        """Whole trials, (trials, frames), each starting at its first aim."""
        step = self.start(len(aims), frame_rate, rng)
        return np.array([step(aim) for aim in (aims - aims[:, :1]).T]).T + self.gain * aims[:, :1]


HANDS = {
    "jerky": Hand("jerky"),
    "springy": Hand("springy"),
    "pursuing": Hand("pursuing"),
    "pausing": Hand("jerky", pauses=3.0),
    "undershooting": Hand("springy", gain=0.8),
    "trembling": Hand("pursuing", tremor=1.5),
}


def find_hand(hand: Hand | str) -> Hand:
    if isinstance(hand, str) and hand.strip().lower() not in HANDS:
        raise UserError(f"There is no hand {hand!r}; {did_you_mean(hand, HANDS)}")
    return HANDS[hand.strip().lower()] if isinstance(hand, str) else hand


def _delay_line(frames: float, size: int) -> Move:
    whole, part = divmod(frames, 1)
    line = deque([np.zeros(size)] * (int(whole) + 2), int(whole) + 2)

    def step(value: Floats) -> Floats:
        line.append(value)
        return part * line[0] + (1 - part) * line[1]

    return step


def _jerky(hand: Hand, size: int, dt: float, rng: np.random.Generator) -> Move:
    """Looks at irregular moments, and if the error is large enough, launches a bell of speed."""
    length = max(2, round(0.13 * hand.pace / dt))
    bell = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    bell /= bell.sum()
    ahead, frames = np.zeros((length, size)), count()
    goal, position, until_look = np.zeros((3, size))

    def step(aim: Floats) -> Floats:
        nonlocal goal, position, until_look
        now, until_look = next(frames) % length, until_look - dt
        if (looks := until_look <= 0).any():
            error, (zone, scatter, slip) = aim - goal, rng.standard_normal((3, size))
            goes = looks & (np.abs(error) > 2.2 + 0.7 * zone)
            burst = goes * (error * (1.05 + 0.35 * hand.noise * scatter) + hand.noise * slip)
            ahead[:] += np.roll(bell, now)[:, None] * burst
            goal = goal + burst
            pause = hand.pace * np.where(goes, 0.24, 0.07) * rng.gamma(5, 1 / 5, size)
            until_look = np.where(looks, pause, until_look)
        position = position + ahead[now]
        ahead[now] = 0
        return position

    return step


def _springy(hand: Hand, size: int, dt: float, rng: np.random.Generator) -> Move:
    """The spring's anchor wanders about the aim, the more so the faster the hand moves."""
    omega, keep = 2 * np.pi * 2.2 / hand.pace, np.exp(-dt / 0.12)
    pieces = int(omega * dt / 0.15) + 1
    position, speed, wander = np.zeros((3, size))

    def step(aim: Floats) -> Floats:
        nonlocal position, speed, wander
        spread = hand.noise * np.hypot(1.6, 0.06 * speed)
        wander = keep * wander + np.sqrt(1 - keep**2) * spread * rng.standard_normal(size)
        for _ in range(pieces):
            speed = speed + dt / pieces * omega * (omega * (aim + wander - position) - 0.9 * speed)
            position = position + dt / pieces * speed
        return position

    return step


def _pursuing(hand: Hand, size: int, dt: float, rng: np.random.Generator) -> Move:
    """The cursor is seen as late as the target is, so the loop rings."""
    seen, keep = _delay_line(max(hand.delay / dt - 1, 0), size), np.exp(-dt / 0.05)
    eagerness = 0.95 / (hand.delay + 0.05) / max(hand.pace, 0.9)  # Much more would be unstable.
    position, speed = np.zeros((2, size))

    def step(aim: Floats) -> Floats:
        nonlocal position, speed
        error = aim - seen(position)
        spread = hand.noise * np.hypot(0.45, 0.2 * error) / np.sqrt(dt)
        speed = keep * speed + (1 - keep) * eagerness * (error + spread * rng.standard_normal(size))
        position = position + dt * speed
        return position

    return step
