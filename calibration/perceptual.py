"""Gamma without a photometer, by matching a grey to fine stripes.

Blurred stripes of black and level h give half the light of h. If level m looks the same, then
(m / h)^gamma = 1/2. The stripes are horizontal and two pixels high, since a screen follows a
change between rows more faithfully than one along a row.
"""

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base.errors import UserError
from .guide import Guide
from .rig import Luminance
from .window import grey_patch

# The stripes' level, and the grey to start from: once too dark and once too light.
MATCHES = ((255, 155), (192, 162), (144, 87), (255, 215), (192, 117), (144, 121))
MAX_SPREAD = 0.3


def estimate_by_eye(guide: Guide) -> Luminance:
    """Collect the matches, and start again if they disagree."""
    while True:
        matches = [_match(guide, number, *match) for number, match in enumerate(MATCHES, 1)]
        try:
            gamma = gamma_from_matches([stripes for stripes, _ in MATCHES], matches)
        except UserError as error:
            guide.refuse(error, "match them again")
        else:
            return Luminance(date=datetime.date.today(), source="perceptual", gamma=gamma)


def gamma_from_matches(stripes: Sequence[int], matches: Sequence[int]) -> float:
    gammas = np.log(0.5) / np.log(np.divide(matches, stripes))
    if gammas.std(ddof=1) > MAX_SPREAD or not 0.8 <= gammas.mean() <= 3.5:
        raise UserError(
            f"The matches give gammas from {gammas.min():.1f} to {gammas.max():.1f}; "
            "stand further back, and look straight at the screen."
        )
    return round(float(gammas.mean()), 2)


def _match(guide: Guide, number: int, stripes: int, level: int) -> int:
    size = 4 * round(0.11 * guide.height)
    centre = (0, round(0.05 * guide.height))
    patch = grey_patch(guide.window, level, size // 2, centre)
    guide.show(
        "Luminance by eye",
        f"Match {number} of {len(MATCHES)}: stand back or squint until the stripes blur.\n"
        "Make the inner square as bright as the stripes: Left darkens, Right lightens. Then Enter.",
        _stripes(guide, stripes, size, centre),
        patch,
    )
    while (event := guide.wait({"left", "right", "enter"})) != "enter":
        level = min(max(level + (1 if event == "right" else -1), 1), stripes - 1)
        patch.fillColor = (level,) * 3
        guide.redraw()
    return level


def _stripes(guide: Guide, level: int, size: int, centre: tuple[int, int]) -> Any:
    from psychopy import visual

    rows = np.where(np.arange(size) % 4 < 2, level / 127.5 - 1, -1.0)
    image = np.tile(rows[:, None], size)
    return visual.ImageStim(guide.window, image, size=size, pos=centre, interpolate=False)
