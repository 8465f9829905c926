"""Tracking trials laid out for the block likelihood, in units of the target's step SD.

A lane is one axis of one trial (or of a piece of a very long one), padded at the front so that
it ends on a block boundary. Lanes of one cell are grouped in chunks of a fixed width.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from ...core.data import Cell, Floats, TrackingData, Trial
from ..model import Task
from ..settings import RUN_IN
from ..targets import measure_task, rms_step
from .likelihood import TAPS

LONGEST_LAG = 0.6  # s
LONGEST_LANE = 40.0  # s
OVERLAP = 10.0  # s of run-in for each later piece of a long trial
WANTED_CLUSTERS = 8  # per condition; with fewer trials, stretches of a trial serve as clusters
STRETCH = (4.0, 30.0)  # s: the shortest stretch, and the usual one in very long trials
BLOCK = 24  # frames
WIDTH = 4  # lanes per chunk
TILE = 10  # blocks; XLA has fast code only for products of up to 128 columns

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Lanes:
    """Arrays have a row per lane, padding lanes included.

    Attributes:
        task: The constants of each cell, as arrays.
        scale: The length, in the data's unit, that is 1 here.
        centre: The position, in the data's unit, that is 0 in each cell.
        target: It begins ``longest lag + 2`` frames before the response and ends one after.
        response: NaN where missing.
        cluster: (lanes, blocks): the cluster that each block is scored in, or -1.
        cluster_trial: The trial of each cluster. Intervals and cross-validation treat clusters
            as independent. They are trials, with both axes together.
        spare: For each cell with missing samples, an empty lane for their uncertainty.
    """

    data: TrackingData
    cells: tuple[Cell, ...]
    task: Task
    scale: float
    centre: Floats
    block: int
    target: Floats
    response: Floats
    cell: Indices
    cluster: Indices
    cluster_trial: Indices
    spare: Indices

    @property
    def cluster_condition(self) -> NDArray[np.str_]:
        return np.array([self.data.trials[trial].condition for trial in self.cluster_trial])

    @property
    def aligned(self) -> slice:
        """The frames of ``target`` that are simultaneous with ``response``."""
        return slice(-1 - self.response.shape[1], -1)

    @cached_property
    def scored(self) -> NDArray[np.bool_]:
        """(lanes, frames): past the run-in, and not missing."""
        return np.repeat(self.cluster >= 0, self.block, axis=1) & np.isfinite(self.response)

    def of_cell(self, cell: int) -> Indices:
        """The lanes that hold a cell's data."""
        return np.flatnonzero((self.cell == cell) & self.scored.any(1))

    def per_cell(self, frames: Floats) -> list[Floats]:
        """The scored values of (lanes, frames), cell by cell."""
        rows = map(self.of_cell, range(len(self.cells)))
        return [frames[lanes][self.scored[lanes]] for lanes in rows]

    def by_block(self, frames: NDArray[np.generic]) -> Floats:
        """Sum (lanes, frames) to (lanes, blocks)."""
        return frames.reshape(len(frames), -1, self.block).sum(-1, dtype=float)

    def by_cluster(self, blocks: Floats) -> Floats:
        """Sum (lanes, blocks) to (clusters,)."""
        return np.bincount(self.cluster.ravel() + 1, blocks.ravel())[1:].astype(float)


class _Piece(NamedTuple):
    target: Floats
    response: Floats
    cluster: Indices


