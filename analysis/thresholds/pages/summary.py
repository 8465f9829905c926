"""An analysis as a few lines of plain text, for a terminal."""

import textwrap

import pandas as pd

from ...core.data import in_natural_order
from ...core.wording import counted, interval, number
from ...psychometric.curves import PsychometricFit
from ..group import Group
from ..participant import ParticipantResult
from ..study import Study
from . import detection, measure_prose, prose

MOST_EXCLUSIONS = 4


def summarise(analysis: Study) -> str:
    group = analysis.group
    lines = _study(analysis, group) if group else _participant(analysis.results[0])
    if analysis.headline and (caveat := prose.quick_caveat(analysis.settings)):
        lines.append(_wrapped(caveat))
    if skipped := [each.what for each in analysis.skipped]:
        names = ", ".join(skipped[:MOST_EXCLUSIONS]) + ", ..." * (len(skipped) > MOST_EXCLUSIONS)
        lines.append(f"Skipped {counted(len(skipped), 'file')} (the report says why): {names}")
    lines += [f"Not analysed: {each.what}: {each.reason}" for each in analysis.failures]
    # A Windows console or log file may lack Greek letters.
    text = "\n".join(lines).replace("\n\n\n", "\n\n").strip()
    return (
        text.replace("σ", "sigma")
        .replace("−", "-")
        .replace("†", "*")
        .replace("≤", "<=")
        .replace("≥", ">=")
    )


def _participant(result: ParticipantResult) -> list[str]:
    lines = [f"Participant {result.name}. {prose.origin(result)}".strip()]
    lines += [_wrapped(str(f)) for f in result.participant.findings if not f.is_problem]
    table = prose.threshold_rows(result, result.leading_models)
    if len(table):
        unit = f" in {result.unit}" if result.unit else ""
        quantity = "σ per frame" if any(t.sigma for t in result.thresholds) else "Psychometric SD"
        lines += _table(f"{quantity}{unit} [95% interval]:", table)
    if result.choices and not result.choices.data.is_signed:
        middles = [c.bias for c in result.choices.fits.values() if isinstance(c, PsychometricFit)]
        lines += [
            f"Midpoint in condition {e.condition}: {interval(e.mean, e.low, e.high)}."
            for e in middles
        ]
    if len(levels := detection.rows(result)):
        lines += _table(f"{detection.title(result)} [95% interval]:", levels)
    precision = {
        task: [
            (t.sigma.high - t.sigma.low) / (2 * t.sigma.mean)
            for t in result.thresholds
            if t.headline and t.sigma and t.task == task.lower() and not t.sigma.bound
        ]
        for task in ("tracking", "2IFC")
    }
    widest = [f"{task} ±{max(widths):.0%}" for task, widths in precision.items() if widths]
    if widest:
        aside = ", bounds aside" if any(f.model == result.headline for f in result.bounds) else ""
        lines.append(f"Precision in the worst condition{aside}: {', '.join(widest)}.")
    if result.comparison:
        lines.append(_wrapped(prose.ratio_verdict(result.comparison.overall, result.comparison)))
    lines += map(_wrapped, prose.scale_and_bounds(result))
    lines += _measures(result)
    lines += [_wrapped(f"Problem: {f}") for f in (*result.problems, *prose.doubts(result))]
    files, others = prose.left_out(result)
    shown = [*files[:MOST_EXCLUSIONS], *others[:MOST_EXCLUSIONS]]
    lines += [_wrapped(f"Left out: {each.what}: {each.reason}") for each in shown]
    if more := len(result.exclusions) - len(shown):
        lines.append(f"Left out: {more} more, listed in the report.")
    return lines


def _measures(result: ParticipantResult) -> list[str]:
    """In full where they are the only result."""
    if result.measures is None:
        return []
    lines = [_wrapped(measure_prose.answer(result))]
    if not result.tracking:
        lines += _table("Measures [95% interval]:", measure_prose.measure_rows(result))
        title, rows = measure_prose.contrast_rows(result, ["latency"])
        lines += _table(f"{title} [95% interval]:", rows) if len(rows) else []
    return lines + [_wrapped(str(f)) for f in result.measures.checks if f.status == "note"]


def _study(analysis: Study, group: Group) -> list[str]:
    """Frame rates may differ between participants, so every σ here is per 1/60 s."""
    lines = [f"Headline model for the study: {analysis.headline}"] if analysis.headline else []
    rows = pd.DataFrame(row for result in analysis.results for row in _in_brief(result))
    if len(rows):
        first = ["Participant", "Task", "Unit"]
        rows = rows[[*first, *in_natural_order(set(rows.columns.drop(first)))]]
        lines += _table("σ per 1/60 s, by condition:", rows.rename(columns=str.strip).fillna("–"))
    if len(rows := detection.study_rows(analysis.results, group)):
        lines += _table("Detection thresholds, by condition [95% interval]:", rows)
    if not analysis.headline and len(rows := measure_prose.latency_rows(analysis.results)):
        lines += _table("Latency in ms, by condition:", rows)
    for result in analysis.results:
        count = prose.problem_count(result)
        remarks = [prose.origin(result).partition(":")[0].lower()]
        remarks += [f"{counted(count, 'problem')}, listed in the report"] * bool(count)
        if any(remarks):
            lines.append(f"{result.name}: {'; '.join(filter(None, remarks))}.")
    if group.means:
        means = prose.group_rows(group, analysis.results[0].condition_name)
        lines += _table("The group's geometric mean σ per 1/60 s [95% interval]:", means)
    if group.ratio:
        lines.append(f"Group: {prose.ratio_verdict(group.ratio.mean)}")
    if group.left_out and (group.means or group.levels):
        lines.append(_wrapped(prose.not_pooled(group)))
    return lines


def _in_brief(result: ParticipantResult) -> list[dict[str, str]]:
    """A row per task and axis. A leading space keeps a condition apart from the other columns."""
    rows: dict[str, dict[str, str]] = {}
    two_axes = result.tracking is not None and len(result.tracking.data.axes) > 1
    for t in result.thresholds:
        if t.headline and (value := t.sigma_60hz or t.psychometric_sd):
            task = "2IFC" if t.sigma else "2IFC SD"
            if t.task == "tracking":
                task = "tracking" + f" ({t.axis})" * two_axes
            shown = f"≤ {number(value.high)}" if value.bound else number(value.mean)
            row = rows.setdefault(task, {"Participant": result.name, "Task": task, "Unit": t.unit})
            row[f" {t.condition}"] = shown + ("†" if t.doubt else "")
    return list(rows.values())


def _table(title: str, table: pd.DataFrame) -> list[str]:
    text = table.map(lambda cell: f"  {cell}".replace("≤", "<=")).to_string(index=False)
    return ["", title, text, *prose.marks(table), ""]


def _wrapped(text: str) -> str:
    return textwrap.fill(
        text, 92, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
