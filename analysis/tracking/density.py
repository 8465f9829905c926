"""A model's posterior density, and the compiled programs that evaluate and sample it."""

import threading
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from .engine.likelihood import (
    Blocks,
    Operator,
    Totals,
    block_operator,
    innovations,
    log_likelihood,
    with_slopes,
)
from .engine.loop import Filter, Loop, close_loop, response_filter
from .engine.nuts import run_chain
from .engine.programs import Program, exportable
from .model import Model, Task
from .models import is_ready
from .parameters import Layout

Values = dict[str, Array]


class Inputs(NamedTuple):
    """All that a compiled program takes besides theta. Task and totals have a row per cell.

    ``observed`` is the share of scored frames that are not missing. It tempers the likelihood,
    because completed data would claim the information of the missing frames too.
    """

    factors: Any
    task: Task
    blocks: Blocks
    totals: Totals
    observed: Any


@exportable
class Dynamics(NamedTuple):
    """What theta means in each cell. The lag is in frames."""

    loop: Loop
    filter: Filter
    lag: Any
    offset: Any


class Programs(NamedTuple):
    gradient: Program
    explain: Program
    chain: Program


_programs: dict[Any, Programs] = {}
_lock = threading.Lock()


def programs_of(layout: Layout) -> Programs:
    """Shared by every data set with the same model, design and priors."""
    with _lock:
        key = (layout.model, layout.signature)
        if key not in _programs:
            name = layout.signature if is_ready(layout.model) else None
            _programs[key] = Programs(
                Program(partial(_gradient, layout), name and f"gradient {name}"),
                Program(partial(_explain, layout), name and f"explain {name}"),
                Program(partial(run_chain, partial(potential, layout)), name and f"chain {name}"),
            )
        return _programs[key]


def potential(layout: Layout, theta: Array, inputs: Inputs) -> Array:
    """Minus the log posterior density of theta, up to a constant."""
    both = _gradient(layout, lax.stop_gradient(theta), inputs)
    return with_slopes(both[0], both[1:], theta)


@partial(jax.jit, static_argnums=0)  # So that the chain reuses its trace.
def _gradient(layout: Layout, theta: Array, inputs: Inputs) -> Array:
    """The potential, then its gradient."""

    def score(values: Values, task: Task, totals: Totals) -> Array:
        operator = _in_cell(layout.model, values, task, inputs.blocks, totals)[1]
        return inputs.observed * log_likelihood(operator, inputs.blocks, totals)

    (values, log_prior), pull_back = jax.vjp(lambda t: layout.constrain(t, inputs.factors), theta)
    cells = values, inputs.task, inputs.totals
    scores, slopes = lax.map(lambda cell: jax.value_and_grad(score)(*cell), cells)
    return -jnp.append(log_prior + scores.sum(), pull_back((slopes, 1.0))[0])


def _explain(layout: Layout, theta: Array, inputs: Inputs) -> tuple[Array, Dynamics]:
    """The innovations, as (chunks, tiles, block, columns), and the dynamics behind them."""

    def fill(result: Array, cell: tuple[Values, Task, Totals]) -> tuple[Array, Dynamics]:
        values, task, totals = cell
        dynamics, operator = _in_cell(layout.model, values, task, inputs.blocks, totals)
        return innovations(operator, inputs.blocks, totals, result), dynamics

    cells = layout.constrain(theta, inputs.factors)[0], inputs.task, inputs.totals
    return lax.scan(fill, jnp.zeros_like(inputs.blocks.response[:, :, 1:]), cells)


def _in_cell(
    model: Model, values: Values, task: Task, blocks: Blocks, totals: Totals
) -> tuple[Dynamics, Operator]:
    own = dict(values)
    lag, offset = own.pop("lag") / task.dt, own.pop("offset")
    loop = close_loop(model.actor(task, **own))
    f = response_filter(loop)
    return Dynamics(loop, f, lag, offset), block_operator(f, lag, offset, blocks, totals)
