"""What was found, in plain words, for both the pages and the terminal."""

import math
from collections.abc import Collection

import pandas as pd

from ...core.data import Exclusion
from ...core.estimate import Estimate
from ...core.findings import Finding
from ...core.wording import alike, conditions, counted, interval, listing, number
from ...tracking.results import LAPLACE
from ...tracking.settings import FREE_HAND, PUBLISHED_MODELS, Settings
from ..comparison import Comparison
from ..participant import PSYCHOMETRIC_MODEL, ParticipantResult
from .detection import quantity

THRESHOLD = "the threshold σ (sensory uncertainty per frame)"
DOUBT_MARK = "† In doubt: a check that bears on it did not pass. checks.csv says which."
BOUND_MARK = "≤ marks an upper bound: the data cannot tell that threshold from zero."
PUBLISHED_METHOD = "the published method (Straub & Rothkopf, 2022)"


def quick_caveat(settings: Settings) -> str:
    if not (settings.quick and settings.actors):
        return ""
    text = (
        "This is a quick analysis: the LQG models' intervals and scores come from the Laplace "
        "approximation. To publish them, run analyze without --quick."
    )
    return f"{text} The free-hand fit is the same either way." if settings.free_hand else text


def own_model_caveat(headline: str) -> str:
    if headline != FREE_HAND and "inertial" not in headline:
        return ""
    return (
        f"The {headline} model is followspot's own addition to the published ones. It rests on "
        "simulation and on its fit to real tracking, and has not yet been validated against human "
        "2IFC data."
    )


def with_interval(value: Estimate) -> str:
    """A ratio or a group mean: ``1.05 (95% interval 0.92 to 1.20)``, or ``at most 1.20``."""
    if value.bound:
        return f"at most {number(value.high)}"
    return "{} (95% interval {} to {})".format(*alike(value.median, value.low, value.high))


def ratio_verdict(ratio: Estimate, comparison: Comparison | None = None) -> str:
    """Whether the tasks agree: in the mean and, given a comparison, in each condition and in slope.

    An interval that holds 1 says little if it also holds 2 or 1/2.
    """
    overall = f"tracking σ over 2IFC σ is {with_interval(ratio)}."
    if comparison and len(comparison.ratios) > 1:
        overall = f"on average, {overall}" if len(comparison.pooled) > 1 else overall
        sides = {"higher": comparison.conditions_on(1), "lower": comparison.conditions_on(-1)}
        places = [f"{side} in {conditions(c)}" for side, c in sides.items() if c]
        on_average = "higher" if ratio.low > 1 else "lower" if ratio.high < 1 else ""
        details = []
        if any(found for side, found in sides.items() if side != on_average):
            details.append(f"tracking is {', and '.join(places)}")
        if comparison.slope and comparison.side(comparison.slope):
            slope = with_interval(comparison.slope)
            details.append(f"log tracking σ rises with log 2IFC σ at a slope of {slope}, not 1")
        if details:
            closing = overall[0].upper() + overall[1:]
            return f"The two tasks disagree, by condition: {'; '.join(details)}. {closing}"
    if ratio.low > 1 or ratio.high < 1:
        opening = f"Tracking gives {'higher' if ratio.low > 1 else 'lower'} thresholds than 2IFC"
    elif ratio.low < 0.5 or ratio.high > 2:
        opening = "The data are too few to say whether the two tasks agree"
    else:
        opening = "The two tasks agree within their uncertainty"
        if comparison and len(comparison.sound) < len(comparison.ratios):
            opening += f" in {conditions(comparison.pooled)}"
    return f"{opening}: {overall}"


def scale_and_bounds(result: ParticipantResult) -> list[str]:
    """What the headline's thresholds assume or measured, and what would resolve its bounds."""
    fit = result.tracking.fits.get(result.headline or "") if result.tracking else None
    scale = [c for c in fit.checks if c.name == "References" and not c.is_problem] if fit else []
    sentences = [str(finding) for finding in scale]
    if bounds := [finding for finding in result.bounds if finding.model == result.headline]:
        where = (
            f"In {conditions(f.condition for f in bounds)}"
            if len(result.conditions) > 1
            else "Here"
        )
        sentences.append(
            f"{where} the data cannot tell σ from zero, and give only an upper bound. "
            f"{bounds[0].remedy}"
        )
    return sentences


