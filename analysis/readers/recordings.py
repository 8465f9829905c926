"""followspot's own recordings."""

from pathlib import Path

import pandas as pd

from ...base.tables import Table, listed
from ...experiments.recording import Run, read_run
from ...experiments.schema.records import KEPT, STATUSES
from ..core.data import ChoiceData
from .columns import CONFIDENCE
from .decision_tables import decision_trials
from .parts import Log, Part, Samples


def read_recording(path: Path, command: str) -> Part:
    """A run of a task that this command analyses, less its practice and its superseded trials."""
    run = read_run(path)
    part = Part(path.name, run.sidecar.unit, sidecar=run.sidecar)
    name = path.name.removeprefix(f"sub-{run.participant}_").removesuffix("_beh.tsv")
    list_superseded(run.rows, name, part.log)
    if run.cut_short:
        part.log.exclude(f"{name}, last trial", "it was not written to its end")
    if run.kept.empty:
        return part
    task = run.sidecar.task_name
    if command != (suited := "confidence" if task == "dots" else "analyze"):
        part.log.exclude(name, f"it is a {task} task: use followspot {suited}")
    elif task == "tracking":
        part.tracking = _tracking(run, name)
    elif task == "2ifc":
        part.choices = _choices(run)
    else:
        table = Table(name, run.kept, {})
        # The two tasks are different experiments, even in one person.
        condition = "fixed duration" if table.has("duration") else "reaction time"
        part.decisions = decision_trials(table, 1, part.log).assign(
            condition=condition, signed=True
        )
    return part


def list_superseded(rows: pd.DataFrame, name: str, log: Log) -> None:
    """List the trials whose status says that they are not to be analysed."""
    for status, group in rows[~rows["status"].isin(KEPT)].groupby("status"):
        trials = group["trial"].unique()
        reason = STATUSES.get(status, f"Its status is {status}")
        log.exclude(
            f"{name}, trial{'s' * (len(trials) > 1)} {listed(trials, len(trials))}",
            reason[0].lower() + reason[1:],
        )


def _tracking(run: Run, name: str) -> list[Samples]:
    axes = [axis for axis in "xy" if f"target_{axis}" in run.rows]
    return [
        Samples(
            time=rows["time"].to_numpy(),
            target=rows[[f"target_{axis}" for axis in axes]].to_numpy(),
            response=rows[[f"response_{axis}" for axis in axes]].to_numpy(),
            condition=rows["condition"].iloc[0],
            label=f"{name}, trial {trial}",
        )
        for trial, rows in run.kept.groupby("trial")
    ]


def _choices(run: Run) -> ChoiceData:
    rows, sidecar = run.kept, run.sidecar
    extra = [name for name in CONFIDENCE if name in rows and rows[name].notna().any()]
    return ChoiceData(
        trials=rows[["condition", "level", "response", *extra]],
        unit=sidecar.unit,
        interval=sidecar.interval,
        frame_rate=sidecar.frame_rate,
        level_range={name: (min(grid), max(grid)) for name, grid in sidecar.level_grid.items()},
    )
