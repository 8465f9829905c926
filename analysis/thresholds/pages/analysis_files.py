"""All the files of an analysis: pages, tables and posteriors."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ....base.progress import Progress
from ...core.data import Exclusion
from ...core.jobs import Failure, run_jobs
from ...document.output import REPORT, write_csv
from ...document.page import Link
from ...tracking.settings import Settings
from ..participant import ParticipantResult
from ..study import Study
from .group_page import write_group_page
from .participant_page import write_participant_page

ALWAYS = ("checks", "exclusions")
UNLESS_MODEL_FREE = ("thresholds", "parameters", "models")
IF_MEASURED = ("measures", "correlograms", "frequency_responses", "contrasts")
IF_ANY = ("ratios", "cross_validation", "confidence")


@dataclass(frozen=True)
class ParticipantFiles:
    """What to write for one participant. A posterior's name is ``stem``, then its model."""

    result: ParticipantResult
    settings: Settings
    read_with: Mapping[str, object]
    unread: Sequence[Exclusion]
    page: Path
    posteriors: Path
    stem: str
    study: Link | None


def write_analysis(analysis: Study, folder: Path, workers: int | None, progress: Progress) -> None:
    progress("Writing the report")
    expected = [*ALWAYS, *(() if analysis.model_free else UNLESS_MODEL_FREE)]
    expected += IF_MEASURED if any(result.measures for result in analysis.results) else ()
    for name in (*ALWAYS, *UNLESS_MODEL_FREE, *IF_MEASURED, *IF_ANY):
        table = getattr(analysis, name)
        if name in expected or len(table):
            write_csv(table, folder / f"{name}.csv")
    stems = file_stems(analysis.participants)
    pages = {name: f"participants/{stem}" if analysis.group else "" for name, stem in stems.items()}
    unread = () if analysis.group else (*analysis.failures, *analysis.skipped)
    jobs = [
        ParticipantFiles(
            result,
            analysis.settings,
            analysis.read_with,
            unread,
            folder / pages[name],
            folder / "posteriors",
            stems[name],
            Link("The whole study", f"../../{REPORT}") if analysis.group else None,
        )
        for name, result in analysis.participants.items()
    ]
    for outcome in run_jobs(_write, jobs, workers=workers, progress=progress, label="report"):
        if isinstance(outcome, Failure):
            raise outcome.error()
    if analysis.group:
        if not analysis.model_free:
            write_csv(analysis.group_means, folder / "group.csv")
        for name in ("effects", "reliability"):
            if len(table := getattr(analysis, name)):
                write_csv(table, folder / f"{name}.csv")
        write_group_page(folder, analysis, analysis.group, pages)


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """For each name, one that is safe in a path and distinct even where case is ignored."""
    stems: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"[^\w-]+", "-", name)[:40].strip("-") or "unnamed"
        if re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", stem.lower()):  # Reserved on Windows.
            stem += "-"
        taken = {other.casefold() for other in stems.values()}
        candidates = (stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 2)))
        stems[name] = next(c for c in candidates if c.casefold() not in taken)
    return stems


def _write(job: ParticipantFiles, progress: Progress) -> None:
    write_participant_page(job.page, job.result, job.settings, job.read_with, job.unread, job.study)
    if tracking := job.result.tracking:
        from .posteriors import write_posterior

        job.posteriors.mkdir(exist_ok=True)
        for model, stem in file_stems(tracking.fits).items():
            write_posterior(tracking.fits[model], job.posteriors / f"{job.stem}.{stem}.nc")
