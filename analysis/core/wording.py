"""Numbers and lists as a sentence or a table shows them."""

import math
from collections.abc import Iterable


def number(value: float, digits: int = 3) -> str:
    """``value`` to about ``digits`` significant figures; a dash if it is missing."""
    if not math.isfinite(value):
        return "–"
    if not 1e-5 <= abs(value) < 1e9:
        return f"{value + 0.0:.{digits}g}".replace("-", "−")
    return _fixed(value, _decimals(value, digits))


def alike(middle: float, low: float, high: float) -> list[str]:
    """An estimate and its limits to the same decimals: enough to tell the limits apart."""
    largest = max(abs(low), abs(high))
    if not (1e-5 <= largest < 1e9 and high - low > 1e-6 * largest) or 0 < 30 * low < high:
        return [number(value) for value in (middle, low, high)]
    decimals = max(_decimals(largest, 3), _decimals((high - low) / 2, 1))
    return [_fixed(value, decimals) for value in (middle, low, high)]


def interval(middle: float, low: float, high: float) -> str:
    """``2.51 [2.10, 2.98]``; or ``≤ 2.98``, if it reaches down to 0; or ``≥ 2.10``."""
    if high == math.inf:
        return f"≥ {number(low)}" if low else "unknown"
    if low == 0 < middle:
        return f"≤ {number(high)}"
    return "{} [{}, {}]".format(*alike(middle, low, high))


def _decimals(value: float, digits: int) -> int:
    return max(0, digits - 1 - int(f"{value:.{digits - 1}e}".partition("e")[2]))


def _fixed(value: float, decimals: int) -> str:
    return f"{value:z.{decimals}f}".replace("-", "−")


def difference(value: float, error: float) -> str:
    """A score against the best one: ``−96.0 ± 4.1``, or ``best``."""
    return f"{number(value)} ± {number(error, 2)}" if value else "best"


def listing(items: Iterable[str]) -> str:
    """``a, b and c``."""
    *others, last = list(items) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def conditions(labels: Iterable[str]) -> str:
    """``condition a`` or ``conditions a and b``."""
    distinct = list(dict.fromkeys(labels))
    return f"condition{'s' if distinct[1:] else ''} {listing(distinct)}"


def counted(count: int, noun: str) -> str:
    """``1 trial`` or ``2 trials``."""
    return f"{count} {noun}{'' if count == 1 else 's'}"
