"""Blocks that several pilots' reports share."""

import pandas as pd

from ..document.page import Block, Details, Notice, Table
from ..tracking.settings import Settings
from .fits import count_outcomes

MOST_LISTED = 50


def facts(items: list[tuple[str, str]]) -> Table:
    return Table(pd.DataFrame(items, columns=["Item", "Value"]))


def percent(shares: pd.Series, pattern: str = "{:.0%}") -> pd.Series:
    return shares.map(
        lambda share: "–" if pd.isna(share) else pattern.format(share).replace("-", "−")
    )


def troubled_fits(fits: pd.DataFrame) -> list[Block]:
    """A notice and a list, unless every fit converged."""
    troubled = fits[fits["status"] != "converged"]
    if troubled.empty:
        return []
    shown = f"The first {MOST_LISTED} of them" if len(troubled) > MOST_LISTED else "Those fits"
    return [Notice(count_outcomes(fits)), Details(shown, [Table(troubled.head(MOST_LISTED))])]


def describe_fit(settings: Settings) -> tuple[str, str]:
    method = "The Laplace approximation" if settings.quick else "NUTS"
    lag = "known" if "lag" in settings.parameters else "estimated"
    plain = settings.intervals == "posterior"
    intervals = "plain posterior intervals" if plain else "intervals clustered by trial"
    return "Fit", f"{method}, with {intervals}. The lag and the offset are {lag}."
