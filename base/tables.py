"""Any text table or workbook, with errors that name the row, the value and the remedy."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from .errors import UserError
from .table_files import HEAD_ROWS, EmptyTable, read_cells
from .text import folded, name_key, one_line

LARGEST = 1e30
"""No measurement is larger, and squares of what is would overflow."""
MISSING = ("", "n/a", "#n/a", "na", "nan", "none", "null", "[]")
CODES = (*(sign * (10**n - 1) for n in range(2, 8) for sign in (-1, 1)), -32768, 10**8)
"""What labs write for a missing number. The last two are EyeLink's."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table whose columns are found by name, whatever their letter case and spacing.

    Attributes:
        name: What messages call the table.
        cells: The data rows, indexed by their row number in the file. Of columns that share a
            name and differ, the first is ``name#1`` and the second ``name#2``.
        columns: The user's mapping from standard names to the table's own.
    """

    name: str
    cells: pd.DataFrame
    columns: Mapping[str, str]
    decimal: str = "."

    def find(self, name: str) -> str | None:
        """The table's own name for a standard column, or None if it has none."""
        wanted = one_line(self.columns.get(name, name))
        if wanted in self.cells:
            return wanted
        found = [
            own for own in self.cells if name_key(re.sub(r"#\d+$", "", own)) == name_key(wanted)
        ]
        if len(found) > 1:
            raise UserError(
                f"{self.name} has {len(found)} different columns called {wanted}: "
                f"choose one, as in --column '{name}={found[0]}'."
            )
        return found[0] if found else None

    def has(self, *names: str) -> bool:
        """Whether all these columns are there and hold something."""
        found = [self.find(name) for name in names]
        return all(own is not None and self.cells[own].notna().any() for own in found)

    def column(self, name: str) -> pd.Series:
        """A column as it was parsed."""
        own = self.find(name)
        if own is None:
            raise UserError(
                f"{self.name} has no column {self.columns.get(name, name)}; "
                f"it has {listed(self.cells.columns)}."
            )
        return self.cells[own]

    def require_mapped(self, *names: str) -> None:
        """Raise if one of these optional columns is mapped to a name that the table lacks."""
        for name in names:
            if name in self.columns:
                self.column(name)

    def rows(self, selected: pd.Series | np.ndarray) -> "Sheet":
        """The rows where ``selected`` is true."""
        return Sheet(self.name, self.cells[selected], self.columns, self.decimal)

    def numbers(self, name: str, *, exact: bool = False) -> pd.Series:
        """A column as floats: NaN where a cell is empty, an error where it is not a number.

        Unless ``exact``, a code for a missing value is NaN too: see `missing_codes`.
        """
        values = self.column(name)
        if values.dtype.kind in "biuf":
            numbers = values.astype(float)
        else:
            text = values.astype("string").str.normalize("NFKC").str.strip().str.replace("−", "-")
            text = text.mask(text.str.lower().isin(MISSING))
            if self.decimal == ",":  # a point in typed text could then mark thousands
                typed = values.map(lambda value: isinstance(value, str)).astype(bool)
                text = text.mask(typed, text.str.replace(".", "?").str.replace(",", "."))
            numbers = pd.to_numeric(text, errors="coerce").astype(float)
            self.refuse(
                name,
                numbers.isna() & text.notna(),
                f"is not a plain number: write it like -1234{self.decimal}5 or leave it empty",
            )
        self.refuse(name, numbers.abs() > LARGEST, "is not finite: correct it or leave it empty")
        return numbers if exact else numbers.mask(numbers.isin(missing_codes(numbers)))

    def labels(self, name: str, *, numeric: bool = True) -> pd.Series:
        """A column as categories of text, with "" where a cell is empty.

        With ``numeric``, every spelling of a number gives one label (11, 11.0 and 1.1e1 are "11");
        without, "007" stays as it is. Labels that differ only in letter case or in a final full
        stop are refused, since they would silently split a group.
        """
        codes, values = pd.factorize(self.column(name))
        names = [label(value, self.decimal if numeric else None) for value in values]
        spellings: dict[str, str] = {}
        for code, text in enumerate(names):
            other = spellings.setdefault(folded(text).rstrip("."), text)
            if other != text:
                self.refuse(name, codes == code, f"also occurs as {other!r}: spell them alike")
        merged, unique = pd.factorize(np.array([*names, ""], dtype=object))
        return pd.Series(pd.Categorical.from_codes(merged[codes], unique), self.cells.index)

    def words(self, name: str) -> pd.Series:
        """A column of keywords or keys, in lower case; "" where a cell is empty or says so."""
        codes, values = pd.factorize(self.column(name))
        # PsychoPy writes a key as ['left'] when it is set to store every key.
        words = [folded(label(value, self.decimal)) for value in values]
        words = [word.strip("[]'\"").rstrip(".") or word.strip("[]'\"") for word in words]
        words = ["" if word in (*MISSING, *map(str, CODES)) else word for word in words]
        return pd.Series(np.array([*words, ""], dtype=object)[codes], self.cells.index)

    def coded(self, name: str, meanings: Mapping[str, float]) -> pd.Series:
        """A column of keywords (lower case in ``meanings``) as numbers; NaN where it is empty."""
        words = self.words(name)
        self.refuse(name, ~words.isin(["", *meanings]), f"is none of {listed(meanings)}: recode it")
        return words.map(meanings).astype(float)

    def refuse(self, name: str, wrong: pd.Series | np.ndarray, complaint: str) -> None:
        """Raise for the first row where ``wrong`` is true, quoting its cell in that column."""
        if np.any(wrong):
            values, row = self.column(name), int(np.argmax(wrong))
            value = values.iloc[row]
            shown = "the empty cell" if pd.isna(value) else repr(str(value)[:40])
            raise UserError(
                f"{self.name}, row {values.index[row]}, column {values.name}: {shown} {complaint}."
            )


