"""The page, the tables and the terminal summary of `followspot confidence`."""

from pathlib import Path

import pandas as pd

from ..core.wording import counted, interval, listing, number
from ..document.output import REPORT, output_folder, write_csv
from ..document.page import (
    Answer,
    Block,
    Bullets,
    Checks,
    Details,
    Notice,
    Picture,
    Section,
    Table,
    methods_section,
    provenance,
    write_page,
)
from .design import pooled
from .figures import has_times, plot_conditions, plot_policy, plot_strength, plot_time
from .fits import Fit, Study
from .methods import methods
from .summaries import WORDS, hard_easy
from .two_interval import ChoiceConfidence

HEADINGS = {
    "strength": "Strength",
    "n": "Trials",
    "accuracy": "Accuracy",
    "rt": "RT (s)",
    "confidence": "Confidence",
    "belief_model": "Belief (model)",
    "sure": "Sure option",
    "accuracy_waived": "After waiving",
}
MEANINGS = {
    "sensitivity": "Signal over noise",
    "exponent": "Power of strength in the signal",
    "noise_ratio": "Noise at the largest strength over that at zero",
    "believed_noise": "Believed over true noise",
    "bias": "Prior in favour of right",
    "offset": "Unnoticed drift to the right",
    "lapse": "Share of random responses",
    "cost": "Whole price of time",
    "cost_growth": "Rise of that price",
    "sampling_cost": "That price, less the delay to later trials",
    "non_decision": "Mean time outside the decision",
    "non_decision_sd": "Its SD",
    "prior_weight": "Share of the base rate that is believed",
    "sure_reward": "Worth of the sure option",
}
STRENGTH_CAPTION = (
    "Points are data with 95% intervals, and lines are the model. Panels marked predicted were not "
    "fitted, beyond the sure reward or how often each report is used overall."
)


def save(result: Study, out: Path) -> Path:
    """Write everything, or nothing."""
    with output_folder(out, "confidence") as folder:
        write_csv(result.table, folder / "confidence.csv")
        write_csv(result.checks, folder / "checks.csv")
        write_csv(result.parameters, folder / "parameters.csv")
        subtitle = "The POMDP observer of Khalvati & Rao (2015)"
        write_page(folder, "Choices and confidence", _sections(result), subtitle)
    return out / REPORT


def summary(result: Study) -> str:
    lines = [fit_summary(fit) for fit in result.fits]
    lines += [f"Skipped {each.what}: {each.reason}" for each in result.skipped]
    lines += [f"No fit for {each.what}: {each.reason}" for each in result.failures]
    return "\n".join(lines)


def fit_summary(fit: Fit) -> str:
    lines = [f"Participant {fit.label}: {_scope(fit)}"]
    lines += [
        f"  {row.parameter:<16} {interval(row.median, row.low, row.high)} {row.unit}".rstrip()
        for row in fit.parameters.itertuples()
    ]
    if fit.errors:
        lines.append(f"  RMSE across strengths: {_errors(fit)}")
    lines += [f"  Note: {note}" for note in fit.design.notes]
    lines += [f"  Warning: {check}" for check in fit.checks if check.is_problem]
    return "\n".join(lines)


def _fit_blocks(fit: Fit, prefix: str) -> list[Block]:
    """One fit in full. The names of its figures start with ``prefix``."""
    blocks: list[Block] = [f"{_scope(fit)}. {_hard_easy(fit)}"]
    if fit.design.notes:
        blocks.append(Bullets([str(note) for note in fit.design.notes]))
    blocks += [
        Checks(fit.checks),
        Picture(f"{prefix}-strength", plot_strength(fit), STRENGTH_CAPTION),
    ]
    if has_times(fit):
        caption = (
            "Points on the distributions are the data's 10th to 90th percentiles. Confidence is "
            "predicted from each trial's choice and time."
            if fit.design.task.timed
            else "Trials are pooled into equally filled bins of duration."
        )
        blocks.append(Picture(f"{prefix}-time", plot_time(fit), f"The course in time. {caption}"))
    if fit.design.task.steps > 1:
        caption = (
            "The observer samples until the evidence leaves the boundaries. Darker shading is "
            "higher confidence: the same evidence earns less of it when it took longer to gather."
        )
        blocks.append(Picture(f"{prefix}-policy", plot_policy(fit), caption))
    fixed = listing(f"{name} = {value:g}" for name, value in fit.fixed.items()) or "none"
    return [
        *blocks,
        _parameter_table(
            fit.parameters,
            f"Estimates with 95% intervals. Log-likelihood {fit.log_likelihood:.1f}. "
            f"Fixed: {fixed}.",
        ),
        Details("Data and model by strength", [_strength_table(fit.table)]),
    ]


