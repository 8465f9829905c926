"""Finding the files behind the user's paths, and whose data each holds."""

import glob
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...base.errors import UserError
from ...base.tables import Table

DATA_SUFFIXES = (".csv", ".tsv", ".xlsx", ".mat")
NOT_DATA = ("derivatives", "code", "__MACOSX")
UNNAMED = "1"
"""The participant's name where the data give none."""

# A bare "patient" or "animal" could be a group or a kind of stimulus.
_PARTICIPANT_COLUMN = (
    r"(participant|subject|subj|sub|observer|monkey)[_ .]?(id|number|name|code|nr)?"
    r"|(patient|animal)[_ .]?id"
)
_PARTICIPANT_IN_NAME = r"(?:^|[_ -])((?:p|sub|subj|subject|participant)[-_]?\d+)(?=$|[_ -])"


class Source(NamedTuple):
    """A file, and whether the user named it rather than a folder that holds it."""

    path: Path
    named: bool


def find_files(paths: Iterable[str | Path]) -> list[Source]:
    """Each file once, in the order given; a folder's files in the order of their numbers."""
    found: dict[Path, Source] = {}
    for given in paths:
        path = Path(given).expanduser()
        # Windows shells pass patterns on unexpanded.
        matches = [path] if path.exists() else _in_order(map(Path, glob.glob(str(path))))  # noqa: PTH207
        if not matches:
            raise UserError(f"There is no file or folder {given}: check the path.")
        for match in matches:
            files = _files_in(match) if match.is_dir() else [match]
            for file in files:
                found.setdefault(file.resolve(), Source(file, named=not match.is_dir()))
        if not found:
            raise UserError(f"{given} holds no CSV, TSV, xlsx or .mat file: check the path.")
    return list(found.values())


def _in_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def _files_in(folder: Path) -> list[Path]:
    return _in_order(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in DATA_SUFFIXES
        and path.is_file()
        and not any(
            part.startswith((".", "~$")) or part in NOT_DATA
            for part in path.relative_to(folder).parts
        )
    )


def participant_in(path: Path | None) -> str | None:
    """The participant that a path names: BIDS's ``sub-XX``, or ``p07`` and the like."""
    if path is None:
        return None
    names = [path.stem, *(folder.name for folder in path.absolute().parents[:3])]
    for name in names:
        if bids := re.match(r"sub-([^\W_]+)(_|$)", name):
            return bids[1]
    for name in names[:2]:
        if token := re.search(_PARTICIPANT_IN_NAME, name, re.IGNORECASE):
            return token[1].lower()
    return None


def split_participants(table: Table, path: Path | None = None) -> dict[str, Table]:
    """By the participant column (or ``subject`` and the like), or else by the file's path."""
    if not table.has("participant"):
        table.require_mapped("participant")
        aliases = [own for own in table.cells if re.fullmatch(_PARTICIPANT_COLUMN, own.lower())]
        if not (aliases := [own for own in aliases if table.has(own)]):
            return {participant_in(path) or UNNAMED: table}
        table = replace(table, columns={**table.columns, "participant": aliases[0]})
    names = table.labels("participant", numeric=False)
    people = [name for name in names.unique() if name]
    if len(people) == 1:
        return {people[0].removeprefix("sub-"): table}
    table.refuse("participant", names == "", "names nobody: fill it in")
    return {
        str(name).removeprefix("sub-"): replace(table, cells=cells)
        for name, cells in table.cells.groupby(names, observed=True, sort=False)
    }
