"""followspot leaves the user's JAX alone until a fit, and then keeps what the user chose."""

import os
import subprocess
import sys

import pytest

UNTOUCHED = """
import os, jax, joblib, threadpoolctl  # Each of these sets a variable of its own on import.
from jax._src.xla_bridge import backends_are_initialized
before = dict(os.environ), dict(jax.config.values)
import followspot
for name in followspot.__all__:
    getattr(followspot, name)
assert dict(os.environ) == before[0]
assert {key: jax.config.values[key] for key in before[1]} == before[1]
assert not backends_are_initialized()
"""
SIMULATE = """
import sys, jax, numpy as np, followspot
jax.numpy.ones(2).sum()  # The user's own work, in float32.
{choose}
response = followspot.simulate_response(
    "kalman", dict(sigma=3), np.ones((1, 50)), step_sd=1, frame_rate=60, lag=0, rng=None
)
assert abs(response - 1).max() < 1e-12
"""


def run(code, *arguments, **environment):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("XLA", "PJRT", "JAX"))}
    subprocess.run(
        [sys.executable, "-c", code, *arguments], env=inherited | environment, check=True
    )


def test_touching_the_public_names_changes_nothing():
    run(UNTOUCHED)


@pytest.mark.parametrize("by", ["config", "environment"])
def test_the_users_cache_folder_is_the_one_used(by, tmp_path):
    mine, default = str(tmp_path / "mine"), tmp_path / "default"
    choose = "jax.config.update('jax_compilation_cache_dir', sys.argv[1])" if by == "config" else ""
    chosen = {"JAX_COMPILATION_CACHE_DIR": mine} if by == "environment" else {}
    run(SIMULATE.format(choose=choose), mine, XDG_CACHE_HOME=str(default), **chosen)
    assert list(tmp_path.glob("mine/traced/*")) and list(tmp_path.glob("mine/*-cache"))
    assert not (default / "followspot").exists()
