"""`read`: files, folders, DataFrames and arrays in; participants out."""

from collections.abc import Iterable, Mapping, Sequence

from ...base.progress import Progress, silent
from .collecting import Collector, Input, Reading, Tasks
from .columns import NAMES, parse_columns, unknown_layout
from .joining import join
from .options import Options, scale_per_axis
from .tasks import read_task, rows_by_task


def read(
    *sources: Input | Iterable[Input],
    columns: Mapping[str, str] | Iterable[str] | None = None,
    unit: str | None = None,
    frame_rate: float | None = None,
    interval: float | None = None,
    response_scale: str | float | Sequence[float] | None = None,
    level_scale: float | None = None,
    time_scale: float | None = None,
    participant: str | None = None,
    progress: Progress = silent,
) -> Reading:
    """Read tracking and 2IFC data, and check them for what would give a wrong threshold.

    Args:
        sources: Files, folders, DataFrames, or dictionaries of ``target`` and ``response`` arrays
            (trials, frames[, axes]) with an optional ``condition`` and ``time``.
        columns: Standard column names mapped to your own.
        unit: The unit of length of sources that state none.
        frame_rate: In Hz, for sources without time stamps.
        interval: The length of one 2IFC interval in seconds, for sources that state none.
        response_scale: Multiplies the response into the target's unit; one factor, or one per axis.
        level_scale: Multiplies 2IFC levels into the tracking unit.
        time_scale: Multiplies time stamps into seconds.
        participant: Treat everything as this one person's.

    Raises:
        UserError: If a path is missing, or nobody could be read.
    """
    options = Options(
        parse_columns(columns),
        unit and unit.strip(),
        frame_rate,
        interval,
        scale_per_axis(response_scale),
        level_scale,
        time_scale,
    )
    tasks = Tasks("analyze", NAMES, rows_by_task, unknown_layout, read_task, join)
    return Collector(tasks, options, participant).collect(sources, progress)
