"""Lanes to the columns and Gram matrices of the block likelihood, and back."""

import jax
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.data import Floats
from .lanes import TILE, WIDTH, Lanes
from .likelihood import TAPS, Blocks, Totals

FEWEST_CHUNKS = 16  # of capacity, per cell


def pack(lanes: Lanes, response: Floats) -> Blocks:
    """Blocks of a complete response, of which none is scored yet."""
    block, real = lanes.block, _is_real(lanes)
    target = _windows(np.pad(lanes.target, ((0, 0), (0, block - 1))), 2 * block + TAPS - 2, block)
    first = np.stack([lanes.target[:, lanes.aligned][:, 0], response[:, 0] * real, real])
    chunked = (
        _tiles(target, target.shape[1])[:, 0],
        _tiles(_response_rows(lanes, response)),
        first.reshape(3, -1, WIDTH).swapaxes(0, 1),
        _tiles(np.zeros((*lanes.cluster.shape, 1))),
    )
    return jax.device_put(Blocks._make(_fill_capacity(lanes, array) for array in chunked))


def weigh(lanes: Lanes, response: Floats, blocks: Blocks, weight: Floats) -> tuple[Blocks, Totals]:
    """Score each block of each lane with the given weight. The totals have a row per cell."""
    reach = lanes.target.shape[1] - response.shape[1]
    rows = _windows(lanes.target, lanes.block + reach, lanes.block), _response_rows(lanes, response)
    grams = []
    for cell in range(len(lanes.cells)):
        scored = (lanes.cell == cell)[:, None] & (weight > 0)
        data = np.hstack([part[scored] for part in rows]) * np.sqrt(weight[scored, None])
        grams.append(data.T @ data)
    bounds = np.searchsorted(lanes.cell[::WIDTH], np.arange(len(grams) + 1))
    frames = np.bincount(lanes.cell, lanes.block * _is_real(lanes) * weight.sum(1))
    totals = Totals._make((bounds[:-1], bounds[1:], np.array(grams), frames))
    weights = jax.device_put(_fill_capacity(lanes, _tiles(weight[..., None])))
    return blocks._replace(scored=weights), totals


def unpack(lanes: Lanes, tiles: Floats) -> Floats:
    """(chunks, tiles, rows, columns) to (lanes, blocks x rows)."""
    split = tiles.reshape(*tiles.shape[:3], TILE, WIDTH)
    return split.transpose(0, 4, 1, 3, 2).reshape(len(lanes.cell), -1)


def _is_real(lanes: Lanes) -> Floats:
    return np.isin(np.arange(len(lanes.cell)), lanes.spare, invert=True).astype(float)


def _response_rows(lanes: Lanes, response: Floats) -> Floats:
    ones = np.broadcast_to(_is_real(lanes)[:, None], lanes.cluster.shape)
    return np.dstack([_windows(response, lanes.block, lanes.block), ones])


def _windows(values: Floats, rows: int, step: int) -> Floats:
    """(lanes, frames) to (lanes, blocks, rows)."""
    return sliding_window_view(values, rows, axis=1)[:, ::step]


def _tiles(windows: Floats, blocks: int = TILE) -> Floats:
    """(lanes, blocks, rows) to (chunks, tiles, rows, columns), with so many blocks in a tile."""
    lanes, _, rows = windows.shape
    tiles = windows.reshape(lanes // WIDTH, WIDTH, -1, blocks, rows).transpose(0, 2, 4, 3, 1)
    return tiles.reshape(*tiles.shape[:3], -1)


def _fill_capacity(lanes: Lanes, chunks: Floats) -> Floats:
    """There are few capacities, so that other trial counts reuse the compiled programs."""
    capacity = FEWEST_CHUNKS * len(lanes.cells)
    while capacity < len(chunks):
        capacity *= 4
    return np.pad(chunks, [(0, capacity - len(chunks))] + [(0, 0)] * (chunks.ndim - 1))
