"""Which tasks a table holds, and one participant's rows of one task as a part."""

from dataclasses import replace

from ...base.tables import Sheet
from ...experiments.schema.records import KEPT
from ..core.data import ChoiceData
from .choices import answer_column, choice_trials
from .columns import LABELS, NAMES
from .grouping import condition_columns
from .options import Options
from .parts import POOLED, Part
from .recordings import list_superseded
from .tracking_tables import tracking_samples


def with_spare_labels(table: Sheet) -> Sheet:
    """One command may cover files that need a mapping and files that use the standard name."""
    unmapped = replace(table, columns={})
    spare = [name for name in LABELS if not table.has(name) and unmapped.has(name)]
    return replace(table, columns={k: v for k, v in table.columns.items() if k not in spare})


def rows_by_task(table: Sheet, options: Options) -> dict[str, Sheet]:
    """Each task's rows. Instruction screens and remarks belong to neither."""
    tasks: dict[str, Sheet] = {}
    timed = table.has("time") or (options.frame_rate and "time" not in table.columns)
    if timed and table.has("target_x", "response_x"):
        filled = table.column("target_x").notna() | table.column("response_x").notna()
        tasks["tracking"] = table if filled.all() else table.rows(filled)
        table = table.rows(~filled)
    if answer := answer_column(table):
        tasks["2ifc"] = table.rows(table.column("level").notna() | table.column(answer).notna())
    return tasks


def read_task(task: str, table: Sheet, options: Options) -> Part:
    part = Part(table.name, options.unit or "")
    if {"trial", "status", "late_frames"} <= set(table.cells):  # a recording with no sidecar
        list_superseded(table.cells, table.name, part.log)
        table = table.rows(table.cells["status"].isin(KEPT))
        if table.cells.empty:
            return part
    if task == "tracking":
        part.tracking = tracking_samples(table, options, part.log)
    else:
        trials = choice_trials(table, options, part.log)
        part.choices = ChoiceData(trials, part.unit) if len(trials) else None
    if not table.has("condition") and (likely := condition_columns(table, NAMES)):
        part.log.findings.append(POOLED(columns=likely))
    return part
