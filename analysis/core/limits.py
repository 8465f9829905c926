"""Refusing a request that cannot be met, before any long work starts."""

from ...base.errors import UserError

MOST_FITS = 20_000
MOST_FRAMES = 2_000_000
"""In one simulated data set: nine hours at 60 Hz."""


def check_range(option: str, value: float, low: float, high: float, hint: str = "") -> None:
    """A value that is not a number lies in no range."""
    if not low <= value <= high:
        raise UserError(f"{option} must lie between {low:g} and {high:g}{hint}, not {value}.")


def check_seed(seed: int) -> None:
    if seed < 0:
        raise UserError(f"--seed must be 0 or more, not {seed}.")


def check_datasets(datasets: int, fits_each: int) -> None:
    if datasets < 1:
        raise UserError(f"--datasets must be at least 1, not {datasets}.")
    if datasets * fits_each > MOST_FITS:
        raise UserError(
            f"{datasets:,} data sets need {datasets * fits_each:,} fits, and one run takes at most "
            f"{MOST_FITS:,}. Give --datasets {MOST_FITS // fits_each} or fewer; 200 measure a "
            "coverage to within 3 points."
        )
