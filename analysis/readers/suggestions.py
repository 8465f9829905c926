"""Help with an unknown layout: the columns whose names and values both fit a standard one."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...base.errors import UserError
from ...base.tables import Sheet, listed
from ..core.answers import passes_half, trend
from . import builder
from .columns import HINTS, LAYOUTS, NAMES
from .grouping import column_flag, condition_columns

SAMPLE = 20_000  # rows
FRAME_RATE = r"(frame|refresh).?rate|fps"


def likely_columns(table: Sheet, pattern: str) -> list[str]:
    """Columns whose name fits, and that hold about as much as any: instructions leave little."""
    named = [name for name in table.cells if re.search(pattern, name, re.IGNORECASE)]
    filled = {name: table.cells[name].count() for name in named}
    return [name for name in named if filled[name] > max(filled.values()) / 2]


def unknown_layout(
    table: Sheet,
    layouts: Mapping[str, Sequence[str]] = LAYOUTS,
    hints: Mapping[str, str] = HINTS,
    optional: Iterable[str] = (),
) -> UserError:
    """The error for a table that fits no layout: what it lacks, and the options to try.

    ``optional`` are further ``NAME=THEIRS`` to suggest, quoted for a shell.
    """
    guesses = {task: _guesses(table, names, hints) for task, names in layouts.items()}

    def promise(task: str) -> float:
        """1 for every layout that can be completed, so that the first of them is taken."""
        likely, mapped = guesses[task], _mapped(table, guesses[task])
        known = [0.9 * bool(likely[name]) if name in likely else 1.0 for name in layouts[task]]
        if "response" in layouts[task] and all(known):  # Its name alone may mislead.
            known.append(_supports(mapped, "response", str(mapped.find("response"))))
        if all(known) or (task == "tracking" and all(known[:2])):
            return 1.0
        return float(np.mean(known))

    task = max(layouts, key=promise)
    if not promise(task):
        needs = "; ".join(f"{task} needs {listed(names)}" for task, names in layouts.items())
        return UserError(
            f"{table.name} has no column that followspot knows ({needs}): map yours with "
            f"--column NAME=THEIRS. It has {listed(table.cells, 30)}."
        )
    likely = guesses[task]
    lack = f"{table.name} has no {task} data in a column named " + " or ".join(
        table.columns.get(name, name) for name in likely
    )
    if builder.is_builder(table) and len(table.cells) == 1 and set(likely) <= set(table.columns):
        return UserError(f"{lack}, and only one row, as in an aborted run: give a finished run.")
    unknown = [name for name in likely if not likely[name]]
    if unknown and unknown != ["time"]:
        return UserError(
            f"{lack}: say which it is with --column {unknown[0]}=THEIRS. "
            f"It has {listed(table.cells, 30)}."
        )
    if "condition" in hints:
        likely |= _extras(_mapped(table, likely))
    flags = [column_flag(name, own[0]) for name, own in likely.items() if len(own) == 1]
    flags += [f"--column {flag}" for flag in optional]
    asks = [
        f"Its values do not say which column is {name}: add either "
        f"{' or '.join(column_flag(name, each) for each in own[:4])}."
        for name, own in likely.items()
        if len(own) > 1
    ]
    if unknown:
        asks.append(
            f"If each row is a frame, add --frame-rate {_stated_rate(table)}; otherwise name the "
            "time stamps with --column time=THEIRS."
        )
    if asks:
        return UserError(
            " ".join([f"{lack}.", *asks, f"Also add: {' '.join(flags)}" if flags else ""]).strip()
        )
    return UserError(f"{lack}. Try the same command with: {' '.join(flags)}")


def _stated_rate(table: Sheet) -> str:
    """PsychoPy's own column is the display's rate, which a slow script does not reach."""
    rates = table.cells[likely_columns(table, FRAME_RATE)].apply(pd.to_numeric, errors="coerce")
    values = rates.stack().dropna().round(1).unique()
    return f"{values[0]:g} (as the file says)" if len(values) == 1 else "HZ"


def _mapped(table: Sheet, likely: Mapping[str, list[str]]) -> Sheet:
    chosen = {name: own[0] for name, own in likely.items() if own}
    return replace(table, columns={**table.columns, **chosen})


def _guesses(table: Sheet, names: Sequence[str], hints: Mapping[str, str]) -> dict[str, list[str]]:
    """For each column that is missing, those that could be it, given the guesses before."""
    likely: dict[str, list[str]] = {}
    for name in (name for name in names if not table.has(name)):
        named = likely_columns(table, hints[name]) if name in hints else []
        if name in table.columns:
            close = difflib.get_close_matches(table.columns[name], list(table.cells), cutoff=0.75)
            named = close[:1] or named
        so_far = _mapped(table, {k: own for k, own in likely.items() if len(own) == 1})
        taken = {so_far.find(other) for other in names}
        likely[name] = [own for own in named if own not in taken and _supports(so_far, name, own)]
    if len(likely.get("level", ())) > 1:
        likely["level"] = _deciding(table, likely) or likely["level"]
    return likely


def _supports(table: Sheet, name: str, own: str) -> bool:
    trial = replace(table, columns={**table.columns, name: own})
    try:
        return bool(SUPPORT.get(name, _is_filled)(trial, name))
    except UserError:
        return False


def _deciding(table: Sheet, likely: Mapping[str, list[str]]) -> list[str]:
    """Of several levels, those that the answers depend on."""
    mapped = _mapped(table, likely)
    if (answer := next(filter(mapped.has, ("response", "correct")), None)) is None:
        return []
    yes = (words := mapped.words(answer)) == words.max()
    return [own for own in likely["level"] if abs(trend(table.numbers(own), yes)) > 3]


def _extras(table: Sheet) -> dict[str, list[str]]:
    """The vertical axis if the target moves along it, the trial, and the condition."""
    found: dict[str, list[str]] = {}
    if table.has("target_x", "response_x"):
        vertical = {
            f"{role}_y": [own]
            for role in ("target", "response")
            if (own := twin_along_y(str(table.find(f"{role}_x")))) in table.cells
            and _supports(table, f"{role}_y", own)
        }
        if len(vertical) == 2:
            found |= {name: own for name, own in vertical.items() if not table.has(name)}
        if not (table.has("trial") or builder.holds_lists(table, "target_x")):
            counters = likely_columns(table, r"trial") or likely_columns(table, r"block")
            counters = [own for own in counters if _supports(table, "trial", own)]
            found |= {"trial": counters} if counters else {}
    if not table.has("condition") and (groups := condition_columns(_mapped(table, found), NAMES)):
        found["condition"] = groups
    return found


def twin_along_y(name: str) -> str:
    """``blob.y`` for ``blob.x``, ``y_stim`` for ``x_stim``, and ``posY`` for ``posX``."""
    return re.sub(
        r"^[xX](?![a-z])|[xX](?=$|[^a-z]|pos)", lambda x: chr(ord(x[0]) + 1), name, count=1
    )


def _samples(table: Sheet, name: str) -> np.ndarray:
    """The first frames of a column with a row per frame, or the longest of its first lists."""
    head = replace(table, cells=table.cells.head(SAMPLE))
    if builder.holds_lists(head, name):
        lists = builder.lists(replace(head, cells=head.cells.head(20)), name)
        return max(lists.values(), key=len, default=np.empty(0))
    return head.numbers(name).dropna().to_numpy()


def _is_filled(table: Sheet, name: str) -> bool:
    return table.has(name)


def _is_path(table: Sheet, name: str) -> bool:
    """A position moves in steps that are small beside its range."""
    values = _samples(table, name)
    values = values[np.isfinite(values)]
    if len(np.unique(values)) <= 5 or not _goes_with_target(table, name):
        return False
    return np.median(np.abs(np.diff(values))) < values.std() / 2


def _goes_with_target(table: Sheet, name: str) -> bool:
    """Lists of one routine are about as long as each other."""
    if not table.has("target_x"):
        return True
    if not builder.holds_lists(table, "target_x"):
        return not builder.holds_lists(table, name)
    head = replace(table, cells=table.cells.head(20))
    own, targets = builder.lists(head, name), builder.lists(head, "target_x")
    return bool(
        np.mean([0.9 < len(own.get(row, ())) / len(targets[row]) < 1.1 for row in targets]) > 0.5
    )


def _is_clock(table: Sheet, name: str) -> bool:
    ticks = np.diff(_samples(table, name))
    rises = len(ticks) > 5 and np.mean(ticks > 0) > 0.3 and np.mean(ticks < 0) < 0.1
    return bool(rises) and _goes_with_target(table, name)


def _is_counter(table: Sheet, name: str) -> bool:
    values = table.numbers(name, exact=True).dropna()
    return (values % 1 == 0).all() and 0 < (values.diff().dropna() != 0).mean() < 0.1


def _is_level(table: Sheet, name: str) -> bool:
    """Two values, unless they are plus and minus, are a side or a stimulus's identity."""
    values = table.numbers(name).dropna()
    return values.nunique() > 2 or values.min() < 0 < values.max()


