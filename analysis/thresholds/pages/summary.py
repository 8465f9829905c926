"""An analysis as a few lines of plain text, for a terminal."""

import textwrap

import pandas as pd

from ....base.tables import listed
from ...core.wording import counted, interval
from ...psychometric.curves import PsychometricFit
from ..group import Group
from ..participant import ParticipantResult
from ..study import Study
from . import detection, group_prose, measure_prose, prose

MOST_EXCLUSIONS = 4
MOST_PEOPLE = 12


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
        .replace("‡", "!")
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
    lines += dict.fromkeys(filter(None, map(prose.origin, group.counted.values())))
    if len(analysis.results) <= MOST_PEOPLE:
        for title, rows in group_prose.person_tables(analysis, group, intervals=False).items():
            lines += _table(f"{title}, by condition:", rows)
    if troubled := [result.name for result in analysis.results if prose.problem_count(result)]:
        lines.append(_wrapped(f"With problems, which the report explains: {listed(troubled)}."))
    if len(means := group_prose.mean_rows(group, analysis.results[0].condition_name)):
        scale = (
            ", σ per 1/60 s"
            if any(s.quantity.name == "sigma" for s in group.series.values())
            else ""
        )
        lines += _table(f"The group's geometric means{scale} [95% interval] (N):", means)
    sentences = [*group_prose.effect_sentences(group), group_prose.verdict(group)]
    sentences += [group_prose.reliability_sentence(group), group_prose.not_pooled(group)]
    if far := group_prose.outliers(group):
        sentences.append(f"Far from the others, and kept: {listed(far, 6, '; ')}.")
    sentences += [f"Problem: {f}" if f.is_problem else str(f) for f in group.findings]
    return lines + [_wrapped(sentence) for sentence in sentences if sentence]


def _table(title: str, table: pd.DataFrame) -> list[str]:
    text = table.map(lambda cell: f"  {cell}".replace("≤", "<=")).to_string(index=False)
    return ["", title, text, *group_prose.marks(table), ""]


def _wrapped(text: str) -> str:
    return textwrap.fill(
        text, 92, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
