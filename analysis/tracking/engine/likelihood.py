"""One cell's exact likelihood, a block of frames at a time.

Within a block the innovations are e = T d - O h, where d holds the block's data and h the
filter's state at its start; the next block starts from h' = A h + C d. The sum of squares is

    sum e'e = tr(T Gram T') - 2 sum h'(O'T d) + sum h'(O'O) h,

and the Gram matrix of the data is computed once. So a gradient passes over the data only in two
thin matrix products. docs/likelihood.md derives the adjoint, and draws the packed data.
"""

from functools import partial, reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from .loop import Filter

TAPS = 4
"""Frames of the target that one fractional shift blends."""
VECTOR = 4
"""Numbers in a processor register. Products are fastest in multiples of it."""

_slice = partial(lax.dynamic_slice, allow_negative_indices=False)
_update = partial(lax.dynamic_update_slice, allow_negative_indices=False)


class Blocks(NamedTuple):
    """The data, as chunks of a few lanes (trials) each.

    A column is one block of one lane, with lanes varying fastest, and a tile is a run of columns.
    The response rows are followed by a row of ones, which carries the offset. The target begins
    ``longest lag + 2`` frames before the response, and its columns overlap, so that the frames
    for any lag are one slice.
    """

    target: Array  # (chunks, 2 block + TAPS - 2, all columns)
    response: Array  # (chunks, tiles, block + 1, columns)
    first: Array  # (chunks, 3, lanes): each lane's first target, response and one
    scored: Array  # (chunks, tiles, 1, columns): the weight of each block


class Totals(NamedTuple):
    """What belongs to one cell."""

    begin: Array  # the first of its chunks
    end: Array  # the chunk after its last
    gram: Array  # of each scored block's target, at every lag, and response rows
    frames: Array  # the number of scored frames


class Kernel(NamedTuple):
    """What carries the filter across one block; see the module's equations."""

    T: Array
    O: Array  # noqa: E741
    C: Array
    A: Array
    start: Array  # h at the first block, from ``Blocks.first``


class Operator(NamedTuple):
    """A filter, lag and offset as maps on a block, and the first frame of the target to read."""

    kernel: Kernel
    row: Array
    variance: Array


def block_operator(
    f: Filter, lag: Array, offset: Array, blocks: Blocks, totals: Totals
) -> Operator:
    """The lag is in frames."""
    size = blocks.response.shape[2] - 1
    longest_lag = len(totals.gram) - 2 * size - TAPS
    whole = jnp.clip(jnp.floor(lax.stop_gradient(lag)), 0, longest_lag)
    taps = _taps(lag - whole)

    A, powers = lax.scan(lambda P, _: (f.M @ P, P), jnp.eye(len(f.M)), length=size)
    O = (f.H[:, None] * powers).sum(1)  # noqa: E741
    driven = (powers[..., None] * f.N).sum(2)  # M^k N
    impulse = jnp.vstack([f.D, -(f.H[:, None] * driven[:-1]).sum(1)])

    # Each row of T is the one before, moved on a frame, plus weights on the block's first frame.
    later, on_constant = jnp.zeros((size, size - 1)), -offset * (np.tri(size) @ impulse[:, 1:])
    fresh = jnp.hstack([impulse[:, :1] * taps, later, impulse[:, 1:], later, on_constant])
    T = lax.scan(lambda row, new: (jnp.pad(row[:-1], (1, 0)) + new,) * 2, 0 * fresh[0], fresh)[1]

    target, response = driven[::-1].T
    blended = sum(tap * jnp.pad(target, ((0, 0), (i, TAPS - 1 - i))) for i, tap in enumerate(taps))
    C = jnp.hstack([blended, response, -offset * response.sum(1, keepdims=True)])
    start = jnp.hstack([f.start, -offset * f.start[:, 1:]])
    return Operator(Kernel(T, O, C, A, start), (longest_lag - whole).astype(int), f.variance)


def log_likelihood(operator: Operator, blocks: Blocks, totals: Totals) -> Array:
    """log p(response | target), summed over the cell's scored frames."""
    kernel, row, variance = operator
    squares = with_slopes(*_squares(lax.stop_gradient(kernel), row, blocks, totals), kernel)
    return -(squares / variance + totals.frames * jnp.log(2 * jnp.pi * variance)) / 2


def innovations(operator: Operator, blocks: Blocks, totals: Totals, result: Array) -> Array:
    """Writes the cell's part of ``result``, which is (chunks, tiles, block, columns)."""
    T, O, C, A, start = operator.kernel  # noqa: E741

    def fill(chunk: Array, result: Array) -> Array:
        data = _data(blocks, chunk, operator.row)
        h = _recur(A, start @ blocks.first[chunk], _apply(C, data))[1]
        return _update(result, _apply(jnp.hstack([T, -O]), (*data, h))[None], (chunk, 0, 0, 0))

    return lax.fori_loop(totals.begin, totals.end, fill, result)


