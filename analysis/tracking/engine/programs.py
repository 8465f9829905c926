"""Compiled functions that are traced once per machine, not once per run.

JAX's persistent cache saves compiling but not tracing, which here takes longer than a fit. So
the traced form is kept too, through ``jax.export``.
"""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import jax

from ....base.files import write_atomically
from ...core.jax_setup import compile_traced, prepare_jax
from ...core.jobs import code_digest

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
        def flat(*leaves: Any) -> Any:
            return self._function(*jax.tree.unflatten(tree, leaves))

        folder = prepare_jax() / "traced"
        shapes = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves]
        name = f"{code_digest()}{jax.default_backend()}{self._identity}{tree}{shapes}"
        path = folder / hashlib.sha256(name.encode()).hexdigest()
        with suppress(OSError):
            stored = path.read_bytes()  # A checksum, then the program: damage means tracing anew.
            if stored[:32] == hashlib.sha256(stored[32:]).digest():
                return compile_traced(jax.export.deserialize(bytearray(stored[32:])), shapes)
        traced = jax.export.export(jax.jit(flat))(*shapes)
        if self._identity is not None:
            with suppress(OSError):  # A read-only cache only costs time.
                program = bytes(traced.serialize())
                write_atomically(path, hashlib.sha256(program).digest() + program)
        return compile_traced(traced, shapes)
