"""Results kept on disk between runs, as NumPy archives with a JSON index and no pickles.

A result may be made of followspot's dataclasses and named tuples, and of tuples, lists, dicts,
arrays, tables, numbers and text. An object that occurs twice comes back as one object.
"""

import dataclasses
import importlib
import json
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


def save_result(result: object, path: Path) -> None:
    """Write ``result``; the file appears only once it is whole."""
    nodes: list[tuple[str, Any]] = []
    arrays: dict[str, Any] = {}
    seen: dict[int, tuple[int, object]] = {}  # Holding the object keeps its id from being reused.

    def add(value: Any) -> int:
        if id(value) not in seen:
            node = encode(value)
            seen[id(value)] = len(nodes), value
            nodes.append(node)
        return seen[id(value)][0]

    def encode(value: Any) -> tuple[str, Any]:
        if isinstance(value, np.generic):
            return "plain", value.item()
        if value is None or isinstance(value, str | int | float):
            return "plain", value
        if isinstance(value, dict):
            return "dict", [add(item) for item in value.items()]
        if type(value) in (tuple, list):
            return type(value).__name__, [add(item) for item in value]
        if isinstance(value, pd.DataFrame):
            types = value.dtypes.astype(str).to_dict()
            return "table", [add(value.to_dict("list")), add(value.index.tolist()), add(types)]
        if names := _fields(type(value)):
            fields = [add((name, getattr(value, name))) for name in names]
            return f"{type(value).__module__}:{type(value).__name__}", fields
        if not hasattr(value, "__array__"):
            raise TypeError(f"A {type(value).__name__} cannot be stored.")
        arrays[str(len(nodes))] = np.asarray(value)
        return "array", None

    add(result)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{uuid.uuid4().hex}.partial.npz")
    try:
        np.savez(partial, index=np.frombuffer(json.dumps(nodes).encode(), np.uint8), **arrays)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load_result(path: Path) -> Any:
    """Read what ``save_result`` wrote."""
    values: list[Any] = []
    with path.open("rb") as file, np.load(file) as archive:
        for position, (kind, content) in enumerate(json.loads(archive["index"].tobytes())):
            if kind == "plain":
                values.append(content)
            elif kind == "array":
                values.append(archive[str(position)])
            else:
                values.append(_build(kind, [values[part] for part in content]))
    return values[-1]


def _fields(record: Any) -> list[str]:
    """The field names of a dataclass or a named tuple; none for anything else."""
    if dataclasses.is_dataclass(record):
        return [field.name for field in dataclasses.fields(record)]
    return list(getattr(record, "_fields", ()))


def _build(kind: str, parts: list[Any]) -> Any:
    containers = {"tuple": tuple, "list": list, "dict": dict}
    if kind in containers:
        return containers[kind](parts)
    if kind == "table":
        columns, index, types = parts
        return pd.DataFrame(columns, index=index).astype(types)
    module, name = kind.split(":")
    if module.startswith("followspot."):
        record = getattr(importlib.import_module(module), name)
        if _fields(record):
            return record(**dict(parts))
    raise ValueError(f"{kind} is not one of followspot's result types.")
