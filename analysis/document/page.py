"""A report as sections of blocks, written as one offline HTML file. All text is escaped."""

from __future__ import annotations

import base64
import itertools
import platform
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
    """A figure: embedded in the page, and saved as ``figures/NAME.svg`` and ``.png``."""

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


def write_page(folder: Path, title: str, sections: Sequence[Section], subtitle: str = "") -> Path:
    """Write ``report.html`` and its figures into ``folder``."""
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
    html = environment.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        sections=[section for section in sections if section.blocks],
        embed=lambda picture: _save(picture, folder / "figures"),
        figure_number=itertools.count(1).__next__,
    )
    (folder / REPORT).write_text(html, encoding="utf-8")
    return folder / REPORT


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return number(value)
    return "–" if pd.isna(value) else str(value)


def _save(picture: Picture, folder: Path) -> str:
    """Save both formats, and return the vector one as a data address."""
    folder.mkdir(exist_ok=True)
    vector = folder / f"{picture.name}.svg"
    picture.figure.savefig(vector, metadata={"Date": None})
    picture.figure.savefig(folder / f"{picture.name}.png", pil_kwargs={"compress_level": 1})
    return "data:image/svg+xml;base64," + base64.b64encode(vector.read_bytes()).decode()
