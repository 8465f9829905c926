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
    provenance,
    write_page,
)
from ..thresholds.pages.methods import methods_section
from .checks import WORDS
from .methods import methods
from .results import ConfidenceResult, ObserverFit
from .summaries import hard_easy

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


def save(result: ConfidenceResult, out: Path) -> Path:
    """Write everything, or nothing."""
    with output_folder(out, "confidence") as folder:
        write_csv(result.table, folder / "confidence.csv")
        write_csv(result.parameters, folder / "parameters.csv")
        subtitle = "The POMDP observer of Khalvati & Rao (2015)"
        write_page(folder, "Choices and confidence", _sections(result), subtitle)
    return out / REPORT


def summary(result: ConfidenceResult) -> str:
    lines = [fit_summary(fit) for fit in result.fits]
    lines += [f"Skipped {each.what}: {each.reason}" for each in result.skipped]
    lines += [f"No fit for {each.what}: {each.reason}" for each in result.failures]
    return "\n".join(lines)


def fit_summary(fit: ObserverFit) -> str:
    lines = [f"Participant {fit.label}: {_scope(fit)}"]
    lines += [
        f"  {row.parameter:<16} {interval(row.median, row.low, row.high)} {row.unit}".rstrip()
        for row in fit.parameters.itertuples()
    ]
    if fit.errors:
        lines.append(f"  RMSE across strengths: {_errors(fit)}")
    lines += [f"  Note: {note}" for note in fit.design.notes]
    lines += [
        f"  Warning: {check.verdict} {check.remedy}"
        for check in fit.checks
        if check.status != "pass"
    ]
    return "\n".join(lines)


def _fit_blocks(fit: ObserverFit, prefix: str) -> list[Block]:
    """One fit in full. The names of its figures start with ``prefix``."""
    from .figures import has_times

    blocks: list[Block] = [f"{_scope(fit)}. {_hard_easy(fit)}"]
    if fit.design.notes:
        blocks.append(Bullets(fit.design.notes))
    blocks += [Checks(fit.checks), Picture(f"{prefix}-strength", fit.plot(), STRENGTH_CAPTION)]
    if has_times(fit):
        caption = (
            "Points on the distributions are the data's 10th to 90th percentiles. Confidence is "
            "predicted from each trial's choice and time."
            if fit.design.task.timed
            else "Trials are pooled into equally filled bins of duration."
        )
        blocks.append(Picture(f"{prefix}-time", fit.plot_time(), f"The course in time. {caption}"))
    if fit.design.task.steps > 1:
        caption = (
            "The observer samples until the evidence leaves the boundaries. Darker shading is "
            "higher confidence: the same evidence earns less of it when it took longer to gather."
        )
        blocks.append(Picture(f"{prefix}-policy", fit.plot_policy(), caption))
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


def _hard_easy(fit: ObserverFit) -> str:
    """The model's belief against its accuracy at the two ends of the range."""
    belief, accuracy = hard_easy(fit.trials, fit.trials["strength"].abs())
    ends = [
        f"at strength {belief.index[end]:.3g} it expects to be right on {belief.iloc[end]:.0%} of "
        f"trials, and is right on {accuracy.iloc[end]:.0%}"
        for end in sorted({0, len(belief) - 1})
    ]
    return f"The fitted observer does not know a trial's strength: {'; '.join(ends)}."


def _sections(result: ConfidenceResult) -> list[Section]:
    fits = result.fits
    findings: list[Block] = [Answer(_answer(fits))]
    findings += [Notice(f"No fit for {each.what}: {each.reason}") for each in result.failures]
    findings += [
        Notice(f"Participant {fit.label}: {check.verdict} {check.remedy}")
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


def _answer(fits: tuple[ObserverFit, ...]) -> str:
    errors = pd.DataFrame([fit.errors for fit in fits]).max()
    fitted = [name for name in ("accuracy", "rt") if name in errors]
    predicted = [name for name in errors.index if name not in fitted]

    def within(names: list[str]) -> str:
        return listing(f"{WORDS[name]} to {_error(name, errors[name])}" for name in names)

    clauses = [f"fits {within(fitted)}"] * bool(fitted)
    clauses += [f"predicts {within(predicted)}"] * bool(predicted)
    worst = f", the worst of {len(fits)} fits" if len(fits) > 1 else ""
    text = f"The observer {', and '.join(clauses)} (RMSE across strengths{worst})."
    return text if predicted else f"{text} The data hold no confidence, so it is only predicted."


def _scope(fit: ObserverFit) -> str:
    return f"{counted(int(fit.trials['n'].sum()), 'trial')} of a {fit.design.kind} task"


def _error(name: str, error: float) -> str:
    return f"{1000 * error:.0f} ms" if name == "rt" else number(error, 2)


def _errors(fit: ObserverFit) -> str:
    return ", ".join(f"{WORDS[name]} {_error(name, error)}" for name, error in fit.errors.items())


def _strength_table(table: pd.DataFrame) -> Table:
    names = HEADINGS | {f"{name}_model": f"{HEADINGS[name]} (model)" for name in WORDS}
    shown = table[[name for name in table if name in names]]
    return Table(shown.dropna(axis=1, how="all").rename(columns=names))
