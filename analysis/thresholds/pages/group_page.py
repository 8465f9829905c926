"""A study's report: the group's findings, and a link to each participant's own."""

from pathlib import Path

import pandas as pd

from ...core.wording import counted, difference, interval, listing, number
from ...document.output import REPORT
from ...document.page import (
    Answer,
    Block,
    Bullets,
    Link,
    Notice,
    Picture,
    Section,
    Table,
    methods_section,
    write_page,
)
from ...tracking.settings import FREE_HAND
from ..group import SPREAD_PRIOR, Group, summed_scores
from ..study import Study
from . import detection, measure_prose, prose
from .group_figures import plot_agreement, plot_group
from .participant_page import analysis_provenance, left_out


def write_group_page(folder: Path, analysis: Study, group: Group, pages: dict[str, str]) -> None:
    """``pages`` gives the folder of each participant's report."""
    fitted = any(result.thresholds for result in analysis.results)
    sections = [
        Section("Findings", _findings(analysis, group)),
        Section("Participants", _participants(analysis, group, pages)),
        Section("Latency", _latencies(analysis)),
        Section("Headline model", _models(analysis)),
        Section("Agreement", _agreement(group)),
        methods_section(_methods(analysis, group)),
        analysis_provenance({}, analysis.settings, analysis.read_with, fitted),
    ]
    write_page(
        folder, f"{'Thresholds' if fitted else 'Tracking'} of {len(pages)} participants", sections
    )


def _findings(analysis: Study, group: Group) -> list[Block]:
    origins = {prose.origin(result) for result in analysis.results}
    blocks: list[Block] = [Notice(text) for text in origins if all(origins)]
    blocks.append(Answer(_answer(analysis, group)))
    if analysis.failures:
        names = listing(each.what for each in analysis.failures)
        blocks.append(Notice(f"Not analysed: {names}. See Participants."))
    if group.left_out and (group.means or group.levels):
        blocks.append(Notice(f"{prose.not_pooled(group)} See Participants."))
    if published := _published(analysis, group):
        blocks.append(published)
    if analysis.headline:
        blocks += filter(None, [prose.own_model_caveat(analysis.headline)])
        blocks += [Notice(text) for text in [prose.quick_caveat(analysis.settings)] if text]
    if len(levels := detection.study_rows(analysis.results, group)):
        caption = "Detection thresholds by condition, and their geometric mean [95% interval]."
        doubtful = any(t.level and t.doubt for r in analysis.results for t in r.thresholds)
        blocks.append(Table(levels, f"{caption} {prose.DOUBT_MARK}" if doubtful else caption))
    if not group.means:
        return blocks
    caption = (
        "Group thresholds: hierarchical means with 95% intervals. Faint lines are participants."
    )
    return [
        *blocks,
        Picture("group", plot_group(group, analysis.results), caption),
        Table(
            prose.group_rows(group, analysis.results[0].condition_name),
            f"The group's geometric mean σ per 1/60 s in {group.unit or 'the unit of the data'} "
            "[95% interval]. Spread is the SD of log σ between the N participants.",
        ),
    ]


def _span(group: Group, task: str) -> str:
    means = [g.mean for key, g in group.means.items() if key[0] == task]
    means.sort(key=lambda mean: mean.median)
    shown = (
        f"at most {number(m.high)}" if m.bound else number(m.median) for m in means[:1] + means[-1:]
    )
    ends = " to ".join(dict.fromkeys(shown))
    return f"{ends} {group.unit}".strip() if means else ""


def _answer(analysis: Study, group: Group) -> str:
    ways = {"tracking": f"by tracking ({analysis.headline} model)", "2ifc": "by 2IFC"}
    spans = [f"{span} {way}" for task, way in ways.items() if (span := _span(group, task))]
    if not any(result.thresholds for result in analysis.results):
        return "There are no thresholds. Each participant's measures are in their own report."
    if group.levels and not spans:
        means = sorted(each.mean.median for each in group.levels.values())
        span = " to ".join(dict.fromkeys(map(number, (means[0], means[-1]))))
        return (
            f"The group's {detection.quantity(group.share_correct)} is {span} {group.unit}".strip()
            + "."
        )
    if not spans:
        return "No condition can be pooled over participants, so each has only their own report."
    text = f"The group's position uncertainty σ per 1/60 s is {listing(spans)}."
    if len({key[1:] for key in group.means}) > 1:
        text = text.replace("The group's", "Depending on the condition, the group's")
    return f"{text} {prose.ratio_verdict(group.ratio.mean)}" if group.ratio else text


def _published(analysis: Study, group: Group) -> str:
    """The group's values under the best of the paper's models."""
    if group.published is None:
        return ""
    model, pooled = group.published
    if not (span := _span(pooled, "tracking")):
        return ""
    fitted = {name for r in analysis.results if r.tracking for name in r.tracking.fits}
    ratio = pooled.ratio.mean if pooled.ratio else None
    return prose.by_published_method(model, fitted, f"is {span}", ratio)


