"""An output folder that takes a whole result or none of it, and spares the user's own files.

A result is written in a hidden work folder, and then swapped in file by file. The old report leaves
first and the new one arrives last, so a report always has all its tables, and old and new files
never mix. If the swap is cut short, by an error or a kill, ``_settle`` takes it back.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock
import pandas as pd

from ...base.errors import UserError

REPORT = "report.html"
WORK = ".followspot-writing"
FORMULA = r"[\t\r]|\s*(?![+-]?\d*\.?\d+(?:[eE][+-]?\d+)?$)[=+\-@]"
"""The start of a cell that a spreadsheet would evaluate. A signed number is not one."""


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        text = table[name].astype("string")
        safe[name] = text.mask(text.str.match(FORMULA, na=False), "'" + text)
    safe.to_csv(path, index=False, lineterminator="\n")


def check_output(out: str | Path, command: str) -> None:
    """Refuse a folder that cannot take a report. Call it before long work."""
    with output_folder(out, command):
        pass


@contextmanager
def output_folder(out: str | Path, command: str) -> Iterator[Path]:
    """Yield an empty folder to write into; its files reach ``out`` only if the block succeeds.

    They then replace what ``command`` wrote there before, so no stale figure stays beside a new
    report. A hidden manifest lists those files with their checksums. Nothing else is touched.
    """
    out = Path(out)
    manifest = out / f".followspot-{command.replace(' ', '-')}.json"
    with _work_folder(out) as work:
        _refuse_clashes(manifest, [REPORT], command)
        (work / "new").mkdir()
        yield work / "new"
        if new := _files(work / "new"):
            _refuse_clashes(manifest, new, command)
            old = _intact(out, _listed(manifest)) | {name for name in new if (out / name).exists()}
            checksums = {name: _checksum(work / "new", name) for name in new}
            (work / manifest.name).write_text(json.dumps(checksums, indent=0), encoding="utf-8")
            _move(_report_last(old)[::-1], out, work / "old")
            _move(new, work / "new", out)


@contextmanager
def _work_folder(out: Path) -> Iterator[Path]:
    """One writer at a time, who settles what a killed one left, and in the end its own work."""
    work = out / WORK
    made = [folder for folder in (out, *out.absolute().parents) if not folder.exists()]
    with ExitStack() as stack:
        for folder in (*made[::-1], work):
            stack.callback(_remove_if_empty, folder)
        try:  # Not tempfile: on Windows it can hang, and its folders exclude colleagues.
            work.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(work / "lock").acquire(timeout=0)
        except filelock.Timeout:
            raise UserError(
                f"Another followspot is writing into {out}. Wait, or give --out another folder."
            ) from None
        except OSError as error:
            raise UserError(
                f"Cannot write into {out} ({error.strerror}). Give --out another folder."
            ) from error
        stack.callback((work / "lock").unlink, missing_ok=True)
        stack.enter_context(lock)
        for leftover in out.glob(f"{WORK}*/"):
            _settle(leftover, out)
        stack.callback(_settle, work, out)
        yield work


def _settle(work: Path, out: Path) -> None:
    """Confirm a swap that got to its end, take any other back, and empty the work folder.

    The new manifest lies in ``work`` for as long as the swap is open. Each step may be repeated.
    """
    new, old = work / "new", work / "old"
    for manifest in list(work.glob(".followspot-*.json")):
        if waiting := _files(new):
            arrived = _intact(out, _listed(manifest)).difference(waiting)
            _move(_report_last(arrived)[::-1], out, new)
            _move([name for name in _files(old) if not (out / name).exists()], old, out)
        folders = {path.relative_to(top) for top in (new, old) for path in top.rglob("*/")}
        for folder in sorted(folders, reverse=True):
            _remove_if_empty(out / folder)
        if waiting:
            manifest.unlink()
        else:
            manifest.replace(out / manifest.name)
    for folder in (new, old):
        shutil.rmtree(folder, ignore_errors=True)
    _remove_if_empty(work)


def _refuse_clashes(manifest: Path, names: list[str], command: str) -> None:
    out, listed = manifest.parent, _listed(manifest)
    for name in names:
        path = out / name
        ours = path.is_file() and listed.get(name, "") in (None, _checksum(out, name))
        if (path.exists() and not ours) or any((out / p).is_file() for p in Path(name).parents):
            what = "changes" if name in listed else "something"
            raise UserError(
                f"Writing {path} would replace {what} that `followspot {command}` did not write. "
                "Move that away, or give --out another folder."
            )


def _listed(manifest: Path) -> dict[str, str | None]:
    """Checksums by name. A manifest that is missing or damaged vouches for nothing.

    Version 0.1.0 listed names alone. Such a file may be replaced, but is never just deleted.
    """
    try:
        listed = json.loads(manifest.read_text(encoding="utf-8"))
        return listed if isinstance(listed, dict) else dict.fromkeys(map(str, listed))
    except (OSError, ValueError, TypeError):
        return {}


def _intact(out: Path, listed: dict[str, str | None]) -> set[str]:
    """Those of the listed files that lie in ``out`` as they were written."""
    return {
        name
        for name, checksum in listed.items()
        if (out / name).is_file()
        and (out / name).resolve().is_relative_to(out.resolve())
        and checksum == _checksum(out, name)
    }


def _checksum(folder: Path, name: str) -> str:
    """Of the name too, so that it does not vouch for the user's copy of a file."""
    with (folder / name).open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(name.encode())).hexdigest()


def _files(folder: Path) -> list[str]:
    return _report_last(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def _report_last(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (name == REPORT, name.endswith(".html"), name))


def _move(names: list[str], source: Path, destination: Path) -> None:
    for name in names:
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(destination / name)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
