"""A whole simulated study, written as ordinary recordings, for rehearsing an analysis plan."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import joblib
import pandas as pd

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ...experiments.recording import as_text
from ...experiments.schema.protocol import Protocol
from ..core.jobs import Failure, run_jobs
from ..core.limits import check_seed
from ..document.output import output_folder
from ..simulation.session import simulate_session
from . import study_page
from .fits import seed_for
from .people import GROUP, Cohort
from .result import PilotResult
from .scenario import ExpectedObserver, Scenario, make_scenario
from .tables import StudyTables

RECORDINGS = "recordings"
MOST_ROWS = 50_000_000
"""About 4 GB of recordings."""


class SimulatedStudy(StudyTables, PilotResult):
    """``truth`` has a row per participant, visit and condition; ``analyze`` reads ``recordings``.

    ``analyze_options`` are the options of the command that finds what was simulated.
    """

    command = "study"
    title = "A simulated study"
    sections = study_page.sections
    plot_truth = study_page.plot_truth


@dataclass(frozen=True)
class _Session:
    folder: Path
    scenario: Scenario
    participant: str
    session: int
    seed: int


def pilot_study(
    protocol: Protocol | str | Path = "standard",
    observer: ExpectedObserver | None = None,
    *,
    out: str | Path,
    participants: int = 8,
    spread: float = 0.25,
    difference: float | None = None,
    hand_difference: float | None = None,
    visits: int = 1,
    change: float = 0.0,
    retest: float = 0.1,
    covariates: Mapping[str, float] | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
) -> SimulatedStudy:
    """Write each participant's tracking and 2IFC sessions into ``out/recordings``.

    Args:
        spread: The SD of log sigma between people. Their lags vary with it, less widely.
        difference: Makes two groups: every second participant's sigma is higher by this share.
        hand_difference: Makes two groups too: the second's hand is later, slower and noisier by
            this share. It leaves their sigma alone.
        change: The share by which sigma is higher at every visit after the first.
        retest: The SD of one person's true log sigma between visits.
        covariates: By name, the share by which sigma is higher for each SD of a z score.
    """
    check_seed(seed)
    cohort = Cohort(
        *(participants, spread, difference, hand_difference, visits, change, retest),
        covariates=dict(covariates or {}),
    )
    SimulatedStudy.check_folder(out)
    scenario = make_scenario(protocol, observer)
    _check_size(scenario, participants * visits)
    people = list(cohort.people(scenario, seed))
    truth = pd.DataFrame(
        {"participant": person.name, GROUP: person.traits[GROUP], "condition": label}
        | {"sigma": sigma, "session": f"{session:02d}", "lag": visit.observer.lag}
        | person.traits
        for person in people
        for session, visit in enumerate(person.visits, 1)
        for label, sigma in visit.observer.sigma.items()
    )
    study = SimulatedStudy(scenario, seed, truth, cohort, Path(out) / RECORDINGS)

    with output_folder(out, "pilot study") as folder:
        first, *others = (
            _Session(folder / RECORDINGS, visit, person.name, at + 1, seed_for(seed, index, at))
            for index, person in enumerate(people)
            for at, visit in enumerate(person.visits)
        )
        progress("Simulating the participants")
        _record(first, progress)  # Alone, since it also writes the files that all of them share.
        count = joblib.cpu_count() if workers is None else workers
        for result in run_jobs(
            _record, others, workers=count, progress=progress, label="further session"
        ):
            if isinstance(result, Failure):
                raise result.error()
        table = pd.DataFrame({"participant_id": f"sub-{p.name}", **p.traits} for p in people)
        (folder / RECORDINGS / "participants.tsv").write_text(as_text(table), encoding="utf-8")
        study.write(folder)
    return study


def _record(session: _Session, progress: Progress) -> None:
    scenario = session.scenario
    simulate_session(
        session.folder,
        scenario.protocol,
        scenario.observer,
        participant=session.participant,
        session=session.session,
        frame_rate=scenario.frame_rate,
        seed=session.seed,
    )


def _check_size(scenario: Scenario, sessions: int) -> None:
    if not (tracking := scenario.protocol.tracking):
        return
    frames = scenario.tracked_trials(tracking.trials) * tracking.duration * scenario.frame_rate
    if (rows := sessions * frames) > MOST_ROWS:
        raise UserError(
            f"This study would have {rows:,.0f} frames, and at most {MOST_ROWS:,} are written. "
            "Give fewer --participants or --visits, or a shorter protocol."
        )