def _participants(analysis: Study, group: Group, pages: dict[str, str]) -> list[Block]:
    rows = []
    for result in analysis.results:
        tracking = result.measures or result.tracking
        ratio = result.comparison.overall if result.comparison else None
        rows.append(
            {
                "Report": Link(result.name, f"{pages[result.name]}/{REPORT}"),
                "Tracking trials": str(len(tracking.data.trials)) if tracking else None,
                "Rate (Hz)": tracking.data.frame_rate if tracking else None,
                "2IFC trials": str(len(result.choices.data.trials)) if result.choices else None,
                "Ratio": interval(ratio.median, ratio.low, ratio.high) if ratio else None,
                "Problems": prose.problem_count(result),
            }
        )
    blocks: list[Block] = [Table(pd.DataFrame(rows).dropna(axis="columns", how="all"))]
    affected: dict[str, list[str]] = {}
    for result in analysis.results:
        for problem in map(str, result.problems):
            affected.setdefault(problem, []).append(result.name)
    blocks.append(Bullets([f"{listing(names)}: {text}" for text, names in affected.items()]))
    absent = {
        "Not analysed": analysis.failures,
        "Analysed, but not pooled": group.left_out,
        "Files skipped": analysis.skipped,
    }
    return blocks + [left_out(items, caption) for caption, items in absent.items() if items]


def _latencies(analysis: Study) -> list[Block]:
    rows = measure_prose.latency_rows(analysis.results)
    caption = "Latency in ms, by condition. measures.csv has the intervals and the other measures."
    return [Table(rows, caption)] if len(rows) else []


def _models(analysis: Study) -> list[Block]:
    tracked = [result.tracking for result in analysis.results if result.tracking]
    if not analysis.headline:
        return []
    rows = [
        (
            model,
            difference(score.elpd_diff, score.elpd_diff_se),
            f"{sum(model in each.converged for each in tracked)} of {len(tracked)}",
        )
        for model, score in sorted(summed_scores(tracked).items(), key=lambda s: -s[1].elpd_diff)
    ]
    table = pd.DataFrame(rows, columns=["LQG model", "Log score ± SE", "Converged"])
    caption = "Log scores of held-out trials, summed over participants, against the best model."
    return [
        f"Every group figure and every participant's report leads with the {analysis.headline} "
        f"model, {_why_headline(analysis)}.",
        *([Table(table, caption)] if len(rows) > 1 else []),
    ]


def _why_headline(analysis: Study) -> str:
    if analysis.settings.headline:
        return "which was chosen in advance (--headline)"
    if analysis.headline == FREE_HAND:
        return "which leads by default, since it assumes least about the hand"
    return (
        "the simplest whose summed score was within two standard errors of the best, among those "
        "that converged for most participants"
    )


def _agreement(group: Group) -> list[Block]:
    if not (group.ratio and group.agreement):
        return []
    low, high = group.agreement.limits
    caption = (
        "Agreement of the tasks. A: each participant's overall ratio, and the group's (band), with "
        "95% intervals. B: a dot per participant and condition, their mean (solid), and the 95% "
        "limits of agreement (dashed)."
    )
    return [
        f"Over {counted(len(group.ratio.members), 'participant')}, the ratio of tracking σ to 2IFC "
        f"σ is {prose.with_interval(group.ratio.mean)}. For one participant in one condition, "
        f"expect a measured ratio between {number(low)} and {number(high)}. The ratio assumes two "
        "independent intervals (√2) and perfect integration over each; a shorter integration time "
        "would raise it.",
        Picture("agreement", plot_agreement(group.ratio, group.agreement, group.unit), caption),
    ]


def _methods(analysis: Study, group: Group) -> list[str]:
    text = "Each participant was analysed separately, as the methods of their own report describe."
    if analysis.headline:
        text += (
            " Tracking was analysed with observer models (after Straub & Rothkopf, 2022), and one "
            f"model, the {analysis.headline}, served all participants: {_why_headline(analysis)}."
        )
        text += f" {prose.own_model_caveat(analysis.headline)}".rstrip()
    if not (group.means or group.levels):
        return [text]
    if group.means:
        text += " Thresholds were converted to σ per 1/60 s."
    text += (
        " The thresholds' logarithms were pooled in a normal "
        "hierarchical model that takes in each participant's uncertainty, with a flat prior on the "
        f"mean and a half-Cauchy prior of scale {SPREAD_PRIOR} on the SD between participants "
        "(Gelman et al., 2013). Group values are posterior medians with central 95% intervals. "
        "Thresholds that the data did not constrain, or whose fit was poor or did not converge, "
        "were left out."
    )
    if group.ratio:
        text += (
            " Each participant's overall ratio was pooled in the same way. Limits of agreement are "
            "for log ratios, with several conditions per participant (Bland & Altman, 2007)."
        )
    return [text]
