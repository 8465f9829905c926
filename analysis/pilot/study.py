"""A whole simulated study, written as ordinary recordings, for rehearsing an analysis plan."""

from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from ...base.errors import UserError
from ...base.progress import Progress, silent
from ...experiments.schema.protocol import Protocol
from ..core.jobs import Failure, run_jobs
from ..core.limits import check_range, check_seed
from ..document.output import output_folder
from ..simulation.session import simulate_session
from . import study_page
from .fits import seed_for
from .result import PilotResult
from .scenario import ExpectedObserver, Scenario, make_scenario
from .tables import StudyTables

RECORDINGS = "recordings"
MOST_PARTICIPANTS = 500
MOST_ROWS = 50_000_000
"""About 4 GB of recordings."""
CONDITION_SHARE = 0.4
"""The part of the spread that is a condition's own; the rest is common to a person's conditions."""


class SimulatedStudy(StudyTables, PilotResult):
    """``truth`` has a row per participant and condition; ``analyze`` reads ``recordings``."""

    command = "study"
    title = "A simulated study"
    sections = study_page.sections
    plot_truth = study_page.plot_truth


@dataclass(frozen=True)
class _Session:
    folder: Path
    scenario: Scenario
    participant: str
    seed: int


def pilot_study(
    protocol: Protocol | str | Path = "standard",
    observer: ExpectedObserver | None = None,
    *,
    out: str | Path,
    participants: int = 8,
    spread: float = 0.25,
    difference: float | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
) -> SimulatedStudy:
    """Write each participant's tracking and 2IFC session into ``out/recordings``.

    Args:
        spread: The SD of log sigma between people. The other parameters are the same for all.
        difference: Makes two groups: every second participant's sigma is higher by this share.
    """
    check_seed(seed)
    check_range("--participants", participants, 1, MOST_PARTICIPANTS)
    check_range("--spread", spread, 0, 2)
    if difference is not None:
        check_range("--difference", difference, 0, 9, " (0.3 is 30% higher)")
    SimulatedStudy.check_folder(out)
    scenario = make_scenario(protocol, observer)
    _check_size(scenario, participants)

    rows, people = [], {}
    for index in range(participants):
        name = f"{index + 1:0{max(2, len(str(participants)))}d}"
        group = "B" if difference is not None and index % 2 else "A"
        rng = np.random.default_rng(seed_for(seed, index))
        common = rng.normal(0, (1 - CONDITION_SHARE**2) ** 0.5)
        factors = np.exp(spread * rng.normal(common, CONDITION_SHARE, len(scenario.labels)))
        factors *= 1 + (difference or 0) * (group == "B")
        typical = scenario.observer.sigma
        sigma = {c: float(typical[c] * f) for c, f in zip(scenario.labels, factors, strict=True)}
        people[name] = scenario.with_observer(sigma=sigma)
        rows += [(name, group, label, value) for label, value in sigma.items()]
    truth = pd.DataFrame(rows, columns=["participant", "group", "condition", "sigma"])
    study = SimulatedStudy(scenario, seed, truth, spread, difference, Path(out) / RECORDINGS)

    with output_folder(out, "pilot study") as folder:
        first, *others = (
            _Session(folder / RECORDINGS, person, name, seed_for(seed, index, 0))
            for index, (name, person) in enumerate(people.items())
        )
        progress("Simulating the participants")
        _record(first, progress)  # Alone, since it also writes the files that all of them share.
        count = joblib.cpu_count() if workers is None else workers
        for result in run_jobs(
            _record, others, workers=count, progress=progress, label="further participant"
        ):
            if isinstance(result, Failure):
                raise result.error()
        study.write(folder)
    return study


def _record(session: _Session, progress: Progress) -> None:
    scenario = session.scenario
    simulate_session(
        session.folder,
        scenario.protocol,
        scenario.observer,
        participant=session.participant,
        frame_rate=scenario.frame_rate,
        seed=session.seed,
    )


def _check_size(scenario: Scenario, participants: int) -> None:
    tracking = scenario.protocol.tracking
    frames = tracking.trials * tracking.duration * scenario.frame_rate if tracking else 0
    if (rows := participants * len(scenario.labels) * frames) > MOST_ROWS:
        raise UserError(
            f"This study would have {rows:,.0f} frames, and at most {MOST_ROWS:,} are written. "
            "Give fewer --participants, or a shorter protocol."
        )