def two_interval_blocks(result: ChoiceConfidence) -> list[Block]:
    """The section of the main report on ratings and wagers in the 2IFC task."""
    rows = []
    for condition, own in result.trials.groupby("condition", sort=False):
        estimates = result.parameters[result.parameters["condition"] == condition]
        believed, forced = hard_easy(own, pooled(own["strength"].abs(), 4))
        rows.append(
            {
                "Condition": condition,
                "Trials": len(own),
                **{
                    _heading(row.parameter): interval(row.median, row.low, row.high)
                    for row in estimates.itertuples()
                    if row.parameter.startswith(("criterion", "sure"))
                },
                "Hardest quarter": f"{believed.iloc[0]:.0%} / {forced.iloc[0]:.0%}",
                "Easiest quarter": f"{believed.iloc[-1]:.0%} / {forced.iloc[-1]:.0%}",
            }
        )
    table = pd.DataFrame(rows)
    last = [name for name in table if name.endswith("quarter")]
    caption = (
        "The belief in being right at which a rating starts, or below which the sure option is "
        "taken, with 95% intervals. The quarters give the model's belief / its accuracy."
    )
    return [
        "An observer who knows the condition, but not the trial's offset, was fitted to the "
        "choices. Its belief in being right then predicts how confidence varies with offset.",
        *(Notice(f"Condition {c.condition}: {c}") for c in result.checks if c.status == "fail"),
        Picture("confidence-2ifc", plot_conditions(result.trials, result.unit), STRENGTH_CAPTION),
        Table(table[[*table.columns.drop(last), *last]], caption),
    ]


def _heading(parameter: str) -> str:
    return parameter.replace("criterion_", "Rating ").replace("sure_reward", "Sure option")


def _parameter_table(parameters: pd.DataFrame, caption: str) -> Table:
    rows = [
        (
            row.parameter,
            MEANINGS.get(row.parameter, "Where this report of confidence starts"),
            interval(row.median, row.low, row.high),
            row.unit,
        )
        for row in parameters.itertuples()
    ]
    return Table(pd.DataFrame(rows, columns=["Parameter", "Meaning", "Estimate", "Unit"]), caption)


def _hard_easy(fit: Fit) -> str:
    """The model's belief against its accuracy at the two ends of the range."""
    belief, accuracy = hard_easy(fit.trials, fit.trials["strength"].abs())
    ends = [
        f"at strength {belief.index[end]:.3g} it expects to be right on {belief.iloc[end]:.0%} of "
        f"trials, and is right on {accuracy.iloc[end]:.0%}"
        for end in sorted({0, len(belief) - 1})
    ]
    return f"The fitted observer does not know a trial's strength: {'; '.join(ends)}."


def _sections(result: Study) -> list[Section]:
    fits = result.fits
    findings: list[Block] = [Answer(_answer(fits))]
    findings += [Notice(f"No fit for {each.what}: {each.reason}") for each in result.failures]
    findings += [
        Notice(f"Participant {fit.label}: {check}")
        for fit in fits
        for check in fit.checks
        if check.status == "fail"
    ]
    overview = pd.DataFrame(
        {
            "Participant": fit.label,
            "Trials": int(fit.trials["n"].sum()),
            **{f"RMSE, {HEADINGS[name]}": error for name, error in fit.errors.items()},
            "Warnings": sum(check.status != "pass" for check in fit.checks),
        }
        for fit in fits
    )
    overview["Warnings"] = overview.pop("Warnings")
    findings.append(
        Table(overview, "Root-mean-square error of the model's means across strengths.")
    )
    skipped = [f"{each.what}: {each.reason}" for each in result.skipped]
    return [
        Section("Findings", findings),
        *(
            Section(f"Participant {fit.label}", _fit_blocks(fit, f"fit-{count}"))
            for count, fit in enumerate(fits, 1)
        ),
        Section("Files that were skipped", [Bullets(skipped)] if skipped else []),
        methods_section(methods(fit, result.settings) for fit in fits),
        provenance(
            [("Files", "; ".join(result.sources)), ("Settings", repr(result.settings))], ["jax"]
        ),
    ]


def _answer(fits: tuple[Fit, ...]) -> str:
    errors = pd.DataFrame([fit.errors for fit in fits]).max()
    fitted = [name for name in ("accuracy", "rt") if name in errors]
    predicted = [name for name in errors.index if name not in fitted]

    def within(names: list[str]) -> str:
        return listing(f"{WORDS[name]} to {_error(name, errors[name])}" for name in names)

    parts = {"fits": fitted, "predicts": predicted}
    clauses = [f"{verb} {within(names)}" for verb, names in parts.items() if names]
    worst = f", the worst of {len(fits)} fits" if len(fits) > 1 else ""
    text = f"The observer {', and '.join(clauses)} (RMSE across strengths{worst})."
    return text if predicted else f"{text} The data hold no confidence, so it is only predicted."


def _scope(fit: Fit) -> str:
    return f"{counted(int(fit.trials['n'].sum()), 'trial')} of a {fit.design.kind} task"


def _error(name: str, error: float) -> str:
    return f"{1000 * error:.0f} ms" if name == "rt" else number(error, 2)


def _errors(fit: Fit) -> str:
    return ", ".join(f"{WORDS[name]} {_error(name, error)}" for name, error in fit.errors.items())


def _strength_table(table: pd.DataFrame) -> Table:
    names = HEADINGS | {f"{name}_model": f"{HEADINGS[name]} (model)" for name in WORDS}
    shown = table[[name for name in table if name in names]]
    return Table(shown.dropna(axis=1, how="all").rename(columns=names))
