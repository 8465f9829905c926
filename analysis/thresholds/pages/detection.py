"""Detection thresholds in words and tables. They are levels of the stimulus, and no sigma."""

from collections.abc import Sequence

import pandas as pd

from ...core.data import in_natural_order
from ...core.wording import interval, number
from ...psychometric.curves import DetectionFit
from ..group import Group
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


def study_rows(results: Sequence[ParticipantResult], group: Group) -> pd.DataFrame:
    """A row per participant, and the group's geometric mean [95% interval]."""
    lines = [
        {"Participant": result.name, "Correct": f"{100 * fits(result)[0].share_correct:.3g}%"}
        | {
            f" {t.condition}": number(t.level.mean) + ("†" if t.doubt else "")
            for t in result.thresholds
            if t.level
        }
        for result in results
        if fits(result)
    ]
    if group.levels:
        means = {
            f" {c}": interval(m.median, m.low, m.high)
            for c, g in group.levels.items()
            for m in [g.mean]
        }
        lines.append(
            {"Participant": "Group", "Correct": f"{100 * group.share_correct:.3g}%"} | means
        )
    table = pd.DataFrame(lines)
    conditions = in_natural_order({name for name in table if name.startswith(" ")})
    return (
        table.filter(["Participant", "Correct", *conditions]).rename(columns=str.strip).fillna("–")
    )
