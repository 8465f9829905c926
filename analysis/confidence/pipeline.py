"""From files to fitted observers."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...base.progress import Progress, silent
from ..core.data import Exclusion
from ..core.jobs import STORE, Failure, run_jobs
from ..core.limits import check_seed
from ..document.output import check_output
from ..readers.collecting import Input
from ..readers.decision_scales import Ratings
from ..readers.decisions import read_decisions
from .fitting import fit_observer
from .results import ConfidenceResult, ObserverFit
from .settings import ObserverSettings


def fit_confidence(
    *sources: Input | Iterable[Input],
    out: str | Path | None = None,
    columns: Mapping[str, str] | Iterable[str] | None = None,
    time_unit: str | None = None,
    ratings: Ratings | None = None,
    participant: str | None = None,
    participant_from: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> ConfidenceResult:
    """Fit the POMDP observer and its extensions to each participant, and compare them.

    Args:
        sources: Tables, recordings, folders of them, or DataFrames.
        out: This and the keywords that are not described here are as in `analyze`.
        time_unit: ``s`` or ``ms``, for ``rt`` and ``duration``, if their size does not tell.
        ratings: How confidence is coded, if it seems not to be that larger is surer.
        settings: Any field of `ObserverSettings`.

    Raises:
        UserError: If nobody can be read and fitted. Others who cannot are listed in ``failures``.
    """
    chosen = ObserverSettings(**settings)
    check_seed(chosen.seed)
    if out is not None:
        check_output(out, "confidence")
    reading = read_decisions(
        *sources,
        columns=columns,
        time_unit=time_unit,
        ratings=ratings,
        participant=participant,
        participant_from=participant_from,
        progress=progress,
    )
    jobs = [(data, chosen) for person in reading.participants for data in person.decisions]
    store = None if out is None else Path(out) / STORE
    outcomes = run_jobs(
        fit_observer, jobs, workers=workers, scheduler=scheduler, store=store, progress=progress
    )
    fits = tuple(ObserverFit(**vars(fit)) for fit in outcomes if not isinstance(fit, Failure))
    failed = {
        d.label: o for (d, _), o in zip(jobs, outcomes, strict=True) if isinstance(o, Failure)
    }
    if not fits:
        raise next(iter(failed.values())).error()
    result = ConfidenceResult(
        fits,
        chosen,
        tuple(dict.fromkeys(name for person in reading.participants for name in person.sources)),
        (*reading.failures, *(Exclusion(who, each.message) for who, each in failed.items())),
        reading.skipped,
    )
    if out is not None:
        progress("Writing the report")
        result.save(out)
    return result
