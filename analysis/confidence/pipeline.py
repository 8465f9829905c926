"""From files to fitted observers."""

from collections.abc import Iterable, Mapping
from typing import Any

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ..core.data import Exclusion
from ..core.limits import check_seed
from .reading import Source, read_decisions
from .results import ConfidenceResult
from .settings import ObserverSettings


def fit_confidence(
    *sources: Source | Iterable[Source],
    columns: Mapping[str, str] | Iterable[str] | None = None,
    time_unit: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> ConfidenceResult:
    """Fit the POMDP observer to each participant's choices and times, and predict confidence.

    Args:
        sources: Tables, recordings, folders of them, or DataFrames.
        columns: Standard column names mapped to the tables' own.
        time_unit: ``s`` or ``ms``, for ``rt`` and ``duration``, if their size does not tell.
        settings: Any field of `ObserverSettings`.

    Raises:
        UserError: If nobody can be read and fitted. Others who cannot are listed in ``failures``.
    """
    chosen = ObserverSettings(**settings)
    check_seed(chosen.seed)
    progress("Reading")
    flat = [one for each in sources for one in ([each] if isinstance(each, Source) else each)]
    reading = read_decisions(flat, columns, time_unit)

    # JAX starts only once the files have proved readable.
    from .fitting import fit_observer

    fits, failures = [], [Exclusion(*failure) for failure in reading.failures.items()]
    for count, data in enumerate(reading.data, 1):
        who = f"participant {data.participant}, {data.condition}".removesuffix(", ")
        progress(f"Fitting {who} ({count} of {len(reading.data)})")
        try:
            fits.append(fit_observer(data, chosen))
        except UserError as error:
            failures.append(Exclusion(who, str(error)))
    if not fits:
        first = failures[0]
        alike = all(failure.reason == first.reason for failure in failures)
        raise UserError(
            first.reason if alike else f"Nobody could be fitted; {first.what}: {first.reason}"
        )
    return ConfidenceResult(
        tuple(fits), chosen, tuple(reading.sources), tuple(failures), tuple(reading.skipped)
    )
