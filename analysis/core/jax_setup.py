"""Importing this sets JAX to float64 and keeps compiled programs between runs.

The cache lives in the user's cache folder, or where ``JAX_COMPILATION_CACHE_DIR`` says.
"""

import os

import jax
import joblib
import platformdirs

CACHE = os.environ.get("JAX_COMPILATION_CACHE_DIR") or str(
    platformdirs.user_cache_path("followspot") / "jax"
)
# joblib and Dask tell a worker its share of the cores by OMP_NUM_THREADS, which XLA ignores.
THREADS = int(os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or joblib.cpu_count())
os.environ.setdefault("PJRT_NPROC", str(THREADS))

# Compile loops over tiny matrices as single kernels. XLA reads this when it first runs.
os.environ["XLA_FLAGS"] = (
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000 "
    + os.environ.get("XLA_FLAGS", "")
)
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)  # Threads then use a core each.
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
jax.config.update("jax_compilation_cache_dir", CACHE)
