"""Compiled functions that are traced once per machine, not once per run.

JAX's persistent cache saves compiling but not tracing, which here takes longer than a fit. So
the traced form is kept too, through ``jax.export``.
"""

import hashlib
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpyro
from jax.experimental.scheduling_groups import xla_metadata_call

from ....base.files import write_atomically
from ...core.jax_setup import CACHE

# For tiny matrices, XLA's plain loop emitter compiles in half the time and runs faster.
CPU_OPTIONS: dict[str, Any] = {
    "xla_cpu_use_fusion_emitters": False,
    "xla_cpu_multi_thread_eigen": False,
    "xla_cpu_parallel_codegen_split_count": 1,
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_backend_optimization_level": 2,
}
NEEDS_RUNTIME = re.compile(rb"(custom_call|sort|fft|convolution)_v\d")
"""Operations that XLA cannot put inside a kernel, such as LAPACK's for a model of many states."""

Result = TypeVar("Result")


def exportable(result: type[Result]) -> type[Result]:
    """Marks a named tuple that programs return."""
    return jax.export.register_namedtuple_serialization(result, serialized_name=result.__name__)


class Program:
    """``jax.jit(function)``, for arguments that are arrays or trees of them.

    ``identity`` must say all that the function depends on, other than its arguments and this
    package's source. With None, nothing but JAX's own cache is used.
    """

    def __init__(self, function: Callable[..., Any], identity: str | None) -> None:
        self._function = function
        self._identity = identity
        self._compiled: dict[Any, Callable[..., Any]] = {}
        self._lock = threading.Lock()

    def __call__(self, *arguments: Any) -> Any:
        leaves, tree = jax.tree.flatten(arguments)
        key = (tree, *(leaf.shape for leaf in leaves))
        with self._lock:
            if key not in self._compiled:
                self._compiled[key] = self._compile(leaves, tree)
        return self._compiled[key](*leaves)[0]

    def _compile(self, leaves: list[Any], tree: Any) -> Callable[..., Any]:
        shapes = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves]
        traced = self._trace(shapes, tree)
        on_cpu = jax.default_backend() == "cpu"

        def touching_all(*leaves: Any) -> tuple[Any, jax.Array]:
            # XLA aborts on a kernel that leaves one of its arguments unread.
            corners = [leaf[(0,) * leaf.ndim] for leaf in leaves]
            return traced.call(*leaves), jnp.array(corners, float)

        call = touching_all
        if on_cpu and not NEEDS_RUNTIME.search(traced.mlir_module_serialized):
            # One kernel, in the calling thread. Hundreds, handed between threads, take four times
            # as long.
            call = xla_metadata_call(call, xla_cpu_small_call="true", inlineable="false")
        return jax.jit(call).lower(*shapes).compile(CPU_OPTIONS if on_cpu else None)

    def _trace(self, shapes: list[Any], tree: Any) -> jax.export.Exported:
        def flat(*leaves: Any) -> Any:
            return self._function(*jax.tree.unflatten(tree, leaves))

        key = hashlib.sha256(f"{_environment()}{self._identity}{tree}{shapes}".encode())
        path = Path(CACHE, "traced", key.hexdigest())
        if path.exists():
            return jax.export.deserialize(bytearray(path.read_bytes()))
        traced = jax.export.export(jax.jit(flat))(*shapes)
        if self._identity is not None:
            with suppress(OSError):  # A read-only cache only costs time.
                write_atomically(path, bytes(traced.serialize()))
        return traced


@cache
def _environment() -> str:
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    digest = hashlib.sha256(source).hexdigest()
    return f"{digest} {jax.__version__} {numpyro.__version__} {jax.default_backend()}"
