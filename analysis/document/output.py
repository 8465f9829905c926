"""An output folder that takes a whole result or none of it, and spares the user's own files."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from ...base.errors import UserError

REPORT = "report.html"
FORMULA = r"[\t\r]|\s*(?![+-]?\d*\.?\d+(?:[eE][+-]?\d+)?$)[=+\-@]"
"""The start of a cell that a spreadsheet would evaluate. A signed number is not one."""


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        text = table[name].astype("string")
        safe[name] = text.mask(text.str.match(FORMULA, na=False), "'" + text)
    safe.to_csv(path, index=False, lineterminator="\n")


def check_output(out: str | Path, command: str, names: Iterable[str] = (REPORT,)) -> None:
    """Refuse a folder that cannot take these files. Call it before long work."""
    out = Path(out)
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UserError(
            f"Cannot write into {nearest} ({error.strerror}). Give --out another folder."
        ) from error
    ours = _written_before(out, command)
    for name in names:
        blocked = any((out / parent).is_file() for parent in Path(name).parents)
        if blocked or (out / name).is_dir() or ((out / name).exists() and name not in ours):
            raise UserError(
                f"Writing {out / name} would replace something that `followspot {command}` did "
                "not write. Move that away, or give --out another folder."
            )


@contextmanager
def output_folder(out: str | Path, command: str) -> Iterator[Path]:
    """Yield an empty folder to write into; its files reach ``out`` only if the block succeeds.

    They then replace what ``command`` wrote there before, as listed in a hidden manifest, so no
    stale figure stays beside a new report. Nothing else in ``out`` is touched.
    """
    out = Path(out)
    check_output(out, command)
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    work = Path(tempfile.mkdtemp(prefix=".followspot-writing-", dir=out))
    try:
        (work / "new").mkdir()
        yield work / "new"
        _publish(work, out, command)
    finally:
        shutil.rmtree(work, ignore_errors=True)
        if is_new and not any(out.iterdir()):
            out.rmdir()


def _publish(work: Path, out: Path, command: str) -> None:
    """Swap the old files for the new by renaming, and swap back if one is locked."""
    new = work / "new"
    names = sorted(path.relative_to(new).as_posix() for path in new.rglob("*") if path.is_file())
    check_output(out, command, names)
    manifest = _manifest(out, command).name
    (new / manifest).write_text(json.dumps(names, indent=0), encoding="utf-8")
    old = [name for name in (*_written_before(out, command), manifest) if (out / name).is_file()]
    moves = [(out / name, work / "old" / name) for name in old]
    moves += [(new / name, out / name) for name in (manifest, *names)]
    done = []
    try:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            source.replace(destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            destination.replace(source)
        raise
    for folder in sorted({p for name in old for p in Path(name).parents[:-1]}, reverse=True):
        if not any((out / folder).iterdir()):
            (out / folder).rmdir()


def _manifest(out: Path, command: str) -> Path:
    return out / f".followspot-{command.replace(' ', '-')}.json"


def _written_before(out: Path, command: str) -> set[str]:
    """The files in the manifest; one that is missing or damaged vouches for none."""
    try:
        names = json.loads(_manifest(out, command).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return set()
    return {name for name in names if (out / name).resolve().is_relative_to(out.resolve())}
