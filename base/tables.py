"""Any text table or workbook, with errors that name the row, the value and the remedy.

The caller says which column names it hopes for. The header is the row, under the separator or on
the sheet, that holds most of them, which settles titles, separators and extra sheets at once.
"""

import gzip
import io
import itertools
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineSheet, load_workbook

from .errors import UserError
from .text import decoded

MAX_TEXT_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 500_000_000  # unzipped
MAX_SHEET_CELLS = 20_000_000
LARGEST = 1e30
"""No measurement is larger, and squares of what is would overflow."""
HEAD_ROWS = 50
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MISSING = ("", "n/a", "#n/a", "na", "nan", "none", "null", "[]")
CODES = (*(sign * (10**n - 1) for n in range(2, 8) for sign in (-1, 1)), -32768, 10**8)
"""What labs write for a missing number. The last two are EyeLink's."""

_QUOTED_OR_PLAIN = r' *"([^"]*(?:""[^"]*)*)" *(?:{0}|$)|([^{0}]*)(?:{0}|$)'
_DECIMAL_COMMA = re.compile(r"[-+−]?(?![1-9]\d{0,2},\d{3}$)\d+,\d+(e[-+]?\d+)?", re.IGNORECASE)
_DECIMAL_POINT = re.compile(r"[-+−]?(?![1-9]\d{0,2}\.\d{3}$)\d+\.\d+(e[-+]?\d+)?", re.IGNORECASE)


class EmptyTable(UserError):
    """A file with no rows of data, which a caller that searches a folder may pass over."""

    def __str__(self) -> str:
        return f"{self.args[0]} is empty or has only a header: export it again, or leave it out."


@dataclass(frozen=True, eq=False)
class Table:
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
        wanted = _clean(self.columns.get(name, name))
        if wanted in self.cells:
            return wanted
        found = [own for own in self.cells if _key(re.sub(r"#\d+$", "", own)) == _key(wanted)]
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

    def rows(self, selected: pd.Series | np.ndarray) -> "Table":
        """The rows where ``selected`` is true."""
        return Table(self.name, self.cells[selected], self.columns, self.decimal)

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
            other = spellings.setdefault(_folded(text).rstrip("."), text)
            if other != text:
                self.refuse(name, codes == code, f"also occurs as {other!r}: spell them alike")
        merged, unique = pd.factorize(np.array([*names, ""], dtype=object))
        return pd.Series(pd.Categorical.from_codes(merged[codes], unique), self.cells.index)

    def words(self, name: str) -> pd.Series:
        """A column of keywords or keys, in lower case; "" where a cell is empty or says so."""
        codes, values = pd.factorize(self.column(name))
        # PsychoPy writes a key as ['left'] when it is set to store every key.
        words = [_folded(label(value, self.decimal)) for value in values]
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
) -> Table:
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
    if not path.is_file():
        raise UserError(f"There is no file {path}: check the path.")
    hoped = {_key(name) for name in (*expected, *columns.values())}
    try:
        if path.stat().st_size == 0:
            raise EmptyTable(path.name)
        if path.suffix.lower() in WORKBOOKS:
            header, cells, decimal = _read_workbook(path, hoped)
        else:
            header, cells, decimal = _read_text(path, hoped, columns.get("participant", ""))
    except (
        pd.errors.ParserError, CalamineError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error,
        EOFError,
    ) as error:  # fmt: skip
        cause = _clean(error).removeprefix("Error tokenizing data. C error: ")
        raise UserError(
            f"{path.name} is damaged or has stray cells ({cause}): repair or export it again."
        ) from None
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
    text = _clean(value)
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


def _clean(value: object) -> str:
    text = re.sub(r"[\x00-\x1f\x7f\ufeff]", " ", unicodedata.normalize("NFC", str(value)))
    return " ".join(text.split())


def _folded(text: object) -> str:
    return unicodedata.normalize("NFKC", _clean(text)).casefold()


def _key(name: object) -> str:
    """What identifies a column: "Target X", "targetX" and "target_x" are one."""
    return re.sub(r"^#|[ _-]", "", _folded(name))


def _best_header(
    layouts: Mapping[str, list[list[str]]], hoped: set[str], path: Path
) -> tuple[str, int]:
    """The layout (a separator or a sheet) and the row that look most like the header."""

    def score(candidate: tuple[str, int]) -> tuple[int, int]:
        row = layouts[candidate[0]][candidate[1]]
        names = {_key(cell) for cell in row if len(cell) < 200 and re.search(r"[^\W\deE]", cell)}
        return len(names & hoped), len(names)

    candidates = [(name, i) for name, rows in layouts.items() for i in range(len(rows))]
    if not any(cell.strip() for name, i in candidates for cell in layouts[name][i]):
        raise EmptyTable(path.name)
    return max(candidates, key=score)


def _decimal_mark(rows: list[list[str]]) -> str:
    """A comma only on clear evidence: 1,234 alone could be a thousand."""
    cells = [cell.strip() for row in rows for cell in row]
    commas = sum(bool(_DECIMAL_COMMA.fullmatch(cell)) for cell in cells)
    return "," if commas > sum(bool(_DECIMAL_POINT.fullmatch(cell)) for cell in cells) else "."


def _check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise UserError(
            f"{path.name} holds over {limit / 1e9:g} GB: split it into a CSV file per participant."
        )