@jax.custom_jvp
def with_slopes(value: Array, slopes: Any, at: Any) -> Array:
    """``value``, as a function of ``at`` whose gradient is ``slopes``."""
    return value


@with_slopes.defjvp
def _(primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Array, Array]:
    terms = jax.tree.map(lambda slope, move: (slope * move).sum(), primals[1], tangents[2])
    return primals[0], jax.tree.reduce(jnp.add, terms)


def _taps(u: Array) -> Array:
    """A cubic (Catmull-Rom) blend that delays by a fraction u of a frame.

    Only the target is shifted. It is known, so no noise is smoothed, and the likelihood has a
    continuous slope in the lag.
    """
    cubics = np.array([[1, -1, 0, 0], [-3, 4, 1, 0], [3, -5, 0, 2], [-1, 2, -1, 0]]) / 2
    return jnp.polyval(cubics.T, u)


def _window(rows: Array, row: Array, size: int) -> Array:
    """The target rows that the lag needs, then the response rows."""
    return jnp.vstack([lax.dynamic_slice_in_dim(rows, row, size + TAPS - 1), rows[-size - 1 :]])


def _data(blocks: Blocks, chunk: Array, row: Array) -> tuple[Array, Array]:
    """A chunk's target and response rows. Joining them would cost as much as a product."""
    _, tiles, rows, columns = blocks.response.shape
    skipped, row = jnp.divmod(row, rows - 1)
    at = (chunk, row, skipped * blocks.first.shape[2])
    target = _slice(blocks.target, at, (1, rows + TAPS - 2, tiles * columns))
    return target.reshape(-1, tiles, columns).swapaxes(0, 1), blocks.response[chunk]


def _apply(matrix: Array, parts: tuple[Array, ...]) -> Array:
    """The matrix times each tile, whose rows come in parts."""
    copies = jnp.broadcast_to(matrix, (len(parts[0]), *matrix.shape))
    ends = np.cumsum([part.shape[1] for part in parts])
    return reduce(jnp.add, map(jnp.matmul, jnp.split(copies, ends[:-1], axis=2), parts))


def _recur(A: Array, start: Array, pushes: Array, backwards: bool = False) -> tuple[Array, Array]:
    """h' = A h + push, from block to block. Gives the last h', and h in the shape of pushes."""
    tiles, _, columns = pushes.shape
    lanes = start.shape[1]
    per_tile = columns // lanes

    def step(i: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        h, states = carry
        i = tiles * per_tile - 1 - i if backwards else i
        at = (lax.div(i, per_tile), 0, lax.rem(i, per_tile) * lanes)
        moved = (A[:, :, None] * h).sum(1)  # Unlike A @ h, this fuses with the sum below.
        return moved + _slice(pushes, at, (1, *h.shape))[0], _update(states, h[None], at)

    return lax.fori_loop(0, tiles * per_tile, step, (start, jnp.zeros_like(pushes)))


def _squares(kernel: Kernel, row: Array, blocks: Blocks, totals: Totals) -> tuple[Array, Kernel]:
    """The sum of squares and its gradient, by the adjoint recursion.

    Differentiating inside the loop lets its length vary, so trial counts share a program.
    """
    T, O, C, A, start = kernel  # noqa: E741
    n, reach, gramian = len(A), jnp.vstack([C, O.T @ T]), O.T @ O

    def terms(chunk: Array) -> list[Array]:
        data = _data(blocks, chunk, row)
        first, scored = blocks.first[chunk], blocks.scored[chunk]
        reached = _apply(reach, data)
        h = _recur(A, start @ first, reached[:, :n])[1]
        by_h = 2 * scored * (_apply(gramian, (h,)) - reached[:, n:])
        by_start, by_push = _recur(A.T, jnp.zeros((n, first.shape[1])), by_h, backwards=True)
        weights = jnp.concatenate([by_push, scored * h], axis=1).swapaxes(1, 2)
        weights = jnp.pad(weights, ((0, 0), (0, 0), (0, -2 * n % VECTOR)))
        return [by_start @ first.T, *(rows @ weights for rows in (*data, h))]

    def add(chunk: Array, sums: list[Array]) -> list[Array]:
        return jax.tree.map(jnp.add, sums, terms(chunk))

    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(terms, totals.begin))
    by_start, *by_tile = lax.fori_loop(totals.begin, totals.end, add, zeros)
    sums = jnp.vstack([part.sum(0) for part in by_tile])
    by_C, by_A = sums[:-n, :n].T, sums[-n:, :n].T
    # Each is a sum of outer products over the scored blocks: dh is that of d h'.
    dh, hh = sums[:-n, n : 2 * n], sums[-n:, n : 2 * n]
    dd = _window(_window(totals.gram, row, len(T)).T, row, len(T))
    ed, eh = T @ dd - O @ dh.T, T @ dh - O @ hh
    squares = (T * ed).sum(0).sum() - (O * eh).sum()
    return squares, Kernel(2 * ed, -2 * eh, by_C, by_A, by_start)
