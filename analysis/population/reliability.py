"""How well a measured value repeats from one session to another.

This is about the values as measured, errors and all, so it takes no account of their intervals.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import fdtri

FEWEST = 3


@dataclass(frozen=True, eq=False)
class Reliability:
    """Of ``values``, which has a row for each person and a column for each session.

    Attributes:
        icc: For the absolute agreement of single values: ICC(A,1) of McGraw & Wong (1996).
        repeatability: Two values of one person differ by less than this in 95% of cases:
            1.96 √2 times the SD within people, which includes any effect of practice.
    """

    values: pd.DataFrame = field(repr=False)
    icc: float
    low: float
    high: float
    repeatability: float


def reliability(values: pd.DataFrame) -> Reliability | None:
    """From the people who have every session, of the sessions that give the most repeats."""
    by_attendance = list(values.count().sort_values(ascending=False, kind="stable").index)
    choices = (
        values.loc[:, values.columns.isin(by_attendance[:count])].dropna()
        for count in range(2, len(by_attendance) + 1)
    )
    enough = [each for each in choices if len(each) >= FEWEST]
    if not enough:
        return None
    values = max(enough, key=lambda each: each.size - len(each))
    y, (n, k) = values.to_numpy(), values.shape
    person, session = y.mean(axis=1, keepdims=True), y.mean(axis=0)
    rows, columns = k * person.var(ddof=1), n * session.var(ddof=1)  # The mean squares.
    error = np.sum((y - person - session + y.mean()) ** 2) / (n - 1) / (k - 1)
    if not (rows > 0 and error > 0):
        return None
    icc = (rows - error) / (rows + (k - 1) * error + k / n * (columns - error))
    a = k * icc / (n * (1 - icc))
    b = 1 + a * (n - 1)
    freedom = (a * columns + b * error) ** 2 / (
        (a * columns) ** 2 / (k - 1) + (b * error) ** 2 / (n - 1) / (k - 1)
    )
    f = np.array([1 / fdtri(n - 1, freedom, 0.975), fdtri(freedom, n - 1, 0.975)])
    low, high = n * (f * rows - error) / (k * columns + (k * n - k - n) * error + n * f * rows)
    within = np.sum((y - person) ** 2) / n / (k - 1)
    return Reliability(values, *map(float, (icc, low, high, 1.96 * np.sqrt(2 * within))))
