"""Detection thresholds in words and tables. They are levels of the stimulus, and no sigma."""

import pandas as pd

from ...core.wording import interval
from ...psychometric.curves import DetectionFit
from ..participant import ParticipantResult


def fits(result: ParticipantResult) -> list[DetectionFit]:
    curves = result.choices.fits.values() if result.choices else ()
    return [curve for curve in curves if isinstance(curve, DetectionFit)]


def quantity(share: float) -> str:
    return f"level at {100 * share:.3g}% correct"


def title(result: ParticipantResult) -> str:
    unit = result.choices.data.unit if result.choices else ""
    return f"The {quantity(fits(result)[0].share_correct)}{f' in {unit}' if unit else ''}"


def rows(result: ParticipantResult) -> pd.DataFrame:
    cells = [
        (t.condition, interval(e.mean, e.low, e.high) + ("†" if t.doubt else ""))
        for t in result.thresholds
        if (e := t.level)
    ]
    return pd.DataFrame(cells, columns=["Condition", "Threshold"])
