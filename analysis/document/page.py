"""A report as sections of blocks, written as one offline HTML file. All text is escaped."""

from __future__ import annotations

import base64
import io
import itertools
import platform
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import pandas as pd

from ..core.findings import Finding
from ..core.wording import number
from .output import REPORT
from .references import cited_in

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FITS = {"phone": 46, "paper": 105}
"""Letters across. A table that needs more shows each row as a card, so that nothing is cut off."""
LONG = 32
"""A longer cell is prose, and may break anywhere."""


@dataclass(frozen=True)
class Answer:
    """The finding that a page opens with, in large type."""

    text: str


@dataclass(frozen=True)
class Notice:
    """A warning that must not be missed."""

    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Link:
    """A table cell that leads to another file of the same output folder."""

    text: str
    path: str


@dataclass(frozen=True, eq=False)
class Table:
    """Column names are the headings. Floats show three significant figures."""

    rows: pd.DataFrame
    caption: str = ""


@dataclass(frozen=True, eq=False)
class Picture:
    """A figure: embedded in the page, and saved as ``figures/NAME.svg`` and ``.png``.

    Writing the page uses the figure up, since it is then laid out again for a phone.
    """

    name: str
    figure: Figure
    caption: str


@dataclass(frozen=True)
class Checks:
    """Verdicts with their remedies, the worst first."""

    checks: Sequence[Finding]


@dataclass(frozen=True, eq=False)
class Details:
    """Blocks that stay folded until the reader opens them."""

    summary: str
    blocks: Sequence[Block]


@dataclass(frozen=True, eq=False)
class Section:
    """A heading and its blocks. A plain string is a paragraph; an empty section is left out."""

    title: str
    blocks: Sequence[Block]


Block = str | Answer | Notice | Bullets | Table | Picture | Checks | Details


def methods_section(paragraphs: Iterable[str]) -> Section:
    """The distinct paragraphs, and the references that they cite."""
    texts = [text for text in dict.fromkeys(paragraphs) if text]
    blocks: list[Block] = [*texts, f"The analysis used followspot {version('followspot')}."]
    return Section("Methods", [*blocks, Bullets(cited_in(" ".join(texts)))])


def provenance(facts: Iterable[tuple[str, str]], packages: Iterable[str] = ()) -> Section:
    """The closing section: the given (item, value) facts, the time and the software versions."""
    names = dict.fromkeys(("followspot", *packages, "numpy", "scipy"))
    software = ", ".join(f"{name} {version(name)}" for name in names)
    rows = [
        *facts,
        ("Written", datetime.now().astimezone().isoformat(" ", "seconds")),
        ("Software", f"{software}; Python {platform.python_version()} on {platform.system()}"),
    ]
    return Section("Provenance", [Table(pd.DataFrame(rows, columns=["Item", "Value"]))])


def write_page(
    folder: Path,
    title: str,
    sections: Sequence[Section],
    subtitle: str = "",
    above: Link | None = None,
) -> Path:
    """Write ``report.html`` and its figures into ``folder``. ``above`` leads back to a study."""
    folder.mkdir(parents=True, exist_ok=True)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["cell"] = _cell
    environment.filters["pieces"] = _pieces
    environment.filters["width"] = _width
    html = environment.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        above=above,
        sections=[section for section in sections if section.blocks],
        embed=lambda picture: _save(picture, folder / "figures"),
        figure_number=itertools.count(1).__next__,
    )
    (folder / REPORT).write_text(html, encoding="utf-8")
    return folder / REPORT


def _cell(value: object) -> str:
    if isinstance(value, Link):
        return value.text
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return number(value)
    return "–" if pd.isna(value) else str(value)


def _pieces(text: str) -> list[str]:
    """What must stay on one line: a word, an interval, or a number with its sign."""
    return re.findall(r"\[[^\]]*\]\S*|[≤≥±] \S+|\S+", text) if len(text) <= LONG else []


def _width(table: Table) -> str:
    """The class of a table: the widest medium that it does not fit, if any."""
    letters = 0
    for name, column in table.rows.items():
        cells = [_cell(value) for value in column]
        pieces = (piece for cell in cells for piece in _pieces(cell) or [cell[:18]])
        letters += 1 + max(map(len, (*pieces, *str(name).split(), "")))
    return next((f"over-{name}" for name in reversed(FITS) if letters > FITS[name]), "")


def _save(picture: Picture, folder: Path) -> tuple[str, str]:
    """Save both formats. Returns the vector one as a data address, and one for a phone, if any."""
    from .narrow import can_stack, stack

    folder.mkdir(exist_ok=True)
    figure, vector, narrow = picture.figure, folder / f"{picture.name}.svg", io.BytesIO()
    figure.savefig(vector, metadata={"Date": None})
    figure.savefig(folder / f"{picture.name}.png", pil_kwargs={"compress_level": 1})
    if can_stack(figure):
        stack(figure)
        figure.savefig(narrow, format="svg", metadata={"Date": None})
    return _address(vector.read_bytes()), _address(narrow.getvalue())


def _address(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}" if svg else ""
