"""What is missing from a participant's thresholds, or in doubt, given their two fits."""

from collections.abc import Iterator

from ..core.data import TrackingData
from ..core.estimate import is_ruled_by_prior
from ..core.findings import Finding, Kind
from ..psychometric.fitting import ChoiceResult
from ..tracking.results import TrackingResult

NOT_FITTED = Kind("Fit", "fail", "The {task} data could not be fitted. {reason}")
NO_HEADLINE = Kind(
    "Headline",
    "fail",
    "The tracking model that would lead this report did not converge; models.csv has the details.",
    "Collect more trials, or lead with another model (--headline).",
)
ALL_LEFT_OUT = Kind(
    "Threshold",
    "warn",
    "Every tracking trial of condition {condition} was left out, so tracking gives no threshold "
    "there. exclusions.csv says why.",
)
NOT_TRACKED = Kind(
    "Threshold",
    "warn",
    "The target was not tracked in condition {condition} ({axis}), so tracking gives no threshold "
    "there.",
    mark="not tracked",
)
NO_INTERVAL = Kind(
    "Threshold",
    "warn",
    "The length of a 2IFC interval is unknown, so the psychometric SD is not converted to σ per "
    "frame.",
    "Give it with --interval SECONDS.",
    mark="interval unknown",
)
NOT_COMPARED = Kind(
    "Comparison",
    "warn",
    "No condition has a threshold from both tasks, so they are not compared.",
    "Conditions must have the same labels in both.",
)
NO_BASELINE = Kind(
    "Contrasts", "warn", "There are no contrasts, since the baseline {baseline} has no result."
)
_BOUND = (
    "In condition {condition} ({axis}) the {model} threshold cannot be told from zero: it is at "
    "most {high:.3g}."
)
ALONE = Kind(
    "Upper bound",
    "note",
    _BOUND,
    "With one stimulus, a slow percept looks like a slow hand. A plainly visible reference "
    "condition would tell them apart.",
    mark="upper bound",
)
TOO_SMALL = Kind(
    ALONE.name,
    "note",
    _BOUND,
    "A target with smaller steps, or a fainter one, would resolve it; so may more trials, also "
    "of a plainly visible reference.",
    mark=ALONE.mark,
)
REFERENCE = Kind("References", "note", "Condition {condition} is a reference.", mark="reference")
APPROXIMATE = Kind("Threshold", "note", "The {model} fit is quick.", mark="Laplace approximation")
NOT_CONVERGED = Kind("Threshold", "warn", "The {model} fit did not converge.", mark="not converged")
_LITTLE = "The data say little about the {task} threshold of condition {condition}"
RULED_BY_PRIOR = Kind("Threshold", "warn", _LITTLE + " ({model}).", mark="ruled by its prior")
NOT_CONSTRAINED = Kind("Threshold", "warn", _LITTLE + ".", mark="slope not constrained")
LEVEL_NOT_CONSTRAINED = Kind("Threshold", "warn", _LITTLE + ".", mark="not constrained")
POOR_FIT = Kind(
    "Threshold", "warn", "The curve of condition {condition} fits poorly.", mark="poor fit"
)
DOUBTS = (
    POOR_FIT.mark,
    LEVEL_NOT_CONSTRAINED.mark,
    NOT_CONVERGED.mark,
    NOT_CONSTRAINED.mark,
    RULED_BY_PRIOR.mark,
)
"""A threshold with one of these marks has a value, and the mark says all that there is to say."""


def about_tracking(result: TrackingResult, read: TrackingData | None) -> Iterator[Finding]:
    if not result.headline:
        yield NO_HEADLINE(task="tracking")
    for condition in read.conditions if read else ():
        if condition not in result.data.conditions:
            yield ALL_LEFT_OUT(task="tracking", condition=condition)
    for condition, axis in result.untracked:
        yield NOT_TRACKED(task="tracking", condition=condition, axis=axis)
    for model, fit in result.fits.items():
        if not fit.convergence.converged:
            yield NOT_CONVERGED(task="tracking", model=model)
        for (condition, axis), sigma in fit.sigma.items():
            subject = {"task": "tracking", "model": model, "condition": condition, "axis": axis}
            if condition in result.data.references:
                yield REFERENCE(task="tracking", condition=condition)
            elif sigma.bound:
                kind = TOO_SMALL if len({c for c, _ in fit.sigma}) > 1 else ALONE
                yield kind(**subject, high=sigma.high)
            elif is_ruled_by_prior(sigma):
                yield RULED_BY_PRIOR(**subject)
        if fit.method == "laplace" and fit.convergence.converged:
            yield APPROXIMATE(task="tracking", model=model)


def about_choices(result: ChoiceResult) -> Iterator[Finding]:
    task = result.data.task
    if result.frames_per_interval is None and task == "2ifc":
        yield NO_INTERVAL(task=task)
    for condition, fit in result.fits.items():
        if not fit.constrained:
            kind = NOT_CONSTRAINED if task == "2ifc" else LEVEL_NOT_CONSTRAINED
            yield kind(task=task, condition=condition)
        if not fit.fits_well:
            yield POOR_FIT(task=task, condition=condition)