def lay_out(
    data: TrackingData,
    cells: tuple[Cell, ...] | None = None,
    run_in: float = RUN_IN,
    block: int = BLOCK,
) -> Lanes:
    """Lay out the given cells, by default all. Each trial must outlast the run-in by a second."""
    cells = cells or tuple((condition, axis) for condition in data.conditions for axis in data.axes)
    members = [[i for i, t in enumerate(data.trials) if t.condition == c] for c, _ in cells]
    axes = [data.axes.index(axis) for _, axis in cells]
    paths = [[data.trials[i].target[:, a] for i in m] for m, a in zip(members, axes, strict=True)]
    scale = float(np.exp(np.mean([np.log(rms_step(cell)) for cell in paths])))
    tasks, centres = zip(
        *(measure_task([p / scale for p in cell], data.path, data.frame_rate) for cell in paths),
        strict=True,
    )

    pieces: dict[int, _Piece] = {}
    cell_of_lane: list[int] = []
    spare = []
    for cell, (trials, axis) in enumerate(zip(members, axes, strict=True)):
        lane = len(cell_of_lane)
        for i in trials:
            for x, r, stretch in _cut(data.trials[i], axis, len(trials), data, run_in, block):
                key = np.where(stretch < 0, -1, stretch * len(data.trials) + i)
                pieces[lane] = _Piece(x / scale - centres[cell], r / scale - centres[cell], key)
                lane += 1
        if any(np.isnan(pieces[i].response).any() for i in range(len(cell_of_lane), lane)):
            spare.append(lane)
            lane += 1
        cell_of_lane += [cell] * (lane + -lane % WIDTH - len(cell_of_lane))

    blocks = -(-max(len(piece.cluster) for piece in pieces.values()) // TILE) * TILE
    reach = _longest_lag(data) + TAPS - 1
    target = np.zeros((len(cell_of_lane), blocks * block + reach))
    response = np.zeros((len(cell_of_lane), blocks * block))
    keys = np.full((len(cell_of_lane), blocks), -1)
    for lane, piece in pieces.items():
        for array, values in zip((target, response, keys), piece, strict=True):
            array[lane, : len(values)] = values
    names, cluster = np.unique(keys, return_inverse=True)
    return Lanes(
        data=data,
        cells=cells,
        task=jax.tree.map(lambda *values: np.array(values), *tasks),
        scale=scale,
        centre=np.array(centres) * scale,
        block=block,
        target=target,
        response=response,
        cell=np.array(cell_of_lane),
        cluster=cluster.reshape(keys.shape) - 1,
        cluster_trial=names[1:] % len(data.trials),
        spare=np.array(spare, int),
    )


def clusters_per_trial(scored_seconds: float, trials: int) -> int:
    """Into how many stretches a trial is cut, in a condition of so many trials."""
    wanted = max(-(-WANTED_CLUSTERS // trials), int(scored_seconds / STRETCH[1]))
    return max(1, min(wanted, int(scored_seconds / STRETCH[0])))


def _longest_lag(data: TrackingData) -> int:
    return round(LONGEST_LAG * data.frame_rate)


def _cut(
    trial: Trial, axis: int, siblings: int, data: TrackingData, run_in: float, block: int
) -> Iterator[_Piece]:
    """A trial's lanes, with each block's stretch in the place of its cluster."""
    per_second = data.frame_rate / block
    seen = np.flatnonzero(np.isfinite(trial.response[:, axis]))
    begin, end = seen[0], seen[-1] + 1
    padding = (begin - end) % block
    before = _longest_lag(data) + TAPS - 2
    shown = np.arange(begin - padding - before, end + 1).clip(0, len(trial.target) - 1)
    target = trial.target[shown, axis]
    response = np.pad(trial.response[begin:end, axis], (padding, 0), mode="edge")

    total = len(response) // block
    first = min(max(1, round(run_in * per_second + padding / block)), total - 1)
    stretches = clusters_per_trial((total - first) / per_second, siblings)
    stretch = (np.arange(total) - first) * stretches // (total - first)

    start = 0
    while first < total:
        stop = min(total, start + round(LONGEST_LANE * per_second))
        scored = np.where(np.arange(start, stop) < first, -1, stretch[start:stop])
        piece = response[start * block : stop * block].copy()
        seen = np.flatnonzero(np.isfinite(piece))
        if len(seen):
            piece[: seen[0]] = piece[seen[0]]
            scored[: seen[0] // block + 1] = -1
            yield _Piece(target[start * block : stop * block + before + 1], piece, scored)
        start, first = stop - round(OVERLAP * per_second), stop
