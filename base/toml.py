"""TOML files that people edit, read into validated models with one-line errors."""

import difflib
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from .errors import UserError
from .text import decoded

MAX_BYTES = 1_000_000

Model = TypeVar("Model", bound=BaseModel)


class TomlTable(BaseModel):
    """A TOML table: immutable, finite, and strict about keys and keywords, but not their case."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        known: dict[str, Any] = {}
        for key, value in values.items():
            name = str(key).strip().lower().replace("-", "_")
            if name not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {did_you_mean(name, cls.model_fields)}")
            if name in known:
                raise ValueError(f"{name!r} is given twice; keep one")
            annotation = cls.model_fields[name].annotation
            if isinstance(value, bool) and annotation is not bool:  # Pydantic would read 1 or 0.
                raise ValueError(f"{name} is not a switch; give it a value, or leave it out")
            known[name] = _keyword(value, annotation)
        return known


def _keyword(value: Any, annotation: Any) -> Any:
    """The spelling that a field of keywords uses for this value, if it has one."""
    if not isinstance(value, str):
        return value
    for option in get_args(annotation):
        for word in (option, *get_args(option)):
            if isinstance(word, str) and word.lower() == value.strip().lower():
                return word
    return value


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """The nearest choice as a question or, if none is near, all of them."""
    choices = list(choices)
    near = difflib.get_close_matches(word, choices, n=1)
    return f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(choices)}."


def read_toml(path: Path, model: type[Model]) -> Model:
    """Read and validate a file."""
    if not path.is_file():
        raise UserError(f"{path} is not a file; check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES // 10**6} MB; is it the right file?")
    try:
        values = tomllib.loads(decoded(path.read_bytes(), path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(
            f"{path} is not valid TOML: {error}. "
            'Write key = value, with text in straight "quotes" and decimals with a point.'
        ) from None
    return validate(values, model, str(path))


def validate(values: Any, model: type[Model], source: str) -> Model:
    """Build a model, or name the first fault and its key. ``source`` begins the message."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
    key = "".join(
        f" (item {part + 1})" if isinstance(part, int) else f".{part}" for part in fault["loc"]
    ).lstrip(".")
    if fault["type"] == "missing":
        raise UserError(f"{source}: {key} is missing; add it.")
    if fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    elif fault["type"] == "tuple_type" and isinstance(fault["input"], dict):
        cause = f"should be a list; head each item with [[{key}]], in double brackets"
    elif fault["type"] == "tuple_type":
        cause = f"should be a list in [square brackets], not {fault['input']!r:.60}"
    else:
        cause = f"{fault['msg'].replace('Input should', 'should')}, not {fault['input']!r:.60}"
    stop = "" if cause.endswith((".", "?")) else "."
    raise UserError(": ".join(filter(None, (source, key, cause))) + stop)
