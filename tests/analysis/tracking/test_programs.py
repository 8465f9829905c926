"""A model of the user's own may do anything that JAX can, and must still compile."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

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