def read_table(
    source: str | Path | pd.DataFrame,
    expected: Collection[str] = (),
    columns: Mapping[str, str] | None = None,
) -> Sheet:
    """Read a text table, which may be gzipped, or a workbook, or wrap a DataFrame.

    Args:
        expected: The standard column names that the caller may ask for.
        columns: Standard names mapped to the table's own, as ``--column`` gives them.
    """
    columns = dict(columns or {})
    if isinstance(source, pd.DataFrame):
        if any(source.index.names):
            source = source.reset_index(allow_duplicates=True)
        cells = source.set_axis(range(1, len(source) + 1))
        return _tidy("the DataFrame", cells, list(source.columns), columns, ".")
    path = Path(source)
    hoped = {name_key(name) for name in (*expected, *columns.values())}
    header, cells, decimal = read_cells(path, hoped, columns.get("participant", "participant"))
    return _tidy(path.name, cells, header, columns, decimal)


def missing_codes(numbers: pd.Series | np.ndarray) -> list[float]:
    """The `CODES` that stand far from all other values. 99 beside 25 and 50, or -99, is data."""
    values = np.asarray(numbers)
    coded = np.isin(values, CODES)
    if not coded.any():
        return []
    codes, others = np.unique(values[coded]), np.unique(values[~coded & np.isfinite(values)])
    if len(others) < 2:
        return [float(code) for code in codes if code <= -999 and -code not in codes]
    reach = 5 * np.diff(others).max()
    far = codes[(codes < others[0] - reach) | (codes > others[-1] + reach)]
    return [float(code) for code in far if -code not in codes]


def label(value: object, decimal: str | None = ".") -> str:
    """A cell as one line of text; a number in its shortest form, unless ``decimal`` is None."""
    text = one_line(value)
    if decimal is None:
        return re.sub(r"^(\d+)\.0+$", r"\1", text)
    number = text.replace("−", "-").replace(decimal, ".")
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", number, re.IGNORECASE):
        return f"{float(number) + 0.0:.12g}"
    return text


def listed(names: Iterable[object], limit: int = 12, separator: str = ", ") -> str:
    """The first few names, for a message."""
    shown = [str(name)[:60] for name in names]
    more = f" and {len(shown) - limit} more" if len(shown) > limit else ""
    return separator.join(shown[:limit]) + more


def _begins_with_units(head: pd.DataFrame) -> bool:
    """Whether the first row is all words that do not recur, with one above each number."""

    def is_number(cell: str) -> bool:
        return bool(re.fullmatch(r"[-+−]?[\d.,]+(e[-+]?\d+)?", cell))

    rows = [[folded(str(cell)[:50]) for cell in row] for row in head.to_numpy()]
    units = [unit for unit, below in zip(*rows[:2], strict=True) if is_number(below)]
    if not units or set(units) & set(MISSING):
        return False
    columns = (column for column in zip(*rows, strict=True) if column[0] not in MISSING)
    return not any(is_number(first) or first in rest or "[" in rest[0] for first, *rest in columns)


def _tidy(
    name: str, cells: pd.DataFrame, header: list[str], columns: dict[str, str], decimal: str
) -> Sheet:
    """Drop empty rows, a row of units, a closing row of totals, and unnamed or repeated columns."""
    cells = cells.dropna(how="all")
    if len(cells) > 1 and _begins_with_units(cells.head(HEAD_ROWS)):
        cells = cells.iloc[1:]
    if len(cells) and name_key(cells.iloc[-1].dropna().iloc[0]).rstrip(":") in ("total", "sum"):
        cells = cells.iloc[:-1]
    if cells.empty:
        raise EmptyTable(name)
    by_name: dict[str, list[pd.Series]] = {}
    for position, title in enumerate(map(one_line, header)):
        values = cells.iloc[:, position]
        if title and not any(values.equals(twin) for twin in by_name.get(title, [])):
            by_name.setdefault(title, []).append(values)
    kept = {}
    for title, twins in by_name.items():
        filled = [values for values in twins if values.notna().any()] or twins[:1]
        for number, values in enumerate(filled, 1):
            kept[f"{title}#{number}" if len(filled) > 1 else title] = values
    return Sheet(name, pd.DataFrame(kept, index=cells.index, copy=False), columns, decimal)