def _pair(table: Sheet, name: str) -> pd.Series | None:
    """1 and 0 for the two codes that nearly all cells hold, or None."""
    words = table.words(name)
    shares = words[words != ""].value_counts(normalize=True)
    if len(shares) < 2 or shares.iloc[:2].sum() < 0.9 or (words != "").mean() < 0.4:
        return None
    return words.map(dict(zip(sorted(shares.index[:2]), (0.0, 1.0), strict=True)))


def _is_answer(table: Sheet, name: str) -> bool:
    """With a level that has no sign, the answer must pass one half, or go with a side."""
    if (answer := _pair(table, name)) is None:
        return False
    if name != "response" or not table.has("level"):
        return True
    level = table.numbers("level")
    if level.min() < 0 < level.max() or table.has("side"):
        return True
    return passes_half(level, answer) or passes_half(-level, answer)


def _is_outcome(table: Sheet, name: str) -> bool:
    return set(table.words(name)) <= {"", "0", "1", "true", "false", "correct", "incorrect"}


def _is_count(table: Sheet, name: str) -> bool:
    values = table.numbers(name, exact=True).dropna()
    hits = table.numbers("n_correct", exact=True).dropna() if table.has("n_correct") else values
    return (values % 1 == 0).all() and values.max() > 1 and values.ge(hits).all()


SUPPORT: dict[str, Callable[[Sheet, str], object]] = {
    **dict.fromkeys(("target_x", "target_y", "response_x", "response_y"), _is_path),
    "level": _is_level,
    **dict.fromkeys(("response", "side"), _is_answer),
    **dict.fromkeys(("n", "n_correct"), _is_count),
    "time": _is_clock,
    "trial": _is_counter,
    "correct": _is_outcome,
}
"""For each standard column, whether the values that are mapped to it could be such."""