def _read_text(path: Path, hoped: set[str], identifier: str) -> tuple[list[str], pd.DataFrame, str]:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        megabytes = iter(lambda: file.read(10**6), b"")
        content = b"".join(itertools.islice(megabytes, MAX_TEXT_BYTES // 10**6 + 1))
    _check_size(path, len(content), MAX_TEXT_BYTES)
    content = decoded(content, path.name).encode()
    head = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")
    lines = [line.rstrip("\n") for line in itertools.islice(head, HEAD_ROWS)]
    layouts = {
        separator: [
            [quoted or plain for quoted, plain in re.findall(pattern, line[:100_000])]
            for line in lines
        ]
        for separator in ",\t; "
        for pattern in [_QUOTED_OR_PLAIN.format(separator)]
    }
    if not path.name.lower().removesuffix(".gz").endswith((".txt", ".dat")):
        del layouts[" "]
    separator, top = _best_header(layouts, hoped, path)
    header = layouts[separator][top]
    header = [re.sub(r"^\s*#\s*", "", header[0]), *header[1:]]  # as NumPy writes a header
    if separator == " ":
        header = [name for name in header if name]
    decimal = _decimal_mark(layouts[separator][top + 1 :])
    labels = ("participant", _key(identifier or "participant"))  # "007" stays as it is
    cells = pd.read_csv(
        io.BytesIO(content),
        sep=r"\s+" if separator == " " else separator,
        decimal=decimal,
        skiprows=top + 1,
        names=range(len(header) + 1),  # one spare, to see rows that are longer than the header
        dtype={i: str for i, name in enumerate(header) if _key(name) in labels},
        keep_default_na=False,
        na_values=["", "n/a", "nan", "NaN"],
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
    )
    named = max((i for i, name in enumerate(header) if name.strip()), default=0) + 1
    declared = max(named, len(header) - 1)
    overlong = cells.iloc[:, declared:].notna().any(axis=1).to_numpy()
    if overlong.any() or not isinstance(cells.index, pd.RangeIndex):
        raise UserError(
            f"{path.name}, row {top + 2 + overlong.argmax()} has more cells than the header: "
            f"put quotes around cells that contain {separator!r}."
        )
    return header[:named], cells.iloc[:, :named].set_axis(cells.index + top + 2), decimal


def _read_workbook(path: Path, hoped: set[str]) -> tuple[list[str], pd.DataFrame, str]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
        _check_size(path, size, MAX_WORKBOOK_BYTES)
    with load_workbook(path) as book:
        sheets = {
            name: _sheet_cells(book.get_sheet_by_name(name, load_merged_cells=False), path)
            for name in book.sheet_names
        }
    layouts = {
        name: [[cell if isinstance(cell, str) else "" for cell in row] for row in head.to_numpy()]
        for name, sheet in sheets.items()
        for head in [sheet.head(HEAD_ROWS)]
    }
    best, top = _best_header(layouts, hoped, path)
    header = layouts[best][top]
    alike = [name for name, rows in layouts.items() if header in rows]
    if len(alike) > 1:
        raise UserError(
            f"{path.name} has data on the sheets {listed(alike)}: save each as a file of its own."
        )
    cells = sheets[best].iloc[top + 1 :]
    cells = cells.mask(cells.isna() | (cells == ""), np.nan).infer_objects()
    return header, cells.set_axis(cells.index + 1), _decimal_mark(layouts[best][top + 1 :])


def _sheet_cells(sheet: CalamineSheet, path: Path) -> pd.DataFrame:
    rows, columns = (last + 1 for last in sheet.end or (0, 0))
    if rows * columns > MAX_SHEET_CELLS:
        raise UserError(
            f"{path.name}, sheet {sheet.name} reaches row {rows:,} and column {columns:,}: "
            "clear any stray cells, or save it as CSV."
        )
    return pd.DataFrame(sheet.to_python(skip_empty_area=False, empty_as_none=True), dtype=object)


def _begins_with_units(head: pd.DataFrame) -> bool:
    """Whether the first row is all words that do not recur, with one above each number."""

    def is_number(cell: str) -> bool:
        return bool(re.fullmatch(r"[-+−]?[\d.,]+(e[-+]?\d+)?", cell))

    rows = [[_folded(str(cell)[:50]) for cell in row] for row in head.to_numpy()]
    units = [unit for unit, below in zip(*rows[:2], strict=True) if is_number(below)]
    if not units or set(units) & set(MISSING):
        return False
    columns = (column for column in zip(*rows, strict=True) if column[0] not in MISSING)
    return not any(is_number(first) or first in rest or "[" in rest[0] for first, *rest in columns)


def _tidy(
    name: str, cells: pd.DataFrame, header: list[str], columns: dict[str, str], decimal: str
) -> Table:
    """Drop empty rows, a row of units, a closing row of totals, and unnamed or repeated columns."""
    cells = cells.dropna(how="all")
    if len(cells) > 1 and _begins_with_units(cells.head(HEAD_ROWS)):
        cells = cells.iloc[1:]
    if len(cells) and _key(cells.iloc[-1].dropna().iloc[0]).rstrip(":") in ("total", "sum"):
        cells = cells.iloc[:-1]
    if cells.empty:
        raise EmptyTable(name)
    by_name: dict[str, list[pd.Series]] = {}
    for position, title in enumerate(map(_clean, header)):
        values = cells.iloc[:, position]
        if title and not any(values.equals(twin) for twin in by_name.get(title, [])):
            by_name.setdefault(title, []).append(values)
    kept = {}
    for title, twins in by_name.items():
        filled = [values for values in twins if values.notna().any()] or twins[:1]
        for number, values in enumerate(filled, 1):
            kept[f"{title}#{number}" if len(filled) > 1 else title] = values
    return Table(name, pd.DataFrame(kept, index=cells.index, copy=False), columns, decimal)
