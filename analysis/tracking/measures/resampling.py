"""The bootstrap behind every measure's interval.

Each measure is a function of sums over stretches of the recording. A resample gives every stretch
a random weight (Rubin's Bayesian bootstrap), so all resamples cost one matrix product.
"""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...core.data import Floats, Trial

DRAWS = 2000
SETTLING = 1.0  # s at the start of a trial, in which the participant finds the target
ENOUGH_TRIALS = 12
STRETCHES = 20  # what fewer trials are cut into
SHORTEST_STRETCH = 5.0  # s, unless that leaves fewer than FEWEST
FEWEST = 4


@dataclass(frozen=True, eq=False)
class Resampling:
    """One condition's trials, cut into stretches. Its axes share the weights.

    Attributes:
        stretches: For each trial, the frames of its stretches.
        weights: (1 + draws, stretches). Row 0 is all ones: the data as they are.
        widening: For each draw. Few stretches leave their own spread uncertain, as in Student's t.
    """

    trials: Sequence[Trial]
    frame_rate: float
    stretches: list[list[slice]]
    weights: Floats
    widening: Floats

    @property
    def whole_trials(self) -> bool:
        return self.weights.shape[1] == len(self.trials)

    def paths(self, axis: int) -> list[tuple[Floats, Floats, list[slice]]]:
        """Each trial's target, response and stretches."""
        return [
            (trial.target[:, axis], trial.response[:, axis], stretches)
            for trial, stretches in zip(self.trials, self.stretches, strict=True)
        ]

    def totals(self, sums: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """From an array for each stretch to their weighted total in each resample."""
        return np.tensordot(self.weights, np.asarray(sums), 1)

    def widened(self, values: Floats) -> Floats:
        """From a value for each row of ``weights`` to the draws behind its interval."""
        return values[0] + ((values[1:] - values[0]).T * self.widening).T


def resampling(trials: Sequence[Trial], frame_rate: float, seed: int) -> Resampling:
    """Conditions that replay the same target paths get the same weights, which pairs them."""
    start = round(SETTLING * frame_rate)
    total = sum(len(trial.target) - start for trial in trials)
    length = min(max(total / STRETCHES, SHORTEST_STRETCH * frame_rate), total / FEWEST)
    stretches, weights = [], []
    repeats: Counter[int] = Counter()
    for trial in trials:
        frames = len(trial.target) - start
        count = 1 if len(trials) >= ENOUGH_TRIALS else max(1, round(frames / length))
        edges = np.linspace(start, len(trial.target), count + 1).astype(int)
        stretches.append([slice(*ends) for ends in pairwise(edges)])
        path = zlib.crc32((np.diff(trial.target, axis=0) > 0).tobytes())  # The same in any unit.
        repeats[path] += 1
        rng = np.random.default_rng([seed, path, repeats[path]])
        weights.append(rng.standard_exponential((count, DRAWS)))
    drawn = np.concatenate(weights).T
    n = drawn.shape[1]
    rng = np.random.default_rng([seed, *sorted(repeats)])
    widening = np.sqrt((n + 1) / rng.chisquare(n - 1, DRAWS))
    return Resampling(trials, frame_rate, stretches, np.vstack([np.ones(n), drawn]), widening)