def answer(result: ParticipantResult) -> str:
    sentences = []
    if result.headline:
        span = _span(result, result.headline)
        sentences.append(
            f"By tracking ({result.headline} model), {THRESHOLD} {span}."
            if span
            else "The target was not tracked in any condition, so tracking gives no threshold."
        )
    elif result.tracking:
        sentences.append("Tracking gives no threshold to report.")
    if result.choices and result.choices.data.alternatives:
        span = _span(result, PSYCHOMETRIC_MODEL, "level")
        sentences.append(f"In detection, the {quantity(result.choices.data.share)} {span}.")
    elif result.choices:
        if span := _span(result, PSYCHOMETRIC_MODEL):
            subject = "it" if result.headline else THRESHOLD
            sentences.append(f"By 2IFC, {subject} {span}.")
        else:
            span = _span(result, PSYCHOMETRIC_MODEL, "psychometric_sd")
            sentences.append(f"By 2IFC, the SD of the psychometric function {span}.")
    if result.comparison:
        sentences.append(ratio_verdict(result.comparison.overall, result.comparison))
    if count := sum(bool(t.headline and t.doubt) for t in result.thresholds):
        sentences.append(f"There is doubt about {counted(count, 'threshold')} (marked †).")
    return " ".join(sentences)


def _span(result: ParticipantResult, model: str, field: str = "sigma") -> str:
    """``is 3.1 px (...)``, or ``ranges from ... to ...``; empty if there is no threshold."""
    found = [e for t in result.thresholds if t.model == model and (e := getattr(t, field))]
    found = [e for e in found if e.condition not in result.references]
    if not found:
        return ""
    found.sort(key=lambda estimate: estimate.mean)
    least, most = found[0], found[-1]
    unit = f" {least.unit}" if least.unit else ""
    if least.mean == most.mean and least.bound:
        return f"is at most {number(least.high)}{unit}"
    if least.mean == most.mean:
        mean, low, high = alike(least.mean, least.low, least.high)
        return f"is {mean}{unit} (95% interval {low} to {high})"
    name = result.condition_name.partition(" (")[0].lower()

    def placed(estimate: Estimate) -> str:
        where = [f"{name} {estimate.condition}"] * (len({e.condition for e in found}) > 1)
        where += [f"along {estimate.axis}"] * (len({e.axis for e in found}) > 1)
        value = f"at most {number(estimate.high)}" if estimate.bound else number(estimate.mean)
        return f"{value}{unit} ({', '.join(where)})"

    return f"ranges from {placed(least)} to {placed(most)}"


def published_value(result: ParticipantResult, settings: Settings) -> str:
    """What Straub and Rothkopf's method gives, and how far the headline model can be trusted."""
    if not (result.tracking and result.headline):
        return ""
    model = result.tracking.published
    if model == result.headline:
        return f"This is also the value by {_published_method(settings)}."
    if model is None:
        why = "converged" if set(result.tracking.fits) & set(PUBLISHED_MODELS) else "was fitted"
        text = f"None of the models of {PUBLISHED_METHOD} {why}, so its value is not given."
    else:
        comparison = result.comparisons.get(model)
        ratio = comparison.overall if comparison else None
        text = by_published_method(
            model, result.tracking.fits, _span(result, model), ratio, settings
        )
    return f"{text} {own_model_caveat(result.headline)}".strip()


def by_published_method(
    model: str, fitted: Collection[str], span: str, ratio: Estimate | None, settings: Settings
) -> str:
    """``model`` is the best of the paper's among those ``fitted``, and ``span`` follows "σ"."""
    best = "best" if set(PUBLISHED_MODELS) <= set(fitted) else "best requested"
    text = f"By {_published_method(settings)}, whose {best} model here is “{model}”, σ {span}."
    return f"{text} Its ratio to 2IFC is {with_interval(ratio)}." if ratio else text


def _published_method(settings: Settings) -> str:
    """With parameters fixed, freed or given other priors, it is that method no longer."""
    changed = [*settings.parameters, *(["lag"] if settings.lag is not None else [])]
    if not changed:
        return PUBLISHED_METHOD
    return f"a variant of {PUBLISHED_METHOD} with your own choice for {listing(changed)}"


