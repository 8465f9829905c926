"""The standard column names, the user's mapping onto them, and help with an unknown layout."""

import difflib
import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence

from ...base.errors import UserError
from ...base.tables import Table, listed
from .builder import is_builder

LAYOUTS = {"tracking": ("target_x", "response_x", "time"), "2IFC": ("level", "response")}
LABELS = ("trial", "condition", "participant", "session")
CONFIDENCE = ("confidence", "sure_offered", "sure_chosen")
NAMES = (*LAYOUTS["tracking"], "target_y", "response_y", *LAYOUTS["2IFC"], *LABELS, *CONFIDENCE)

_X = r".*([^a-z]x|posx|xpos|tx|rx|ex)([^a-z]|$)"
_POINTER = r"mouse|cursor|resp|hand|finger|gaze|eye"
HINTS = {
    "target_x": rf"^(?!.*({_POINTER}))(?={_X}).*(targ|tgt|blob|stim|dot|disc|spot)|^(target|x)$",
    "response_x": rf"^(?={_X}).*({_POINTER})|^({_POINTER}|response)$",
    "time": r"time|^t$|^t[_.]?(s|ms|sec)$|clock",
    "level": r"offset|level|delta|shift|displace|intensity|^dx",
    "response": r"^(?!.*\.(rt|started|stopped|corr|duration|x|y|time|\w+button)$)"
    r".*(keys?$|resp|choice|answer)",
    "condition": r"cond|width|sigma|size|contrast",
}
"""For each standard name, a pattern for what labs call that column."""


def parse_columns(
    columns: Mapping[str, str] | Iterable[str] | None, known: Collection[str] = NAMES
) -> dict[str, str]:
    """A mapping from standard names to the user's, given as such or as ``NAME=THEIRS`` texts."""
    if isinstance(columns, Mapping):
        columns = [f"{name}={theirs}" for name, theirs in columns.items()]
    mapping: dict[str, str] = {}
    for text in [columns] if isinstance(columns, str) else columns or ():
        name, _, theirs = (part.strip() for part in text.partition("="))
        if not theirs:
            raise UserError(f"--column {text} names no column: write NAME=THEIRS.")
        if name.lower() not in known:
            close = difflib.get_close_matches(name.lower(), known, n=1)
            if theirs.lower() in known:
                remedy = f"did you mean {theirs.lower()}={name}?"
            else:
                remedy = f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}."
            raise UserError(f"--column {text}: {name} is not a standard column; {remedy}")
        if mapping.setdefault(name.lower(), theirs) != theirs:
            raise UserError(f"--column gives {name} twice: give it once, or rename the columns.")
    return mapping


def likely_columns(table: Table, pattern: str) -> list[str]:
    """Columns whose name fits, those that hold most first: instruction screens leave little."""
    head = table.cells.head(200)
    named = [name for name in head if re.search(pattern, name, re.IGNORECASE)]
    content = {name: head[name].dropna().astype(str).str.len().sum() for name in named}
    return sorted((name for name in named if content[name]), key=lambda name: -content[name])


def unknown_layout(
    table: Table,
    layouts: Mapping[str, Sequence[str]] = LAYOUTS,
    hints: Mapping[str, str] = HINTS,
    optional: Iterable[str] = (),
) -> UserError:
    """The error for a table that fits no layout: what it lacks, and the options to try.

    ``optional`` are further ``NAME=THEIRS`` to suggest, quoted for a shell.
    """

    def guesses(name: str) -> list[str]:
        likely = likely_columns(table, hints[name]) if name in hints else []
        if name not in table.columns:
            return likely
        return (
            difflib.get_close_matches(table.columns[name], list(table.cells), cutoff=0.75) or likely
        )

    def promise(task: str) -> tuple[float, int]:
        names = layouts[task]
        found = sum(1.0 if table.has(name) else 0.9 * bool(guesses(name)) for name in names)
        return found / len(names), len(names)

    task = max(layouts, key=promise)
    if not promise(task)[0]:
        needs = "; ".join(f"{task} needs {listed(names)}" for task, names in layouts.items())
        return UserError(
            f"{table.name} has no column that followspot knows ({needs}): map yours with "
            f"--column NAME=THEIRS. It has {listed(table.cells, 30)}."
        )
    missing = [name for name in layouts[task] if not table.has(name)]
    lack = f"{table.name} has no {task} data in a column named " + " or ".join(
        table.columns.get(name, name) for name in missing
    )
    if is_builder(table) and len(table.cells) == 1 and set(missing) <= set(table.columns):
        return UserError(f"{lack}, and only one row, as in an aborted run: give a finished run.")
    likely = {name: guesses(name) for name in missing}
    if not all(likely.values()):
        name = next(name for name in missing if not likely[name])
        other = ", or give --frame-rate if each row is a frame" if name == "time" else ""
        return UserError(
            f"{lack}: say which it is with --column {name}=THEIRS{other}. "
            f"It has {listed(table.cells, 30)}."
        )
    if "condition" in hints and not table.has("condition") and guesses("condition"):
        likely["condition"] = guesses("condition")
    flags = " ".join(f"--column {shlex.quote(f'{name}={own[0]}')}" for name, own in likely.items())
    flags += "".join(f" --column {flag}" for flag in optional)
    others = "; ".join(f"{name}: {listed(own[1:], 3)}" for name, own in likely.items() if own[1:])
    also = f" (other likely columns are {others})" if others else ""
    return UserError(f"{lack}{also}. Try the same command with: {flags}")
