"""The standard column names, what labs call them, and the user's mapping onto them."""

import difflib
from collections.abc import Collection, Iterable, Mapping

from ...base.errors import UserError
from .grouping import CONDITION

LAYOUTS = {
    "tracking": ("target_x", "response_x", "time"),
    "2IFC": ("level", "response"),
    "2IFC count": ("level", "n_correct", "n"),
    "detection": ("level", "correct"),
    "unsigned 2IFC": ("level", "side", "response"),
}
LABELS = ("trial", "condition", "participant", "session")
CONFIDENCE = ("confidence", "sure_offered", "sure_chosen")
SHOWN = ("shown_x", "shown_y")
CHOICES = (
    "level",
    "response",
    "correct",
    "side",
    "pedestal",
    "n",
    "n_total",
    "n_correct",
    "n_right",
)
NAMES = (*LAYOUTS["tracking"], "target_y", "response_y", *SHOWN, *CHOICES, *LABELS, *CONFIDENCE)

_X = r"(.*([^a-z]x|posx|xpos|tx|rx|ex)|x)([^a-z]|$)"
_TARGET = r"targ|tgt|tracked|blob|stim|dot|disc|spot"
_POINTER = r"mouse|cursor|resp|hand|finger|gaze|eye"
HINTS = {
    "target_x": rf"^(?!.*({_POINTER}))(?={_X}).*({_TARGET})|^(target|x)$",
    "response_x": rf"^(?={_X}).*({_POINTER})|^({_POINTER}|response)$",
    "time": r"time|^t$|^t[_.]?(s|ms|sec)$|clock",
    "level": r"offset|level|delta|shift|displace|intensity|^dx|contrast|coh|strength|stim|compar",
    "response": r"^(?!.*\.(rt|started|stopped|corr|duration|x|y|time|\w+button)$)"
    r".*(keys?$|resp|choice|answer)",
    "correct": r"corr(ect)?$|^acc(uracy)?$|(^|\.)response$|^hit$",
    "side": r"side|corr.*(ans|key|resp)|direction|interval|position|location|stim",
    "n": r"^n$|total|trials|count",
    "n_correct": r"corr|hits",
    "condition": CONDITION,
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
