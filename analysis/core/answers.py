"""How binary answers go with the level, before any curve is fitted."""

import numpy as np
import pandas as pd


def trend(level: pd.Series, answer: pd.Series) -> float:
    """The z score of the rise of the answer with the level's rank."""
    known = level.notna() & answer.notna()
    level, answer = level[known], answer[known].astype(float)
    if level.nunique() < 2 or answer.nunique() < 2:
        return 0.0
    return float(np.corrcoef(level.rank(), answer)[0, 1] * np.sqrt(len(level) - 1))


def starts_below(level: pd.Series, answer: pd.Series, share: float) -> bool:
    """Whether, up to some level, clearly fewer than ``share`` of the answers are 1."""
    totals = answer.astype(float).groupby(level.to_numpy()).agg(["sum", "count"]).cumsum()
    shortfall = share * totals["count"] - totals["sum"]
    return bool((shortfall > 3 * np.sqrt(share * (1 - share) * totals["count"])).any())


def passes_half(level: pd.Series, answer: pd.Series) -> bool:
    """Whether the answers go from mostly one to mostly the other, as around a pedestal."""
    return starts_below(level, answer, 0.5) and starts_below(-level, 1 - answer, 0.5)
