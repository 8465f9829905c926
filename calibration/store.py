"""Rig files: where they are kept, and reading and writing them."""

import json
import os
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import platformdirs
import tomli_w

from ..base.errors import UserError
from ..base.files import write_atomically
from ..base.toml import TomlTable, read_toml
from .rig import Rig


def rig_folder() -> Path:
    """FOLLOWSPOT_RIGS if it is set, or else a folder among the user's settings."""
    default = platformdirs.user_config_path("followspot", appauthor=False) / "rigs"
    return Path(os.environ.get("FOLLOWSPOT_RIGS") or default)


def known_rigs() -> list[str]:
    return sorted(path.stem for path in rig_folder().glob("*.toml"))


def rig_path(rig: str | Path) -> Path:
    """The file of a rig, given by name or as the path of a .toml file."""
    if Path(rig).suffix.lower() == ".toml":
        return Path(rig).expanduser()
    if not re.fullmatch(r"\w[\w.-]{0,63}", str(rig)):
        raise UserError(
            f"{str(rig)!r} cannot name a rig; use letters, digits, '-' and '_', "
            "or the path of a .toml file."
        )
    return rig_folder() / f"{rig}.toml"


def load_rig(rig: str | Path | None = None) -> Rig:
    """Read a rig by name or from a .toml file. Without either, read this computer's only rig."""
    known = known_rigs()
    if rig is None and len(known) == 1:
        rig = known[0]
    if rig is not None and rig_path(rig).exists():
        loaded = read_toml(rig_path(rig), Rig)
        # A copied or renamed file answers to its new name.
        return loaded.model_copy(update={"name": rig}) if rig in known else loaded
    cause = "No rig was named" if rig is None else f"There is no rig {str(rig)!r}"
    choice = f"give --rig one of {', '.join(known)}, or" if known else "this computer has none, so"
    raise UserError(f"{cause}; {choice} make one with `followspot calibrate --rig NAME`.")


def save_rig(rig: Rig, path: Path) -> None:
    """Write the rig as commented TOML, replacing the earlier file in one step."""
    write_atomically(path, "\n".join(_lines(rig, ())) + "\n")


def _lines(table: TomlTable, keys: tuple[str, ...]) -> Iterator[str]:
    if keys:
        yield f"\n[{'.'.join(keys)}]"
    for key, value in table:
        if value is None or isinstance(value, TomlTable):
            continue
        description = type(table).model_fields[key].description
        comment = f"  # {description}" if description else ""
        if not isinstance(value, tuple):
            yield tomli_w.dumps({key: value}).rstrip() + comment
        elif len(value) <= 2:
            yield f"{key} = {json.dumps(value)}{comment}"
        else:
            numbers = textwrap.fill(json.dumps(value)[1:-1], 88)
            yield f"{key} = [{comment}\n{textwrap.indent(numbers, '    ')}\n]"
    for key, value in table:
        if isinstance(value, TomlTable):
            yield from _lines(value, (*keys, key))
