"""How far one person's two thresholds may be expected to differ."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Agreement:
    """Bland and Altman's analysis of tracking against 2IFC, as ratios.

    ``pairs`` has a row per participant and condition, with the columns ``participant, condition,
    level`` (the geometric mean of the two thresholds per 1/60 s) and ``ratio``. ``limits`` is
    where 95% of such ratios are expected.
    """

    pairs: pd.DataFrame = field(repr=False)
    bias: float
    limits: tuple[float, float]


def limits_of_agreement(pairs: pd.DataFrame) -> Agreement:
    """Limits for several conditions per participant (Bland & Altman, 2007).

    The variance of a log ratio is the sum of its parts within and between participants, from a
    one-way analysis of variance.
    """
    logs = np.log(pairs["ratio"])
    by_participant = logs.groupby(pairs["participant"])
    sizes, total, people = by_participant.size(), len(logs), by_participant.ngroups
    within = ((logs - by_participant.transform("mean")) ** 2).sum() / max(total - people, 1)
    between = (sizes * (by_participant.mean() - logs.mean()) ** 2).sum() / (people - 1)
    typical_size = (total**2 - (sizes**2).sum()) / ((people - 1) * total)
    reach = np.exp(1.96 * np.sqrt(within + max(between - within, 0) / typical_size))
    bias = float(np.exp(logs.mean()))
    return Agreement(pairs, bias, (float(bias / reach), float(bias * reach)))
