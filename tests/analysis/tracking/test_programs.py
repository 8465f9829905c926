"""A model of the user's own may do anything that JAX can, and must still compile."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from followspot.analysis.core import jax_setup
from followspot.analysis.tracking.engine import programs
from followspot.analysis.tracking.engine.programs import Program

FUNCTIONS = {
    "ignores an argument": lambda a, i: a @ a,
    "returns its arguments and a constant": lambda a, i: (a, i, jnp.eye(2)),
    "scatters": lambda a, i: a.at[i].add(a[:2]),
    "branches": lambda a, i: jax.lax.cond(i[0] > 0, jnp.sin, jnp.cos, a),
    "sorts": lambda a, i: jnp.median(a, axis=0),
    "calls LAPACK": lambda a, i: jax.scipy.linalg.expm(a),
    "takes the largest": lambda a, i: jax.lax.top_k(a, 2)[0],
    "accumulates": lambda a, i: jnp.cumsum(jax.scipy.special.erf(a), axis=1),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_program_agrees_with_plain_jax(name):
    arguments = np.random.default_rng(0).normal(size=(3, 3)), np.array([2, 0])
    expected = FUNCTIONS[name](*map(jnp.asarray, arguments))
    jax.tree.map(np.testing.assert_allclose, Program(FUNCTIONS[name], None)(*arguments), expected)


def test_an_untuned_jax_gives_the_same_results(monkeypatch):
    def loop(a):
        return jax.lax.fori_loop(0, 20, lambda _, x: jnp.tanh(x @ a), a)

    a = np.random.default_rng(0).normal(size=(3, 3))
    tuned = Program(loop, None)(a)
    monkeypatch.setattr(jax_setup, "TUNED", False)
    np.testing.assert_allclose(Program(loop, None)(a), tuned, rtol=1e-12)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:200], lambda b: b[:-9] + b"x" * 9])
def test_a_damaged_program_is_traced_again(damage, tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "prepare_jax", lambda: tmp_path)
    traces = []

    def double():
        return Program(lambda a: traces.append(a) or 2 * a, "double")(np.arange(3.0)).tolist()

    assert double() == double() == [0, 2, 4] and len(traces) == 1
    (stored,) = tmp_path.glob("traced/*")
    stored.write_bytes(damage(stored.read_bytes()))
    assert double() == double() == [0, 2, 4] and len(traces) == 2
