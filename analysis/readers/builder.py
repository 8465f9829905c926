"""PsychoPy Builder's habits: a trial's frames as a list in one cell, and aborted runs."""

import re

import numpy as np

from ...base.tables import LARGEST, Sheet
from ..core.data import Floats

_WRAPPERS = re.compile(r"np\.\w+|array|dtype=\w+")
_PUNCTUATION = str.maketrans("[](),'", "      ")


def is_builder(table: Sheet) -> bool:
    """Whether PsychoPy wrote the table."""
    return any(
        re.fullmatch(r"psychopyVersion|expName|(.+\.)?this(N|TrialN)", name) for name in table.cells
    )


def holds_lists(table: Sheet, name: str) -> bool:
    first = table.column(name).dropna().head(1)
    return any(isinstance(cell, (list, tuple, np.ndarray)) or "[" in str(cell) for cell in first)


def lists(table: Sheet, name: str) -> dict[int, Floats]:
    """By row number, the numbers in each cell that holds any.

    Of a list of [x, y] positions, it gives the coordinate that ``name`` ends in.
    """
    found = {}
    for row, cell in table.column(name).dropna().items():
        try:
            numbers = _parse(cell) if isinstance(cell, str) else np.array(cell, float, ndmin=1)
            if numbers.ndim > 1:
                numbers = numbers[:, "xy".index(name[-1])]
            if (np.abs(numbers) > LARGEST).any():
                raise ValueError
        except (ValueError, IndexError):
            complaint = "is not a whole list of numbers: use the CSV file as PsychoPy wrote it"
            table.refuse(name, table.cells.index == row, complaint)
        if np.isfinite(numbers).any():
            found[row] = numbers
    return found


def _parse(cell: str) -> Floats:
    """Python's or NumPy's way of printing a list. Spreadsheets cut long cells short."""
    text = _WRAPPERS.sub("", cell).replace("None", "nan")
    if text.count("[") != text.count("]"):
        raise ValueError
    numbers = np.array(text.translate(_PUNCTUATION).split(), dtype=float)
    nested = text.count("[") > 1 or re.match(r"\W*\([^()]*,", text)
    return numbers.reshape(-1, 2) if nested else numbers
