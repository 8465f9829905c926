"""A simulated observer who does both tasks with one sigma, recorded as a person would be."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import UserError
from ...base.tables import listed
from ...experiments.plan import plan, target_path, trial_seed
from ...experiments.recording import RunWriter
from ...experiments.schema.protocol import Protocol, load_protocol
from ...experiments.schema.records import Sidecar, TaskName, TrackingRecord, TwoIntervalRecord
from ..core.data import Floats

HAND = {"sigma_m": 0.6, "sigma_p": 13.0, "c": 0.008, "tau": 0.022, "sigma_r": 0.1}
"""The inertial actor's other parameters, near those of the observer of Bonnen et al. (2015)."""


@dataclass(frozen=True)
class SimulatedObserver:
    """Lengths are in arcmin.

    Attributes:
        sigma: Position uncertainty per frame, by the label of the condition.
        model: The tracking model; ``parameters`` are its parameters besides sigma.
        lag: From the screen to the response, in seconds.
        offset: How far the cursor sits from where the observer believes it to be.
        pixel: The cursor moves in whole steps of this size; 0 for a continuous one.
        lapse: The share of 2IFC trials that are answered by a guess.
    """

    sigma: Mapping[str, float]
    model: str = "inertial"
    parameters: Mapping[str, float] = field(default_factory=HAND.copy)
    lag: float = 0.19
    offset: float = 3.0
    pixel: float = 1.32
    lapse: float = 0.02

    def track(
        self,
        targets: Floats,
        condition: str,
        step_sd: float,
        frame_rate: float,
        rng: np.random.Generator,
        path: str = "walk",
    ) -> Floats:
        """The cursor's paths. Both arrays are (trials, frames); ``step_sd`` is per frame."""
        from ..tracking.simulation import simulate_response

        response = self.offset + simulate_response(
            self.model,
            {**self.parameters, "sigma": self.sigma[condition]},
            targets,
            step_sd=step_sd,
            frame_rate=frame_rate,
            lag=self.lag * frame_rate,
            rng=rng,
            path=path,
        )
        return np.round(response / self.pixel) * self.pixel if self.pixel else response

    def choose(self, level: float, condition: str, frames: int, rng: np.random.Generator) -> int:
        """1 for right: the difference of two positions, each the mean of noisy frames."""
        if rng.random() < self.lapse:
            return int(rng.integers(2))
        first, second = rng.normal(0, self.sigma[condition], (2, frames)).mean(axis=1)
        return int(level + second - first > 0)


def simulate_session(
    folder: str | Path,
    protocol: Protocol | str | Path,
    observer: SimulatedObserver,
    *,
    participant: str = "01",
    frame_rate: float = 60.0,
    seed: int = 0,
) -> None:
    """Write the protocol's tracking and 2IFC trials, without practice, as an ordinary recording.

    ``protocol`` may be a file or a preset's name.
    """
    used = protocol if isinstance(protocol, Protocol) else load_protocol(protocol)
    observer = replace(observer, sigma={str(label): s for label, s in observer.sigma.items()})
    if missing := [c.label for c in used.conditions if c.label not in observer.sigma]:
        raise UserError(f"The observer has no sigma for condition {listed(missing)}: add it.")
    _record(Path(folder), used, observer, participant, frame_rate, seed)


def _record(
    folder: Path,
    protocol: Protocol,
    observer: SimulatedObserver,
    participant: str,
    frame_rate: float,
    seed: int,
) -> None:
    def writer(task: TaskName, **fields: Any) -> RunWriter:
        sidecar = Sidecar(
            task_name=task,
            frame_rate=frame_rate,
            device="simulation",
            rehearsal=True,
            seed=seed,
            protocol=protocol.model_dump(mode="json"),
            **fields,
        )
        return RunWriter(folder, participant, sidecar)

    if protocol.tracking:
        run = writer("tracking", path=protocol.tracking.path)
        for tracked in tracking_trials(protocol, observer, frame_rate, seed):
            run.append(tracked)
    if two_ifc := protocol.two_ifc:
        frames = max(1, round(two_ifc.interval * frame_rate))
        grid = {c.label: protocol.offsets(c) for c in protocol.conditions}
        adaptive = two_ifc.method == "adaptive"
        run = writer("2ifc", interval=frames / frame_rate, level_grid=grid if adaptive else {})
        for answered in choice_trials(protocol, observer, frames, seed):
            run.append(answered)


def tracking_trials(
    protocol: Protocol, observer: SimulatedObserver, frame_rate: float, seed: int
) -> list[TrackingRecord]:
    """The protocol's tracking trials, in the order shown."""
    assert protocol.tracking is not None
    planned = [trial for trial in plan(protocol, "tracking", seed) if trial.block]
    rng = np.random.default_rng(trial_seed(seed, "tracking", 1))
    records = []
    for condition in protocol.conditions:
        trials = [trial for trial in planned if trial.condition == condition.label]
        targets = np.stack([target_path(protocol, condition, frame_rate, rng) for _ in trials])
        step_sd = protocol.step_per_frame(condition, frame_rate)
        along = [
            observer.track(axis, condition.label, step_sd, frame_rate, rng, protocol.tracking.path)
            for axis in np.moveaxis(targets, 2, 0)
        ]
        records += [
            TrackingRecord(
                trial=trial.number,
                planned=trial.number,
                block=trial.block,
                condition=condition.label,
                time=np.arange(len(target)) / frame_rate,
                target=target,
                response=response,
            )
            for trial, target, response in zip(trials, targets, np.stack(along, 2), strict=True)
        ]
    return sorted(records, key=lambda record: record.trial)


def choice_trials(
    protocol: Protocol, observer: SimulatedObserver, frames: int, seed: int
) -> Iterator[TwoIntervalRecord]:
    """The protocol's 2IFC trials, with intervals of so many frames."""
    from ...experiments.tasks.adaptive import AdaptiveOffsets

    assert protocol.two_ifc is not None
    rng = np.random.default_rng(trial_seed(seed, "2ifc", 1))
    procedures = {
        condition.label: AdaptiveOffsets(protocol.offsets(condition), protocol.two_ifc.easy_share)
        for condition in protocol.conditions
        if protocol.two_ifc.method == "adaptive"
    }
    for trial in (trial for trial in plan(protocol, "2ifc", seed) if trial.block):
        level = trial.signal
        if level is None:
            level = procedures[trial.condition].next_level(rng)
        response = observer.choose(level, trial.condition, frames, rng)
        if trial.signal is None:
            procedures[trial.condition].update(level, response)
        yield TwoIntervalRecord(
            trial=trial.number,
            planned=trial.number,
            block=trial.block,
            condition=trial.condition,
            level=level,
            response=response,
            correct=int(response == (level > 0)),
        )