def origin(result: ParticipantResult) -> str:
    """Says so if the data are not a measurement of a person."""
    if any(sidecar.device == "simulation" for sidecar in result.sidecars):
        return "Simulated observer: no person was measured."
    if result.participant.rehearsal:
        return "Rehearsal: these data are not a measurement of a person on a verified rig."
    return ""


def doubts(result: ParticipantResult) -> list[Finding]:
    """The checks that did not pass, but for the reminder of --quick, which has its own notice."""
    return [check for check in result.checks if check.is_problem and check.kind != LAPLACE]


def check_tally(result: ParticipantResult) -> str:
    names = dict.fromkeys(check.name for check in doubts(result))
    if names:
        return f"Checks that need attention: {'; '.join(names)}. See Data quality."
    if not result.checks:
        return ""
    fit = "fits" if not result.headline else f"{result.headline} fit"
    return (
        f"The checks on the data {f'and the {fit} ' if result.thresholds else ''}found no problem."
    )


def marks(table: pd.DataFrame) -> list[str]:
    """What the marks in a table's cells mean."""
    cells = [str(cell) for cell in table.to_numpy().flat]
    meanings = {"≤": BOUND_MARK, "†": DOUBT_MARK}
    return [text for sign, text in meanings.items() if any(sign in cell for cell in cells)]


def left_out(result: ParticipantResult) -> tuple[list[Exclusion], list[Exclusion]]:
    """Whole files, which nobody should overlook, and the other exclusions."""
    files = [each for each in result.exclusions if each.is_file]
    return files, [each for each in result.exclusions if each not in files]


def threshold_rows(result: ParticipantResult, models: tuple[str, ...]) -> pd.DataFrame:
    """A row per condition and axis; a column per model, then 2IFC, the ratio and any truth."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for t in result.thresholds:
        if t.model in (*models, PSYCHOMETRIC_MODEL) and not (
            t.level or t.condition in result.references
        ):
            value = t.sigma or t.psychometric_sd
            text = interval(value.mean, value.low, value.high) if value else t.note
            heading = t.model if t.task == "tracking" else "2IFC" if t.sigma else "2IFC SD"
            rows.setdefault((t.condition, t.axis), {})[heading] = text + ("†" if t.doubt else "")
    for condition, ratio in result.comparison.ratios.items() if result.comparison else ():
        mark = "†" if result.ratio_doubt(result.headline or "", [condition]) else ""
        rows[condition, "x"]["Ratio"] = interval(ratio.median, ratio.low, ratio.high) + mark
    for (condition, _), row in rows.items():
        if condition in result.true_sigma:
            row["Simulated"] = number(result.true_sigma[condition])
    cells = sorted(rows, key=lambda cell: (cell[1], result.conditions.index(cell[0])))
    table = pd.DataFrame([rows[cell] for cell in cells])
    order = [*models, "2IFC", "2IFC SD", "Ratio", "Simulated"]
    table = table.filter(order).fillna("–")
    if len({axis for _, axis in cells}) > 1:
        table.insert(0, "Axis", [axis for _, axis in cells])
    table.insert(0, result.condition_name, [condition for condition, _ in cells])
    return table


def ratio_assumptions(comparison: Comparison, seconds: float, frames: float) -> list[str]:
    """What the conversion of the 2IFC threshold takes for granted, and what follows if it errs."""
    ratio, length = comparison.overall, f"{1000 * seconds:.0f} ms"
    consequence = (
        "A shorter integration time T would lower the 2IFC σ, and so raise the ratio by "
        f"√({length} / T)"
    )
    example = f"{ratio.median * math.sqrt(2):.2f}, not {ratio.median:.2f}"
    consequence += "." if ratio.bound else f": at {500 * seconds:.0f} ms it would be {example}."
    if ratio.high < 1 and not ratio.bound:
        consequence += f" It would be 1 at {1000 * seconds * ratio.median**2:.0f} ms."
    elif ratio.low > 1:
        consequence += " So incomplete integration cannot explain a ratio above 1."
    return [
        "The 2IFC observer judges the difference of two independent, equally noisy percepts and "
        "forgets nothing between them. The psychometric SD is therefore divided by √2.",
        f"The observer integrates perfectly over the {length} of an interval, which is "
        f"{frames:.3g} frames. The SD is therefore multiplied by √{frames:.3g}. {consequence}",
    ]


def problem_count(result: ParticipantResult) -> int:
    return len(result.problems) + len(doubts(result))
